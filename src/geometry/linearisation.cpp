#include "geometry/linearisation.hpp"
#include "geometry/modes.hpp"

namespace twinsgd {
namespace {

/// Appends a matrix, over `scale`, as rows of f32. The matrix becomes what those rows hold.
void add_to_table(Matrix& matrix, double scale, Buffer<float>& table) {
  const std::size_t width = control_width(int(matrix.cols()));
  const std::size_t start = table.size();
  table.resize(start + matrix.rows() * width);
  for (Eigen::Index i = 0; i < matrix.rows() && scale > 0; ++i) {
    for (Eigen::Index j = 0; j < matrix.cols(); ++j)
      matrix(i, j) = scale * (table[start + i * width + j] = float(matrix(i, j) / scale));
  }
}

/// A tile of rows at a time, so that nothing as large as the pool is held beside the table.
void tabulate_noise(const PoolFit& fit, const Vector& x, Linearisation& at) {
  const Array& rows = fit.pool->rows;
  const Matrix residuals = fit.residuals_at(fit, x);
  const Vector mean = at.axes.transpose() * fit.descent(Vector::Zero(x.size()), residuals);
  // The table is over a bound on its entries, which keeps them within f32's range.
  const double longest = view_of(rows).rowwise().norm().cwiseProduct(residuals.rowwise().norm()).maxCoeff();
  at.model.scale = 2 * longest * at.axes.colwise().norm().maxCoeff();
  const auto table = std::make_shared<Buffer<float>>();
  table->reserve(rows.rows * control_width(int(x.size())));
  at.covariance = Matrix::Zero(x.size(), x.size());
  for_row_tiles(rows, [&](Eigen::Index first, const auto& tile) {
    Matrix descents(tile.rows(), x.size());
    for (Eigen::Index i = 0; i < tile.rows(); ++i) {
      for (Eigen::Index output = 0; output < residuals.cols(); ++output)
        descents.row(i).segment(output * tile.cols(), tile.cols()) =
            residuals(first + i, output) * tile.row(i);
    }
    Matrix noise = product(descents, at.axes);
    noise.rowwise() -= mean.transpose();
    add_to_table(noise, at.model.scale, *table);
    at.covariance += gram(noise) / double(rows.rows);
  });
  at.model.noise = table;
  at.model.noise_in_double = on_first_use([table, count = rows.rows, modes = int(x.size())] {
    return without_padding(table->data(), count, modes);
  });
}

/// For the preconditioner root * root^T. With `is_P`, the modes are already orthonormal in the norm of its
/// inverse.
Linearisation linearise_in(const PoolFit& fit, const Frame& frame, const Vector& x, const Matrix& hessian,
                           const DiagonalOrDense& root, bool is_P) {
  const Spectrum modes = decompose(DiagonalOrDense::dense(hessian).in_basis(root));
  Linearisation at;
  at.model.rates = to_std(modes.values);
  at.axes = (root * modes.vectors).matrix();
  tabulate_noise(fit, x, at);
  at.norms[kStabilityPinv] = Matrix::Identity(hessian.rows(), hessian.rows());
  for (const Metric norm : {kStabilityH, kStabilityPinv, kStabilityI}) {
    if (norm == kStabilityPinv && is_P) continue;
    Matrix factor = at.axes.transpose();
    if (norm != kStabilityI)
      factor = product(factor, (norm == kStabilityH ? frame.H.factor() : frame.P.factor(-0.5)).matrix());
    at.model.factor_scale[norm] = factor.lpNorm<Eigen::Infinity>();
    add_to_table(factor, at.model.factor_scale[norm], at.model.factors[norm]);
    at.norms[norm] = gram(Matrix(factor.transpose()));
  }
  return at;
}

}  // namespace

Linearisation linearise(const PoolFit& fit, const Frame& frame, const Vector& x) {
  return linearise_in(fit, frame, x, fit.hessian_of_risk(fit, x), frame.P.factor(), true);
}

Linearisation linearise_for_adaptive(const PoolFit& fit, const Frame& frame, const Vector& start) {
  const Vector variances = fit.gradient_covariance.diagonal().cwiseMax(0);
  const Vector steps = usual_adaptive_steps(variances, frame);
  Linearisation at =
      linearise_in(fit, frame, fit.optimum, fit.hessian, DiagonalOrDense::diagonal(steps.cwiseSqrt()), false);
  // Other steps than the usual ones would mix the modes. Only their diagonal is kept.
  at.adaptive = {fit.hessian, variances, start - fit.optimum, frame.P.factor().row_squares(),
                 (steps.cwiseInverse().asDiagonal() * at.axes).cwiseAbs2().transpose()};
  return at;
}

}  // namespace twinsgd
