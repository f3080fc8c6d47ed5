// The population of a linear predictor: a finite pool of rows, and its regularised optimum.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "geometry/geometry.hpp"
#include "geometry/row_losses.hpp"

namespace twinsgd {

struct Pool {
  Array rows;
  std::vector<double> targets;
  std::string summary;
  std::vector<std::string> warnings;
  std::size_t classes = 0;  ///< If not 0, a target is the number of its class, from 0.
  Array test_rows = {};     ///< Of model.test_data.
  std::vector<double> test_targets = {};
  std::vector<u32> row_numbers = {};  ///< See DataSet.
  double largest_feature = 0;         ///< In size, among the test rows too.

  /// In the user's file, from 1.
  std::size_t number_of(std::size_t row) const { return row_numbers.empty() ? row + 1 : row_numbers[row]; }

  std::size_t d() const { return rows.columns; }
  std::size_t bytes() const {
    return (rows.values.size() + test_rows.values.size() + targets.size()) * sizeof(double);
  }
};

struct PoolFit {
  std::shared_ptr<const Pool> pool;
  RowLosses losses;
  double lambda;
  Spectrum A = {};  ///< The mean of a a^T.
  Spectrum H = {};  ///< A times the loss's largest curvature, plus lambda I, on the same vectors.
  /// The rows on those vectors, which several steps need. Null for a pool too large to hold twice.
  std::shared_ptr<const Array> rows_in_eigenbasis = {};
  double beta = 0;
  Vector optimum = {}, margins = {};
  double f_star = 0;
  Matrix hessian = {}, gradient_covariance = {};  ///< At the optimum.
  Matrix inverse_root = {};                       ///< X^T X is the inverse of the Hessian.
  double effective_dimension = 0;                 ///< The trace of that inverse times the covariance.
  /// Minus the slope of each row's loss at x, with a column for each of the model's outputs. The parameters
  /// are d for each output, so the row's gradient in those is minus that residual times the row.
  Matrix (*residuals_at)(const PoolFit&, const Vector& x) = nullptr;
  Matrix (*hessian_of_risk)(const PoolFit&, const Vector& x) = nullptr;

  std::size_t bytes() const {
    return 5 * hessian.size() * sizeof(double) + (rows_in_eigenbasis ? 2 : 1) * pool->bytes();
  }
  /// Minus the risk's gradient, where the rows have these residuals.
  Vector descent(const Vector& x, const Matrix& residuals) const;
  Matrix hessian_at(const Vector& at_margins) const;
  /// From the mean outer product of the gradients at the optimum, without the ridge.
  void set_covariance(Matrix gradient_products);
  /// At the optimum, without the ridge.
  Matrix curvature(training::CurvatureKind kind) const;
};

/// Has only A, H and beta.
PoolFit bound_curvature(const std::shared_ptr<const Pool>& pool, const RowLosses& losses, double lambda);

/// Throws an InputError if there is no one optimum that double precision can find.
PoolFit fit_pool(const std::shared_ptr<const Pool>& pool, const RowLosses& losses, double lambda,
                 const std::string& where);
[[noreturn]] void refuse_ill_conditioned(const std::string& where);

/// The least risk where the rows have these shares, which sum to 1. NaN if it cannot be found.
double least_risk_with(PoolFit fit, std::span<const double> shares);

/// Calls f(first row, rows) for each tile.
template <class F>
void for_row_tiles(const Array& rows, F&& f) {
  const Eigen::Index tile = rows_in_a_tile(Eigen::Index(rows.columns));
  for (Eigen::Index first = 0; first < Eigen::Index(rows.rows); first += tile) {
    f(first, view_of(rows).middleRows(first, std::min(tile, Eigen::Index(rows.rows) - first)));
  }
}

/// The same for the rows on H's eigenvectors.
template <class F>
void for_eigenbasis_tiles(const PoolFit& fit, F&& f) {
  if (fit.rows_in_eigenbasis) return for_row_tiles(*fit.rows_in_eigenbasis, f);
  const Matrix axes = fit.H.vectors.matrix();
  for_row_tiles(fit.pool->rows, [&](Eigen::Index first, const auto& tile) { f(first, product(tile, axes)); });
}

/// How the rows of a least-squares pool stretch the iterate: see Geometry. `root` times its transpose is P.
double steepest_row_of(const PoolFit& fit, const DiagonalOrDense& root);
std::vector<RowCurvatures> row_curvatures_of(const PoolFit& fit, const DiagonalOrDense& root);

}  // namespace twinsgd
