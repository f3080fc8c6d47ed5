// Loads, stores and atomics, checked for bounds, alignment and races.
#pragma once

#include "tools/gpu_sim/machine.hpp"
#include "tools/gpu_sim/ptx/races.hpp"

namespace gpu_sim::ptx {

/// Says where in a kernel something went wrong, and ends the program.
[[noreturn]] void fail_at(const Kernel& kernel, const Instruction& instruction, u32 thread, const char* what);

/// The memory that the running block can see.
class BlockMemory {
 public:
  BlockMemory(const Kernel& kernel, const Ordering& ordering, int threads, std::size_t shared_bytes,
              std::vector<char> parameters);

  void begin_block();
  void access(const Instruction& instruction, Register* registers, u32 first_thread, u32 lanes);

 private:
  struct Place {
    char* bytes;
    History* history;  ///< Null where no other thread can write.
  };

  Place locate(const Instruction& instruction, u64 address, u32 size, u32 thread);
  bool check(const Instruction& instruction, History* history, u32 size, u32 thread) const;

  const Kernel& kernel_;
  const Ordering& ordering_;
  std::vector<char> parameters_, shared_, local_;
  std::vector<History> shared_history_;
  const Region* region_ = nullptr;  ///< The one last used.
};

}  // namespace gpu_sim::ptx
