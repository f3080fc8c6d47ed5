#include "geometry/linearisation.hpp"

namespace twinsgd {
namespace {

/// Rounds a matrix, over its largest entry, to rows of f32. The matrix becomes what those rows hold.
std::vector<float> as_table(Matrix& matrix, double& scale) {
  scale = matrix.lpNorm<Eigen::Infinity>();
  const std::size_t width = control_width(int(matrix.cols()));
  std::vector<float> table(matrix.rows() * width);
  for (Eigen::Index i = 0; i < matrix.rows() && scale > 0; ++i) {
    for (Eigen::Index j = 0; j < matrix.cols(); ++j)
      matrix(i, j) = scale * (table[i * width + j] = float(matrix(i, j) / scale));
  }
  return table;
}

}  // namespace

Linearisation linearise(const PoolFit& fit, const Frame& frame, const Vector& x) {
  const auto rows = view_of(fit.pool->rows);
  const Vector margins = rows * x;
  const Linear root = frame.P.factor();
  const Spectrum modes = decompose(Linear::dense(fit.hessian_at(margins)).in_basis(root));

  Linearisation at;
  at.model.rates = to_std(modes.values);
  at.axes = (root * modes.vectors).matrix();
  Matrix noise = fit.losses.residuals(margins).asDiagonal() * product(rows, at.axes);
  noise.rowwise() -= noise.colwise().mean().eval();
  at.model.noise = as_table(noise, at.model.scale);
  at.covariance = gram(noise) / double(rows.rows());
  at.norms[kStabilityPinv] = Matrix::Identity(x.size(), x.size());
  for (const Metric norm : {kStabilityH, kStabilityI}) {
    Matrix factor = at.axes.transpose();
    if (norm == kStabilityH) factor = product(factor, fit.H.factor().matrix());
    at.model.factors[norm] = as_table(factor, at.model.factor_scale[norm]);
    at.norms[norm] = gram(Matrix(factor.transpose()));
  }
  return at;
}

}  // namespace twinsgd
