#include "tests/support/dense_oracle.hpp"

#include <Eigen/Cholesky>
#include <numbers>

namespace twinsgd::test {
namespace {

std::array<u32, 4> philox_words(u64 seed, Purpose purpose, u64 replicate, u64 index, u32 block) {
  const Words out =
      philox_on_host({{u32(index), u32(index >> 32), u32(replicate), u32(replicate >> 32) + 256 * block}},
                     key_of(seed, purpose));
  return {out.word[0], out.word[1], out.word[2], out.word[3]};
}

u32 uniform_below(u64 seed, Purpose purpose, u64 replicate, u64 position, u64 size) {
  for (u32 retry = 0;; ++retry) {
    const u64 product = philox_words(seed, purpose, replicate, position / 4, retry)[position % 4] * size;
    if (product % (u64(1) << 32) >= (u64(1) << 32) % size) return u32(product >> 32);
  }
}

Vector solve_definite(const Matrix& matrix, const Vector& right) { return matrix.llt().solve(right); }

double log_loss(double margin) { return std::max(-margin, 0.0) + std::log1p(std::exp(-std::abs(margin))); }

class Oracle {
 public:
  Oracle(const DenseModel& model, const SweepPoint& point, u64 replicate)
      : m_(model), point_(point), problem_(*point.problem), replicate_(replicate) {
    for (u32 slot = 0; slot < problem_.n; ++slot) {
      if (has_pool(m_.kind)) {
        sample_rows_.push_back(row_at(slot));
        sample_.emplace_back(m_.rows.row(sample_rows_.back()));
      } else {
        sample_.push_back(draw_point(Purpose::kSample, slot));
      }
    }
    if (!has_pool(m_.kind)) return;
    const Vector even = Vector::Constant(m_.rows.rows(), 1.0 / double(m_.rows.rows()));
    optimum_ = minimiser(even);
    Vector shares = Vector::Zero(m_.rows.rows());
    for (const u32 row : sample_rows_) shares[row] += 1.0 / problem_.n;
    sample_optimum_ = minimiser(shares);
  }

  std::vector<double> values() const {
    const Sampler sampler =
        make_view(problem_, [](const auto& v) { return v.empty() ? nullptr : v.data(); }).sampler;
    const std::vector<Vector> base = trajectory(sample_);
    std::vector<std::array<double, kMetrics>> values(base.size());
    for (int j = 0; j < problem_.twins; ++j) {
      const Twin twin = sampler.make_twin(replicate_, j);
      std::vector<Vector> changed = sample_;
      const Vector& z = sample_[twin.slot];
      const Vector& other = changed[twin.slot] =
          has_pool(m_.kind) ? Vector(m_.rows.row(twin.replacement)) : draw_point(Purpose::kReplacement, j);
      if (problem_.split && is_in_sample(twin.replacement))
        throw std::logic_error("a replacement is not held out");
      const std::vector<Vector> run = trajectory(changed);
      for (std::size_t c = 0; c < base.size(); ++c) {
        const Vector delta = run[c] - base[c];
        const double weight = twin.factor * weight_of(twin.slot, problem_.checkpoints[c]) / problem_.twins;
        values[c][kStabilityH] += weight * delta.dot(m_.H * delta);
        values[c][kStabilityPinv] += weight * delta.dot(solve_definite(m_.P, delta));
        values[c][kStabilityI] += weight * delta.squaredNorm();
        values[c][kDistance] += weight * delta.norm();
        values[c][kLossStability] +=
            weight * (loss(run[c], z) - loss(base[c], z) + loss(base[c], other) - loss(run[c], other)) / 2;
      }
    }
    std::vector<double> cells;
    for (std::size_t c = 0; c < base.size(); ++c) {
      values[c][kExcessRisk] = excess_risk(base[c]);
      values[c][kEmpiricalExcessRisk] = sample_risk(base[c]) - least_sample_risk();
      if (problem_.asks(kGeneralizationGap)) {
        values[c][kGeneralizationGap] = has_pool(m_.kind)
                                            ? pool_gap(base[c], c)
                                            : excess_risk(base[c]) - sample_risk(base[c]) - control_gap(c);
      }
      if (problem_.asks(kTestError))
        values[c][kTestError] =
            mean_over_test_rows([&](Eigen::Index i) { return m_.rows.row(i).dot(base[c]) < 0 ? 1 : 0; });
      for (const Metric metric : problem_.metrics) cells.push_back(values[c][metric]);
    }
    return cells;
  }

