#include "geometry/softmax_fit.hpp"
#include "kernels/core/interruption.hpp"

namespace twinsgd {
namespace {

using training::CurvatureKind;

/// The risk near one matrix W, where each row of the pool has a share.
class SoftmaxRisk {
 public:
  SoftmaxRisk(const PoolFit& fit, Vector shares, const Vector& x)
      : fit_(&fit),
        shares_(std::move(shares)),
        x_(x),
        probabilities_(logits(x)),
        risk_(fit.lambda / 2 * x.squaredNorm()) {
    for (Eigen::Index i = 0; i < probabilities_.rows(); ++i) {
      auto row = probabilities_.row(i);
      row.array() -= row.maxCoeff();
      const double own = row[class_of(i)];
      for (double& value : row) value = std::exp(value);
      risk_ += shares_[i] * (std::log(row.sum()) - own);
      row /= row.sum();
    }
  }

  const Vector& x() const { return x_; }
  double risk() const { return risk_; }
  SoftmaxRisk moved(const Vector& step) const { return {*fit_, shares_, x_ + step}; }

  Matrix residuals() const {
    Matrix residuals = probabilities_;
    for (Eigen::Index i = 0; i < residuals.rows(); ++i) residuals(i, class_of(i)) -= 1;
    return residuals;
  }
  Vector gradient() const { return summed(residuals()) + fit_->lambda * x_; }

  Vector hessian_times(const Vector& v) const {
    Matrix changes = logits(v);
    for (Eigen::Index i = 0; i < changes.rows(); ++i)
      changes.row(i) = probabilities_.row(i).array() *
                       (changes.row(i).array() - changes.row(i).dot(probabilities_.row(i)));
    return summed(std::move(changes)) + fit_->lambda * v;
  }

  /// Entry (a, b) of each row's curvature in the logits, times its share.
  Vector output_entries(CurvatureKind kind, const Matrix& residuals, Eigen::Index a, Eigen::Index b) const {
    Vector entries = shares_;
    for (Eigen::Index i = 0; i < entries.size(); ++i)
      entries[i] *= kind == CurvatureKind::kGradient
                        ? residuals(i, a) * residuals(i, b)
                        : probabilities_(i, a) * ((a == b ? 1 : 0) - probabilities_(i, b));
    return entries;
  }

  Matrix curvature(CurvatureKind kind) const {
    const auto d = Eigen::Index(fit_->pool->d());
    const Matrix of_rows = residuals();
    Matrix whole(x_.size(), x_.size());
    for (Eigen::Index a = 0; a < of_rows.cols(); ++a) {
      for (Eigen::Index b = 0; b <= a; ++b) {
        stop_if_asked();
        whole.block(a * d, b * d, d, d) = whole.block(b * d, a * d, d, d) =
            gram(view_of(fit_->pool->rows), output_entries(kind, of_rows, a, b));
      }
    }
    return whole;
  }

  Eigen::Map<const Matrix> as_matrix(const Vector& v) const {
    return {v.data(), Eigen::Index(fit_->pool->classes), Eigen::Index(fit_->pool->d())};
  }

 private:
  Eigen::Index class_of(Eigen::Index row) const { return Eigen::Index(fit_->pool->targets[row]); }
  Matrix logits(const Vector& v) const {
    return product(view_of(fit_->pool->rows), Matrix(as_matrix(v).transpose()));
  }
  Vector summed(Matrix of_logits) const {
    for (Eigen::Index i = 0; i < of_logits.rows(); ++i) of_logits.row(i) *= shares_[i];
    return view_of(to_std(product(Matrix(of_logits.transpose()), view_of(fit_->pool->rows))));
  }

