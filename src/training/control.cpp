#include "training/control.hpp"
#include "training/data.hpp"

namespace twinsgd::training {

ControlVariate::ControlVariate(const Draws& draws)
    : draws_(draws),
      problem_(draws.problem()),
      control_(*problem_.linear_control),
      modes_(u32(control_.model->rates.size())),
      state_(draws.operations(), draws.of_runs().with(kRows, control_.parts).with(kColumns, modes_)) {
  const std::vector<double>& table = control_.model->noise_in_double();
  noise_ = Tensor::shared(draws.operations(), {control_.model, table.data()}, problem_.pool_rows(), modes_);
  change_at_hit_ =
      noise_.rows_numbered(draws.replacements()) - noise_.rows_numbered(max(draws.replaced_rows(), 0));
  state_.assign(0);
  for (std::size_t cell = 0; cell < problem_.cells(); ++cell)
    follows_base_ |=
        problem_.metrics[cell % problem_.metrics.size()] == kExcessRisk && control_.coefficients[cell] != 0;
}

Tensor ControlVariate::rows_of(const float* table, std::size_t rows) const {
  return Tensor::shared(draws_.operations(), without_padding(table, rows, int(modes_)), rows);
}

Tensor ControlVariate::pushes(u64 first, u64 end) const {
  constexpr u32 kDrawsAtOnce = 1024;
  const u32 most = follows_base_ ? block_size(modes_) : kDrawsAtOnce;
  Tensor hits, noise;
  for (; first < end; first += most) {
    const Tensor slots = draws_.slots(first, u32(std::min<u64>(most, end - first)));
    hits = hits + sum(equal(slots.transposed(), draws_.replaced_slots()));
    if (follows_base_) noise = noise + sum(noise_.rows_numbered(draws_.pool_rows_in(slots)), kRows);
  }
  return hits * change_at_hit_ + (draws_.replaced_slots() < 0) * noise;
}

void ControlVariate::take_piece() {
  const std::size_t parts = control_.parts, size = parts * control_width(int(modes_));
  const Tensor decays = rows_of(&control_.decays[piece_ * parts * size], parts * parts);
  const Tensor next = rows_of(&control_.gains[piece_ * size], parts) *
                      pushes(piece_ == 0 ? 0 : control_.ends[piece_ - 1], control_.ends[piece_]);
  for (std::size_t part = 0; part < parts; ++part) {
    const Tensor own = next.slice(kRows, part);
    own.assign(own + sum(decays.slice(kRows, part * parts, parts) * state_, kRows));
  }
  state_ = next;
  ++piece_;
}

Expression ControlVariate::modelled(Metric metric, std::size_t checkpoint) const {
  const LinearModel& model = *control_.model;
  Operations& operations = draws_.operations();
  const Tensor moved = model.scale * control_.step * state_.slice(kRows, 0);
  if (metric == kExcessRisk) {
    const Tensor base = moved.slice(kRuns, 0);
    const Tensor slopes = Tensor::shared(
        operations, {problem_.linear_control, &control_.slopes[checkpoint * modes_]}, 1, modes_);
    return sum(base * (slopes + Tensor::shared(operations, model.rates) * base / 2));
  }
  const Tensor factor =
      model.factors[metric].empty() ? Tensor() : rows_of(model.factors[metric].data(), modes_);
  const Tensor shares = draws_.shares(problem_.checkpoints[checkpoint]) *
                        sum(square(model.factor_scale[metric] * transformed(moved, factor)));
  return sum(shares.swapped(kRuns, kColumns));
}

void ControlVariate::measure(std::size_t checkpoint, const Tensor& corrections) {
  const u64 draws = problem_.checkpoints[checkpoint] * problem_.method.batch;
  while (piece_ < control_.ends.size() && control_.ends[piece_] <= draws) take_piece();
  for (std::size_t cell = checkpoint * problem_.metrics.size(); const Metric metric : problem_.metrics) {
    const double coefficient = control_.coefficients[cell];
    corrections.slice(kColumns, cell)
        .assign(coefficient == 0 ? 0
                                 : coefficient * (modelled(metric, checkpoint) - control_.expected[cell]));
    ++cell;
  }
}

}  // namespace twinsgd::training
