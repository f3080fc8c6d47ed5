// The pool's optimum by Newton's method, and its certified smoothness.
#include "model/pool.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

/// The mean over the rows of weight * a a^T.
Matrix weighted_gram(const Array& rows, const Vector& weights) {
  Matrix sum = Matrix::Zero(Eigen::Index(rows.columns), Eigen::Index(rows.columns));
  for_row_tiles(rows, [&](Eigen::Index first, const auto& tile) {
    sum += gram(Matrix(weights.segment(first, tile.rows()).cwiseSqrt().asDiagonal() * tile));
  });
  return sum / double(rows.rows);
}

Matrix hessian_at(const PoolFit& fit) {
  const Vector weights = row_weights(fit.margins.cwiseAbs());
  Matrix hessian = weighted_gram(fit.pool->rows, weights.array() * (1 - weights.array()));
  hessian.diagonal().array() += fit.lambda;
  return hessian;
}

/// f(x) - f(x + step), summed from each row's change so that it stays accurate near the optimum.
double decrease_by(const PoolFit& fit, const Vector& step, const Vector& shifts) {
  double change = 0;
  for (Eigen::Index i = 0; i < shifts.size(); ++i)
    change += Logistic::anchor(fit.margins[i]).loss_change(shifts[i]);
  return -(change / double(shifts.size()) + fit.lambda * step.dot(fit.optimum + step / 2));
}

bool minimise(PoolFit& fit, Matrix hessian) {
  const auto rows = view_of(fit.pool->rows);
  double previous = 1;
  for (int iteration = 0; iteration < 500; ++iteration) {
    const Vector descent =
        rows.transpose() * row_weights(fit.margins) / double(rows.rows()) - fit.lambda * fit.optimum;
    Vector step = solve_definite(hessian, descent);
    const double decrement = step.dot(descent);
    if (!(decrement >= 0)) return false;
    // Once the decrement is tiny and has stopped falling, what is left is rounding.
    if (decrement < 1e-30 || (decrement < 1e-18 && decrement > previous / 4)) return true;
    Vector shifts = rows * step;
    for (double length = 1;
         decrement > 1e-18 && !(decrease_by(fit, step, shifts) >= 0.1 * length * decrement); length /= 2) {
      if (length < 1e-30) return false;
      step /= 2;
      shifts /= 2;
    }
    fit.optimum += step;
    fit.margins = rows * fit.optimum;
    // The Hessian is the dear part, and changes by at most the factor exp(shift).
    if (shifts.lpNorm<Eigen::Infinity>() > 0.02) hessian = hessian_at(fit);
    previous = decrement;
  }
  return false;
}

/// The largest over the rows of lambda_max(H^-1 (a a^T / 4 + lambda I)). In H's eigenbasis that matrix is
/// diag(floor) + u u^T, whose top eigenvalue x solves sum u_j^2 / (x - floor_j) = 1.
double certified_beta(const PoolFit& fit) {
  const Eigen::ArrayXd floor = fit.lambda / fit.H.values.array();
  const Matrix whiten = fit.H.factor(-0.5).matrix() / 2;
  double beta = floor.maxCoeff() * (1 + 0x1p-51);
  for_row_tiles(fit.pool->rows, [&](Eigen::Index, const auto& tile) {
    const Matrix squares = product(tile, whiten).cwiseAbs2();
    for (const auto row : squares.rowwise()) {
      const auto lies_above = [&](double x) { return (row.transpose().array() / (x - floor)).sum() > 1; };
      if (!lies_above(beta)) continue;
      double high = beta + row.sum();
      for (int i = 0; i < 64; ++i) (lies_above((beta + high) / 2) ? beta : high) = (beta + high) / 2;
      beta = high;
    }
  });
  return beta;
}

}  // namespace

Vector row_weights(const Vector& margins) { return (1 + margins.array().min(700).exp()).inverse(); }

PoolFit fit_pool(std::shared_ptr<const Pool> pool, double lambda, const std::string& where) {
  PoolFit fit;
  fit.pool = std::move(pool);
  fit.lambda = lambda;
  const auto rows = view_of(fit.pool->rows);
  const Matrix A = weighted_gram(fit.pool->rows, Vector::Ones(rows.rows()));
  fit.A = decompose(Linear::dense(A));
  fit.A.values = fit.A.values.cwiseMax(0);
  fit.H = {fit.A.values.array() / 4 + lambda, fit.A.vectors};
  fit.optimum = Vector::Zero(rows.cols());
  fit.margins = Vector::Zero(rows.rows());
  if (fit.H.is_singular() || !minimise(fit, A / 4 + lambda * Matrix::Identity(A.rows(), A.cols()))) {
    throw InputError(where +
                     " is too ill-conditioned to solve in double precision; set model.standardize = true "
                     "or raise model.lambda");
  }
  fit.beta = certified_beta(fit);
  fit.f_star = fit.margins.unaryExpr([](double u) { return softplus(-u); }).mean() +
               lambda / 2 * fit.optimum.squaredNorm();
  fit.hessian = hessian_at(fit);
  const Vector pull = lambda * fit.optimum;
  fit.gradient_covariance =
      weighted_gram(fit.pool->rows, row_weights(fit.margins).cwiseAbs2()) - pull * pull.transpose();
  return fit;
}

}  // namespace twinsgd
