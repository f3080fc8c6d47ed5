// Minimises the logistic risk of one replicate's sample, by Newton's method with conjugate gradients.
#pragma once

#include "kernels/core/measure.hpp"

namespace twinsgd {

/// The Hessian is never formed. The population's inverse Hessian preconditions the inner iteration,
/// which then needs few steps however ill-conditioned the data are.
template <class Team, class Real>
struct SampleFit {
  static constexpr int kVectors = 7;
  static constexpr int kMaxIterations = 500;

  const Team& team;
  const ProblemView& view;
  const Real* pool;
  std::size_t stride;
  const double* inverse_hessian;
  const u32* counts;  ///< How often the sample holds each row.
  double* scratch;    ///< kVectors * d numbers, then one for each row.

  TWINSGD_HD double* vector(int i) const { return scratch + std::size_t(i) * view.d; }
  TWINSGD_HD const Real* row(u32 i) const { return pool + i * stride; }
  TWINSGD_HD double share(u32 i) const { return double(counts[i]) / view.sampler.slots.size; }

  template <class T>
  TWINSGD_HD void add(double* to, double factor, const T* from) const {
    team.each(view.d, [=](int j) { to[j] += factor * from[j]; });
  }

  /// Also leaves each row's second derivative in the scratch space.
  TWINSGD_HD void descent(const double* w, double* out) const {
    team.each(view.d, [&](int j) { out[j] = -view.curvature[j] * w[j]; });
    team.sync();
    for (u32 i = 0; i < view.sampler.rows.size; ++i) {
      if (counts[i] == 0) continue;
      const auto link = Logistic::link(team_dot(team, view.d, row(i), w));
      add(out, share(i) * link.weight, row(i));
      if (team.leads()) vector(kVectors)[i] = share(i) * link.weight * link.complement;
    }
    team.sync();
  }

  TWINSGD_HD void times_hessian(const double* v, double* out) const {
    team.each(view.d, [&](int j) { out[j] = view.curvature[j] * v[j]; });
    for (u32 i = 0; i < view.sampler.rows.size; ++i) {
      if (counts[i] != 0) add(out, vector(kVectors)[i] * team_dot(team, view.d, row(i), v), row(i));
    }
  }

  TWINSGD_HD void precondition(const double* v, double* out) const {
    team.each(view.d, [=](int j) { out[j] = 0; });
    team.sync();
    for (int i = 0; i < view.d; ++i) add(out, v[i], inverse_hessian + std::size_t(i) * view.d);
    team.sync();
  }

  TWINSGD_HD void solve(const double* right, double* step) const {
    double* residual = vector(3);
    double* scaled = vector(4);
    double* direction = vector(5);
    double* image = vector(6);
    team.each(view.d, [=](int j) {
      residual[j] = right[j];
      step[j] = direction[j] = 0;
    });
    double first = 0;
    double previous = 1;
    for (int iteration = 0; iteration < 2 * view.d + 10; ++iteration) {
      precondition(residual, scaled);
      const double size = team_dot(team, view.d, residual, scaled);
      if (iteration == 0) first = size;
      if (!(size > 1e-4 * first)) return;
      team.each(view.d, [=](int j) { direction[j] = scaled[j] + size / previous * direction[j]; });
      previous = size;
      times_hessian(direction, image);
      const double length = size / team_dot(team, view.d, direction, image);
      add(step, length, direction);
      add(residual, -length, image);
    }
  }

  /// f_S(w) - f_S(w + length * step), summed from changes so that a small one keeps its digits.
  TWINSGD_HD double decrease(const double* w, const double* step, double length) const {
    double change = team.sum(
        view.d, [&](int j) { return view.curvature[j] * length * step[j] * (w[j] + length * step[j] / 2); });
    for (u32 i = 0; i < view.sampler.rows.size; ++i) {
      if (counts[i] == 0) continue;
      const auto anchor = Logistic::anchor(team_dot(team, view.d, row(i), w));
      change += share(i) * anchor.loss_change(length * team_dot(team, view.d, row(i), step));
    }
    return -change;
  }

  /// f_S at the population's optimum, less its minimum. NaN if the iteration does not settle.
  TWINSGD_HD double gain() const {
    double* w = vector(0);
    double* right = vector(1);
    double* step = vector(2);
    team.each(view.d, [&](int j) { w[j] = view.optimum[j]; });
    double total = 0;
    for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
      descent(w, right);
      solve(right, step);
      const double decrement = team_dot(team, view.d, right, step);
      if (decrement <= 1e-9 * total + 1e-28) return total + decrement / 2;
      double length = 1;
      double gained = decrease(w, step, length);
      while (!(gained >= 0.1 * length * decrement)) {
        length /= 2;
        if (length < 1e-20) return total;
        gained = decrease(w, step, length);
      }
      add(w, length, step);
      total += gained;
    }
    return same_bits<double>(u64(0x7FF8) << 48);
  }
};

}  // namespace twinsgd