 private:
  /// A split's permutation is the product's own, and is tested apart.
  u32 row_at(u32 slot) const {
    if (!problem_.split)
      return uniform_below(problem_.seed, Purpose::kSample, replicate_, slot, m_.rows.rows());
    return Reshuffle::permuted(
        {{key_of(problem_.seed, Purpose::kSample), replicate_}, SampleShape::of(m_.rows.rows(), 1)}, 1, slot);
  }

  bool is_in_sample(Eigen::Index row) const {
    return std::count(sample_rows_.begin(), sample_rows_.end(), row) > 0;
  }

  template <class OfRow>
  double mean_over_test_rows(OfRow of_row) const {
    double sum = 0;
    double count = 0;
    for (Eigen::Index i = 0; i < m_.rows.rows(); ++i) {
      if (problem_.split && is_in_sample(i)) continue;
      sum += of_row(i);
      ++count;
    }
    return sum / count;
  }

  /// The test loss less the training loss, each less the control variate.
  double pool_gap(const Vector& x, std::size_t checkpoint) const {
    const double* control = &problem_.gap_baseline[checkpoint * m_.rows.rows()];
    const auto value = [&](Eigen::Index i) {
      return loss(x, m_.rows.row(i)) - loss(optimum_, m_.rows.row(i)) - control[i];
    };
    double gap = mean_over_test_rows(value);
    for (const u32 row : sample_rows_) gap -= value(row) / problem_.n;
    return gap;
  }

  Vector minimiser(const Vector& weights) const {
    if (m_.kind == kLogistic) return dense_logistic_minimiser(m_.rows, weights, m_.lambda);
    const Eigen::Index d = m_.start.size();
    const Matrix moments = gram(Matrix(weights.cwiseSqrt().asDiagonal() * m_.rows));
    return solve_definite(moments.topLeftCorner(d, d) + m_.lambda * Matrix::Identity(d, d),
                          moments.col(d).head(d));
  }

  static double error_of(const Vector& x, const Vector& z) { return z.head(x.size()).dot(x) - z[x.size()]; }

  Vector draw_point(Purpose purpose, u64 index) const {
    Vector variates(m_.start.size());
    for (Eigen::Index j = 0; j < variates.size(); ++j) {
      const auto words = philox_words(problem_.seed, purpose, replicate_, index, j / 4);
      const u32 first = words[j & 2];
      const double uniform = std::ldexp((first >> 1) + 0.5, -31);
      const double sign = first % 2 == 1 ? -1 : 1;
      const double centred = std::ldexp(std::int32_t(words[(j & 2) + 1]) + 0.5, -31);
      const double angle = centred * std::numbers::pi / 2;
      variates[j] = m_.kind == kWarped ? (j % 2 == 0 ? sign * uniform : centred)
                                       : sign * std::sqrt(-2 * std::log(uniform)) *
                                             (j % 2 == 0 ? std::cos(angle) : std::sin(angle));
    }
    return m_.kind == kWarped ? Vector(m_.box * variates)
                              : Vector(m_.mean + quadratic_point(*point_.geometry, variates));
  }

  double eta_at(u64 k) const {
    const Schedule& schedule = problem_.schedule;
    return schedule.list().empty() ? std::min(schedule.sizes().first, schedule.sizes().c / double(k + 1))
                                   : schedule.list()[k];
  }

