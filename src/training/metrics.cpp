#include "training/metrics.hpp"

namespace twinsgd::training {

Metrics::Metrics(const Objective& objective, const Model& model, const Data& data, const Draws& draws,
                 const NetworkStepper* stepper)
    : objective_(objective), model_(model), data_(data), draws_(draws), stepper_(stepper) {
  const Problem& problem = draws.problem();
  for (int norm = 0; norm < kNorms; ++norm) {
    if (problem.asks(Metric(norm)))
      norm_factors_[norm] = Tensor::shared(draws.operations(), objective.norm_factors[norm]);
  }
  if (problem.asks_of_sample() || problem.pool_rows() > 0) sample_ = data.sample();
  test_set_ = data.test_set();
  if (!problem.asks(kEmpiricalExcessRisk) || !objective.least_risk_with) return;
  const std::vector<double> weights = Tensor(draws.pool_counts() / problem.n).download();
  std::vector<double> least;
  for (std::size_t first = 0; first < weights.size(); first += problem.pool_rows())
    least.push_back(objective.least_risk_with({&weights[first], problem.pool_rows()}));
  least_sample_risk_ = Tensor::shared(draws.operations(), least).swapped(kColumns, kReplicates);
}

Tensor Metrics::mean_loss(const Tensor& x, const PointBlocks& set) const {
  return set.mean([&](const PointSet& block) { return sum(block.weights * model_.losses(x, block.points)); });
}

Expression Metrics::risk(const Tensor& x, const PointBlocks& set) const {
  return mean_loss(x, set) + objective_.lambda / 2 * sum(square(x));
}

Tensor Metrics::mean_of_base(NetworkPass::Kind kind, const Checkpoint& at, const PointBlocks& set) const {
  const Tensor base = at.x.slice(kRuns, 0);
  const Tensor mean = set.mean([&](const PointSet& block) {
    return sum(block.weights * (stepper_ != nullptr && stepper_->measures()
                                    ? stepper_->of_bases(kind, block.points)
                                : kind == NetworkPass::kLosses ? model_.losses(base, block.points)
                                                               : model_.mistakes(base, block.points)));
  });
  // No count of mistakes would show that a run has diverged, so that divides it by 0.
  return kind == NetworkPass::kLosses ? mean : Tensor(mean / (sum(square(base)) < 1e36));
}

const Tensor& Metrics::test_loss(Checkpoint& at) const {
  return at.test_loss ? at.test_loss : at.test_loss = mean_of_base(NetworkPass::kLosses, at, test_set_);
}

const Tensor& Metrics::sample_loss(Checkpoint& at) const {
  return at.sample_loss ? at.sample_loss : at.sample_loss = mean_of_base(NetworkPass::kLosses, at, sample_);
}

Expression Metrics::of_each_twin(Metric metric, const Tensor& x) const {
  const Tensor base = x.slice(kRuns, 0);
  if (metric != kLossStability) {
    const Tensor squared =
        sum(square(transformed(x - base, norm_factors_[metric == kDistance ? kStabilityI : metric])));
    return metric == kDistance ? sqrt(squared) : Expression(squared);
  }
  const auto rise_on = [&](const Points& point) {
    return model_.losses(x, point) - model_.losses(base, point);
  };
  const Expression rise = rise_on(data_.in_slots(max(draws_.replaced_slots(), 0)));
  // The fall on the replacement has the same mean, if there is one and it comes from the same file.
  const Problem& problem = draws_.problem();
  return problem.literal || problem.removes || problem.test_file_rows > 0
             ? rise
             : (rise - rise_on(data_.replacements())) / 2;
}

Tensor Metrics::shares_of(Metric metric, const Checkpoint& at) const {
  return draws_.shares(at.t) * of_each_twin(metric, at.x);
}

Expression Metrics::value(Metric metric, Checkpoint& at) const {
  const Tensor base = at.x.slice(kRuns, 0);
  switch (metric) {
    case kStabilityH:
    case kStabilityPinv:
    case kStabilityI:
    case kDistance:
    case kLossStability:
      return sum(shares_of(metric, at).swapped(kRuns, kColumns));
    case kExcessRisk:
      return risk(base, data_.population()) - objective_.least_risk;
    case kEmpiricalExcessRisk:
      return risk(base, sample_) - least_sample_risk_;
    case kGeneralizationGap:
      return test_loss(at) - sample_loss(at) -
             (at.baseline ? mean_loss(at.baseline, test_set_) - mean_loss(at.baseline, sample_) : 0);
    case kTestError:
      return mean_of_base(NetworkPass::kMistakes, at, test_set_);
    case kTrainLoss:
      return draws_.problem().pool_rows() > 0 ? sample_loss(at) : mean_loss(base, data_.whole_sample(false));
    case kTestLoss:
      return test_loss(at) + objective_.loss_of_spread;
    case kTrainError:
      return mean_of_base(NetworkPass::kMistakes, at, sample_);
    case kMetrics:
      break;
  }
  return NAN;
}

}  // namespace twinsgd::training
