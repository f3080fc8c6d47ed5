// Steps networks with one run in each lane. No shape then leaves a lane idle, and a run's bits do not depend
// on its neighbours.
#include "kernels/cpu/common.hpp"

#include "kernels/cpu/array_steps.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

namespace {

/// A block's values then stay in the second-level cache, and its products are deep enough.
constexpr u32 kMostPointsInABlock = 52;

template <class V>
struct LaneFactor {
  const V* numbers;
  size_t count, step, depth_step, out_step;
};

/// The tile at row i and column j. If it overhangs an edge, it repeats the last row or column, and stores
/// only its own entries.
template <size_t Rows, size_t Columns, class V>
HWY_INLINE void multiply_tile(const LaneFactor<V>& left, const LaneFactor<V>& right, size_t i, size_t j,
                              size_t depth, V* out, bool adds, LayerProduct::Relu relu) {
  const V *a[Rows], *b[Columns];
  TWINSGD_UNROLL
  for (size_t r = 0; r < Rows; ++r) a[r] = left.numbers + std::min(i + r, left.count - 1) * left.step;
  TWINSGD_UNROLL
  for (size_t c = 0; c < Columns; ++c) b[c] = right.numbers + std::min(j + c, right.count - 1) * right.step;
  V sums[Rows * Columns];
  TWINSGD_UNROLL
  for (V& sum : sums) sum = constant<V>(0);
  size_t at_a = 0, at_b = 0;
  do {
    V column[Columns];
    TWINSGD_UNROLL
    for (size_t c = 0; c < Columns; ++c) column[c] = in_register(b[c][at_b]);
    TWINSGD_UNROLL
    for (size_t r = 0; r < Rows; ++r) {
      const V factor = in_register(a[r][at_a]);
      TWINSGD_UNROLL
      for (size_t c = 0; c < Columns; ++c)
        sums[r * Columns + c] = mul_add(factor, column[c], sums[r * Columns + c]);
    }
    at_a += left.depth_step;
    at_b += right.depth_step;
  } while (--depth > 0);
  out += i * left.out_step + j * right.out_step;
  const size_t rows = left.count - i, columns = right.count - j;
  const V zero = constant<V>(0);
  if (relu == LayerProduct::kForwards) {
    TWINSGD_UNROLL
    for (V& sum : sums) sum = batched::arithmetic<batched::Op::kMax>(sum, zero);
  }
  TWINSGD_UNROLL
  for (size_t r = 0; r < Rows; ++r, out += left.out_step) {
    if (r >= rows) break;
    TWINSGD_UNROLL
    for (size_t c = 0; c < Columns; ++c) {
      if (c >= columns) break;
      V& entry = out[c * right.out_step];
      const V sum = sums[r * Columns + c];
      entry = adds ? entry + sum : relu == LayerProduct::kBack ? pick(zero < entry, sum, zero) : sum;
    }
  }
}

template <size_t Rows, size_t Columns, class V>
HWY_NOINLINE void multiply_lanes(const LaneFactor<V> left, const LaneFactor<V> right, V* out,
                                 const LayerProduct product) {
  for (size_t i = 0; i < left.count; i += Rows) {
    for (size_t j = 0; j < right.count; j += Columns)
      multiply_tile<Rows, Columns>(left, right, i, j, product.depth, out, product.adds, product.relu);
  }
}

template <class Real>
class LaneTeam {
 public:
  using V = Pack<Real>;
  static constexpr u32 kPad = 1, kLanes = V::kLanes;
  static constexpr bool kFusesRelu = true;

  LaneTeam(const NetworkPass& pass, const std::atomic<bool>& stop)
      : pass_(pass),
        stop_(stop),
        at_(pass.network, kPad, even_block(pass.points_together(), kMostPointsInABlock)),
        arrays_(pass.kind != NetworkPass::kTrain ? 1
                : pass.method.rule.is<Sgd>()     ? 2
                                                 : NetworkLayout::kStateArrays),
        memory_((at_.size + size_t(arrays_ - 1) * at_.parameters) * kLanes),
        run_{reinterpret_cast<V*>(memory_.data()), reinterpret_cast<V*>(memory_.data()) + at_.size} {
    for (int l = 1; l < at_.depth; ++l) {
      for (u32 point = 0; point < at_.block; ++point)
        row_of(run_, at_.values[l], point)[at_.widths[l]] = constant<V>(1);
    }
  }

  /// Spare lanes repeat the last run.
  HWY_NOINLINE void take(std::span<const batched::Index> runs) {
    if (stop_.load(std::memory_order_relaxed)) throw Interrupted();
    runs_ = runs;
    for (u32 lane = 0; lane < kLanes; ++lane) {
      const batched::Index& i = runs[std::min<size_t>(lane, runs.size() - 1)];
      points_[lane] = RunPoints(pass_, i[batched::kReplicates], i[batched::kRuns]);
      states_[lane] = pass_.state.of<Real>(i[batched::kReplicates], i[batched::kRuns]);
    }
    exchange_states(true);
    const bool trains = pass_.kind == NetworkPass::kTrain;
    if (trains && at_.depth == 1 && at_.widths[1] == 1 && pass_.method.batch == 1) {
      pass_.method.rule.visit([this]<class Rule>(Rule) { this->template train_linear_predictor<Rule>(); });
    } else {
      run_pass(*this, pass_, at_);
    }
    if (trains) exchange_states(false);
  }

  double eta(u32 update) const { return pass_.etas[update]; }

  template <class Task>
  HWY_NOINLINE HWY_FLATTEN void each(u32 count, const Task& given) const {
    const Task task = given;
    const RunMemory<V> run = run_;
    for (u32 i = 0; i < count; ++i) task(run, i);
  }

