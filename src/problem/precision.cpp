#include "problem/precision.hpp"

#include <numeric>

#include "kernels/core/interruption.hpp"
#include "kernels/core/moments.hpp"
#include "problem/dynamics.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

/// f32 must keep rounding below the standard error of 4,096 replicates, and below this share of a mean.
constexpr double kUsualError = 1.0 / 64;
constexpr double kMostRounding = 5e-4;

double share_of(double part, double whole) { return part > 0 && whole > 0 ? part / whole : 0; }

/// One eigenmode of the linearised dynamics, with the rounding error that all replicates share. Errors that
/// differ between replicates average out like the noise.
struct RoundedMode {
  double rate, noise;
  double offset;  ///< What is left of the start's distance from the optimum.
  double variance = 0, error = 0;
  bool loses_noise = false;

  /// `eta` is plain SGD's step of the same speed. With momentum, a fast mode oscillates and decays no faster.
  void advance(double eta, const LinearRule& rule, double count, double unit, bool compensated) {
    const double shrink =
        rule.momentum > 0 || rule.adaptive ? std::min(eta * rate, 1 - std::sqrt(rule.momentum)) : eta * rate;
    if (shrink == 0) return;
    const double factor = std::max(std::abs(1 - shrink), 2 * unit);
    const double log_factor = shrink < 0.5 ? std::log1p(-shrink) : std::log(factor);
    // Growth beyond this is divergence, whose digits do not matter.
    const double kept = std::exp(std::min(count * log_factor, 100.0));
    // Noise of an ulp or more makes each replicate's sums round differently.
    const bool alike =
        eta * (1 - rule.momentum) * std::sqrt(noise) < 2 * unit * offset * (compensated ? shrink : 1);
    const double sums =
        alike && !compensated ? std::min(count, std::sqrt(count) + unit / (shrink * shrink)) : 0;
    loses_noise |= alike;
    error = kept * (error + unit * offset * (2 * count * shrink / factor + sums));
    offset *= kept;
    const double memory = std::min(count, 1 / std::abs(shrink * (2 - shrink)));
    variance = kept * kept * variance + eta * shrink / rate * noise * memory * std::max(1.0, kept * kept);
  }
};

/// A pool's modes cost an eigendecomposition, so it gets one mode that is as slow and as noisy as any.
std::vector<RoundedMode> rounded_modes(const Geometry& geometry, const Problem& problem, double start_risk) {
  if (problem.pool_rows() > 0) {
    return {{geometry.alpha * geometry.lmin,
             *std::max_element(geometry.noise.begin(), geometry.noise.end()) / 4 / problem.method.batch,
             std::sqrt(2 * start_risk)}};
  }
  std::vector<RoundedMode> modes;
  for (std::size_t j = 0; j < problem.start.size(); ++j) {
    modes.push_back(
        {geometry.modes().rate[j], geometry.noise[j] / problem.method.batch, std::abs(problem.start[j])});
  }
  return modes;
}

/// An average has less noise than the iterate, and keeps some of the start for longer.
std::vector<RoundedMode> averaged(std::vector<RoundedMode> modes, const std::vector<RoundedMode>& at_start,
                                  const Dynamics& dynamics, u64 t, double unit) {
  const double window = 1 / dynamics.problem().method.average_weight<double>(t - 1);
  const double eta = dynamics.problem().schedule.recent(t) * dynamics.speed(t - 1);
  for (std::size_t j = 0; j < modes.size(); ++j) {
    const double share = std::min(1.0, 1 / (eta * modes[j].rate * window));
    modes[j].offset = std::max(modes[j].offset,
                               at_start[j].offset * share * std::exp(std::min(0.0, 1 - double(t) / window)));
    modes[j].error = std::max(modes[j].error, 4 * unit * modes[j].offset);
    modes[j].variance *= share;
  }
  return modes;
}

