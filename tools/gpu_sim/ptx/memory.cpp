#include "tools/gpu_sim/ptx/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace gpu_sim {
namespace {

std::size_t history_bytes(const Region& region) { return (region.bytes / 4 + 1) * sizeof(ptx::History); }

ptx::History* history_of(const Region& region, const void* address) {
  return static_cast<ptx::History*>(region.notes) + (static_cast<const char*>(address) - region.start) / 4;
}

}  // namespace

void on_allocate(Region& region) { region.notes = map_zeros(history_bytes(region)); }
void on_free(const Region& region) { munmap(region.notes, history_bytes(region)); }

void fence(const Region& region, const void* address, std::size_t bytes, bool closed) {
  if (!closed && bytes == region.bytes) {
    madvise(region.notes, history_bytes(region), MADV_DONTNEED);  // The pages read as zeros again.
  } else {
    std::fill_n(history_of(region, address), bytes / 4,
                ptx::History{{closed ? ptx::History::kClosed : 0, 0, 0}, {}});
  }
}

bool is_fenced(const Region& region, const void* address, std::size_t bytes) {
  const ptx::History* first = history_of(region, address);
  return std::any_of(first, first + bytes / 4,
                     [](const auto& word) { return word.write.block == ptx::History::kClosed; });
}

namespace ptx {
namespace {

template <class T>
void transfer(const Instruction& instruction, Register* registers, int lane, char* bytes) {
  for (int i = 0; i < instruction.vector; ++i, bytes += sizeof(T)) {
    T value;
    if (instruction.kind == Instruction::kStore) {
      value = T(registers[instruction.operands[1 + i]][lane]);
    } else {
      std::memcpy(&value, bytes, sizeof value);
      registers[instruction.operands[i]][lane] =
          instruction.type.kind == 's' ? u64(std::make_signed_t<T>(value)) : u64(value);
      if (instruction.kind == Instruction::kLoad) continue;
      value += T(registers[instruction.operands[2]][lane]);
    }
    std::memcpy(bytes, &value, sizeof value);
  }
}

}  // namespace

void fail_at(const Kernel& kernel, const Instruction& instruction, u32 thread, const char* what) {
  fail(std::string(what) + ", in thread " + std::to_string(thread) + " of " + kernel.name + " at\n" +
       std::string(instruction.source));
}

BlockMemory::BlockMemory(const Kernel& kernel, const Ordering& ordering, int threads,
                         std::size_t shared_bytes, std::vector<char> parameters)
    : kernel_(kernel),
      ordering_(ordering),
      parameters_(std::move(parameters)),
      shared_(shared_bytes),
      local_(threads * kernel.local_bytes),
      shared_history_(shared_bytes / 4 + 1) {}

void BlockMemory::begin_block() {
  // What was never written reads as NaN.
  std::ranges::fill(shared_, -1);
  std::ranges::fill(local_, -1);
  std::ranges::fill(shared_history_, History{});
}

inline BlockMemory::Place BlockMemory::locate(const Instruction& instruction, u64 address, u32 size,
                                              u32 thread) {
  if ((address & (size - 1)) != 0) fail_at(kernel_, instruction, thread, "a misaligned access");
  Space space = instruction.space;
  if (space == Space::kGeneric) {
    space = address >> 60 == u64(Space::kShared) || address >> 60 == u64(Space::kLocal) ? Space(address >> 60)
                                                                                        : Space::kGlobal;
    address -= window_of(space);
  }
  if (space == Space::kGlobal) {
    auto* bytes = std::bit_cast<char*>(address);
    if (region_ == nullptr || !region_->holds(bytes, size)) region_ = region_of(bytes, size);
    if (region_ != nullptr) return {bytes, history_of(*region_, bytes)};
  } else {
    // These addresses have 32 bits, and a register's upper half is not kept clear.
    const u64 offset = u32(address);
    if (space == Space::kShared && offset + size <= shared_.size())
      return {&shared_[offset], &shared_history_[offset / 4]};
    if (space == Space::kLocal && offset + size <= kernel_.local_bytes)
      return {&local_[thread * kernel_.local_bytes + offset], nullptr};
    if (space == Space::kParameter && offset + size <= parameters_.size())
      return {&parameters_[offset], nullptr};
  }
  fail_at(kernel_, instruction, thread, "an access out of bounds");
}

/// Returns whether the rest of the warp could read the same bytes without a race.
inline bool BlockMemory::check(const Instruction& instruction, History* history, u32 size, u32 thread) const {
  bool settled = instruction.kind == Instruction::kLoad;
  for (History* word = history; word != nullptr && word < history + (size + 3) / 4; ++word) {
    if (word->write.block == History::kClosed)
      fail_at(kernel_, instruction, thread, "an access out of bounds, between two arrays");
    if (instruction.read_only && ordering_.in_this_launch(word->write))
      fail_at(kernel_, instruction, thread, "a read-only load of what this launch wrote");
    if (instruction.signals) continue;
    const bool sound = instruction.kind == Instruction::kLoad
                           ? ordering_.read(*word, thread)
                           : ordering_.write(*word, thread, instruction.kind == Instruction::kAtomicAdd);
    if (!sound) {
      fail_at(kernel_, instruction, thread,
              instruction.space == Space::kShared ? "a race on shared memory" : "a race on global memory");
    }
    settled = settled && ordering_.before_whole_warp(word->write, thread);
  }
  return settled;
}

void BlockMemory::access(const Instruction& instruction, Register* registers, u32 first_thread, u32 lanes) {
  const int bits = instruction.type.bits;
  const u32 size = bits / 8 * instruction.vector;
  const auto move = bits == 32   ? transfer<u32>
                    : bits == 64 ? transfer<u64>
                    : bits == 16 ? transfer<std::uint16_t>
                                 : transfer<std::uint8_t>;
  const Register& addresses =
      registers[instruction.operands[instruction.kind == Instruction::kStore ? 0 : instruction.vector]];
  Place place{};
  u64 previous = 0;
  int safe_readers = 0;
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const u64 address = addresses[lane] + instruction.offset;
    if (std::exchange(previous, address) != address) safe_readers = 0;
    // Neighbours often read one address, and its history has room for only two of them.
    if (safe_readers < 2) {
      place = locate(instruction, address, size, first_thread + lane);
      const bool own = place.history == nullptr && instruction.space != Space::kParameter;
      safe_readers =
          check(instruction, place.history, size, first_thread + lane) && !own ? safe_readers + 1 : 0;
    }
    move(instruction, registers, lane, place.bytes);
  }
}

}  // namespace ptx
}  // namespace gpu_sim
