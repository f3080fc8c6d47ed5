// The paper's update runs forwards, with a closed form for constant steps. With g_j = 1 - eta alpha s_j it
// takes
//   a_j <- g_j a_j,   m_j <- g_j m_j + eta,   Q_jl <- g_j g_l Q_jl + eta^2,
// and the iterate's covariance is N_jl (m_j m_l / n + (1 - 1/n) Q_jl / batch), or N_jl Q_jl / batch in a
// single pass. Other methods take backward_pass.hpp.
#include "theory/exact.hpp"

#include "geometry/linear.hpp"
#include "kernels/core/interruption.hpp"
#include "theory/backward_pass.hpp"
#include "theory/scope.hpp"

namespace twinsgd {
namespace {

/// Beyond this many updates of Q's entries, stability_I is left without an exact value.
constexpr double kMostDenseWork = 4e9;

struct Geometric {
  double power;  ///< (1 - e)^count
  double sum;    ///< 1 + (1 - e) + ... + (1 - e)^(count - 1)
};

/// Takes e, not 1 - e, whose rounding would show after millions of tiny steps.
Geometric geometric(double e, u64 count) {
  if (e == 0) return {1, double(count)};
  if (e < 0.5) {
    const double change = std::expm1(double(count) * std::log1p(-e));
    return {change < -0.5 ? std::exp(double(count) * std::log1p(-e)) : 1 + change, -change / e};
  }
  const double power = std::pow(1 - e, double(count));
  return {power, (1 - power) / e};
}

class Recursion {
 public:
  Recursion(const Problem& problem, bool dense)
      : problem_(problem),
        rate_(view_of(problem.space->curvature)),
        a_(Eigen::ArrayXd::Ones(rate_.size())),
        m_(Eigen::ArrayXd::Zero(rate_.size())),
        q_(m_),
        Q_(Matrix::Zero(dense ? rate_.size() : 0, dense ? rate_.size() : 0)) {}

  void advance_to(u64 t) {
    const u64 flat = std::min(t, problem_.schedule.sizes().flat_until);
    // A closed form costs about as much as this many single updates.
    if (flat > k_ + 64) take_constant_steps(flat - k_);
    for (; k_ < t; ++k_) {
      if (k_ % 1024 == 0 || Q_.rows() > 64) stop_if_asked();
      const double eta = problem_.schedule.at(k_);
      const auto g = 1 - eta * rate_;
      a_ *= g;
      m_ = g * m_ + eta;
      q_ = g * g * q_ + eta * eta;
      for (Eigen::Index j = 0; j < Q_.rows(); ++j)
        Q_.row(j) = g[j] * Q_.row(j).array() * g.transpose() + eta * eta;
      if (k_ % 64 == 0) a_ *= (a_.abs() > 1e-170).cast<double>();  // Denormals are slow.
    }
  }

  ModeMoments moments(const Matrix& coupling) const {
    const double fresh = (1 - share()) / problem_.method.batch;
    ModeMoments moments{a_, m_, share() * m_.square() + fresh * q_};
    if (coupling.size() > 0)
      moments.coupled =
          coupling.cwiseProduct(share() * m_.matrix() * m_.matrix().transpose() + fresh * Q_).sum();
    return moments;
  }

 private:
  double share() const { return problem_.method.order.is<SinglePass>() ? 0 : 1.0 / problem_.n; }

  void take_constant_steps(u64 count) {
    const double eta = problem_.schedule.at(0);
    const auto second_moment = [&](double& q, double x, double y) {
      const Geometric both = geometric(x + y - x * y, count);
      q = (q == 0 ? 0 : both.power * q) + eta * eta * both.sum;
    };
    for (Eigen::Index j = 0; j < rate_.size(); ++j) {
      if (Q_.rows() > 64) stop_if_asked();
      const Geometric one = geometric(eta * rate_[j], count);
      a_[j] *= one.power;
      m_[j] = one.power * m_[j] + eta * one.sum;
      second_moment(q_[j], eta * rate_[j], eta * rate_[j]);
      for (Eigen::Index l = 0; l < Q_.cols(); ++l) second_moment(Q_(j, l), eta * rate_[j], eta * rate_[l]);
    }
    k_ += count;
  }

