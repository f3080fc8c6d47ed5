// A network's passes forwards and back, and its update, on a lane type. A back end's team carries them out:
//
//   V, kPad                    its lane type, and the multiple to which it pads sides and blocks
//   kFusesRelu                 whether its products can apply ReLU, with the biases' inputs left at 1
//   eta(update)                the step of that update of the pass
//   each(count, task)          task(run, i) for each i below count
//   multiply(product)          a LayerProduct
//   load_points(first, count)  copies those points' rows of the table to values[0]
//   store_results(first, count)  copies each point's first output to NetworkPass::out
#pragma once

#include "kernels/core/losses.hpp"
#include "kernels/core/network.hpp"
#include "kernels/core/summation.hpp"

namespace twinsgd {

// A team's members run only on the host, or only on a GPU.
#ifdef __CUDACC__
#define TWINSGD_FOR_ANY_TEAM _Pragma("nv_exec_check_disable")
#else
#define TWINSGD_FOR_ANY_TEAM
#endif

template <class V>
struct RunMemory {
  V* scratch;  ///< As NetworkLayout has it.
  V* kept;     ///< The arrays of its state after the first.
  u32 replicate = 0, run = 0;
};

/// out[i][j] is the sum over k of left(i, k) right(j, k).
struct LayerProduct {
  struct Factor {
    NetworkLayout::Matrix matrix;
    bool along_rows;  ///< Whether k runs along its rows, or down its columns.
  };

  Factor left, right;
  NetworkLayout::Matrix out;
  u32 rows, columns, depth;
  bool adds = false;
  /// kForwards stores a sum if it is positive, and kBack if the entry that it replaces is; or else 0.
  enum Relu { kNone, kForwards, kBack } relu = kNone;
};

template <class V>
TWINSGD_HD V* row_of(const RunMemory<V>& run, NetworkLayout::Matrix matrix, u32 point) {
  return run.scratch + (matrix.first + point * matrix.stride);
}

/// Also sets the input that the next layer's biases multiply.
struct Activate {
  NetworkLayout::Matrix values;
  u32 units;
  bool tanh;

  template <class V>
  TWINSGD_HD void operator()(const RunMemory<V>& run, u32 point) const {
    V* z = row_of(run, values, point);
    const V zero = constant<V>(0);
    if (tanh) {
      TWINSGD_NO_UNROLL
      for (u32 u = 0; u < units; ++u) z[u] = batched::arithmetic<batched::Op::kTanh>(z[u], zero);
    } else {
      for (u32 u = 0; u < units; ++u) z[u] = batched::arithmetic<batched::Op::kMax>(z[u], zero);
    }
    z[units] = constant<V>(1);
  }
};

/// Replaces a layer's activations by the gradient in its outputs, from that in the activations.
struct ActivateBack {
  NetworkLayout::Matrix values, gradients;
  u32 units;
  bool tanh;

  template <class V>
  TWINSGD_HD void operator()(const RunMemory<V>& run, u32 point) const {
    V* a = row_of(run, values, point);
    const V* g = row_of(run, gradients, point);
    const V zero = constant<V>(0);
    if (tanh) {
      for (u32 u = 0; u < units; ++u) a[u] = g[u] * neg_mul_add(a[u], a[u], constant<V>(1));
    } else {
      for (u32 u = 0; u < units; ++u) a[u] = pick(zero < a[u], g[u], zero);
    }
    a[units] = zero;
  }
};

/// Replaces a point's outputs by its share of the batch's gradient in them, or the first by what is measured.
template <class Real>
struct ApplyLoss {
  NetworkLayout::Matrix inputs, outputs;
  u32 features, classes;
  DenseNetwork::Loss loss;
  NetworkPass::Kind kind;
  Real delta, share;

