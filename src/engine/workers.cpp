#include "engine/workers.hpp"

#include <future>
#include "engine/tiers.hpp"
#include "kernels/core/interruption.hpp"

namespace twinsgd {

void run_workers(std::size_t count, JobSignals& signals, const std::function<void(std::size_t)>& work,
                 const std::function<bool()>& tick) {
  const auto serve = [&](std::size_t i) {
    const Interruptible interruptible([&] { return signals.stop.load(); });
    try {
      work(i);
    } catch (const Interrupted&) {
      return;
    } catch (...) {
      signals.stop = true;
      throw;
    }
  };
  std::vector<std::future<void>> workers;
  try {
    for (std::size_t i = 0; i < count; ++i) workers.push_back(std::async(std::launch::async, serve, i));
    for (std::future<void>& worker : workers) {
      do {
        if (!signals.stop && !tick()) signals.stop = true;
      } while (worker.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready);
    }
  } catch (...) {
    signals.stop = true;
    throw;
  }
  for (std::future<void>& worker : workers) worker.get();
}

SharedDevices::SharedDevices(const OpenBackend& backend, int users, JobSignals& signals)
    : gathers_(backend.kind == "cuda"), signals_(signals), users_(users) {
  for (const auto& device : backend.devices) idle_.push_back(device.get());
}

void SharedDevices::run(Job& job) {
  Request request{&job};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&request);
  changed_.wait(
      lock, [&] { return request.taken || (!idle_.empty() && (!gathers_ || waiting_.size() == users_)); });
  if (!request.taken) serve(gathers_ ? waiting_ : std::vector{&request}, lock);
  changed_.wait(lock, [&] { return request.done; });
  if (!request.finished) throw Interrupted();
}

void SharedDevices::serve(std::vector<Request*> requests, std::unique_lock<std::mutex>& lock) {
  std::vector<Job> jobs;
  for (Request* request : requests) {
    request->taken = true;
    jobs.push_back(*request->job);
    std::erase(waiting_, request);
  }
  Device* device = idle_.back();
  idle_.pop_back();
  users_ -= requests.size();
  lock.unlock();
  bool finished = false;
  std::exception_ptr failure;
  try {
    finished = run_with_tiers(*device, jobs, signals_);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  idle_.push_back(device);
  users_ += requests.size();
  for (std::size_t i = 0; i < jobs.size(); ++i)
    *requests[i] = {&(*requests[i]->job = std::move(jobs[i])), true, true, finished};
  changed_.notify_all();
  if (failure) std::rethrow_exception(failure);
}

void SharedDevices::leave() {
  const std::lock_guard lock(mutex_);
  --users_;
  changed_.notify_all();
}

}  // namespace twinsgd
