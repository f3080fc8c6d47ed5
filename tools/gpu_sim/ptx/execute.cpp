// Runs a grid. The lanes of a warp that stand at the earliest instruction move together, and the others wait
// only where the code makes them, as on a card since Volta.
#include <algorithm>
#include <utility>

#include "tools/gpu_sim/ptx/memory.hpp"

namespace gpu_sim::ptx {
namespace {

/// Lanes that stand at one instruction.
struct Path {
  std::size_t at;
  u32 lanes;
  bool waiting = false;  ///< At a barrier, shuffle or vote, for lanes that are elsewhere.
};

template <class Function>
void for_each_lane(u32 lanes, Function function) {
  for (; lanes != 0; lanes &= lanes - 1) function(std::countr_zero(lanes));
}

u32 lanes_where(const Register& predicate) {
  u32 lanes = 0;
  for (u32 lane = 0; lane < kLanes; ++lane) lanes |= u32(predicate[lane] & 1) << lane;
  return lanes;
}

/// Of the kernel that is running.
u64 multiply_adds = 0;

class Warp {
 public:
  Warp(const Kernel& kernel, Ordering& ordering, BlockMemory& memory, Register* registers, int index,
       int threads)
      : kernel_(kernel),
        ordering_(ordering),
        memory_(memory),
        registers_(registers),
        first_thread_(index * kLanes),
        all_(kAllLanes >> std::max(0, (index + 1) * kLanes - threads)),
        paths_{{0, all_}} {}

  void set_position(u64 block, u32 blocks_x, u32 blocks_y, int threads) {
    for (int lane = 0; lane < kLanes; ++lane) {
      registers_[kThreadIndex][lane] = first_thread_ + lane;
      registers_[kLane][lane] = lane;
      registers_[kLanesFromHere][lane] = kAllLanes << lane;
    }
    registers_[kBlockX].fill(block % blocks_x);
    registers_[kBlockY].fill(block / blocks_x);
    registers_[kBlockSize].fill(threads);
    registers_[kBlocksX].fill(blocks_x);
    registers_[kBlocksY].fill(blocks_y);
  }

  /// Runs until every lane has returned or waits, and gives the number of instructions.
  u64 run() {
    u64 executed = 0;
    for (;;) {
      const auto next = std::ranges::find(paths_, false, &Path::waiting);
      if (next == paths_.end()) return executed;
      const Path path = *next;
      const auto ahead = paths_.erase(next);
      executed += follow(path, ahead == paths_.end() ? kernel_.code.size() : ahead->at);
    }
  }

  bool returned() const { return paths_.empty(); }
  bool at_block_barrier() const {
    return paths_.size() == 1 && paths_[0].lanes == all_ &&
           kernel_.code[paths_[0].at].kind == Instruction::kBlockBarrier;
  }
  void pass_block_barrier() { paths_[0] = {paths_[0].at + 1, all_}; }

  [[noreturn]] void report(const char* what) const {
    fail_at(kernel_, kernel_.code[paths_[0].at], first_thread_ + std::countr_zero(paths_[0].lanes), what);
  }

 private:
  /// Keeps the paths in order, and joins those that meet.
  void add(Path path) {
    if (path.lanes == 0) return;
    const auto place = std::ranges::lower_bound(paths_, path.at, {}, &Path::at);
    if (place != paths_.end() && place->at == path.at) {
      *place = {path.at, place->lanes | path.lanes};
    } else {
      paths_.insert(place, path);
    }
  }

  /// Goes on until the lanes part, or catch up with the next path, which stands at `limit`.
  u64 follow(Path path, std::size_t limit) {
    const int count = std::popcount(path.lanes);
    u64 executed = 0;
    while (path.at < limit) {
      const Instruction& instruction = kernel_.code[path.at++];
      executed += count;
      u32 lanes = path.lanes;
      if (instruction.guard >= 0)
        lanes &= lanes_where(registers_[instruction.guard]) ^ (instruction.negated ? kAllLanes : 0);
      if (instruction.kind == Instruction::kArithmetic) {
        instruction.arithmetic(instruction, registers_, lanes);
        if (instruction.is_multiply_add) multiply_adds += count;
      } else if (instruction.kind <= Instruction::kAtomicAdd) {
        memory_.access(instruction, registers_, first_thread_, lanes);
      } else if (lanes != 0) {
        const u32 moved = instruction.kind >= Instruction::kBlockBarrier ? meet(instruction, lanes) : lanes;
        const std::size_t target = instruction.kind == Instruction::kBranch ? instruction.offset : path.at;
        if (moved == path.lanes && instruction.kind != Instruction::kReturn && paths_.empty()) {
          path.at = target;
          continue;
        }
        add({path.at - 1, lanes & ~moved, true});
        if (instruction.kind != Instruction::kReturn) add({target, moved});
        path.lanes &= ~lanes;
        executed -= std::popcount(lanes & ~moved);  // They will try again.
        break;
      }
    }
    add(path);
    return executed;
  }

