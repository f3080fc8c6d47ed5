// Minimises the risk of one replicate's sample from a pool, by Newton's method with conjugate gradients.
#pragma once

#include "kernels/core/measure.hpp"

namespace twinsgd {

inline constexpr int kFitVectors = 7;

inline bool fits_samples(const Problem& problem) {
  return problem.pool_rows() > 0 && problem.asks(kEmpiricalExcessRisk);
}

/// The numbers of scratch space that one replicate needs, for measure() and for its fit.
inline std::size_t replicate_scratch_size(const Problem& problem) {
  const std::size_t d = problem.space->d;
  return fits_samples(problem) ? kFitVectors * d + (problem.counts_rows() ? problem.pool_rows() : 0) : d;
}

/// Where a fit stands. Each phase is one pass over rows, and can pause at any row, so that a GPU can spread
/// a fit over short launches. All zeros is a fit that has not begun.
struct FitProgress {
  enum Phase : u32 { kStart, kGradient, kPrecondition, kHessian, kLineSearch, kDone };

  Phase phase;
  u32 next_row;
  int iteration, inner_iteration;
  double first_size, size;  ///< Of the preconditioned residual, squared.
  double decrement, length, change;
  /// f_S at the population's optimum, less its value now. NaN if the iteration does not settle.
  double gain;
};

/// The Hessian is never formed. The population's inverse Hessian preconditions the inner iteration,
/// which then needs few steps however ill-conditioned the data are.
template <class Loss, class Team, class Real>
struct SampleFit {
  static constexpr int kMaxIterations = 500;

  const Team& team;
  const ProblemView& view;
  const Real *pool, *targets;
  std::size_t stride;
  const double* inverse_hessian;
  RowCounts counts;
  double* scratch;  ///< kFitVectors * d numbers; then one for each row, if the counts have a table.

  /// Goes on for at most `budget` rows. The result does not depend on where it pauses.
  TWINSGD_HD void advance(FitProgress& at, u32 budget) const {
    if (at.phase == FitProgress::kStart) {
      team.each(view.d, [&](int j) { w()[j] = view.optimum[j]; });
      begin_gradient(at);
    }
    while (at.phase != FitProgress::kDone && budget > 0) {
      const u32 rows = at.phase == FitProgress::kPrecondition ? u32(view.d) : view.sampler.rows.size;
      const u32 count = min_of(rows - at.next_row, budget);
      visit(at, at.next_row, at.next_row + count);
      budget -= count;
      at.next_row = (at.next_row + count) % rows;
      if (at.next_row == 0) end_phase(at);
    }
  }

  TWINSGD_HD double* vector(int i) const { return scratch + std::size_t(i) * view.d; }
  TWINSGD_HD double* w() const { return vector(0); }
  TWINSGD_HD double* descent() const { return vector(1); }
  TWINSGD_HD double* step() const { return vector(2); }
  TWINSGD_HD double* residual() const { return vector(3); }
  TWINSGD_HD double* scaled() const { return vector(4); }
  TWINSGD_HD double* direction() const { return vector(5); }
  TWINSGD_HD double* image() const { return vector(6); }
  TWINSGD_HD double* second_derivatives() const { return vector(kFitVectors); }
  TWINSGD_HD const Real* row(u32 i) const { return pool + i * stride; }
  TWINSGD_HD double second_derivative(u32 i, double share) const {
    if (counts.table != nullptr) return second_derivatives()[i];
    return share * Loss::curvature(Loss::link(team_dot(team, view.d, row(i), w()), double(targets[i])));
  }

  template <class T>
  TWINSGD_HD void add(double* to, double factor, const T* from) const {
    team.each(view.d, [=](int j) { to[j] += factor * from[j]; });
  }

