// The interface between the engine and a back end.
#pragma once

#include <atomic>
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
  std::vector<Moments> moments;  ///< Output: by chunk, then checkpoint, then metric.
};

struct Control {
  std::atomic<bool> stop = false;
  std::atomic<u64> pair_steps = 0;  ///< Raised as work is done.
};

/// Measured peak rates, per second.
struct Ceilings {
  double f32_multiply_adds = 0;
  double f64_multiply_adds = 0;
  double random_words = 0;
  double normals = 0;
  double bytes = 0;  ///< Read from a table of the size that was asked about.
};

/// One CPU thread or one GPU. Only one thread at a time may use it, capacity() aside.
class Device {
 public:
  virtual ~Device() = default;
  virtual std::string name() const = 0;
  /// How many replicates of this problem keep the device busy.
  virtual u64 capacity(const Problem& problem) = 0;
  /// Fills in each job's moments; false if it was stopped first.
  virtual bool run(std::span<Job> jobs, Control& control) = 0;
  virtual Ceilings measure_ceilings(std::size_t table_bytes) = 0;
};

using Devices = std::vector<std::unique_ptr<Device>>;

/// What the CUDA module exports. It opens the `wanted` devices, or all if none is named, and returns
/// false with a reason if it cannot.
using OpenCudaDevices = bool (*)(const std::vector<int>& wanted, Devices& devices, std::string& reason);
inline constexpr const char* kCudaEntryPoint = "twinsgd_open_cuda_devices_1";

}  // namespace twinsgd
