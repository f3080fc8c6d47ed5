// Runs a grid with one fiber for each CUDA thread of a block.
// A thread runs until it meets its warp or block. Blocks take forward, reverse and shuffled orders
// in turn, since any one order hides some missing barriers.
#include <cuda_runtime.h>
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "tools/gpu_sim/machine.hpp"

thread_local constinit dim3 threadIdx, blockIdx, blockDim;

namespace emulator {
namespace {

using gpu_sim::fail;

constexpr unsigned kLanes = 32;

enum class Status { kReady, kAtWarp, kAtBlock, kDone };

struct Fiber {
  static constexpr std::size_t kStack = 96 << 10;

  std::unique_ptr<char[]> stack{new char[kStack]};
  boost::context::fiber self, scheduler;
  Status status = Status::kDone;
  Meeting kind = Meeting::kSync;
  unsigned mask = 0, source = 0;
  unsigned long long value = 0, result = 0;
};

struct BorrowedStack {
  char* bottom;

  boost::context::stack_context allocate() const { return {Fiber::kStack, bottom + Fiber::kStack}; }
  void deallocate(boost::context::stack_context&) const {}
};

class Block {
 public:
  ~Block() {
    body_ = nullptr;
    for (const auto& fiber : fibers_) {
      resume(*fiber);
      __asan_unpoison_memory_region(fiber->stack.get(), Fiber::kStack);
    }
  }

  void run(unsigned threads, std::size_t shared_bytes, const std::function<void()>& body) {
    while (fibers_.size() < threads) add_fiber();
    threads_ = threads;
    body_ = &body;
    // An exact size lets the sanitizer see overruns, and NaN bytes show reads of stale memory.
    shared_ = std::vector<unsigned char>(shared_bytes, 0xFF);
    order_.resize(threads);
    std::iota(order_.begin(), order_.end(), 0);
    const auto turn = random_() % 3;
    if (turn == 1) std::reverse(order_.begin(), order_.end());
    if (turn == 2) std::shuffle(order_.begin(), order_.end(), random_);
    for (unsigned i = 0; i < threads; ++i) fibers_[i]->status = Status::kReady;
    at_block_ = 0;
    for (unsigned done = 0; done < threads;) {
      // Each warp runs as far as it can alone, which takes warps as far apart as the barriers allow.
      const auto ready = std::find_if(order_.begin(), order_.end(), [&](unsigned i) { return is_ready(i); });
      if (ready == order_.end()) fail("deadlock: a barrier or shuffle waits for a thread that never arrives");
      done += run_warp(*ready / kLanes);
    }
  }

  unsigned char* shared() { return shared_.data(); }

  unsigned long long meet_warp(Meeting kind, unsigned mask, unsigned long long value, unsigned source) {
    const unsigned first = threadIdx.x / kLanes * kLanes;
    if ((mask >> (threadIdx.x - first) & 1) == 0) fail("a thread is missing from its own mask");
    if (source >= kLanes || (mask >> source & 1) == 0) fail("a shuffle reads a lane outside its mask");
    if (first + kLanes - __builtin_clz(mask) > threads_) fail("a mask names a thread beyond the block");
    Fiber& me = *fibers_[threadIdx.x];
    me.status = Status::kAtWarp;
    me.kind = kind;
    me.mask = mask;
    me.value = value;
    me.source = source;
    unsigned& waiting = waiting_[first / kLanes];
    waiting |= 1U << (threadIdx.x - first);
    if ((waiting & mask) == mask) {
      waiting &= ~mask;
      release_warp(first, me);
    }
    yield(me);
    return me.result;
  }

  void meet_block() {
    Fiber& me = *fibers_[threadIdx.x];
    me.status = Status::kAtBlock;
    if (++at_block_ == threads_) {
      at_block_ = 0;
      for (unsigned i = 0; i < threads_; ++i) fibers_[i]->status = Status::kReady;
    }
    yield(me);
  }

 private:
  bool is_ready(unsigned i) const { return fibers_[i]->status == Status::kReady; }

