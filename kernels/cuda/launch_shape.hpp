// How a problem is spread over GPU threads, memory and launches. It depends on the problem alone, never on
// the wave, so neither does any rounding.
#pragma once

#include <bit>
#include <compare>

#include "kernels/core/problem.hpp"

namespace twinsgd::gpu {

using std::size_t;

/// Where the base trajectory's points come from.
enum class Source {
  kNone,  ///< No base trajectory is needed.
  kPool,
  kFresh,   ///< Drawn in registers, which is faster than reading a cached sample from memory.
  kSample,  ///< Dense noise: the whole sample, coloured once.
  kWindow,  ///< Dense noise: the next kWindow draws' points, coloured together.
};

inline constexpr int kWindow = 64;
inline constexpr int kBundle = 4;  ///< Twins that a thread of the wide-rows stepper carries with one base.
inline constexpr int kScannedParts = 3;  ///< A twin's iterate, velocity and average.
inline constexpr u32 kPoolBlock = 256;   ///< Pool rows whose losses are summed in the working precision.

/// Which step kernels run. Jobs that agree on this share their launches.
struct StepperChoice {
  enum Kind {
    kDefinition,  ///< No tuned stepper accepts the problem.
    kWideRows,
    kPlainPool,  ///< The wide-rows stepper, compiled for plain SGD alone.
    kWholeTwins,
    kSharedBase,
    kHitScan,  ///< The shared-base stepper moves the base alone.
  };

  ModelKind model;
  RuleKind rule;
  Precision precision;
  int stride;  ///< d, rounded up to a power of two that is at least 8.
  Kind kind = kDefinition;
  int width = 8;             ///< Coordinates of a twin that one thread holds.
  int bundle = 1;            ///< Twins to each copy of the base.
  bool scans_state = false;  ///< Whether a hit scan also follows a velocity or an average.

  TWINSGD_HD int lanes() const { return stride / width; }
  auto operator<=>(const StepperChoice&) const = default;  // NOLINT(modernize-use-nullptr)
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

struct LaunchShape {
  StepperChoice stepper;
  int bundles;  ///< Groups of threads to a replicate. Each repeats the base, for its own twins.
  int threads;  ///< To a replicate, in the step kernel that has fewest.
  Source source;
  u32 held_points;     ///< For kSample and kWindow.
  u32 segment_length;  ///< A launch ends at each checkpoint, and at each multiple of this power of two.
  u32 pool_tile;       ///< Rows that one thread sums the risk over.
  bool uses_blas;
  bool orders_twins;  ///< See tasks/twin_order.cuh.
};

/// Up to this d a product is bound by memory, and a kernel that uses each result at once is faster than
/// cuBLAS.
inline constexpr int kWidestOwnProduct = 64;

/// How a job's replicates lie among the calls of a product. cuBLAS takes a tile of them at a time. A tile's
/// shape depends only on the problem, and a replicate's place in it only on its number, so its bits are the
/// same in any wave. Replicates that the job lacks are zeros.
struct Tiling {
  u32 width;  ///< Replicates to a tile.
  u32 lead;   ///< How many come before the job's first.
  u32 tiles;

  static Tiling of(u64 first, u32 replicates, u32 width) {
    const auto lead = u32(first % width);
    return {width, lead, ceil_div(lead + replicates, width)};
  }

  /// For `rows` vectors of each replicate, each of which takes so many multiply-adds. A call has about 2^27
  /// of those, to outweigh its launch, and at least 256 vectors, so that the other factor is read rarely.
  static Tiling for_blas(u64 first, u32 replicates, size_t rows, size_t multiply_adds) {
    const size_t vectors = std::max<size_t>(256, (1 << 27) / multiply_adds);
    return of(first, replicates, u32(std::clamp<size_t>(std::bit_floor(vectors / rows), 1, 512)));
  }

