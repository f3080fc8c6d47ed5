#include "kernels/cpu/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "kernels/core/interruption.hpp"

namespace twinsgd {
namespace {

/// Starting a thread costs about a hundredth of this.
constexpr double kOperationsPerThread = 1e7;

thread_local int allowed_cores = 1;
std::atomic<int> busy_helpers = 0;

}  // namespace

SetUpCores::SetUpCores(int cores) : outer_(std::exchange(allowed_cores, cores)) {}
SetUpCores::~SetUpCores() { allowed_cores = outer_; }

void in_parallel(std::size_t count, double operations, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_parts = [&] {
    try {
      for (std::size_t i = next++; i < count; i = next++) {
        stop_if_asked();
        work(i);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  const auto help = [&] {
    ++busy_helpers;
    const std::unique_ptr<std::atomic<int>, void (*)(std::atomic<int>*)> busy(
        &busy_helpers, [](auto* helpers) { --*helpers; });
    take_parts();
  };
  const double threads =
      std::min({double(allowed_cores - busy_helpers), double(count), operations / kOperationsPerThread});
  // A new thread inherits this one's treatment of denormals, and a future waits for its thread as it goes.
  std::vector<std::future<void>> helpers;
  for (int i = 2; i <= threads; ++i) helpers.push_back(std::async(std::launch::async, help));
  take_parts();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace twinsgd