  unsigned run_warp(unsigned warp) {
    lanes_.clear();
    std::copy_if(order_.begin(), order_.end(), std::back_inserter(lanes_),
                 [=](unsigned i) { return i / kLanes == warp; });
    unsigned done = 0;
    for (bool moved = true; moved;) {
      moved = false;
      for (const unsigned i : lanes_) {
        if (!is_ready(i)) continue;
        threadIdx.x = i;
        resume(*fibers_[i]);
        moved = true;
        done += fibers_[i]->status == Status::kDone ? 1 : 0;
      }
    }
    return done;
  }

  void release_warp(unsigned first, const Fiber& last) {
    unsigned long long vote = 0;
    for (unsigned rest = last.mask; rest != 0; rest &= rest - 1) {
      const Fiber& lane = *fibers_[first + __builtin_ctz(rest)];
      if (lane.mask != last.mask || lane.kind != last.kind)
        fail("lanes meet with different masks or operations");
      vote |= lane.value;
    }
    for (unsigned rest = last.mask; rest != 0; rest &= rest - 1) {
      Fiber& lane = *fibers_[first + __builtin_ctz(rest)];
      lane.result = lane.kind == Meeting::kVote ? vote : fibers_[first + lane.source]->value;
      lane.status = Status::kReady;
    }
  }

  void add_fiber() {
    Fiber& fiber = *fibers_.emplace_back(std::make_unique<Fiber>());
    fiber.self = boost::context::fiber(std::allocator_arg, BorrowedStack{fiber.stack.get()},
                                       [this, &fiber](boost::context::fiber&& scheduler) {
                                         fiber.scheduler = std::move(scheduler);
                                         __sanitizer_finish_switch_fiber(nullptr, &home_, &home_size_);
                                         while (body_ != nullptr) {
                                           (*body_)();
                                           fiber.status = Status::kDone;
                                           yield(fiber);
                                         }
                                         __sanitizer_start_switch_fiber(nullptr, home_, home_size_);
                                         return std::move(fiber.scheduler);
                                       });
  }

  static void resume(Fiber& fiber) {
    void* saved = nullptr;
    __sanitizer_start_switch_fiber(&saved, fiber.stack.get(), Fiber::kStack);
    fiber.self = std::move(fiber.self).resume();
    __sanitizer_finish_switch_fiber(saved, nullptr, nullptr);
  }

  void yield(Fiber& fiber) {
    void* saved = nullptr;
    __sanitizer_start_switch_fiber(&saved, home_, home_size_);
    fiber.scheduler = std::move(fiber.scheduler).resume();
    __sanitizer_finish_switch_fiber(saved, nullptr, nullptr);
  }

  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<unsigned> order_, lanes_;
  std::vector<unsigned char> shared_;
  std::minstd_rand random_{1};
  const std::function<void()>* body_ = nullptr;
  unsigned threads_ = 0, at_block_ = 0;
  unsigned waiting_[kLanes] = {};
  const void* home_ = nullptr;
  std::size_t home_size_ = 0;
};

thread_local Block* running = nullptr;

void run_grid(dim3 grid, int threads, std::size_t shared_bytes, const std::function<void()>& body) {
  thread_local Block block;
  running = &block;
  blockDim = dim3(threads);
  for (unsigned y = 0; y < grid.y; ++y) {
    for (unsigned x = 0; x < grid.x; ++x) {
      blockIdx = dim3(x, y, 0);
      block.run(threads, shared_bytes, body);
    }
  }
}

}  // namespace

void enqueue(const char* kernel, dim3 grid, int threads, std::size_t shared_bytes, cudaStream_t stream,
             const std::function<void()>& check, const std::function<void()>& body) {
  gpu_sim::enqueue(stream, {kernel, grid, threads, shared_bytes, [=] {
                              check();
                              run_grid(grid, threads, shared_bytes, body);
                              return 0;
                            }});
}

void* shared_memory() { return running->shared(); }
void meet_block() { running->meet_block(); }
unsigned long long meet_warp(Meeting kind, unsigned mask, unsigned long long value, unsigned source) {
  return running->meet_warp(kind, mask, value, source);
}

}  // namespace emulator
