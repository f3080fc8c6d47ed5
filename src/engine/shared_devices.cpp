#include "engine/shared_devices.hpp"

#include "engine/tiers.hpp"
#include "kernels/cpu/interruption.hpp"

namespace twinsgd {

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