  TWINSGD_HD void visit(FitProgress& at, u32 first, u32 end) const {
    if (at.phase == FitProgress::kPrecondition) {
      for (u32 i = first; i < end; ++i)
        add(scaled(), residual()[i], inverse_hessian + std::size_t(i) * view.d);
      return;
    }
    for (u32 i = first; i < end; ++i) {
      const u32 times = view.sampler.times_held(counts, i);
      if (times == 0) continue;
      const double share = double(times) / view.sampler.shape.slots.size;
      const double margin =
          team_dot(team, view.d, row(i), at.phase == FitProgress::kHessian ? direction() : w());
      if (at.phase == FitProgress::kHessian) {
        add(image(), second_derivative(i, share) * margin, row(i));
      } else if (at.phase == FitProgress::kGradient) {
        const auto link = Loss::link(margin, double(targets[i]));
        add(descent(), share * link.residual, row(i));
        if (team.leads() && counts.table != nullptr) second_derivatives()[i] = share * Loss::curvature(link);
      } else {
        // Summed from changes, so that a small one keeps its digits.
        const double shift = at.length * team_dot(team, view.d, row(i), step());
        at.change += share * loss_change<Loss>(Loss::anchor(margin, targets[i]), shift);
      }
    }
  }

  TWINSGD_HD void end_phase(FitProgress& at) const {
    team.sync();
    if (at.phase == FitProgress::kGradient) {
      team.each(view.d, [&](int j) {
        residual()[j] = descent()[j];
        step()[j] = direction()[j] = 0;
      });
      at.inner_iteration = 0;
      at.size = 1;
      begin_precondition(at);
    } else if (at.phase == FitProgress::kPrecondition) {
      turn_direction(at);
    } else if (at.phase == FitProgress::kHessian) {
      const double length = at.size / team_dot(team, view.d, direction(), image());
      add(step(), length, direction());
      add(residual(), -length, image());
      ++at.inner_iteration < 2 * view.d + 10 ? begin_precondition(at) : judge_step(at);
    } else {
      judge_length(at);
    }
  }

  TWINSGD_HD void begin_gradient(FitProgress& at) const {
    team.each(view.d, [&](int j) { descent()[j] = -view.curvature[j] * w()[j]; });
    at.phase = FitProgress::kGradient;
  }

  TWINSGD_HD void begin_precondition(FitProgress& at) const {
    team.each(view.d, [&](int j) { scaled()[j] = 0; });
    team.sync();
    at.phase = FitProgress::kPrecondition;
  }

  TWINSGD_HD void turn_direction(FitProgress& at) const {
    const double size = team_dot(team, view.d, residual(), scaled());
    if (at.inner_iteration == 0) at.first_size = size;
    if (!(size > 1e-4 * at.first_size)) return judge_step(at);
    team.each(view.d, [&](int j) {
      direction()[j] = scaled()[j] + size / at.size * direction()[j];
      image()[j] = view.curvature[j] * direction()[j];
    });
    at.size = size;
    at.phase = FitProgress::kHessian;
  }

  TWINSGD_HD void judge_step(FitProgress& at) const {
    at.decrement = team_dot(team, view.d, descent(), step());
    if (!(at.decrement <= 1e-9 * at.gain + 1e-28)) return begin_line_search(at, 1);
    at.gain += at.decrement / 2;
    at.phase = FitProgress::kDone;
  }

  TWINSGD_HD void begin_line_search(FitProgress& at, double length) const {
    at.length = length;
    at.change = team.sum(view.d, [&](int j) {
      return view.curvature[j] * length * step()[j] * (w()[j] + length * step()[j] / 2);
    });
    at.phase = length < 1e-20 ? FitProgress::kDone : FitProgress::kLineSearch;
  }

  TWINSGD_HD void judge_length(FitProgress& at) const {
    if (!(-at.change >= 0.1 * at.length * at.decrement)) return begin_line_search(at, at.length / 2);
    add(w(), at.length, step());
    at.gain -= at.change;
    if (++at.iteration < kMaxIterations) return begin_gradient(at);
    at.gain = quiet_nan();
    at.phase = FitProgress::kDone;
  }
};

}  // namespace twinsgd
