// A queue of values that grows without copying and gives its memory back as it is read.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <utility>
#include <vector>

namespace twinsgd::data {

/// Holds a file's values until their count is known. A growing vector would peak at three times the data.
template <class T>
class BlockQueue {
 public:
  void push(T value) {
    if (blocks_.empty() || blocks_.back().size() == blocks_.back().capacity()) {
      blocks_.emplace_back().reserve(std::clamp(size_, kSmallestBlock, kLargestBlock));
    }
    blocks_.back().push_back(value);
    ++size_;
  }

  /// The oldest value. Every push comes before the first pop.
  T pop() {
    const T value = blocks_.front()[front_];
    if (++front_ == blocks_.front().size()) {
      blocks_.pop_front();
      front_ = 0;
    }
    --size_;
    return value;
  }

  std::vector<T> pop_all() {
    std::vector<T> values;
    values.reserve(size_);
    for (; !blocks_.empty(); blocks_.pop_front())
      values.insert(values.end(), blocks_.front().begin() + std::exchange(front_, 0), blocks_.front().end());
    size_ = 0;
    return values;
  }

 private:
  static constexpr std::size_t kSmallestBlock = 256;
  // glibc always maps a block this large by itself, so freeing it returns it to the system.
  static constexpr std::size_t kLargestBlock = (std::size_t{32} << 20) / sizeof(T);

  std::deque<std::vector<T>> blocks_;
  std::size_t front_ = 0;
  std::size_t size_ = 0;
};

}  // namespace twinsgd::data
