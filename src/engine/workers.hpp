// Threads that each run a small job at a time, and the gathering of those jobs into waves for a GPU.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "engine/backends.hpp"
#include "kernels/core/device.hpp"

namespace twinsgd {

/// Calls work(i) for each i below `count`, on a thread of its own, and `tick()` about 20 times a second. If
/// that returns false, or anything throws, it sets signals.stop. It returns, or rethrows, once every thread
/// has ended.
void run_workers(std::size_t count, JobSignals& signals, const std::function<void(std::size_t)>& work,
                 const std::function<bool()>& tick);

class SharedDevices {
 public:
  /// A GPU waits until each of the `users` that has not left has a job.
  SharedDevices(const OpenBackend& backend, int users, JobSignals& signals);

  /// Fills in the job's moments, or throws Interrupted.
  void run(Job& job);
  /// For a user that will bring no more jobs.
  void leave();

 private:
  struct Request {
    Job* job;
    bool taken = false, done = false, finished = false;
  };

  void serve(std::vector<Request*> requests, std::unique_lock<std::mutex>& lock);

  const bool gathers_;
  JobSignals& signals_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Device*> idle_;
  std::vector<Request*> waiting_;
  std::size_t users_;  ///< That have not left, and whose jobs are not being run.
};

}  // namespace twinsgd