/// Relative errors at one checkpoint.
struct RoundingErrors {
  double of_all = 0;       ///< From the factor 1 - eta * rate, where it is near -1.
  double of_risk = 0;      ///< From what is left of the start.
  double of_gap = 0;       ///< From noise that is too small to change the iterate.
  double risk_spread = 0;  ///< Of one replicate, for comparison.
};

RoundingErrors errors_of(const std::vector<RoundedMode>& modes, double unit) {
  double risk = 0, risk_error = 0, risk_variance = 0, gap_error = 0, gap_variance = 0;
  for (const RoundedMode& mode : modes) risk += mode.offset * mode.offset + mode.variance;
  if (!(risk > 0 && std::isfinite(risk))) return {};
  for (const RoundedMode& mode : modes) {
    const double variance = mode.variance / risk;
    risk_error += (2 * mode.offset + mode.error) * mode.error / risk;
    risk_variance += (4 * mode.offset * mode.offset / risk + 2 * variance) * variance;
    const double sample_spread = std::sqrt(mode.noise) / mode.rate;
    gap_error += mode.loses_noise ? mode.error * sample_spread : 0;
    gap_variance += mode.variance * sample_spread * sample_spread;
  }
  // The measurement and the exact value have some rounding of their own.
  return {0, risk_error + std::max(2 * unit, 1e-14), share_of(gap_error, std::sqrt(gap_variance)),
          std::sqrt(risk_variance)};
}

std::vector<RoundingErrors> forecast_errors(const Geometry& geometry, const Problem& problem,
                                            double start_risk, Precision precision) {
  const double unit = precision == Precision::kDouble ? 0x1p-53 : 0x1p-24;
  const bool compensated = precision == Precision::kCompensated;
  std::vector<RoundedMode> modes = rounded_modes(geometry, problem, start_risk);
  for (RoundedMode& mode : modes) mode.error = compensated ? 0 : unit * mode.offset;
  const std::vector<RoundedMode> at_start = modes;
  const Schedule& schedule = problem.schedule;
  const Dynamics dynamics(geometry, problem);
  const LinearRule rule = dynamics.rule(0);
  const double first_gradient = std::sqrt(2 * start_risk * geometry.facts.H_max / geometry.facts.d);
  const std::vector<double>& rates =
      problem.pool_rows() > 0 ? problem.space->curvature : geometry.modes().rate;
  // Scaled so that the limit of stability is 2. An adaptive rule has none.
  const double shrink = rule.adaptive ? 0
                                      : schedule.largest() * *std::max_element(rates.begin(), rates.end()) *
                                            (2 / dynamics.stability_limit());

  std::vector<RoundingErrors> errors;
  u64 k = 0;
  for (const u64 t : problem.checkpoints) {
    stop_if_asked();
    // A changing step is taken as constant over each eighth by which k grows.
    for (u64 count = 0; k < t && problem.asks_risk(); k += count) {
      count =
          std::min(t - k, k < schedule.sizes().flat_until ? schedule.constant_until(k, t) - k : 1 + k / 8);
      const double eta = schedule.at(k + count / 2) * dynamics.speed(k + count / 2, first_gradient);
      for (RoundedMode& mode : modes) mode.advance(eta, rule, double(count), unit, compensated);
    }
    errors.push_back(
        errors_of(problem.method.averages() ? averaged(modes, at_start, dynamics, t, unit) : modes, unit));
    const double memory = std::min(double(schedule.list().empty() ? schedule.constant_until(0, t) : t),
                                   1 / std::abs(2 - shrink));
    errors.back().of_all = shrink > 1 ? 8 * unit * memory : 0;
  }
  return errors;
}

bool is_risk(Metric metric) { return metric == kExcessRisk || metric == kEmpiricalExcessRisk; }