  HWY_NOINLINE void multiply(const LayerProduct& product) const {
    const auto factor = [&](const LayerProduct::Factor& of, size_t count, size_t out_step) {
      const size_t stride = of.matrix.stride;
      return LaneFactor<V>{run_.scratch + of.matrix.first, count, of.along_rows ? stride : 1,
                           of.along_rows ? 1 : stride, out_step};
    };
    LaneFactor<V> left = factor(product.left, product.rows, product.out.stride),
                  right = factor(product.right, product.columns, 1);
    V* out = run_.scratch + product.out.first;
    if (std::min(left.count, right.count) == 1) {
      if (left.count == 1) std::swap(left, right);
      return (left.count == 1 ? multiply_lanes<1, 1, V> : multiply_lanes<8, 1, V>)(left, right, out, product);
    }
    // Ten classes are common, and would leave a sixth of the usual tiles idle.
    if (right.count == 10) std::swap(left, right);
    (left.count == 10 ? multiply_lanes<5, 2, V> : multiply_lanes<4, 3, V>)(left, right, out, product);
  }

  HWY_NOINLINE void load_points(u32 first, u32 count) const {
    if (stop_.load(std::memory_order_relaxed)) throw Interrupted();
    for (u32 point = 0; point < count; ++point) load_point(first + point, row_of(run_, at_.values[0], point));
  }

  void store_results(u32 first, u32 count) const {
    for (u32 lane = 0; lane < runs_.size(); ++lane) {
      double* to = &pass_.out[runs_[lane].with(batched::kColumns, first)];
      for (u32 point = 0; point < count; ++point)
        to[point] = reinterpret_cast<const Real*>(row_of(run_, at_.values[at_.depth], point))[lane];
    }
  }

 private:
  void exchange_states(bool into_lanes) const {
    const size_t length = at_.parameters;
    for (u32 array = 0; array < arrays_; ++array) {
      auto* lanes = reinterpret_cast<Real*>(array == 0 ? run_.scratch : run_.kept + (array - 1) * length);
      Real* own[kLanes];
      for (u32 lane = 0; lane < kLanes; ++lane) own[lane] = states_[lane] + array * length;
      size_t j = 0;
      for (; j + kBlockLanes<Real> <= length; j += kBlockLanes<Real>)
        into_lanes ? store_columns(own, j, lanes + j * kLanes) : store_rows(lanes + j * kLanes, own, j);
      for (size_t n = j * kLanes; n < length * kLanes; ++n)
        into_lanes ? lanes[n] = own[n % kLanes][n / kLanes] : own[n % kLanes][n / kLanes] = lanes[n];
    }
  }

  HWY_INLINE void load_point(u32 point, V* to) const {
    const size_t stride = at_.values[0].stride;
    const Real* rows[kLanes];
    TWINSGD_UNROLL
    for (u32 lane = 0; lane < kLanes; ++lane)
      rows[lane] = static_cast<const Real*>(pass_.table) + points_[lane][point] * stride;
    for (size_t j = 0; j < stride; j += kBlockLanes<Real>)
      store_columns(rows, j, reinterpret_cast<Real*>(to + j));
  }

  /// With one output and one point an update, run_pass() would spend its time on calls.
  template <class Rule>
  HWY_NOINLINE HWY_FLATTEN void train_linear_predictor() const {
    const RunMemory<V> run = run_;
    const ApplyLoss<Real> loss = loss_of<Real>(pass_, at_);
    const u32 d = at_.parameters;
    load_point(0, row_of(run, at_.values[0], 0));
    for (u32 update = 0; update < pass_.count; ++update) {
      const V* row = row_of(run, at_.values[0], update % 2);
      V* output = row_of(run, at_.values[1], update % 2);
      V even = constant<V>(0), odd = d % 2 == 1 ? run.scratch[d - 1] * row[d - 1] : even;
      for (u32 j = 0; j + 1 < d; j += 2) {
        even = mul_add(run.scratch[j], row[j], even);
        odd = mul_add(run.scratch[j + 1], row[j + 1], odd);
      }
      *output = even + odd;
      loss(run, update % 2);
      // This fills the wait for the slope.
      if (update + 1 < pass_.count) load_point(update + 1, row_of(run, at_.values[0], 1 - update % 2));
      const V slope = *output;
      const auto rule = rule_at<Rule, V>(pass_, update, eta(update));
      for (u32 j = 0; j < d; ++j) rule.apply(run, j, slope * row[j]);
    }
  }

  const NetworkPass& pass_;
  const std::atomic<bool>& stop_;
  const NetworkLayout at_;
  const u32 arrays_;  ///< Of the state, that the pass uses.
  Buffer<Real> memory_;
  const RunMemory<V> run_;
  std::span<const batched::Index> runs_;
  RunPoints points_[kLanes];
  Real* states_[kLanes] = {};
};

template <class Real>
void pass_by_lanes(const NetworkPass& pass, std::span<const batched::Index> runs,
                   const std::atomic<bool>& stop) {
  LaneTeam<Real> team(pass, stop);
  for (size_t first = 0; first < runs.size(); first += team.kLanes)
    team.take(runs.subspan(first, std::min<size_t>(team.kLanes, runs.size() - first)));
}

}  // namespace

void pass_through_networks(const NetworkPass& pass, const std::atomic<bool>& stop) {
  std::vector<batched::Index> runs;
  for (u32 replicate = 0; replicate < pass.shape[batched::kReplicates]; ++replicate) {
    for (u32 run = 0; run < pass.shape[batched::kRuns]; ++run) {
      if (pass.takes(replicate, run)) runs.push_back({{replicate, run, 0, 0}});
    }
  }
  (pass.state.single ? pass_by_lanes<float> : pass_by_lanes<double>)(pass, runs, stop);
}

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
