// Runs threads while the caller's thread stays free for its callbacks.
#pragma once

#include <functional>

#include "kernels/core/device.hpp"

namespace twinsgd {

/// Calls work(i) for each i below `count`, on a thread of its own, and `tick()` about 20 times a second. If
/// that returns false, or anything throws, it sets signals.stop. It returns, or rethrows, once every thread
/// has ended.
void run_workers(std::size_t count, JobSignals& signals, const std::function<void(std::size_t)>& work,
                 const std::function<bool()>& tick);

}  // namespace twinsgd