  const Problem& problem_;
  u64 k_ = 0;
  Eigen::ArrayXd rate_, a_, m_, q_;
  Matrix Q_;
};

/// N times the Euclidean norm's matrix, entry by entry.
Matrix euclidean_coupling(const Space& space) {
  const Eigen::Map<const Matrix> colour(space.noise_cholesky.data(), space.d, space.d);
  const Eigen::Map<const Matrix> factor(space.norms[kStabilityI].factor.data(), space.d, space.d);
  return gram(colour).cwiseProduct(gram(Matrix(factor.transpose())));
}

bool runs_forwards(const Problem& problem) {
  static const Scope scope = {{}, {WithReplacement{}, SinglePass{}}, {Sgd{}}, {LastIterate{}}};
  return scope.unmet_by(problem).empty();
}

}  // namespace

bool has_exact_values(const Problem& problem) {
  static const Scope scope = {{Quadratic{}},
                              {WithReplacement{}, SinglePass{}, Reshuffle{}, ShuffleOnce{}},
                              {Sgd{}, Momentum{}},
                              {LastIterate{}, UniformAverage{}, ExponentialAverage{}}};
  return scope.unmet_by(problem).empty() && (runs_forwards(problem) || backward_passes_fit(problem, false));
}

std::vector<double> exact_values(const SweepPoint& point) {
  const Problem& problem = *point.problem;
  const Space& space = *problem.space;
  const Geometry& geometry = *point.geometry;
  std::vector<double> values(problem.cells(), kNoValue);
  if (!has_exact_values(problem)) return values;
  const bool forwards = runs_forwards(problem);

  // Only the Euclidean norm can see the off-diagonal entries, and only if the noise has some too.
  const bool coupled =
      problem.asks(kStabilityI) && problem.asks_dense_norm(kStabilityI) && !space.noise_cholesky.empty();
  const double decaying = double(problem.steps() - problem.schedule.constant_until(0, problem.steps()));
  const double forward_work = (decaying + 64.0 * double(problem.checkpoints.size())) * space.d * space.d;
  const bool dense =
      coupled && (forwards ? forward_work <= kMostDenseWork : backward_passes_fit(problem, true));
  const Matrix coupling = dense ? euclidean_coupling(space) : Matrix();

  const auto n = double(point.settings.n);
  const auto noise = view_of(geometry.noise).array();
  Recursion recursion(problem, dense && forwards);
  std::size_t cell = 0;
  for (const u64 t : problem.checkpoints) {
    if (forwards) recursion.advance_to(t);
    const ModeMoments moments = forwards ? recursion.moments(coupling) : backward_pass(problem, t, coupling);
    const Eigen::ArrayXd& spread = moments.spread;
    std::array<double, kMetrics> value{};
    value.fill(kNoValue);
    for (int norm = 0; norm < kNorms; ++norm)
      value[norm] = 2 / n * (view_of(geometry.modes().distance[norm]).array() * spread).sum();
    if (coupled) value[kStabilityI] = dense ? 2 / n * moments.coupled : kNoValue;
    value[kExcessRisk] = geometry.alpha / 2 *
                         ((moments.decay * view_of(problem.start).array()).square() + noise * spread).sum();
    value[kGeneralizationGap] = (view_of(geometry.modes().loss).array() * moments.drift).sum() / n;
    value[kLossStability] = value[kGeneralizationGap];
    value[kEmpiricalExcessRisk] = value[kExcessRisk] - value[kGeneralizationGap] + geometry.facts.f_star / n;
    value[kTestLoss] = value[kExcessRisk] + geometry.facts.f_star;
    value[kTrainLoss] = value[kTestLoss] - value[kGeneralizationGap];
    for (const Metric metric : problem.metrics) values[cell++] = value[metric];
  }
  return values;
}

}  // namespace twinsgd
