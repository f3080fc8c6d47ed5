// How a problem is spread over GPU threads, memory and launches. It depends on the problem alone, never on
// the wave, so neither does any rounding.
#pragma once

#include <bit>
#include <compare>

#include "kernels/core/problem.hpp"

namespace twinsgd::gpu {

/// Where the base trajectory's points come from.
enum class Source {
  kNone,  ///< No base trajectory is needed.
  kPool,
  kFresh,   ///< Drawn in registers, which is faster than reading a cached sample from memory.
  kSample,  ///< Dense noise: the whole sample, coloured once.
  kWindow,  ///< Dense noise: the next kWindow updates' points, coloured together.
};

inline constexpr int kWindow = 64;
inline constexpr int kBundle = 4;       ///< Twins that a thread of the general stepper carries with one base.
inline constexpr u32 kPoolBlock = 256;  ///< Pool rows whose losses are summed in the working precision.

/// Which step kernels run, each a file in steppers/. Jobs that agree on this share their launches.
struct Stepper {
  enum Kind { kGeneral, kWholeTwins, kHitScan };

  ModelKind model;
  Precision precision;
  Kind kind;   ///< With kHitScan, the general stepper moves the base alone.
  int stride;  ///< d, rounded up to a power of two that is at least 8.
  int width;   ///< For the general stepper: the coordinates that one thread holds,
  int bundle;  ///< and its twins.

  int lanes() const { return stride / width; }
  auto operator<=>(const Stepper&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// The whole-twins stepper's group of threads, for vectors of `stride` numbers.
struct TwinGroup {
  int width;             ///< Coordinates of a twin that one thread holds.
  int lanes;             ///< Threads that share a twin.
  int twins_per_thread;  ///< As many as 128 registers allow.
  int threads;

  TWINSGD_HD constexpr explicit TwinGroup(int stride)
      : width(stride < 32 ? stride : 32),
        lanes(stride / width),
        twins_per_thread(stride < 32 ? 2 : 1),
        threads(stride < 32    ? 8
                : stride == 32 ? 16
                               : 32) {}
  TWINSGD_HD constexpr int twins() const { return threads / lanes * twins_per_thread; }
};

struct Layout {
  Stepper stepper;
  int bundles;  ///< Groups of threads to a replicate. Each repeats the base, for its own twins.
  int threads;  ///< To a replicate, in the step kernel that has fewest.
  Source source;
  u32 held_points;  ///< For kSample and kWindow.
  u32 leg_length;   ///< A launch ends at each checkpoint, and at each multiple of this power of two.
  u32 pool_tile;    ///< Rows that one thread sums the risk over.
};

inline Stepper stepper_of(const Problem& problem, bool pool, bool linear) {
  const int stride = int(std::bit_ceil(unsigned(std::max(problem.space->d, 8))));
  const bool single = problem.precision == Precision::kSingle;
  Stepper stepper{problem.space->model, problem.precision, Stepper::kGeneral, stride, 8, 1};
  if (linear && (problem.twins != 1 || !problem.asks_risk())) {
    stepper.kind = Stepper::kHitScan;
  } else if (pool && single && stride <= 128 && problem.twins > kBundle) {
    stepper.kind = Stepper::kWholeTwins;
  } else if (pool && single && stride > 8 && stride <= 512 && (problem.twins <= 1 || stride == 512)) {
    // Every thread of a group repeats the link, so fewer, wider threads do less work where registers allow.
    stepper.width = 16;
  } else if (pool && problem.twins > 1 && stepper.lanes() <= 32) {
    stepper.bundle = kBundle;
  }
  return stepper;
}

inline Source source_of(const Problem& problem, bool pool, bool linear) {
  if (pool) return Source::kPool;
  if (linear && !problem.asks_risk()) return Source::kNone;
  if (problem.space->colour.empty()) return Source::kFresh;
  const bool reused = !problem.single_pass && problem.n < problem.steps() && problem.n <= 4096;
  return reused ? Source::kSample : Source::kWindow;
}

inline Layout layout_of(const Problem& problem) {
  Layout layout{};
  with_model(problem.space->model, [&]<class Model>(Model) {
    layout.stepper = stepper_of(problem, Model::kPool, Model::kLinear);
    layout.source = source_of(problem, Model::kPool, Model::kLinear);
  });
  const Stepper& stepper = layout.stepper;
  // One thread's leg takes milliseconds.
  layout.leg_length = problem.precision == Precision::kDouble ? 1024 : 4096;
  if (stepper.kind == Stepper::kWholeTwins) {
    const TwinGroup group(stepper.stride);
    layout.bundles = ceil_div(problem.twins, group.twins());
    layout.threads = layout.bundles * group.threads;
  } else if (stepper.kind == Stepper::kHitScan) {
    layout.bundles = 1;
    layout.threads = problem.asks_risk() ? stepper.lanes() : problem.twins * ceil_div(stepper.stride, 16);
    // Its table has a vector for each update of a leg.
    layout.leg_length = std::clamp<u32>((1 << 18) / stepper.stride, kWindow, layout.leg_length);
  } else {
    layout.bundles = ceil_div(std::max(problem.twins, 1), stepper.bundle);
    layout.threads = layout.bundles * stepper.lanes();
  }
  if (layout.source == Source::kSample) layout.held_points = problem.n;
  if (layout.source == Source::kWindow) layout.held_points = layout.leg_length = kWindow;
  layout.pool_tile = kPoolBlock * std::max(1U, ceil_div(problem.pool_rows(), 256 * kPoolBlock));
  return layout;
}

}  // namespace twinsgd::gpu