  /// A reshuffle's permutations are the product's own, and are tested apart.
  u32 slot_at(u64 draw) const {
    const OrderKind order = problem_.method.order;
    if (order.is<WithReplacement>())
      return uniform_below(problem_.seed, Purpose::kIndex, replicate_, draw, problem_.n);
    if (!order.is<Reshuffle>()) return draw % epoch();
    const SampleShape shape = SampleShape::of(problem_.n, problem_.method.batch);
    return Reshuffle::slot({{key_of(problem_.seed, Purpose::kIndex), replicate_}, shape}, draw);
  }

  u64 epoch() const { return problem_.n / problem_.method.batch * problem_.method.batch; }

  Vector feature(const Vector& x) const { return x.array() + m_.warp * x.array().tanh(); }

  double loss(const Vector& x, const Vector& z) const {
    if (m_.kind == kLogistic) return log_loss(z.dot(x)) + m_.lambda / 2 * x.squaredNorm();
    if (m_.kind == kLeastSquares) return (std::pow(error_of(x, z), 2) + m_.lambda * x.squaredNorm()) / 2;
    const Vector residual = feature(x) - z;
    return m_.alpha / 2 * residual.dot(m_.H * residual);
  }

  Vector gradient(const Vector& x, const Vector& z) const {
    if (m_.kind == kLogistic) return m_.lambda * x - z / (1 + std::exp(z.dot(x)));
    if (m_.kind == kLeastSquares) return m_.lambda * x + error_of(x, z) * z.head(x.size());
    return (1 + m_.warp / x.array().cosh().square()) * (m_.alpha * (m_.H * (feature(x) - z))).array();
  }

  /// PyTorch's formulas.
  Vector direction(const Vector& g, Vector& m, Vector& v, u64 k) const {
    const RuleKind rule = problem_.method.rule;
    const auto [first, second, epsilon, corrects] = problem_.method.rule_parameters.at;
    if (rule.is<Sgd>()) return g;
    if (rule.is<Momentum>()) {
      m = first * m + g;
      return second != 0 ? Vector(g + first * m) : m;
    }
    v = second == 1 ? Vector(v + g.cwiseAbs2()) : Vector(second * v + (1 - second) * g.cwiseAbs2());
    if (corrects == 0) return g.array() / (v.array().sqrt() + epsilon);
    m = first * m + (1 - first) * g;
    return m.array() / (1 - std::pow(first, k + 1)) /
           ((v.array() / (1 - std::pow(second, k + 1))).sqrt() + epsilon);
  }

  std::vector<Vector> trajectory(const std::vector<Vector>& sample) const {
    const Method& method = problem_.method;
    std::vector<Vector> at_checkpoints;
    Vector x = m_.start;
    Vector smoothed = x;
    Vector sum = Vector::Zero(x.size());
    Vector m = sum;
    Vector v = sum;
    for (u64 k = 0; k < problem_.steps(); ++k) {
      Vector g = Vector::Zero(x.size());
      for (u64 i = 0; i < method.batch; ++i)
        g += gradient(x, sample[slot_at(k * method.batch + i)]) / method.batch;
      x -= eta_at(k) * (m_.P * direction(g, m, v, k));
      sum += x;
      smoothed = method.average_parameters.at[0] * smoothed + (1 - method.average_parameters.at[0]) * x;
      if (k + 1 != problem_.checkpoints[at_checkpoints.size()]) continue;
      at_checkpoints.push_back(method.average.is<UniformAverage>() ? Vector(sum / (k + 1)) : smoothed);
    }
    return at_checkpoints;
  }

  /// The probability that a later draw takes the slot, given the first `made`.
  double chance_of(u64 draw, u32 slot, u64 made) const {
    const OrderKind order = problem_.method.order;
    if (order.is<SinglePass>() || order.is<ShuffleOnce>()) return slot_at(draw) == slot ? 1 : 0;
    if (order.is<WithReplacement>() || draw / epoch() > made / epoch()) return 1.0 / problem_.n;
    for (u64 earlier = made - made % epoch(); earlier < made; ++earlier) {
      if (slot_at(earlier) == slot) return 0;
    }
    return 1.0 / double(problem_.n - made % epoch());
  }

