// Memory for tables whose rows are read at random.
#pragma once

#include <sys/mman.h>

#include <new>
#include <vector>

#include "kernels/core/interruption.hpp"

namespace twinsgd {

inline constexpr std::size_t kCacheLine = 64;

/// A table starts on a cache line, so that a short row needs only one. A large one asks for huge pages, since
/// nearly every read would otherwise miss the processor's cache of addresses too.
template <class T>
struct TableAllocator {
  using value_type = T;
  static constexpr std::size_t kHugePage = 2 << 20;

  TableAllocator() = default;
  template <class Other>
  explicit TableAllocator(const TableAllocator<Other>&) {}

  static bool is_large(std::size_t count) { return count * sizeof(T) >= 2 * kHugePage; }
  static std::align_val_t alignment(std::size_t count) {
    return std::align_val_t(is_large(count) ? kHugePage : kCacheLine);
  }

  [[gnu::noinline]] T* allocate(std::size_t count) {
    void* memory = ::operator new(count * sizeof(T), alignment(count));
    if (!is_large(count)) return static_cast<T*>(memory);
    madvise(memory, count * sizeof(T), MADV_HUGEPAGE);
    try {
      // The system can take seconds to hand over gigabytes, which it does at each page's first use.
      for (std::size_t at = 0; at < count * sizeof(T); at += kHugePage) {
        static_cast<volatile char*>(memory)[at] = 0;
        stop_if_asked();
      }
    } catch (const Interrupted&) {
      deallocate(static_cast<T*>(memory), count);
      throw;
    }
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t count) { ::operator delete(memory, alignment(count)); }

  bool operator==(const TableAllocator&) const = default;
};

template <class T>
using Buffer = std::vector<T, TableAllocator<T>>;

}  // namespace twinsgd
