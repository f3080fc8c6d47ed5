// Gives a job its arrays on the device. Sizes come from here too, so no array can escape the memory budget.
#pragma once

#include "kernels/cuda/arena.cuh"
#include "kernels/cuda/job.cuh"
#include "kernels/cuda/spaces.cuh"
#include "kernels/cuda/thrust_calls.cuh"

namespace twinsgd::gpu {

struct Arenas {
  Arena constants, state;

  size_t used() const { return constants.used() + state.used(); }
};

template <class Real>
void place_constants(DeviceJob<Real>& job, const Job& source, const LaunchShape& shape, Arena& constants) {
  const Problem& problem = *source.problem;
  const Space& space = *problem.space;
  job.view = make_view(problem, [&](const auto& values) { return constants.share(values); });
  job.segments = {job.view.checkpoints, constants.put(first_rounds_of(problem, shape.segment_length)),
                  u32(problem.checkpoints.size()), problem.method.batch, shape.segment_length};
  job.curvature = constants.put(padded<Real>(space.curvature, space.d, 1, job.stride));
  job.noise_stddev = constants.put(padded<Real>(space.noise_stddev, space.d, 1, job.stride));
  for (int i = 0; i < kRuleMaps; ++i)
    job.diagonal_maps[i] = constants.put(padded<Real>(space.rule_maps[i].diagonal, space.d, 1, job.stride));
  if (problem.samples_risks() || problem.samples_errors()) {
    std::vector<SampledView> views;
    const double of_sample = problem.split || problem.asks(kGeneralizationGap) ? problem.n : 0;
    for (const SampledCheckpoint& at : problem.sampled->checkpoints) {
      views.push_back(make_sampled_view(at, [&](const auto& values) { return constants.share(values); }));
      job.sampled_rows =
          std::max(job.sampled_rows, of_sample + double(at.risk_blocks + at.error_blocks) * kBlockRows);
    }
    job.sampled = constants.put(views);
  }
  std::vector<MergedChunks> merged;
  for (const u64 count : source.reducer == Job::kMoments ? source.rows() : std::vector<u64>())
    merged.push_back({merged.empty() ? 0 : merged.back().first + merged.back().count, count});
  job.merged = constants.put(merged);
  job.output_rows = u32(merged.size());
}

template <class Real>
void place_pool_state(DeviceJob<Real>& job, const Problem& problem, Arena& state) {
  const size_t replicates = job.replicates;
  const size_t rows = problem.pool_rows();
  const bool risks = problem.sums_risks();
  const bool errors = problem.sums_errors();
  job.pool_tiling = job.uses_blas ? Tiling::for_blas(job.first, job.replicates, 1, rows * job.view.d)
                                  : Tiling::of(0, job.replicates, round_up(job.replicates, 4U));
  const size_t columns = job.pool_tiling.padded();
  job.offsets = state.take<Real>(risks ? columns * job.stride : 0);
  job.sums = state.take<PoolSums<double>>(risks ? replicates * job.pool_tiles() : 0);
  job.iterates = state.take<Real>(errors ? columns * job.stride : 0);
  job.half_mistakes = state.take<u32>(errors ? replicates * job.pool_tiles() : 0);
  job.pool_margins = state.take<Real>(job.uses_blas && (risks || errors) ? columns * rows : 0);
  job.weighs_sample = problem.asks_of_sample();
  job.counts = state.take<u32>(problem.counts_rows() ? replicates * rows : 0);
  if (problem.samples_risks() || problem.samples_errors())
    job.sampled_vectors = state.take<Real>(replicates * kSampledVectors * job.stride);
}

template <class Real>
void place_state(DeviceJob<Real>& job, const Problem& problem, const LaunchShape& shape, Arena& state) {
  const Space& space = *problem.space;
  const size_t replicates = job.replicates;
  const size_t stride = job.stride;
  const auto vectors = [&](bool wanted, size_t count) {
    return state.take<Real>(wanted ? replicates * count * stride : 0);
  };
  // What a product reads or writes is padded to whole tiles.
  const auto multiplied = [&](size_t count) -> Real* {
    if (count == 0) return nullptr;
    const Tiling tiling = job.square_tiling(count);
    Real* padded = state.take<Real>(tiling.padded() * count * stride);
    return padded == nullptr ? nullptr : padded + tiling.lead * count * stride;
  };
  const Part measured = measured_part(problem.method);
  bool dense_norms = false;
  for (int i = 0; i < kNorms; ++i) dense_norms = dense_norms || problem.asks_dense_norm(i);
  const bool scans = shape.stepper.kind == StepperChoice::kHitScan && problem.twins > 0;
  for (int part = 0; part < kParts; ++part) {
    // Only within a batch is a sum of gradients left over for the next launch.
    if (part == kGradient && problem.method.batch == 1) continue;
    job.base_parts[part] = vectors(has_part(problem, part, false), job.bundles);
    // A scan rounds a twin once a segment, and adds a hit's whole effect at once.
    const bool unused = scans && (part == kIterateCarry || part == kAverageCarry || part == kGradient);
    job.twin_parts[part] = part == measured && dense_norms
                               ? multiplied(problem.twins)
                               : vectors(has_part(problem, part, true) && !unused, problem.twins);
  }
  job.w = job.base_parts[measured];
  job.w_carry = job.base_parts[measured + 1];
  job.deltas = job.twin_parts[measured];
  for (int i = 0; i < kNorms; ++i) job.mapped[i] = multiplied(problem.asks_dense_norm(i) ? problem.twins : 0);
  job.twins = state.take<Twin>(replicates * problem.twins);
  if (scans) {
    const size_t draws = std::min<u64>(shape.segment_length, problem.draws());
    const size_t parts = shape.stepper.scans_state ? kScannedParts : 1;
    job.hit_gains = state.take<Real>((draws / problem.method.batch + 2) * parts * stride);
    job.hit_masses = state.take<u64>(draws);
    job.retention = state.take<double>(parts * parts * stride);
  }
  job.scratch_size = replicate_scratch_size(problem);
  if (shape.source == Source::kPool) {
    place_pool_state(job, problem, state);
  } else {
    const size_t samples = 2 * problem.twins + 1;
    job.twin_samples = space.noise_cholesky.empty() ? vectors(true, samples) : multiplied(samples);
    job.white_twin_samples = multiplied(space.noise_cholesky.empty() ? 0 : samples);
    job.points = multiplied(shape.held_points);
    job.white_points = multiplied(shape.held_points);
    job.variate_sums = state.take<double>(problem.asks_of_sample() ? replicates * stride : 0);
    job.drawn_places = problem.lists_drawn_slots() ? u32(std::bit_ceil(2 * problem.draws())) : 0;
    job.drawn_slots = state.take<u32>(job.drawn_places > 0 ? replicates * (1 + job.drawn_places) : 0);
  }
  job.scratch = state.take<double>(replicates * job.scratch_size);
  job.values = state.take<double>(replicates * job.cells);
  if (problem.linear_control) {
    job.control_state = state.take<float>(replicates * (kControlTwins + problem.twins) *
                                          problem.linear_control->parts * control_width(space.d));
    job.corrections = state.take<double>(replicates * job.cells);
  }
  job.chunk_moments = state.take<Moments>(ceil_div<size_t>(replicates, job.chunk) * job.cells);
}

/// All but the output, the order and the fits, which the wave places so that one call serves every job.
template <class Real>
DeviceJob<Real> place_job(const Job& source, const LaunchShape& shape, Arenas& arenas) {
  const Problem& problem = *source.problem;
  DeviceJob<Real> job{};
  job.first = source.first;
  job.replicates = u32(source.count);
  static_cast<MomentsReducer&>(job) = problem;
  job.cells = u32(problem.cells());
  job.stride = shape.stepper.stride;
  job.bundles = shape.bundles;
  job.held_points = shape.held_points;
  job.pool_tile = shape.pool_tile;
  job.source = shape.source;
  job.uses_blas = shape.uses_blas;
  job.pool_share = Real(1.0 / std::max(problem.pool_rows(), 1U));
  job.point_share = Real(1.0 / problem.n);
  place_constants(job, source, shape, arenas.constants);
  place_state(job, problem, shape, arenas.state);
  return job;
}

/// Takes only the arrays that the problem needs: another stream may be adding the others.
template <class Real>
void attach(DeviceJob<Real>& job, const Problem& problem, const SpaceArrays& arrays) {
  job.noise_cholesky = arrays.noise_cholesky.as<Real>();
  job.pool = arrays.pool.as<Real>();
  if (job.pool != nullptr) {
    job.anchors = job.pool + size_t(problem.pool_rows()) * job.stride;
    job.targets = job.anchors + 4 * size_t(problem.pool_rows());
    job.row_lengths = job.targets + problem.pool_rows();
  }
  for (int i = 0; i < kNorms; ++i) {
    if (problem.asks_dense_norm(i)) job.factors[i] = arrays.factors[i].as<Real>();
  }
  if (fits_samples(problem)) job.inverse_hessian = arrays.inverse_hessian.as<double>();
}

/// The device memory of so many replicates of a problem, its space aside.
inline size_t job_bytes(const Problem& problem, u64 replicates) {
  const Job job{{std::shared_ptr<void>(), &problem}, 0, replicates, {1}};
  Arenas sizing;
  if (problem.precision == Precision::kDouble) {
    place_job<double>(job, shape_of(problem), sizing);
  } else {
    place_job<float>(job, shape_of(problem), sizing);
  }
  const size_t of_wave =
      (shape_of(problem).orders_twins ? sizeof(u64) + kThrustBytesPerItem : 0) +
      (fits_samples(problem) ? sizeof(FitProgress) + sizeof(u32) + kThrustBytesPerItem : 0);
  return sizing.used() + replicates * of_wave + sizeof(DeviceJob<double>);
}

}  // namespace twinsgd::gpu
