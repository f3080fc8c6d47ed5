// The pool's optimum by Newton's method, and its certified smoothness.
#include "geometry/pool.hpp"
#include "kernels/core/interruption.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

/// A pool within either limit is held twice. With few rows, it is small beside the work of turning it again.
constexpr std::size_t kMostNumbersHeldTwice = 1 << 22, kMostRowsHeldTwice = 1 << 13;

/// The mean over the rows of weight * a a^T.
Matrix weighted_gram(const Array& rows, const Vector& weights) {
  Matrix sum = gram(view_of(rows), weights);
  sum /= double(rows.rows);
  return sum;
}

/// f(x) - f(x + step), summed from each row's change so that it stays accurate near the optimum.
double decrease_by(const PoolFit& fit, const Vector& step, const Vector& shifts) {
  return -(fit.losses.changes(fit.margins, shifts).mean() + fit.lambda * step.dot(fit.optimum + step / 2));
}

double risk_of(const PoolFit& fit) {
  return fit.losses.values(fit.margins).mean() + fit.lambda / 2 * fit.optimum.squaredNorm();
}

bool renew_hessian(PoolFit& fit) {
  fit.hessian = fit.hessian_at(fit.margins);
  std::optional<Matrix> root = inverse_root(fit.hessian);
  if (root) fit.inverse_root = std::move(*root);
  return root.has_value();
}

bool minimise(PoolFit& fit) {
  const auto rows = view_of(fit.pool->rows);
  // The loss has the units of a squared target.
  const double squares = view_of(fit.pool->targets).squaredNorm() / double(rows.rows());
  const double unit = squares > 0 ? squares : 1;
  double previous = 1;
  double drift = 0;
  for (int iteration = 0, age = 0; iteration < 500 + rows.cols(); ++iteration) {
    stop_if_asked();
    const Vector descent = fit.descent(fit.optimum, fit.losses.residuals(fit.margins));
    Vector step = fit.inverse_root.transpose() * (fit.inverse_root * descent);
    const double decrement = step.dot(descent) / unit;
    if (!(decrement >= 0)) return false;
    // Once the decrement is tiny and has stopped falling, what is left is rounding.
    if (decrement < 1e-30 || (decrement < 1e-18 && decrement > previous / 4)) return true;
    Vector shifts = rows * step;
    for (double length = 1;
         decrement > 1e-18 && !(decrease_by(fit, step, shifts) / unit >= 0.1 * length * decrement);
         length /= 2) {
      if (length < 1e-30) return false;
      step /= 2;
      shifts /= 2;
    }
    fit.optimum += step;
    fit.margins = rows * fit.optimum;
    // A Hessian changes by at most the factor exp(drift), and costs as much as some d / 50 iterations.
    drift += fit.losses.has_kinks() ? 1 : shifts.lpNorm<Eigen::Infinity>();
    const bool keeps_pace = rows.cols() > 64 && decrement < previous / 16;
    if ((++age > rows.cols() / 64 || decrement < 1e-12) && drift > 0.02 && !keeps_pace) {
      if (!renew_hessian(fit)) return false;
      drift = age = 0;
    }
    previous = decrement;
  }
  return false;
}

/// The largest over the rows of lambda_max(H^-1 (c a a^T + lambda I)), with c the loss's largest curvature.
/// In H's eigenbasis that matrix is diag(floor) + u u^T, whose top eigenvalue x solves sum u_j^2 / (x -
/// floor_j) = 1.
double certified_beta(const PoolFit& fit) {
  const Eigen::ArrayXd floor = fit.lambda / fit.H.values.array();
  const Eigen::ArrayXd scales = fit.losses.largest_curvature / fit.H.values.array();
  double beta = floor.maxCoeff() * (1 + 0x1p-51);
  Eigen::ArrayXd row;
  const auto lies_above = [&](double x) { return (row / (x - floor)).sum() > 1; };
  for_eigenbasis_tiles(fit, [&](Eigen::Index, const MatrixView& tile) {
    for (const auto turned : tile.rowwise()) {
      row = turned.transpose().array().square() * scales;
      if (!lies_above(beta)) continue;
      double high = beta + row.sum();
      for (int i = 0; i < 64; ++i) (lies_above((beta + high) / 2) ? beta : high) = (beta + high) / 2;
      beta = high;
    }
  });
  return beta;
}

}  // namespace