  const PoolFit* fit_;
  Vector shares_, x_;
  Matrix probabilities_;
  double risk_;
};

/// Newton's step, by conjugate gradients with H as their preconditioner.
Vector newton_step(const SoftmaxRisk& at, const Vector& gradient, const Matrix& inverse_H) {
  const auto precondition = [&](const Vector& v) -> Vector {
    return view_of(to_std(product(at.as_matrix(v), inverse_H)));
  };
  Vector step = Vector::Zero(gradient.size()), residual = -gradient, direction = precondition(residual);
  double size = residual.dot(direction);
  const double enough = size * std::clamp(std::sqrt(size), 1e-8, 0.01);
  for (Eigen::Index i = 0; i < 10 * gradient.size() + 100 && size > enough; ++i) {
    stop_if_asked();
    const Vector product = at.hessian_times(direction);
    const double length = size / direction.dot(product);
    step += length * direction;
    residual -= length * product;
    const Vector next = precondition(residual);
    const double before = std::exchange(size, residual.dot(next));
    direction = next + size / before * direction;
  }
  return step;
}

std::optional<SoftmaxRisk> minimised(const PoolFit& fit, SoftmaxRisk at) {
  const Matrix inverse_H = Spectrum{fit.H.values.cwiseInverse(), fit.H.vectors}.matrix().matrix();
  for (int iteration = 0; iteration < 300; ++iteration) {
    const Vector gradient = at.gradient();
    const Vector step = newton_step(at, gradient, inverse_H);
    const double decrement = -step.dot(gradient);
    if (!std::isfinite(decrement)) break;
    // One more step squares what is left, and a risk could not show its gain.
    if (decrement <= 1e-12 * at.risk()) return at.moved(step);
    double length = 1;
    while (length > 1e-10 && !(at.moved(length * step).risk() <= at.risk() - 0.1 * length * decrement))
      length /= 2;
    at = at.moved(length * step);
  }
  return {};
}

Vector even_shares(const PoolFit& fit) {
  return Vector::Constant(Eigen::Index(fit.pool->rows.rows), 1 / double(fit.pool->rows.rows));
}

}  // namespace

PoolFit fit_softmax(const std::shared_ptr<const Pool>& pool, double lambda, const std::string& where) {
  // Only its bounds are used. The Hessian in the logits is at most I/2, and a residual's squared length at
  // most 2.
  RowLosses bounds(LinearPredictor<Squared>{}, pool->targets);
  bounds.largest_curvature = 0.5;
  bounds.largest_residual = std::sqrt(2.0);
  PoolFit fit = bound_curvature(pool, bounds, lambda);
  if (fit.H.is_singular()) refuse_ill_conditioned(where);
  fit.residuals_at = [](const PoolFit& of, const Vector& x) -> Matrix {
    return -SoftmaxRisk(of, even_shares(of), x).residuals();
  };
  fit.hessian_of_risk = [](const PoolFit& of, const Vector& x) {
    Matrix hessian = SoftmaxRisk(of, even_shares(of), x).curvature(CurvatureKind::kHessian);
    hessian.diagonal().array() += of.lambda;
    return hessian;
  };
  const auto best =
      minimised(fit, {fit, even_shares(fit), Vector::Zero(Eigen::Index(pool->classes * pool->d()))});
  if (!best) refuse_ill_conditioned(where);
  fit.optimum = best->x();
  fit.f_star = best->risk();
  fit.hessian = fit.hessian_of_risk(fit, fit.optimum);
  std::optional<Matrix> root = inverse_root(fit.hessian);
  if (!root) refuse_ill_conditioned(where);
  fit.inverse_root = std::move(*root);
  fit.set_covariance(best->curvature(CurvatureKind::kGradient));
  return fit;
}

double softmax_risk(const PoolFit& fit, const Vector& x) {
  return SoftmaxRisk(fit, even_shares(fit), x).risk();
}

double least_softmax_risk(const PoolFit& fit, std::span<const double> shares) {
  const auto best =
      minimised(fit, {fit, Eigen::Map<const Vector>(shares.data(), std::ssize(shares)), fit.optimum});
  return best ? best->risk() : NAN;
}

Matrix softmax_output_curvature(const PoolFit& fit, CurvatureKind kind) {
  const SoftmaxRisk at(fit, even_shares(fit), fit.optimum);
  const Matrix residuals = at.residuals();
  Matrix mean(residuals.cols(), residuals.cols());
  for (Eigen::Index i = 0; i < mean.size(); ++i)
    mean.data()[i] = at.output_entries(kind, residuals, i / mean.cols(), i % mean.cols()).sum();
  return mean;
}

}  // namespace twinsgd