  /// Carries out a barrier, shuffle or vote for the lanes whose whole mask has arrived, and returns them.
  u32 meet(const Instruction& instruction, u32 arrived) {
    if (instruction.kind == Instruction::kBlockBarrier) return 0;
    const Register& masks = registers_[instruction.operands.back()];
    u32 moved = 0;
    for (u32 rest = arrived; rest != 0;) {
      const int first = std::countr_zero(rest);
      const u32 mask = u32(masks[first]);
      if ((mask >> first & 1) == 0) fault(instruction, first, "a thread is missing from its own mask");
      rest &= ~mask;
      if ((mask & ~arrived) != 0) continue;
      for_each_lane(mask, [&](int lane) {
        if (u32(masks[lane]) != mask) fault(instruction, lane, "lanes meet with different masks");
      });
      exchange(instruction, mask);
      moved |= mask;
    }
    return moved;
  }

  void exchange(const Instruction& instruction, u32 mask) {
    if (instruction.kind == Instruction::kWarpBarrier) {
      if (!ordering_.pass_warp_barrier(int(first_thread_ / kLanes), mask))
        fail("a block passes too many barriers");
      return;
    }
    Register& out = registers_[instruction.operands[0]];
    const Register in = registers_[instruction.operands[1]];
    if (instruction.kind >= Instruction::kVoteAny) {
      const u32 ballot = lanes_where(in) & mask;
      const bool holds = instruction.kind == Instruction::kVoteAny ? ballot != 0 : ballot == mask;
      return for_each_lane(
          mask, [&](int lane) { out[lane] = instruction.kind == Instruction::kBallot ? ballot : holds; });
    }
    for_each_lane(mask, [&](int lane) {
      const int source = source_of(instruction, lane);
      if (source >= 0 && (mask >> source & 1) == 0)
        fault(instruction, lane, "a shuffle reads a lane outside its mask");
      out[lane] = in[source >= 0 ? source : lane];
      if (instruction.in_range >= 0) registers_[instruction.in_range][lane] = source >= 0 ? 1 : 0;
    });
  }

  /// The lane that a shuffle reads, or -1 if that is out of range.
  int source_of(const Instruction& instruction, int lane) const {
    const auto distance = int(registers_[instruction.operands[2]][lane]);
    const auto limit = int(registers_[instruction.operands[3]][lane]);
    if (limit < 0 || limit >= kLanes) fault(instruction, lane, "a shuffle of an unknown width");
    if (instruction.kind == Instruction::kShuffleUp) return lane - distance >= limit ? lane - distance : -1;
    if (instruction.kind == Instruction::kShuffleDown) return lane + distance <= limit ? lane + distance : -1;
    // twinsgd's own shuffles are all of this kind, and never mean to leave the warp.
    if (u32(lane ^ distance) > u32(limit))
      fault(instruction, lane, "a shuffle reads a lane outside its mask");
    return lane ^ distance;
  }

  [[noreturn]] void fault(const Instruction& instruction, int lane, const char* what) const {
    fail_at(kernel_, instruction, first_thread_ + lane, what);
  }

  const Kernel& kernel_;
  Ordering& ordering_;
  BlockMemory& memory_;
  Register* registers_;
  u32 first_thread_, all_;
  std::vector<Path> paths_;
};

/// Returns false once every warp has returned.
bool pass_block_barrier(std::vector<Warp>& warps, Ordering& ordering) {
  const auto unfinished = std::ranges::find_if_not(warps, &Warp::returned);
  if (unfinished == warps.end()) return false;
  if (!std::ranges::all_of(warps, &Warp::at_block_barrier))
    unfinished->report("deadlock: a barrier or shuffle waits for a thread that never arrives");
  if (!ordering.pass_block_barrier()) fail("a block passes too many barriers");
  for (Warp& warp : warps) warp.pass_block_barrier();
  return true;
}

}  // namespace

u64 execute(const Kernel& kernel, u32 blocks_x, u32 blocks_y, int threads, std::size_t shared_bytes,
            const std::vector<char>& parameters) {
  // The machine runs one kernel at a time.
  static Ordering& ordering = *new Ordering;
  ordering.begin_launch();
  if (shared_bytes > 0 && kernel.static_shared_bytes > 0)
    fail(kernel.name + " has both kinds of shared memory");
  BlockMemory memory(kernel, ordering, threads, shared_bytes + kernel.static_shared_bytes, parameters);
  const int warp_count = (threads + kLanes - 1) / kLanes;
  // Without a block barrier, each warp ends before the next begins, and they can share their registers.
  const bool together = std::ranges::count(kernel.code, Instruction::kBlockBarrier, &Instruction::kind) > 0;
  const std::size_t each = kernel.initial.size();
  std::vector<Register> registers(each * (together ? warp_count : 1));
  for (std::size_t i = 0; i < registers.size(); ++i) registers[i].fill(kernel.initial[i % each]);

  u64 executed = 0;
  std::vector<Warp> warps;
  for (u64 block = 0; block < u64(blocks_x) * blocks_y; ++block) {
    ordering.begin_block();
    memory.begin_block();
    warps.clear();
    for (int i = 0; i < warp_count; ++i) {
      Warp& warp =
          warps.emplace_back(kernel, ordering, memory, &registers[together ? i * each : 0], i, threads);
      warp.set_position(block, blocks_x, blocks_y, threads);
      executed += warp.run();
    }
    while (pass_block_barrier(warps, ordering)) {
      for (Warp& warp : warps) executed += warp.run();
    }
  }
  count_multiply_adds(std::exchange(multiply_adds, 0));
  return executed;
}

}  // namespace gpu_sim::ptx
