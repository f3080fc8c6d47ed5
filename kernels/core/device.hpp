// The interface between the engine and a back end.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/moments.hpp"
#include "kernels/core/problem.hpp"

namespace twinsgd {

/// Replicates [first, first + count) of one problem; `first` starts a chunk.
struct Job {
  std::shared_ptr<const Problem> problem;
  u64 first = 0;
  u64 count = 0;
  /// How many chunks are merged into each row of the output, each a power of two. Empty for a row a chunk.
  std::vector<u64> chunks_per_row;
  std::vector<Moments> moments = {};  ///< Output: by row, then checkpoint, then metric.

  std::vector<u64> rows() const {
    return chunks_per_row.empty() ? std::vector<u64>(ceil_div<u64>(count, problem->chunk), 1)
                                  : chunks_per_row;
  }
};

struct Control {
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
  /// How many replicates of this problem, with its tiers, keep the device busy.
  virtual u64 capacity(const Problem& problem) = 0;
  /// Fills in each job's moments; false if it was stopped first.
  virtual bool run(std::span<Job> jobs, Control& control) = 0;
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
inline constexpr const char* kCudaEntryPoint = "twinsgd_open_cuda_devices_4";

}  // namespace twinsgd
