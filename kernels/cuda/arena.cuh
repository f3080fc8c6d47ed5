// One device allocation, carved into a wave's many arrays.
#pragma once

#include <cstring>
#include <map>
#include <vector>

#include "kernels/cuda/queue.cuh"

namespace twinsgd::gpu {

/// A wave lays itself out twice: once to learn its size, and again, after reserve(), for addresses.
/// An arena holds either arrays that are put(), or arrays that are taken and start as zeros.
class Arena {
 public:
  void begin_sizing() { restart(true); }

  void reserve() {
    memory_.reserve(used_);
    if (has_values_) staged_.reserve(used_);
    restart(false);
  }

  void release() {
    memory_ = {};
    staged_ = {};
  }
  size_t used() const { return used_; }
  size_t held() const { return memory_.bytes(); }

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

  template <class T, class Allocator>
  const T* put(const std::vector<T, Allocator>& values) {
    has_values_ = true;
    const size_t start = used_;
    const T* address = take<T>(values.size());
    if (address != nullptr) std::memcpy(staged_.as<char>() + start, values.data(), values.size() * sizeof(T));
    return address;
  }

  /// put(), but only once for a vector that many jobs refer to. It must outlive the layout.
  template <class T, class Allocator>
  const T* share(const std::vector<T, Allocator>& values) {
    const auto [entry, is_new] = shared_.try_emplace(values.data());
    if (is_new) entry->second = put(values);
    return static_cast<const T*>(entry->second);
  }

  /// Fills every array, in one operation.
  void commit(Queue& queue) {
    char* start = memory_.as<char>();
    queue.fence(start, memory_.bytes(), false);
    has_values_ ? queue.upload(start, staged_.as<char>(), used_) : queue.clear(start, used_);
    for (const auto& [offset, bytes] : gaps_) queue.fence(start + offset, bytes, true);
  }

 private:
  static constexpr size_t kAlignment = 128;  ///< A cache line.

  void restart(bool sizing) {
    sizing_ = sizing;
    used_ = 0;
    gaps_.clear();
    shared_.clear();
  }

  DeviceMemory memory_;
  PinnedMemory staged_;
  bool sizing_ = true, has_values_ = false;
  size_t used_ = 0;
  std::vector<std::pair<size_t, size_t>> gaps_;
  std::map<const void*, const void*> shared_;
};

}  // namespace twinsgd::gpu
