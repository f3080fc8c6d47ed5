#include "training/metrics.hpp"

namespace twinsgd::training {

Metrics::Metrics(const Objective& objective, const Model& model, const Data& data, const Draws& draws)
    : objective_(objective), model_(model), data_(data), draws_(draws) {
  const Problem& problem = draws.problem();
  for (int norm = 0; norm < kNorms; ++norm) {
    if (problem.asks(Metric(norm)))
      norm_factors_[norm] = Tensor::shared(draws.operations(), objective.norm_factors[norm]);
  }
  if (problem.asks_of_sample()) sample_ = data.sample();
  test_set_ = data.test_set();
  if (!problem.asks(kEmpiricalExcessRisk) || !objective.least_risk_with) return;
  const std::vector<double> weights = Tensor(draws.pool_counts() / problem.n).download();
  std::vector<double> least;
  for (std::size_t first = 0; first < weights.size(); first += problem.pool_rows())
    least.push_back(objective.least_risk_with({&weights[first], problem.pool_rows()}));
  least_sample_risk_ = Tensor::shared(draws.operations(), least).swapped(kColumns, kReplicates);
}

Tensor Metrics::squared_distance(const Tensor& x, int norm) const {
  return sum(square(transformed(x - x.slice(kRuns, 0), norm_factors_[norm])));
}

Tensor Metrics::mean_loss(const Tensor& x, const PointBlocks& set) const {
  return set.mean([&](const PointSet& block) { return sum(block.weights * model_.losses(x, block.points)); });
}

Expression Metrics::risk(const Tensor& x, const PointBlocks& set) const {
  return mean_loss(x, set) + objective_.lambda / 2 * sum(square(x));
}

Expression Metrics::gap(const Tensor& x) const { return mean_loss(x, test_set_) - mean_loss(x, sample_); }

Expression Metrics::error(const Tensor& x, const PointBlocks& set) const {
  // No count of mistakes would show that a run has diverged, so that divides it by 0.
  return set.mean([&](const PointSet& block) {
    return sum(block.weights * model_.mistakes(x, block.points));
  }) / (sum(square(x)) < 1e36);
}

Expression Metrics::value(Metric metric, const Tensor& x, u64 t, const Tensor& baseline) const {
  const Tensor base = x.slice(kRuns, 0);
  const auto over_twins = [&](const Expression& each) {
    return sum(Tensor(draws_.shares(t) * each).swapped(kRuns, kColumns));
  };
  const auto rise_on = [&](const Points& point) {
    return model_.losses(x, point) - model_.losses(base, point);
  };
  switch (metric) {
    case kStabilityH:
    case kStabilityPinv:
    case kStabilityI:
      return over_twins(squared_distance(x, metric));
    case kDistance:
      return over_twins(sqrt(squared_distance(x, kStabilityI)));
    case kLossStability: {
      const Expression rise = rise_on(data_.in_slots(max(draws_.replaced_slots(), 0)));
      // The fall on the replacement has the same mean, unless that comes from another file.
      return over_twins(draws_.problem().test_file_rows > 0 ? rise
                                                            : (rise - rise_on(data_.replacements())) / 2);
    }
    case kExcessRisk:
      return risk(base, data_.population()) - objective_.least_risk;
    case kEmpiricalExcessRisk:
      return risk(base, sample_) - least_sample_risk_;
    case kGeneralizationGap:
      return baseline ? gap(base) - gap(baseline) : gap(base);
    case kTestError:
      return error(base, test_set_);
    case kTrainLoss:
      return mean_loss(base, data_.whole_sample(false));
    case kTestLoss:
      return mean_loss(base, test_set_) + objective_.loss_of_spread;
    case kTrainError:
      return error(base, data_.whole_sample(false));
    case kMetrics:
      break;
  }
  return NAN;
}

}  // namespace twinsgd::training
