#include "engine/workers.hpp"

#include <future>

#include "kernels/cpu/interruption.hpp"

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

}  // namespace twinsgd
