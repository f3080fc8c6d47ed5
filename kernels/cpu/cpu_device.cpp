#include "kernels/cpu/cpu_device.hpp"

#include <map>
#include <mutex>
#include <tuple>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "kernels/cpu/array_loops.hpp"
#include "kernels/cpu/target.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

struct InstructionSet {
  std::string name;
  SimdTarget usual;
  ArrayLoops loops;
  const char* blas_kernel;
  bool narrow_pools = false;
};

std::vector<InstructionSet> supported_sets() {
  std::vector<InstructionSet> sets;
#ifdef __x86_64__
  __builtin_cpu_init();  // This can run as the program loads.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) {
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
      sets = {{"AVX-512", avx512_target(), avx512_loops(), "SkylakeX"},
              {"AVX-512/256", avx512_target(), avx512_loops(), "SkylakeX", true}};
      // Zen 4 runs a 512-bit vector as two halves. Random numbers still gain, but the steps on a pool lose.
      if (__builtin_cpu_is("amdfam19h")) std::swap(sets[0], sets[1]);
    }
    sets.push_back({"AVX2", avx2_target(), avx2_loops(), "Haswell"});
  }
  sets.push_back({"SSE4", baseline_target(), baseline_loops(), "Nehalem"});
#else
  sets.push_back({"NEON", baseline_target(), baseline_loops(), nullptr});
#endif
  return sets;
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
    std::shared_ptr<Entry>& place = entries_[{problem.space.get(), wide, std::uintptr_t(target.lay_out)}];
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
  std::map<std::tuple<const Space*, bool, std::uintptr_t>, std::shared_ptr<Entry>> entries_;
};

/// One cache serves all devices that are open together, so a pilot's tables are the run's too.
std::shared_ptr<TableCache> shared_cache() {
  static std::mutex mutex;
  static std::weak_ptr<TableCache> current;
  const std::lock_guard lock(mutex);
  std::shared_ptr<TableCache> cache = current.lock();
  if (!cache) current = cache = std::make_shared<TableCache>();
  return cache;
}

class CpuDevice : public Device {
 public:
  CpuDevice(InstructionSet set, std::shared_ptr<TableCache> cache)
      : set_(std::move(set)), cache_(std::move(cache)) {}

  std::string name() const override { return set_.name; }
  u64 capacity(const Problem& problem) override { return problem.chunk; }
  Ceilings measure_ceilings(std::size_t table_bytes) override {
    return set_.usual.measure_ceilings(table_bytes);
  }

  bool run(std::span<Job> jobs, JobSignals& signals) override {
    return std::ranges::all_of(jobs, [&](Job& job) { return simulate(job, signals); });
  }

 private:
  bool simulate(Job& job, JobSignals& signals) {
    const FlushDenormals flush;
    if (!has_stepper_for(*job.problem)) return run_definition_on_cpu(job, set_.loops, signals);
    const SimdTarget target = target_for(*job.problem);
    return target.simulate(job, cache_->get(target, *job.problem).get(), signals);
  }

  SimdTarget target_for([[maybe_unused]] const Problem& problem) const {
#ifdef __x86_64__
    if (set_.narrow_pools && narrow_target_accepts(problem)) return narrow_target();
#endif
    return set_.usual;
  }

  InstructionSet set_;
  std::shared_ptr<TableCache> cache_;
};

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const InstructionSet& set : supported_sets()) names.push_back(set.name);
  return names;
}

std::string chosen_simd_target() {
  const char* target = std::getenv("TWINSGD_SIMD");
  return target == nullptr ? "" : target;
}

const char* blas_kernel_for_simd_target() {
  for (const InstructionSet& set : supported_sets()) {
    if (chosen_simd_target().empty() || set.name == chosen_simd_target()) return set.blas_kernel;
  }
  return nullptr;
}

Devices open_cpu_devices(int threads, const std::string& target) {
  std::string known;
  for (const InstructionSet& set : supported_sets()) {
    known += " " + set.name;
    if (!target.empty() && set.name != target) continue;
    const auto cache = shared_cache();
    Devices devices;
    for (int i = 0; i < threads; ++i) devices.push_back(std::make_unique<CpuDevice>(set, cache));
    return devices;
  }
  throw InputError("TWINSGD_SIMD is \"" + target +
                   "\"; unset it, or name a set that this processor has:" + known);
}

}  // namespace twinsgd
