// Finds the devices that a run will use.
#pragma once

#include "engine/costs.hpp"
#include "kernels/core/device.hpp"
#include "twinsgd/twinsgd.hpp"

namespace twinsgd {

struct OpenBackend {
  std::string kind;    ///< "cpu" or "cuda"
  std::string device;  ///< The instruction set, or the GPU's model.
  Devices devices;

  /// Results are stored under this, since rounding differs between devices.
  std::string label() const { return kind + " " + device; }
  /// Each device, once for each thread that should feed it.
  std::vector<Device*> workers() const {
    std::vector<Device*> all;
    for (const auto& each : devices) all.insert(all.end(), each->concurrency(), each.get());
    return all;
  }
};

/// The cores that this process may use, unless `threads` says otherwise.
int thread_count(int threads);

/// Empty if this build has none. TWINSGD_CUDA_MODULE overrides it.
std::filesystem::path find_cuda_module();

/// Loads the CUDA module. Returns no device, and a reason, if that cannot be done.
Devices open_cuda_devices(const std::vector<int>& wanted, std::string& reason, const Notify& notify = {});

/// What `--backend auto` goes by. With neither, it takes a GPU if there is one.
struct BackendHints {
  std::string stored_kind;  ///< Of the work that the folder already holds for this experiment, if any.
  std::optional<Workload> workload;
};

/// Every GPU is guarded().
OpenBackend open_backend(const RunOptions& options, const BackendHints& hints = {});

/// The total over replicates [0, replicates) on one device, with no store and no threads.
std::vector<Moments> simulate(const std::shared_ptr<const Problem>& problem, u64 replicates, Device& device);

/// A short, well-conditioned problem on made-up numbers, for which `gpu` would run the same kernels.
/// On the user's own numbers, rounding could grow into a false alarm, or a tiny step hide a fault.
std::shared_ptr<const Problem> trial_for(const Problem& problem, const Device& gpu);

/// A driver compiles the kernels for each card, so no test elsewhere can vouch for them. This is `gpu`, but
/// first runs a trial of any kernels that it has not used yet. It throws a RuntimeError if the CPU's values
/// differ.
std::unique_ptr<Device> guarded(std::unique_ptr<Device> gpu);

}  // namespace twinsgd