  TWINSGD_HD size_t padded() const { return size_t(tiles) * width; }
};

/// One twin costs little beside a base that has to move in any case.
inline bool hit_scan_accepts(const Problem& problem) {
  return problem.space->model.is<Quadratic>() && problem.method.is_linear() &&
         (problem.twins != 1 || !problem.asks_risk());
}

inline bool whole_twins_accepts(const Problem& problem) {
  return problem.pool_rows() > 0 && problem.method.is_plain_sgd() &&
         problem.precision == Precision::kSingle && problem.space->d <= 128 && problem.twins > kBundle;
}

/// On a pool a twin's threads must lie in one warp, to sum its margin.
inline bool shared_base_accepts(const Problem& problem) {
  const Space& space = *problem.space;
  return problem.pool_rows() > 0 ? space.d <= 256 : space.model.is<Quadratic>();
}

inline bool plain_pool_accepts(const Problem& problem) {
  return problem.pool_rows() > 0 && problem.method.is_plain_sgd() &&
         (problem.twins > 1 || !shared_base_accepts(problem));
}

/// As many twins to a base as the problem has, as a warp holds, and as the registers allow. Every thread
/// repeats the loss's link, so wide threads do less work.
inline void choose_shared_base_group(StepperChoice& choice, int twins, bool linear) {
  const bool plain_sums = choice.precision == Precision::kSingle;
  const bool shares = twins > 2 && choice.precision != Precision::kDouble && choice.stride <= 128;
  if (shares && choice.stride <= (plain_sums ? 8 : 32)) {
    choice.bundle = 8;
  } else if (shares) {
    choice.width = 16;
    choice.bundle = twins > 8 && choice.stride <= 32 ? 16 : 4;
  } else if (plain_sums && linear && choice.stride > 8) {
    choice.width = 16;
  }
}

/// The first stepper that accepts the problem.
inline StepperChoice stepper_of(const Problem& problem) {
  const Space& space = *problem.space;
  const int stride = int(std::bit_ceil(unsigned(std::max(space.d, 8))));
  StepperChoice choice{space.model, problem.method.rule, problem.precision, stride};
  if (!problem.tuned || !problem.has_tuned_parts() || space.has_dense_rule_map()) return choice;
  TWINSGD_EXPECT(!problem.method.averages() || problem.precision != Precision::kSingle);
  if (hit_scan_accepts(problem)) {
    choice.kind = StepperChoice::kHitScan;
    choose_shared_base_group(choice, 0, true);
    choice.scans_state = problem.method.rule.is<Momentum>() || problem.method.averages();
  } else if (whole_twins_accepts(problem)) {
    choice.kind = StepperChoice::kWholeTwins;
  } else if (plain_pool_accepts(problem)) {
    choice.kind = StepperChoice::kPlainPool;
    // Every thread of a group repeats the link, so fewer, wider threads do less work where registers allow.
    if (problem.precision == Precision::kSingle && stride == 512) {
      choice.width = 16;
    } else if (choice.lanes() <= 32) {
      choice.bundle = kBundle;
    }
  } else if (shared_base_accepts(problem)) {
    choice.kind = StepperChoice::kSharedBase;
    choose_shared_base_group(choice, problem.twins, problem.method.is_linear());
  } else if (problem.pool_rows() > 0) {
    choice.kind = StepperChoice::kWideRows;
  }
  return choice;
}

inline Source source_of(const Problem& problem, const StepperChoice& choice) {
  if (problem.pool_rows() > 0) return Source::kPool;
  if (choice.kind == StepperChoice::kHitScan && !problem.asks_risk()) return Source::kNone;
  if (problem.space->noise_cholesky.empty()) return Source::kFresh;
  return problem.reuses_points() && problem.n <= 4096 ? Source::kSample : Source::kWindow;
}

inline LaunchShape shape_of(const Problem& problem) {
  LaunchShape shape{};
  shape.stepper = stepper_of(problem);
  shape.source = source_of(problem, shape.stepper);
  const StepperChoice& stepper = shape.stepper;
  // One thread's segment takes milliseconds.
  shape.segment_length = problem.precision == Precision::kDouble ? 1024 : 4096;
  if (stepper.kind == StepperChoice::kWholeTwins) {
    const TwinGroup group(stepper.stride);
    shape.bundles = ceil_div(problem.twins, group.twins());
    shape.threads = shape.bundles * group.threads;
  } else if (stepper.kind == StepperChoice::kHitScan) {
    shape.bundles = 1;
    shape.threads = problem.asks_risk() ? stepper.lanes() : problem.twins * ceil_div(stepper.stride, 16);
    // Its table has a vector for each update of a segment.
    shape.segment_length = std::clamp<u32>((1 << 18) / stepper.stride, kWindow, shape.segment_length);
  } else {
    shape.bundles = ceil_div(std::max(problem.twins, 1), stepper.bundle);
    shape.threads = shape.bundles * stepper.lanes();
    if (stepper.kind == StepperChoice::kSharedBase) shape.threads *= stepper.bundle;
  }
  if (shape.source == Source::kSample) shape.held_points = problem.n;
  if (shape.source == Source::kWindow) {
    shape.held_points = kWindow;
    shape.segment_length = std::min<u32>(shape.segment_length, kWindow);
  }
  shape.pool_tile = kPoolBlock * std::max(1U, ceil_div(problem.pool_rows(), 256 * kPoolBlock));
  shape.uses_blas = problem.space->d > kWidestOwnProduct;
  shape.orders_twins = stepper.kind == StepperChoice::kSharedBase && problem.pool_rows() > 0 &&
                       problem.twins == 1 && shape.threads < 32;
  return shape;
}

}  // namespace twinsgd::gpu
