#include "kernels/cpu/cpu_device.hpp"

#include <map>
#include <mutex>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "kernels/cpu/target.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

std::vector<std::pair<std::string, SimdTarget>> supported_targets() {
  std::vector<std::pair<std::string, SimdTarget>> targets;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) {
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
      targets.emplace_back("AVX-512", avx512_target());
    }
    targets.emplace_back("AVX2", avx2_target());
  }
  targets.emplace_back("SSE4", baseline_target());
#else
  targets.emplace_back("NEON", baseline_target());
#endif
  return targets;
}

/// A forgotten twin decays into denormals, where some processors run a hundred times slower.
class FlushDenormals {
 public:
  FlushDenormals() { write(saved_ | kFlush); }
  ~FlushDenormals() { write(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
#ifdef __x86_64__
  static constexpr unsigned kFlush = 0x8040;
  static void write(unsigned mode) { _mm_setcsr(mode); }
  unsigned saved_ = _mm_getcsr();
#else
  static constexpr unsigned kFlush = 1U << 24;
  static void write(unsigned mode) { __builtin_aarch64_set_fpcr(mode); }
  unsigned saved_ = __builtin_aarch64_get_fpcr();
#endif
};

/// Lays each space out once for all threads, and forgets it when no point uses it.
class TableCache {
 public:
  std::shared_ptr<const void> get(const SimdTarget& target, const Problem& problem) {
    const bool wide = problem.precision == Precision::kDouble;
    std::unique_lock lock(mutex_);
    std::erase_if(entries_, [](const auto& entry) { return entry.second->space.expired(); });
    std::shared_ptr<Entry>& place = entries_[{problem.space.get(), wide}];
    if (!place) {
      place = std::make_shared<Entry>();
      place->space = problem.space;
    }
    const std::shared_ptr<Entry> entry = place;
    lock.unlock();
    const std::lock_guard building(entry->mutex);
    if (!entry->tables) entry->tables = target.lay_out(*problem.space, wide);
    return entry->tables;
  }

 private:
  struct Entry {
    std::weak_ptr<const Space> space;
    std::mutex mutex;
    std::shared_ptr<const void> tables;
  };
  std::mutex mutex_;
  std::map<std::pair<const Space*, bool>, std::shared_ptr<Entry>> entries_;
};

class CpuDevice : public Device {
 public:
  CpuDevice(std::string name, SimdTarget target, std::shared_ptr<TableCache> cache)
      : name_(std::move(name)), target_(target), cache_(std::move(cache)) {}

  std::string name() const override { return name_; }
  u64 capacity(const Problem& problem) override { return problem.chunk; }
  Ceilings measure_ceilings(std::size_t table_bytes) override {
    return target_.measure_ceilings(table_bytes);
  }

  bool run(std::span<Job> jobs, Control& control) override {
    const FlushDenormals flush;
    for (Job& job : jobs) {
      if (!target_.simulate(job, cache_->get(target_, *job.problem).get(), control)) return false;
    }
    return true;
  }

 private:
  std::string name_;
  SimdTarget target_;
  std::shared_ptr<TableCache> cache_;
};

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const auto& entry : supported_targets()) names.push_back(entry.first);
  return names;
}

Devices open_cpu_devices(int threads, const std::string& target) {
  std::string known;
  for (const auto& [name, functions] : supported_targets()) {
    known += " " + name;
    if (!target.empty() && name != target) continue;
    const auto cache = std::make_shared<TableCache>();
    Devices devices;
    for (int i = 0; i < threads; ++i) devices.push_back(std::make_unique<CpuDevice>(name, functions, cache));
    return devices;
  }
  throw InputError("TWINSGD_SIMD is \"" + target +
                   "\"; unset it, or name a set that this processor has:" + known);
}

}  // namespace twinsgd