  template <class V>
  TWINSGD_HD void operator()(const RunMemory<V>& run, u32 point) const {
    const V* row = row_of(run, inputs, point) + features;
    const V weight = row[0] * V(share), y = row[1], zero = constant<V>(0), one = constant<V>(1);
    V* z = row_of(run, outputs, point);
    if (loss == DenseNetwork::kSoftmax) return softmax(z, y, weight);
    *z = weight * (loss == DenseNetwork::kLogistic ? divide(y, zero - one - exp_of(y * *z))
                   : loss == DenseNetwork::kHinge  ? pick(y * *z < one, zero - y, zero)
                                                   : min_of(max_of(*z - y, V(-delta)), V(delta)));
  }

 private:
  template <class V>
  static TWINSGD_HD V exp_of(const V& x) {
    return batched::arithmetic<batched::Op::kExp>(x, x);
  }

  /// The other classes' chances are summed apart from the label's, so that a confident point keeps its
  /// digits.
  template <class V>
  TWINSGD_HD void softmax(V* z, const V& y, const V& weight) const {
    const V zero = constant<V>(0), half = constant<V>(0.5), one = constant<V>(1);
    V top = z[0];
    for (u32 c = 1; c < classes; ++c) top = max_of(top, z[c]);
    if (kind == NetworkPass::kMistakes) return count_mistake(z, y, top);
    V others = zero, own = zero, label = y;
    TWINSGD_NO_UNROLL
    for (u32 c = 0; c < classes; ++c, label = label - one) {
      const auto is_label = abs_of(label) < half;
      const V shifted = z[c] - top;
      own = pick(is_label, shifted, own);
      z[c] = pick(is_label, zero, exp_of(shifted));
      others = others + z[c];
    }
    const V own_size = exp_of(own);
    if (kind == NetworkPass::kLosses) {
      z[0] = log_one_plus(others + (own_size - one)).value() - own + zero * others;
      return;
    }
    const V scale = divide(weight, others + own_size);
    label = y;
    for (u32 c = 0; c < classes; ++c, label = label - one)
      z[c] = scale * pick(abs_of(label) < half, zero - others, z[c]);
  }

  template <class V>
  TWINSGD_HD void count_mistake(V* z, V label, const V& top) const {
    const V zero = constant<V>(0), one = constant<V>(1);
    V size = zero, tied = zero, right = zero;
    for (u32 c = 0; c < classes; ++c) size = max_of(size, abs_of(z[c]));
    const V least = neg_mul_add(V(kTieWidth<Real>), size, top);
    TWINSGD_NO_UNROLL
    for (u32 c = 0; c < classes; ++c, label = label - one) {
      const V is_top = pick(z[c] < least, zero, one);
      tied = tied + is_top;
      right = pick(abs_of(label) < constant<V>(0.5), is_top, right);
    }
    z[0] = divide(tied - right, tied);
  }
};

template <class V, class Step>
struct ApplyRule {
  Step step;
  V eta, lambda, decay;
  u32 parameters;

  TWINSGD_HD void operator()(const RunMemory<V>& run, u32 i) const {
    apply(run, i, run.scratch[parameters + i]);
  }

