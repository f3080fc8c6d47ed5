// Points from TOML text, and the device that the Device* suites run on.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "engine/backends.hpp"
#include "experiment/sweep.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "problem/sweep_point.hpp"

namespace twinsgd::test {

inline SweepPoint point_of(const Experiment& experiment) {
  Inputs inputs;
  return make_point(Sweep(experiment).settings_at(0, inputs), inputs);
}

inline SweepPoint point_of(const std::string& toml) { return point_of(Experiment::from_text(toml)); }

/// Opens the device on first use, and frees it while the CUDA runtime is still there: before main() ends.
class TestDevice : public ::testing::Environment {
 public:
  /// TWINSGD_TEST_DEVICE is "cuda" or an instruction set; by default, this processor's best.
  /// A device that is asked for and missing fails the test: it is never skipped.
  Device& get() {
    if (!devices_.empty()) return *devices_[0];
    const char* name = std::getenv("TWINSGD_TEST_DEVICE");
    std::string reason;
    devices_ = name != nullptr && name == std::string("cuda")
                   ? open_cuda_devices({}, reason)
                   : open_cpu_devices(1, name == nullptr ? "" : name);
    if (devices_.empty()) throw RuntimeError("this test needs a CUDA device: " + reason);
    return *devices_[0];
  }
  void TearDown() override { devices_.clear(); }

 private:
  Devices devices_;
};

inline auto* const kTestDevice =
    static_cast<TestDevice*>(::testing::AddGlobalTestEnvironment(new TestDevice));

inline Device& device() { return kTestDevice->get(); }

inline bool on_gpu() { return device().gpu_size().multiprocessors > 0; }
inline bool emulated() { return device().name().starts_with("emulated"); }

/// Each replicate's own values, less any control variate.
inline std::vector<double> each_replicate(Problem problem, u64 first, u64 count) {
  problem.chunk = 1;
  Job job{std::make_shared<Problem>(std::move(problem)), first, count, {}, Job::kValues};
  JobSignals signals;
  device().run({&job, 1}, signals);
  for (std::size_t i = 0; i < job.corrections.size(); ++i) job.values[i] -= job.corrections[i];
  return job.values;
}

inline Moments summarize(const double* values, int count, std::size_t stride) {
  return MomentsReducer{count}.summarize({values, nullptr, std::size_t(count), stride}, 0);
}

class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = ::testing::TempDir() + "twinsgd-XXXXXX";
    path_ = mkdtemp(name.data());
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

inline constexpr const char* kAllMetrics =
    "[stability_H, stability_Pinv, stability_I, excess_risk, generalization_gap, loss_stability, "
    "empirical_excess_risk]";

}  // namespace twinsgd::test