/// In f64 nothing better is on offer, and a risk's interval takes in any small rounding.
bool resolves(const std::vector<RoundingErrors>& errors, const Problem& problem, bool single) {
  const bool risk = std::any_of(problem.metrics.begin(), problem.metrics.end(), is_risk);
  return std::none_of(errors.begin(), errors.end(), [&](const RoundingErrors& at) {
    const double most = single ? std::min(kMostRounding, kUsualError * at.risk_spread) : kMostRounding;
    return at.of_all > kMostRounding || (risk && at.of_risk > most) ||
           (problem.asks(kGeneralizationGap) && at.of_gap > kUsualError);
  });
}

/// With real targets the iterate can be far larger than its noise, even at the optimum. Its rounding must not
/// pass for noise: that of each update's sum, or with compensated sums that of the margin.
bool noise_outweighs_rounding(const Geometry& geometry, const Problem& problem, Precision precision) {
  if (problem.pool_rows() == 0 || has_classes(problem.space->model)) return true;
  const std::vector<double>& margins = problem.space->margins;
  const double size = std::sqrt(std::inner_product(margins.begin(), margins.end(), margins.begin(), 0.0) /
                                double(margins.size()));
  const double last =
      problem.schedule.recent(problem.steps()) * Dynamics(geometry, problem).step_factor(problem.steps() - 1);
  const double reach = precision == Precision::kCompensated ? 1 : std::min(1.0, last * geometry.lmax);
  const double noise = reach * std::sqrt(geometry.noise_moment(0) / problem.method.batch) / geometry.lmax;
  return (precision == Precision::kDouble ? 0x1p-53 : 0x1p-24) * size <= 1e-3 * noise;
}

/// Whether the squares of the state's typical sizes are well inside f32's range.
bool fits_single(const Geometry& geometry, const Problem& problem) {
  const auto moderate = [](double size) { return size > 1e-12 && size < 1e12; };
  const double last = problem.schedule.recent(problem.steps());
  const double first = std::max(problem.schedule.largest(), problem.schedule.sizes().first);
  const double loudest = std::sqrt(*std::max_element(geometry.noise.begin(), geometry.noise.end()));
  const double distance =
      std::sqrt(std::inner_product(problem.start.begin(), problem.start.end(), problem.start.begin(), 1.0));
  // An adaptive rule squares the gradient, and a long sum of squares stops growing.
  const LinearRule rule = problem.method.linear_rule(0);
  if (rule.adaptive &&
      (!moderate(geometry.gradient_size) || std::min(rule.memory, double(problem.steps())) > 2e6))
    return false;
  return moderate(last * loudest) && moderate(first * loudest) && moderate(distance) &&
         moderate(std::sqrt(last)) && moderate(std::sqrt(first)) && moderate(std::sqrt(geometry.kappa()));
}

Precision kind_of_single(const Geometry& geometry, const Problem& problem) {
  // An average's late increments are below its rounding.
  if (problem.method.averages()) return Precision::kCompensated;
  // Rounding errors of 6e-8 pile up for as many updates as the slowest mode remembers.
  const auto plain_sums_serve = [&](const std::vector<double>& rates) {
    const auto [slowest, fastest] = std::minmax_element(rates.begin(), rates.end());
    const double last = problem.schedule.recent(problem.steps()) *
                        Dynamics(geometry, problem).step_factor(problem.steps() - 1);
    return std::min(double(problem.steps()), 1 / (last * *slowest)) <= 20000 && last * *fastest >= 1e-4;
  };
  // Try the curvatures first: the modes are at least as fast, and cost an eigendecomposition.
  return plain_sums_serve(problem.space->curvature) || plain_sums_serve(geometry.modes().rate)
             ? Precision::kSingle
             : Precision::kCompensated;
}

}  // namespace