  TWINSGD_HD void apply(const RunMemory<V>& run, u32 i, const V& gradient) const {
    using Sum = std::conditional_t<kSingle<V>, CompensatedSum, PlainSum<double>>;
    V slots[kMostSlots] = {};
    for (int s = 0; s < Step::kSlots; ++s) slots[s] = run.kept[(1 + s) * parameters + i];
    State<V> x{run.scratch[i], Sum::kCarry ? run.kept[i] : constant<V>(0)};
    const V direction = Step(step).direction(slots, mul_add(lambda, x.value, gradient));
    Sum::accept(x, neg_mul_add(eta, mul_add(decay, x.value, direction), Sum::origin(x)));
    run.scratch[i] = x.value;
    if (Sum::kCarry) run.kept[i] = x.carry;
    for (int s = 0; s < Step::kSlots; ++s) run.kept[(1 + s) * parameters + i] = slots[s];
  }
};

template <class Rule, class V>
TWINSGD_HD auto rule_at(const NetworkPass& pass, u32 update, double eta) {
  using Step = typename Rule::template Step<V>;
  return ApplyRule<V, Step>{Step(pass.method.rule_parameters, pass.first_update + update), constant<V>(eta),
                            constant<V>(pass.lambda), constant<V>(pass.decay), pass.state.parameters};
}

template <class Real>
TWINSGD_HD ApplyLoss<Real> loss_of(const NetworkPass& pass, const NetworkLayout& at) {
  return {at.values[0], at.values[at.depth], at.widths[0],   at.widths[at.depth],
          at.loss,      pass.kind,           Real(at.delta), Real(1) / Real(pass.points_together())};
}

TWINSGD_FOR_ANY_TEAM
template <class Rule, class Team>
TWINSGD_HD void update_by(Team& team, const NetworkPass& pass, u32 update) {
  team.each(pass.state.parameters, rule_at<Rule, typename Team::V>(pass, update, team.eta(update)));
}

/// The gradient of these points, which it `adds` to that of earlier ones.
TWINSGD_FOR_ANY_TEAM
template <class Team>
TWINSGD_HD void pass_back(Team& team, const NetworkLayout& at, u32 points, bool adds) {
  TWINSGD_NO_UNROLL
  for (int l = at.depth - 1; l >= 0; --l) {
    const NetworkLayout::Matrix gradient{at.parameters + at.weights[l].first, at.weights[l].stride};
    team.multiply({{at.values[l + 1], false},
                   {at.values[l], false},
                   gradient,
                   at.widths[l + 1],
                   at.inputs(l),
                   points,
                   adds});
    if (l == 0) break;
    const bool fuses = Team::kFusesRelu && !at.tanh;
    team.multiply({{at.values[l + 1], true},
                   {at.weights[l], false},
                   fuses ? at.values[l] : at.spare,
                   points,
                   at.widths[l],
                   at.widths[l + 1],
                   false,
                   fuses ? LayerProduct::kBack : LayerProduct::kNone});
    if (!fuses) team.each(points, ActivateBack{at.values[l], at.spare, at.widths[l], at.tanh});
  }
}

/// The team's scratch must hold the parameters, and zeros elsewhere.
TWINSGD_FOR_ANY_TEAM
template <class Team>
TWINSGD_HD void run_pass(Team& team, const NetworkPass& pass, const NetworkLayout& at) {
  using Real = Scalar<typename Team::V>;
  const u32 together = pass.points_together();
  const ApplyLoss<Real> loss = loss_of<Real>(pass, at);
  const bool fuses = Team::kFusesRelu && !at.tanh;
  for (u32 first = 0, update = 0; first < pass.count; first += together, ++update) {
    for (u32 done = 0; done < together; done += at.block) {
      const u32 count = min_of(at.block, together - done);
      const u32 points = round_up(count, Team::kPad);
      team.load_points(first + done, count);
      TWINSGD_NO_UNROLL
      for (int l = 0; l < at.depth; ++l) {
        if (l > 0 && !fuses) team.each(points, Activate{at.values[l], at.widths[l], at.tanh});
        team.multiply({{at.values[l], true},
                       {at.weights[l], true},
                       at.values[l + 1],
                       points,
                       at.widths[l + 1],
                       at.inputs(l),
                       false,
                       fuses && l + 1 < at.depth ? LayerProduct::kForwards : LayerProduct::kNone});
      }
      team.each(points, loss);
      if (pass.kind == NetworkPass::kTrain) pass_back(team, at, points, done > 0);
      if (pass.kind != NetworkPass::kTrain) team.store_results(done, count);
    }
    if (pass.kind != NetworkPass::kTrain) return;
    if (pass.method.rule.is<Sgd>()) update_by<Sgd>(team, pass, update);
    if (pass.method.rule.is<Momentum>()) update_by<Momentum>(team, pass, update);
    if (pass.method.rule.is<Adaptive>()) update_by<Adaptive>(team, pass, update);
  }
}

}  // namespace twinsgd
