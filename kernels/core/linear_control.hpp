// A control variate on a pool: the same run on a linear model of the problem, whose expected metrics
// are known. docs/methods.md explains it.
//
// The model is diagonal in its own modes. Updates are grouped into pieces, within which all draws count
// alike. Its tables are f32 in every precision, as is a tuned stepper's state of it, and the expectations are
// those of the rounded tables.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "kernels/core/metrics.hpp"
#include "kernels/core/sampler.hpp"
#include "kernels/core/table_allocator.hpp"

namespace twinsgd {

TWINSGD_HD bool has_linear_control(int metric) { return metric < kNorms || metric == kExcessRisk; }

/// Rows of modes are padded with zeros to this many numbers.
TWINSGD_HD int control_width(int d) { return round_up(d, 16); }

inline std::vector<double> without_padding(const float* table, std::size_t rows, int d) {
  std::vector<double> numbers;
  numbers.reserve(rows * d);
  for (; rows > 0; --rows, table += control_width(d)) numbers.insert(numbers.end(), table, table + d);
  return numbers;
}

/// With momentum or an average, a mode's state is the measured iterate, the iterate and the velocity.
inline constexpr int kMostControlParts = 3;

/// The model near one point. Points of a sweep share it.
struct LinearModel {
  /// [pool row][mode]: the row's update less the mean one, over `scale`.
  std::shared_ptr<const Buffer<float>> noise;
  /// The same without its padding, for the definition. It is made on first use.
  std::function<const std::vector<double>&()> noise_in_double;
  /// [mode][coordinate], to a vector whose length is the norm, over `factor_scale`. Empty for the identity.
  std::array<Buffer<float>, kNorms> factors;
  std::vector<double> rates;  ///< The Hessian, by mode.
  double scale = 1;
  std::array<double, kNorms> factor_scale = {1, 1, 1};
};

struct LinearControl {
  std::shared_ptr<const LinearModel> model;
  std::vector<u64> ends;  ///< The draw after each piece. Each checkpoint is among them.
  /// What a piece leaves of the state before it, as [piece][part after][part before][mode]; and of each of
  /// its own draws, over `step`, as [piece][part][mode].
  std::vector<float> decays, gains;
  double step = 1;
  std::vector<double> slopes;  ///< [checkpoint][mode]: the risk's gradient at the noise-free iterate.
  std::vector<double> expected, coefficients;  ///< By cell.
  int parts = 1;                               ///< Or kMostControlParts.
};

/// As kernels see it. All null if the problem has none.
struct ControlView {
  const float *noise, *decays, *gains, *factors[kNorms];
  const u64* ends;
  const double *rates, *slopes, *expected, *coefficients;
  double scale, factor_scale[kNorms];
  u32 pieces;
  int parts;
};

template <class Place>
ControlView make_control_view(const LinearControl& control, Place&& place) {
  const LinearModel& model = *control.model;
  ControlView view{place(*model.noise),
                   place(control.decays),
                   place(control.gains),
                   {},
                   place(control.ends),
                   place(model.rates),
                   place(control.slopes),
                   place(control.expected),
                   place(control.coefficients),
                   model.scale * control.step,
                   {},
                   u32(control.ends.size()),
                   control.parts};
  for (int i = 0; i < kNorms; ++i) {
    view.factors[i] = place(model.factors[i]);
    view.factor_scale[i] = model.factor_scale[i];
  }
  return view;
}

/// One replicate's state has these rows: some scratch space, the base's displacement by the noise, and for
/// each twin what is left of its hits. A row has control_width(d) numbers for each part.
enum ControlRow { kControlScratch, kControlBase, kControlTwins };

/// Begins a piece.
template <class Team>
TWINSGD_HD void decay_control(const Team& team, const ControlView& control, u32 piece, int width, int twins,
                              float* state) {
  const float* decays = control.decays + std::size_t(piece) * control.parts * control.parts * width;
  for (int row = kControlBase; row < kControlTwins + twins; ++row) {
    float* own = state + row * control.parts * width;
    if (control.parts == 1) {
      team.each(width, [=](int j) { own[j] *= decays[j]; });
      continue;
    }
    team.each(width, [=](int j) {
      const float measured = own[j], x = own[width + j], v = own[2 * width + j];
      // Only the measured iterate depends on itself.
      const float* by = decays + j;
      own[j] = by[0] * measured + by[width] * x + by[2 * width] * v;
      own[width + j] = by[4 * width] * x + by[5 * width] * v;
      own[2 * width + j] = by[7 * width] * x + by[8 * width] * v;
    });
  }
}

/// The squared norm of a twin's difference in the model.
template <class Team>
TWINSGD_HD double modelled_stability(const Team& team, const ControlView& control, int d, const Twin& twin,
                                     const float* hits, int norm, float* scratch) {
  const int width = control_width(d);
  const float* from = control.noise + std::size_t(twin.original) * width;
  const float* to = control.noise + std::size_t(twin.replacement) * width;
  const float* factor = control.factors[norm];
  team.each(width, [=](int j) { scratch[j] = factor == nullptr ? hits[j] * (to[j] - from[j]) : 0; });
  // Four modes share each pass over the scratch space. Those in the padding have a difference of 0.
  for (int first = 0; factor != nullptr && first < d; first += 4) {
    const auto delta = [&](int i) { return hits[first + i] * (to[first + i] - from[first + i]); };
    const auto row = [&](int i) { return factor + min_of(first + i, d - 1) * width; };
    const float x0 = delta(0), x1 = delta(1), x2 = delta(2), x3 = delta(3);
    const float *row0 = row(0), *row1 = row(1), *row2 = row(2), *row3 = row(3);
    team.each(width,
              [=](int j) { scratch[j] += (x0 * row0[j] + x1 * row1[j]) + (x2 * row2[j] + x3 * row3[j]); });
  }
  const double scale = control.scale * control.factor_scale[norm];
  return scale * scale * team.sum(width, [=](int j) { return double(scratch[j]) * scratch[j]; });
}

/// Writes what is to be taken off each of the replicate's values at a checkpoint. `View` is a ProblemView.
template <class Team, class View>
TWINSGD_HD void measure_control(const Team& team, const View& view, const Twin* twins, float* state,
                                int checkpoint, double* corrections) {
  const ControlView& control = view.linear;
  const int pitch = control.parts * control_width(view.d);
  const DrawsToCome to_come = view.sampler.draws_from(view.checkpoints[checkpoint] * view.method.batch);
  team.sync();
  TWINSGD_NO_UNROLL
  for (int metric = 0; has_linear_control(metric); ++metric) {
    const int cell = checkpoint * view.metric_count + view.column[metric];
    if (view.column[metric] < 0 || control.coefficients[cell] == 0) continue;
    double value = 0;
    for (int t = 0; metric < kNorms && t < view.sampler.twins; ++t) {
      if (twins[t].mass == 0) continue;
      value += view.sampler.share(twins[t], to_come) * modelled_stability(team, control, view.d, twins[t],
                                                                          state + (kControlTwins + t) * pitch,
                                                                          metric, state);
    }
    if (metric == kExcessRisk) {
      value = team.sum(view.d, [&](int j) {
        const double moved = control.scale * state[kControlBase * pitch + j];
        return moved * (control.slopes[checkpoint * view.d + j] + control.rates[j] * moved / 2);
      });
    }
    if (team.leads()) corrections[cell] = control.coefficients[cell] * (value - control.expected[cell]);
  }
}

}  // namespace twinsgd
