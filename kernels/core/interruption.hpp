// Lets a long computation be stopped from deep inside, with no flag passed down to it.
#pragma once

#include <chrono>
#include <functional>
#include <utility>

namespace twinsgd {

/// Thrown by stop_if_asked(). It is no std::exception, so that nothing takes it for a failure.
struct Interrupted {};

/// While one lives, stop_if_asked() on its thread asks `should_stop`, at most 20 times a second.
class Interruptible {
 public:
  explicit Interruptible(std::function<bool()> should_stop)
      : should_stop_(std::move(should_stop)), outer_(std::exchange(innermost, this)) {}
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible() { innermost = outer_; }

  friend void stop_if_asked();

 private:
  static constexpr std::chrono::milliseconds kPause{50};
  static inline thread_local Interruptible* innermost = nullptr;

  std::function<bool()> should_stop_;
  Interruptible* outer_;
  std::chrono::steady_clock::time_point due_ = std::chrono::steady_clock::now() + kPause;
};

/// For any loop that can take more than a moment. It costs a reading of the clock.
inline void stop_if_asked() {
  Interruptible* scope = Interruptible::innermost;
  if (scope == nullptr || !scope->should_stop_ || std::chrono::steady_clock::now() < scope->due_) return;
  if (scope->should_stop_()) throw Interrupted();
  scope->due_ = std::chrono::steady_clock::now() + Interruptible::kPause;
}

}  // namespace twinsgd
