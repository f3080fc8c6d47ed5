// One device allocation, carved into a wave's many arrays.
#pragma once

#include <cstring>

#include "kernels/cuda/runtime.cuh"

namespace twinsgd::gpu {

/// A wave lays itself out twice: once to learn its size, and again, after reserve(), for addresses.
class Arena {
 public:
  void begin_sizing() { restart(true); }

  void reserve() {
    if (used_ > memory_.bytes()) {
      memory_ = Allocation();
      memory_ = Allocation(used_);
    }
    restart(false);
  }

  void release() { memory_ = Allocation(); }
  size_t used() const { return used_; }

  template <class T>
  T* take(size_t count) {
    if (count == 0) return nullptr;
    const size_t start = used_;
    const size_t end = start + count * sizeof(T);
    used_ = round_up<size_t>(end + 1, kAlignment);
    if (sizing_) return nullptr;
    gaps_.emplace_back(end, used_ - end);
    return reinterpret_cast<T*>(memory_.as<char>() + start);
  }

  template <class T>
  const T* put(const std::vector<T>& values) {
    const size_t start = used_;
    const T* address = take<T>(values.size());
    if (address != nullptr) {
      staged_.resize(used_);
      std::memcpy(&staged_[start], values.data(), values.size() * sizeof(T));
    }
    return address;
  }

  /// Copies all that was put, in one transfer, and zeroes the rest.
  void commit() {
    fence(0, memory_.bytes(), false);
    upload(memory_.as<char>(), staged_.data(), staged_.size());
    if (used_ > staged_.size()) {
      check(cudaMemset(memory_.as<char>() + staged_.size(), 0, used_ - staged_.size()), "clear memory");
    }
    for (const auto& [start, bytes] : gaps_) fence(start, bytes, true);
  }

 private:
  /// cuBLAS picks its kernel, and so its rounding, by alignment up to this.
  static constexpr size_t kAlignment = 256;

  void restart(bool sizing) {
    sizing_ = sizing;
    used_ = 0;
    staged_.clear();
    gaps_.clear();
  }

  /// Lets the emulator catch an overrun from one array into the next.
  void fence([[maybe_unused]] size_t start, [[maybe_unused]] size_t bytes,
             [[maybe_unused]] bool closed) const {
#ifndef __CUDACC__
    emulator::fence(memory_.as<char>() + start, bytes, closed);
#endif
  }

  Allocation memory_;
  bool sizing_ = true;
  size_t used_ = 0;
  std::vector<char> staged_;
  std::vector<std::pair<size_t, size_t>> gaps_;
};

}  // namespace twinsgd::gpu
