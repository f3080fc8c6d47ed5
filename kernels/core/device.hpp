// The interface between the engine and a back end.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/histogram.hpp"
#include "kernels/core/problem.hpp"

namespace twinsgd {

namespace batched {
class Operations;
}

/// Replicates [first, first + count) of one problem; `first` starts a chunk.
struct Job {
  /// What is kept of the replicates.
  enum Reducer {
    kMoments,
    kValues,
    kHistogram,
    // Only the definition has these.
    kValuesOfTwins,  ///< Each run's own share of its replicate's value, the base's first.
    kIterates,       ///< The values, and each run's parameters at each checkpoint.
  };

  std::shared_ptr<const Problem> problem;
  u64 first = 0;
  u64 count = 0;
  /// How many chunks are merged into each row of the output, each a power of two. Empty for a row a chunk.
  std::vector<u64> chunks_per_row;
  Reducer reducer = kMoments;
  std::vector<int> shifts = {};  ///< Of each cell's histogram.

  // The output, by row or by replicate, then checkpoint, then metric.
  std::vector<Moments> moments = {};
  std::vector<double> values = {}, corrections = {};  ///< As in Observations.

  std::vector<ValueBin> bins = {};    ///< In any order.
  std::vector<double> iterates = {};  ///< [replicate][checkpoint][run][parameter]

  bool is_done() const { return !moments.empty() || !values.empty() || !bins.empty(); }
  /// Turns `moments` from a row for each chunk into the rows that were asked for.
  void merge_chunks() {
    const std::size_t cells = problem->cells();
    std::size_t from = 0;
    std::size_t to = 0;
    for (const u64 chunks : rows()) {
      for (std::size_t cell = 0; cell < cells; ++cell)
        moments[to++] = merge_tree(&moments[from + cell], chunks, cells);
      from += chunks * cells;
    }
    moments.resize(to);
  }

  std::vector<u64> rows() const {
    return chunks_per_row.empty() ? std::vector<u64>(ceil_div<u64>(count, problem->chunk), 1)
                                  : chunks_per_row;
  }
};

/// Training as src/training defines it. A device runs it for any problem that its tuned steppers refuse.
class Definition {
 public:
  virtual ~Definition() = default;
  virtual void run(Job& job, batched::Operations& operations) const = 0;
  /// Roughly, the memory that one replicate takes.
  virtual std::size_t bytes_each(const Problem& problem) const = 0;
};

struct JobSignals {
  std::atomic<bool> stop = false;
  std::atomic<u64> pair_steps = 0;  ///< Raised as work is done.
  bool asks_to_stop = false;        ///< Whether the CPU also calls stop_if_asked(), as in a set-up.
};

/// Measured peak rates, per second.
struct Ceilings {
  double f32_multiply_adds = 0;
  double f64_multiply_adds = 0;
  double random_words = 0;
  double normals = 0;
  double bytes = 0;  ///< Read from a table of the size that was asked about.
};

/// What a GPU's specification promises. Unlike a timing, it is the same on every run.
struct GpuSize {
  int multiprocessors = 0;
  int f64_slowdown = 1;  ///< How many f32 operations take as long as one in f64.
};

/// One CPU thread or one GPU.
class Device {
 public:
  virtual ~Device() = default;
  virtual std::string name() const = 0;
  /// How many threads may be in run() at once.
  virtual int concurrency() const { return 1; }
  virtual GpuSize gpu_size() const { return {}; }
  /// Problems for which this is equal run the same kernels.
  virtual std::string kernels_for(const Problem&) const { return {}; }
  /// False if the problem is left to the definition.
  virtual bool has_stepper_for(const Problem& problem) const {
    return problem.tuned && problem.has_tuned_parts();
  }
  /// How many replicates of this problem, with its tiers, keep the device busy.
  virtual u64 capacity(const Problem& problem) = 0;
  /// Fills in each job's output; false if it was stopped first.
  virtual bool run(std::span<Job> jobs, JobSignals& signals) = 0;
  virtual Ceilings measure_ceilings(std::size_t table_bytes) = 0;
};

using Devices = std::vector<std::unique_ptr<Device>>;
using Notify = std::function<void(const std::string&)>;

struct GpuRequest {
  std::vector<int> wanted;  ///< Empty for all.
  double most_bytes;        ///< Of each card's memory.
  Notify notify;            ///< Unless empty, it is told of a long wait before that begins.
};

/// What the CUDA module exports. It returns false, with a reason, if it cannot open the devices.
using OpenCudaDevices = bool (*)(const GpuRequest& request, Devices& devices, std::string& reason);
inline constexpr const char* kCudaEntryPoint = "twinsgd_open_cuda_devices_7";

}  // namespace twinsgd
