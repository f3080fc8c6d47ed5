// The logistic population: a finite pool of rows, and its regularised optimum.
#pragma once

#include "experiment/settings.hpp"
#include "model/linear.hpp"

namespace twinsgd {

struct Pool {
  Array rows;  ///< Each times its label.
  std::size_t positives = 0;
  std::string summary;
  std::vector<std::string> warnings;

  std::size_t d() const { return rows.columns; }
  std::size_t bytes() const { return rows.values.size() * sizeof(double); }
};

Pool make_pool(const DataSpec& spec);

struct PoolFit {
  std::shared_ptr<const Pool> pool;
  double lambda = 0;
  Spectrum A;  ///< The mean of a a^T.
  Spectrum H;  ///< A / 4 + lambda I, on the same vectors.
  double beta = 0;
  Vector optimum, margins;
  double f_star = 0;
  Matrix hessian, gradient_covariance;  ///< At the optimum.
  Matrix inverse_root;                  ///< X^T X is the inverse of the Hessian.
  double effective_dimension = 0;       ///< The trace of that inverse times the covariance.

  std::size_t bytes() const { return 5 * hessian.size() * sizeof(double) + pool->bytes(); }
};

PoolFit fit_pool(std::shared_ptr<const Pool> pool, double lambda, const std::string& where);

/// sigma(-u) for each margin u.
Vector row_weights(const Vector& margins);

/// Calls f(first row, rows) over tiles small enough that no copy of the whole pool is made.
template <class F>
void for_row_tiles(const Array& rows, F&& f) {
  constexpr Eigen::Index kTile = 2048;
  for (Eigen::Index first = 0; first < Eigen::Index(rows.rows); first += kTile) {
    f(first, view_of(rows).middleRows(first, std::min(kTile, Eigen::Index(rows.rows) - first)));
  }
}

}  // namespace twinsgd
