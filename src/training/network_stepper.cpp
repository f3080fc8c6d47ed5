#include "training/network_stepper.hpp"

namespace twinsgd::training {
namespace {

/// Enough to outweigh moving a run's state in and out of the stepper.
constexpr u64 kDrawsInAStretch = 1024;

}  // namespace

NetworkStepper::NetworkStepper(const Objective& objective, const Draws& draws, double decay,
                               const Tensor& start)
    : objective_(objective),
      draws_(draws),
      decay_(decay),
      layout_(*draws.problem().network, draws.operations().network_padding(), 1),
      state_{nullptr, draws.problem().precision != Precision::kDouble, draws.of_runs()[kRuns],
             layout_.parameters},
      memory_(draws.operations(),
              draws.of_runs().with(kColumns, u32(state_.length() / (state_.single ? 2 : 1)))) {
  const auto share = [&]<class Real>(const std::vector<Real>& table) {
    return draws.operations().share({std::shared_ptr<void>(), table.data()}, table.size() * sizeof(Real));
  };
  table_ = state_.single ? share(objective.single_table()) : share(objective.double_table());
  memory_.assign(0);
  state_.numbers = memory_.view().data;
  copy(start, true);
}

void NetworkStepper::copy(const Tensor& x, bool into_state) const {
  for (u32 l = 0, first = 0; int(l) < layout_.depth; ++l) {
    const u32 outputs = layout_.widths[l + 1], size = outputs * layout_.inputs(int(l));
    const Tensor matrix = x.slice(kColumns, first, size).with_rows(outputs);
    draws_.operations().run(CopyLayer{matrix.shape(), matrix.view(), state_, layout_.weights[l], into_state});
    first += size;
  }
}

NetworkPass NetworkStepper::pass(NetworkPass::Kind kind, const Shape& runs, const Tensor& rows) const {
  const Problem& problem = draws_.problem();
  return {kind,         runs,        *problem.network,    state_,
          table_.get(), rows.view(), rows.shape()[kRows], problem.pool_rows() + problem.test_file_rows};
}

void NetworkStepper::advance(u64 first, u64 end, const Tensor& x) const {
  const Problem& problem = draws_.problem();
  Operations& operations = draws_.operations();
  for (std::vector<double> etas; first < end; first += etas.size()) {
    etas.resize(std::min(end - first, ceil_div<u64>(kDrawsInAStretch, problem.method.batch)));
    for (std::size_t i = 0; i < etas.size(); ++i) etas[i] = problem.schedule.at(first + i);
    const Tensor slots = draws_.batches(first, u32(etas.size())), rows = draws_.pool_rows_in(slots),
                 steps = Tensor::shared(operations, etas);
    NetworkPass training = pass(NetworkPass::kTrain, draws_.of_runs(), rows);
    training.slots = slots.view();
    training.twins = draws_.twins();
    training.removes = problem.removes;
    training.method = problem.method;
    training.first_update = first;
    training.etas = steps.view().data;
    training.etas_on_host = etas.data();
    training.lambda = objective_.lambda;
    training.decay = decay_;
    operations.run(training);
    if (problem.twins > 0)
      operations.run(FollowBase{
          draws_.of_runs().with(kColumns, ceil_div(u32(state_.length()), FollowBase::kWordsInAPiece)), state_,
          draws_.twins()});
    operations.report_progress(problem.pair_steps(draws_.of_replicates().count(), etas.size()));
  }
  copy(x, false);
}

Tensor NetworkStepper::of_bases(NetworkPass::Kind kind, const Points& points) const {
  Tensor out(draws_.operations(), draws_.of_replicates().with(kColumns, points.numbers.shape()[kRows]));
  NetworkPass measuring = pass(kind, draws_.of_replicates(), points.numbers);
  measuring.out = out.view();
  draws_.operations().run(measuring);
  return out;
}

}  // namespace twinsgd::training