Arithmetic choose_arithmetic(const Settings& settings, const Geometry& geometry, const Problem& problem,
                             double start_excess_risk) {
  using Choice = Settings::PrecisionChoice;
  Arithmetic chosen;
  std::vector<RoundingErrors> errors;
  const bool fits = fits_single(geometry, problem);
  if (settings.precision == Choice::kF32 || (settings.precision == Choice::kAuto && fits)) {
    chosen.precision = kind_of_single(geometry, problem);
    errors = forecast_errors(geometry, problem, start_excess_risk, chosen.precision);
    const bool serves = fits && resolves(errors, problem, true) &&
                        noise_outweighs_rounding(geometry, problem, chosen.precision);
    if (!serves && settings.precision == Choice::kAuto) {
      chosen.precision = Precision::kDouble;
    } else if (!serves) {
      chosen.doubt =
          "f32 cannot resolve this problem, so its intervals cannot be trusted; set precision = \"auto\"";
    }
  }
  if (chosen.precision == Precision::kDouble) {
    errors = forecast_errors(geometry, problem, start_excess_risk, chosen.precision);
    if (!resolves(errors, problem, false) || !noise_outweighs_rounding(geometry, problem, chosen.precision)) {
      chosen.doubt =
          "even f64 cannot resolve this problem, so its intervals cannot be trusted; start nearer to the "
          "optimum, or rescale the noise";
    }
  }
  for (const RoundingErrors& at : errors) {
    for (const Metric metric : problem.metrics)
      chosen.rounding.push_back(at.of_all + (is_risk(metric)                ? at.of_risk
                                             : metric == kGeneralizationGap ? at.of_gap
                                                                            : 0));
  }
  return chosen;
}

namespace {

/// A metric's rough size, if mode j has moved by its noise over the time `time(j)`.
template <class Time>
double size_from_noise(const Geometry& geometry, Metric metric, double H_entry, Time time) {
  double size = 0;
  for (std::size_t j = 0; j < geometry.s.size(); ++j) {
    const double moved = std::sqrt(geometry.noise[j]) * time(j);
    const double point = std::sqrt(geometry.noise[j]) / geometry.s[j];
    size += metric == kStabilityH                          ? moved * moved
            : metric == kStabilityPinv                     ? moved * moved / geometry.s[j]
            : metric == kStabilityI || metric == kDistance ? moved * moved / H_entry
            : metric == kExcessRisk                        ? moved * moved * geometry.space->alpha
            : metric == kEmpiricalExcessRisk               ? point * point / geometry.space->alpha
                                                           : moved * point;
  }
  return size;
}

}  // namespace

double divergence_limit(const Geometry& geometry, const Problem& problem, double start_excess_risk) {
  const double time =
      problem.schedule.total(0, problem.steps()) / (1 - problem.method.linear_rule(0).momentum);
  const double last_step = problem.schedule.recent(problem.steps());
  const bool noisy = *std::max_element(geometry.noise.begin(), geometry.noise.end()) > 0;
  double largest = 0;
  for (const Metric metric : problem.metrics) {
    if (counts_mistakes(metric)) continue;
    const double from_start = needs_twins(metric) ? 0 : start_excess_risk;
    const double most =
        from_start + size_from_noise(geometry, metric, geometry.facts.H_min, [&](std::size_t j) {
          return std::min(time, 2 / (geometry.space->alpha * geometry.s[j]));
        });
    const double least = (metric == kExcessRisk ? start_excess_risk : 0) +
                         size_from_noise(geometry, metric, geometry.facts.H_max, [&](std::size_t) {
                           return last_step;
                         }) / (metric == kExcessRisk ? 1 : problem.n);
    if (!(most < 1e80) || (noisy && least < 1e-145)) {
      throw InputError(formatted(
          "model: {} would be {}, where double precision cannot hold its error bars; rescale the start, the "
          "noise or the data towards 1",
          name_of(metric), most < 1e80 ? "below 1e-145" : "above 1e80"));
    }
    largest = std::max(largest, most);
  }
  return largest < 1e-6 * kDivergenceLimit ? kDivergenceLimit : 1e90;
}

}  // namespace twinsgd
