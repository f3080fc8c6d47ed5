// Finds two threads of one launch that touch a word, one of them writing, with no barrier between them.
#pragma once

#include <bit>
#include <utility>

#include "tools/gpu_sim/ptx/kernel.hpp"

namespace gpu_sim::ptx {

struct Access {
  u32 block;  ///< Blocks are numbered from 1, on from launch to launch.
  u32 thread : 10;
  u32 clock : 22;  ///< The barriers passed in that block so far, by any of its threads.
};

/// What is remembered of four bytes. Two readers are enough to show that a writer was not the only one.
struct History {
  static constexpr u32 kClosed = 0xFFFFFFFF;     ///< As the writer's block: no kernel may touch the word.
  static constexpr u32 kAtomic = (1 << 22) - 1;  ///< As the writer's clock.

  Access write, reads[2];
};

/// Which accesses are ordered before which, as seen from the block that is running.
class Ordering {
 public:
  void begin_launch() { first_block_ = block_ + 1; }

  void begin_block() {
    ++block_;
    clock_ = block_met_ = 0;
    warp_met_ = {};
    if (std::exchange(has_partial_, false)) pair_met_ = {};
  }

  /// False once the clock has run out.
  bool pass_block_barrier() { return (block_met_ = ++clock_) < History::kAtomic; }

  bool pass_warp_barrier(int warp, u32 lanes) {
    ++clock_;
    if (lanes == kAllLanes) warp_met_[warp] = clock_;
    for (u32 a = lanes == kAllLanes ? 0 : lanes; a != 0; a &= a - 1) {
      has_partial_ = true;
      for (u32 b = lanes; b != 0; b &= b - 1)
        pair_met_[warp * kLanes + std::countr_zero(a)][std::countr_zero(b)] = clock_;
    }
    return clock_ < History::kAtomic;
  }

  Access now(u32 thread) const { return {block_, thread & 1023, clock_ & History::kAtomic}; }
  bool in_this_launch(Access access) const { return access.block >= first_block_; }

  bool before_whole_warp(Access access, u32 thread) const {
    if (access.block != block_) return !in_this_launch(access);
    return access.clock < block_met_ ||
           (access.thread / kLanes == thread / kLanes && access.clock < warp_met_[thread / kLanes]);
  }

  bool before(Access access, u32 thread) const {
    if (before_whole_warp(access, thread)) return true;
    if (access.block != block_ || access.thread / kLanes != thread / kLanes) return false;
    return access.thread == thread || access.clock < pair_met_[thread][access.thread % kLanes];
  }

  /// Each of these records the access, and is false if it races.
  bool read(History& word, u32 thread) const {
    word.reads[before(word.reads[0], thread) ? 0 : 1] = now(thread);
    return before(word.write, thread);
  }

  bool write(History& word, u32 thread, bool atomic) const {
    const bool both_atomic = atomic && word.write.clock == History::kAtomic;
    const bool sound = (both_atomic || before(word.write, thread)) && before(word.reads[0], thread) &&
                       before(word.reads[1], thread);
    word.write = now(thread);
    if (atomic) word.write.clock = History::kAtomic;
    return sound;
  }

 private:
  u32 block_ = 0, first_block_ = 1, clock_ = 0, block_met_ = 0;
  std::array<u32, kLanes> warp_met_{};
  std::array<std::array<u32, kLanes>, 1024> pair_met_{};
  bool has_partial_ = false;
};

}  // namespace gpu_sim::ptx
