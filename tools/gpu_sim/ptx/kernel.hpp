// A PTX kernel, decoded for interpreting a warp at a time.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpu_sim::ptx {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

inline constexpr int kLanes = 32;
inline constexpr u32 kAllLanes = 0xFFFFFFFF;

/// One register of a whole warp. Constants get a register too.
using Register = std::array<u64, kLanes>;

/// These registers come first.
enum Special : int {
  kThreadIndex,
  kLane,
  kLanesFromHere,
  kBlockX,
  kBlockY,
  kBlockSize,
  kBlocksX,
  kBlocksY,
  kSpecials
};

enum class Space { kGeneric, kGlobal, kShared, kLocal, kParameter };

/// Where a space begins among generic addresses. No host address is so large.
inline u64 window_of(Space space) {
  return space == Space::kShared || space == Space::kLocal ? u64(space) << 60 : 0;
}

struct Type {
  char kind = 0;  ///< As PTX writes it: b, u, s or f; or p for a predicate.
  int bits = 0;
};

struct Instruction;
using Arithmetic = void (*)(const Instruction&, Register* registers, u32 lanes);

struct Instruction {
  enum Kind {
    kArithmetic,
    kLoad,
    kStore,
    kAtomicAdd,
    kBranch,
    kReturn,
    kBlockBarrier,
    kWarpBarrier,
    kShuffleXor,
    kShuffleUp,
    kShuffleDown,
    kVoteAny,
    kVoteAll,
    kBallot
  };

  Kind kind = kArithmetic;
  Arithmetic arithmetic = nullptr;
  int guard = -1;  ///< The predicate's register, if any.
  bool negated = false;
  std::vector<int> operands;  ///< Registers, in the order written.
  std::int64_t offset = 0;    ///< Of an address; or a branch's target.
  Type type;
  int vector = 1;
  Space space = Space::kGeneric;
  bool is_multiply_add = false;
  bool flushes = false;    ///< .ftz
  bool read_only = false;  ///< .nc
  bool signals = false;    ///< .volatile or .relaxed, by which threads tell each other of their progress.
  int in_range = -1;       ///< The register that learns whether a shuffle's source was.
  std::string_view source;
};

struct Parameter {
  std::size_t offset, bytes;
};

struct Kernel {
  std::string name;
  std::vector<Instruction> code;
  std::vector<u64> initial;  ///< Each register's value, which for a constant never changes.
  std::vector<Parameter> parameters;
  std::size_t parameter_bytes = 0, local_bytes = 0, static_shared_bytes = 0;
  int most_threads = 1024;
};

/// Finds the entry `name` in a module's text, which must outlive the result. Fails on anything unknown.
Kernel decode(std::string_view module, const std::string& name);

/// Null if unknown. `name` has the modifiers that change the result, as in "mul.wide" or "setp.lt".
Arithmetic arithmetic_named(const std::string& name, Type type, Type source);

/// Runs a grid, and returns the instructions that its threads executed.
u64 execute(const Kernel& kernel, u32 blocks_x, u32 blocks_y, int threads, std::size_t shared_bytes,
            const std::vector<char>& parameters);

}  // namespace gpu_sim::ptx
