// Spreads the independent parts of a set-up over the cores that the run may use.
#pragma once

#include <cstddef>
#include <functional>

namespace twinsgd {

/// While one lives, in_parallel() on its thread may use this many cores. Other threads that are setting up at
/// the same time share them.
class SetUpCores {
 public:
  explicit SetUpCores(int cores);
  SetUpCores(const SetUpCores&) = delete;
  SetUpCores& operator=(const SetUpCores&) = delete;
  ~SetUpCores();

 private:
  int outer_;
};

/// Calls work(i) for each i below `count`, in any order. `operations` is roughly what they take in all, and a
/// small job stays on this thread. It can be interrupted.
void in_parallel(std::size_t count, double operations, const std::function<void(std::size_t)>& work);

}  // namespace twinsgd
