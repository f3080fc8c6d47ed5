// The operations of kernels/core/operations.hpp, on one core.
#include "kernels/core/operations.hpp"

#include <unistd.h>

#include <condition_variable>
#include <cstring>

#include "kernels/core/interruption.hpp"
#include "kernels/cpu/array_loops.hpp"
#include "kernels/cpu/blas.hpp"
#include "kernels/cpu/target.hpp"

namespace twinsgd {
namespace {

using namespace batched;

/// The runs that are stepped together should stay near the core, and be enough to outweigh each operation's
/// set-up.
constexpr std::size_t kBytesInUse = 3 << 19, kMostBytes = 1 << 25;
/// The network stepper may take more, to fill its lanes.
constexpr std::size_t kReplicatesToFillLanes = 32, kMostBytesToFillLanes = 1 << 28;
/// Above this size, LAPACK inverts a matrix faster than sweeps do.
constexpr u32 kLargestSweep = 64;

/// Threads wait for their turn rather than take more than half of the machine's memory between them.
class MemoryShare {
 public:
  MemoryShare(std::size_t bytes, const JobSignals& signals) : bytes_(bytes) {
    std::unique_lock lock(mutex);
    while (!freed.wait_for(lock, std::chrono::milliseconds(50),
                           [&] { return taken == 0 || taken + bytes <= machine_bytes() / 2; })) {
      if (signals.stop) throw Interrupted();
    }
    taken += bytes;
  }
  MemoryShare(const MemoryShare&) = delete;
  MemoryShare& operator=(const MemoryShare&) = delete;
  ~MemoryShare() {
    const std::lock_guard lock(mutex);
    taken -= bytes_;
    freed.notify_all();
  }

 private:
  static inline std::mutex mutex;
  static inline std::condition_variable freed;
  static inline std::size_t taken = 0;
  const std::size_t bytes_;
};

template <class AtEachPlace>
void for_each_place(const Shape& shape, const AtEachPlace& operation) {
  const Shape rows = shape.with(kColumns, 1);
  Index i{};
  for (std::size_t left = rows.count(); left > 0; --left, i.advance(rows, 1)) {
    for (u32 column = 0; column < shape[kColumns]; ++column) operation(i.with(kColumns, column));
  }
}

class CpuOperations : public Operations {
 public:
  CpuOperations(const ArrayLoops& loops, JobSignals& signals) : loops_(loops), signals_(signals) {}

  void run(const Operation& operation) override {
    check_for_stop();
    std::visit([this](const auto& chosen) { execute(chosen); }, operation);
  }
  std::shared_ptr<const void> share(std::shared_ptr<const void> on_host, std::size_t) override {
    return on_host;
  }
  void download(void* on_host, const void* from, std::size_t bytes) override {
    std::memcpy(on_host, from, bytes);
  }
  u64 replicates_at_once(std::size_t bytes_in_use, std::size_t bytes_each) const override {
    if (bytes_in_use == 0)
      return std::max({u64(1), kMostBytes / bytes_each,
                       std::min(kReplicatesToFillLanes, kMostBytesToFillLanes / bytes_each)});
    return std::max<u64>(1, std::min(kBytesInUse / bytes_in_use, kMostBytes / bytes_each));
  }
  u32 product_tile(std::size_t, std::size_t) const override { return 0; }
  u32 network_padding() const override { return 1; }
  void report_progress(u64 pair_steps) override {
    signals_.pair_steps += pair_steps;
    if (signals_.asks_to_stop) stop_if_asked();
  }

 private:
  void* new_memory(std::size_t bytes) override { return memory_.emplace_back(bytes).data(); }

  void check_for_stop() const {
    if (signals_.stop) throw Interrupted();
  }

  void execute(const Map& map) const { loops_.map(map); }
  void execute(const Reduce& reduce) const { loops_.reduce(reduce); }
  void execute(const Product& product) const { loops_.multiply(product); }
  void execute(const Gather& gather) const { loops_.gather(gather); }
  static void execute(const MatrixProduct<double>& product) { multiply(product); }
  void execute(const NetworkPass& pass) const { loops_.pass_through_networks(pass, signals_.stop); }
  void execute(const Draw& draw) const {
    if (!loops_.draw(draw)) for_each_place(draw.shape, draw);
  }
  static void execute(const CountValues& count) { *count.bins = bins_of(count.observations, count.shifts); }

  void execute(const Invert& invert) const {
    const u32 size = invert.shape[kRows];
    for_each_place(invert.shape.with(kRows, 1).with(kColumns, 1), [&](const Index& i) {
      check_for_stop();
      if (!(size > kLargestSweep ? invert_definite : loops_.invert)(&invert.matrix[i],
                                                                    &invert.least_pivots[i], size))
        std::fill_n(&invert.matrix[i], std::size_t(size) * size, NAN);
    });
  }

  void execute(const Diagonalise& each) const {
    const u32 size = each.shape[kRows];
    const std::size_t area = std::size_t(size) * size;
    for_each_place(each.shape.with(kRows, 1).with(kColumns, 1), [&](const Index& i) {
      check_for_stop();
      double* vectors = &each.vectors[i];
      std::copy_n(&each.matrix[i], area, vectors);
      if (!std::all_of(vectors, vectors + area, [](double x) { return std::isfinite(x); }) ||
          !diagonalise(vectors, int(size), &each.values[i], true))
        std::fill_n(&each.values[i], size, NAN);
    });
  }

  template <class AtEachPlace>
  static void execute(const AtEachPlace& operation) {
    for_each_place(operation.shape, operation);
  }

  const ArrayLoops& loops_;
  JobSignals& signals_;
  std::vector<Buffer<char>> memory_;
};

}  // namespace

std::size_t machine_bytes() {
  static const auto bytes = std::size_t(sysconf(_SC_PHYS_PAGES)) * std::size_t(sysconf(_SC_PAGE_SIZE));
  return bytes;
}

bool run_definition_on_cpu(Job& job, const ArrayLoops& loops, JobSignals& signals) try {
  const Problem& problem = *job.problem;
  // The network stepper holds five arrays of parameters in vectors.
  const std::size_t in_lanes = problem.network ? std::size_t(5 * 64) * problem.space->d : 0;
  const MemoryShare share(problem.definition->bytes_each(problem) + in_lanes, signals);
  CpuOperations operations(loops, signals);
  problem.definition->run(job, operations);
  return true;
} catch (const Interrupted&) {
  return false;
}

}  // namespace twinsgd