  /// 1 / n over the probability of aiming at this slot.
  double weight_of(u32 slot, u64 t) const {
    if (problem_.importance.empty()) return 1;
    const u64 made = t * problem_.method.batch;
    double hits = 0;
    double to_come = 0;
    double total = 0;
    for (u64 draw = 0, piece = 0; draw < problem_.draws(); ++draw) {
      if (draw == problem_.importance[piece + 1].start) ++piece;
      const auto q = double(problem_.importance[piece].weight);
      total += q;
      hits += draw < made && slot_at(draw) == slot ? q : 0;
      to_come += draw < made ? 0 : q * chance_of(draw, slot, made);
    }
    return hits == 0 ? 0 : total / (problem_.n * (hits + to_come));
  }

  double sample_risk(const Vector& x) const {
    double sum = 0;
    for (const Vector& z : sample_) sum += loss(x, z);
    return sum / problem_.n;
  }

  double excess_risk(const Vector& x) const {
    if (!has_pool(m_.kind)) return loss(x, m_.mean);
    double sum = 0;
    for (const auto row : m_.rows.rowwise()) sum += loss(x, row) - loss(optimum_, row);
    return sum / double(m_.rows.rows());
  }

  /// The mean loss of the sample on features y, which need not be those of any x.
  double risk_of_features(const Vector& y) const {
    double sum = 0;
    for (const Vector& z : sample_) sum += m_.alpha / 2 * (y - z).dot(m_.H * (y - z));
    return sum / problem_.n;
  }

  double least_sample_risk() const {
    if (has_pool(m_.kind)) return sample_risk(sample_optimum_);
    Vector mean = Vector::Zero(m_.start.size());
    for (const Vector& z : sample_) mean += z / problem_.n;
    return risk_of_features(mean);
  }

  /// excess_risk - sample_risk at the fixed iterate of the control variate.
  double control_gap(std::size_t checkpoint) const {
    const auto size = std::ptrdiff_t(problem_.gap_baseline.size() / problem_.checkpoints.size());
    const auto first = problem_.gap_baseline.begin() + std::ptrdiff_t(checkpoint) * size;
    const std::vector<double> control(first, first + size);
    const Vector offset = view_of(point_.geometry->to_original(control));
    return m_.alpha / 2 * offset.dot(m_.H * offset) - risk_of_features(m_.mean + offset);
  }

  const DenseModel& m_;
  const SweepPoint& point_;
  const Problem& problem_;
  u64 replicate_;
  std::vector<Vector> sample_;
  std::vector<u32> sample_rows_;
  Vector optimum_, sample_optimum_;
};

}  // namespace

Vector dense_logistic_minimiser(const Matrix& rows, const Vector& weights, double lambda) {
  Vector x = Vector::Zero(rows.cols());
  for (int iteration = 0; iteration < 12; ++iteration) {
    const Eigen::ArrayXd s = (1 + (rows * x).array().exp()).inverse();
    Matrix hessian = gram(Matrix((weights.array() * s * (1 - s)).sqrt().matrix().asDiagonal() * rows));
    hessian.diagonal().array() += lambda;
    x += solve_definite(hessian, rows.transpose() * (weights.array() * s).matrix() - lambda * x);
  }
  return x;
}

Vector quadratic_point(const Geometry& geometry, const Vector& variates) {
  const Space& space = *geometry.space;
  const Vector coloured =
      space.noise_cholesky.empty()
          ? Vector(variates.cwiseProduct(view_of(space.noise_stddev)))
          : Vector(Eigen::Map<const Matrix>(space.noise_cholesky.data(), space.d, space.d).transpose() *
                   variates);
  return view_of(geometry.to_original(to_std(Vector(coloured.cwiseProduct(view_of(space.point_scale))))));
}

std::vector<double> dense_replicate(const DenseModel& model, const SweepPoint& point, u64 replicate) {
  return Oracle(model, point, replicate).values();
}

}  // namespace twinsgd::test