Vector PoolFit::descent(const Vector& x, const Matrix& residuals) const {
  const auto rows = view_of(pool->rows);
  Vector sum(x.size());
  for (Eigen::Index output = 0; output < residuals.cols(); ++output)
    sum.segment(output * rows.cols(), rows.cols()) = rows.transpose() * Vector(residuals.col(output));
  return sum / double(rows.rows()) - lambda * x;
}

Matrix PoolFit::hessian_at(const Vector& at_margins) const {
  Matrix sum = weighted_gram(pool->rows, losses.curvatures(at_margins));
  sum.diagonal().array() += lambda;
  return sum;
}

void PoolFit::set_covariance(Matrix gradient_products) {
  gradient_covariance = std::move(gradient_products);
  for (Eigen::Index i = 0; i < optimum.size(); ++i)
    gradient_covariance.row(i) -= lambda * lambda * optimum[i] * optimum;
  effective_dimension = gram(inverse_root).cwiseProduct(gradient_covariance).sum();
}

Matrix PoolFit::curvature(training::CurvatureKind kind) const {
  Matrix matrix = kind == training::CurvatureKind::kHessian ? hessian : gradient_covariance;
  for (Eigen::Index i = 0; i < optimum.size(); ++i) {
    if (kind == training::CurvatureKind::kHessian) matrix(i, i) -= lambda;
    if (kind == training::CurvatureKind::kGradient) matrix.row(i) += lambda * lambda * optimum[i] * optimum;
  }
  return matrix;
}

double least_risk_with(PoolFit fit, std::span<const double> shares) {
  fit.losses.weights = double(shares.size()) * Eigen::Map<const Vector>(shares.data(), std::ssize(shares));
  return renew_hessian(fit) && minimise(fit) ? risk_of(fit) : NAN;
}

void refuse_ill_conditioned(const std::string& where) {
  throw InputError(where +
                   " is too ill-conditioned to solve in double precision; set model.standardize = true or "
                   "raise model.lambda");
}

PoolFit bound_curvature(const std::shared_ptr<const Pool>& pool, const RowLosses& losses, double lambda) {
  PoolFit fit{pool, losses, lambda};
  fit.A = decompose(
      DiagonalOrDense::dense(weighted_gram(pool->rows, Vector::Ones(Eigen::Index(pool->rows.rows)))));
  fit.A.values = fit.A.values.cwiseMax(0);
  fit.H = {fit.A.values.array() * losses.largest_curvature + lambda, fit.A.vectors};
  if (pool->rows.values.size() <= kMostNumbersHeldTwice || pool->rows.rows <= kMostRowsHeldTwice) {
    Array turned{pool->rows.rows, pool->d(), {}};
    turned.values.reserve(pool->rows.values.size());
    for_eigenbasis_tiles(fit, [&](Eigen::Index, const MatrixView& tile) {
      turned.values.insert(turned.values.end(), tile.data(), tile.data() + tile.size());
    });
    fit.rows_in_eigenbasis = std::make_shared<Array>(std::move(turned));
  }
  fit.beta = certified_beta(fit);
  return fit;
}

PoolFit fit_pool(const std::shared_ptr<const Pool>& pool, const RowLosses& losses, double lambda,
                 const std::string& where) {
  PoolFit fit = bound_curvature(pool, losses, lambda);
  fit.residuals_at = [](const PoolFit& of, const Vector& x) -> Matrix {
    return of.losses.residuals(view_of(of.pool->rows) * x);
  };
  fit.hessian_of_risk = [](const PoolFit& of, const Vector& x) {
    return of.hessian_at(view_of(of.pool->rows) * x);
  };
  fit.optimum = Vector::Zero(Eigen::Index(pool->d()));
  fit.margins = Vector::Zero(Eigen::Index(pool->rows.rows));
  // H bounds the Hessian, and for the logistic loss equals it at zero.
  fit.inverse_root = fit.H.factor(-0.5).transposed().matrix();
  if (fit.H.is_singular() || !minimise(fit) || !renew_hessian(fit)) refuse_ill_conditioned(where);
  // With no ridge, Newton's method also stops far out along a direction that separates some rows. The risk is
  // flat there.
  if (lambda == 0 && product(fit.inverse_root, fit.H.factor().matrix()).squaredNorm() > 1e9)
    refuse_ill_conditioned(where);
  fit.f_star = risk_of(fit);
  fit.set_covariance(weighted_gram(pool->rows, losses.residuals(fit.margins).cwiseAbs2()));
  return fit;
}

}  // namespace twinsgd
