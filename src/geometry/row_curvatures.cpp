// An update with the row b and the ridge L maps a second moment M to (I - eta A) M (I - eta A), where
// A = b b^T + L. A direction here is such an M, and the row's factor is the inner product of that with M.
#include "geometry/pool.hpp"

#include <numeric>

#include "kernels/core/interruption.hpp"

namespace twinsgd {
namespace {

constexpr int kPowerIterations = 8;
constexpr Eigen::Index kSteepRowsFollowed = 3;

/// a^T form a, for each row.
Vector row_forms(const PoolFit& fit, const Matrix& form) {
  Vector forms(fit.pool->rows.rows);
  for_row_tiles(fit.pool->rows, [&](Eigen::Index first, const auto& tile) {
    stop_if_asked();
    forms.segment(first, tile.rows()) = product(tile, form).cwiseProduct(tile).rowwise().sum();
  });
  return forms;
}

std::vector<Eigen::Index> largest_first(const Vector& values) {
  std::vector<Eigen::Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return values[a] > values[b]; });
  return order;
}

/// Each bin has about half as many rows as all before it, so the steepest rows stay apart.
std::vector<CurvatureBin> in_bins(const Vector& first, const Vector& second, double ridge) {
  const std::vector<Eigen::Index> order = largest_first(second);
  std::vector<CurvatureBin> bins;
  for (std::size_t at = 0; at < order.size();) {
    const std::size_t end =
        std::min(order.size(), at + std::clamp<std::size_t>(at / 2, 1, order.size() / 10 + 1));
    CurvatureBin& bin = bins.emplace_back(CurvatureBin{double(end - at)});
    for (; at < end; ++at) {
      bin.first += (first[order[at]] + ridge) / bin.rows;
      bin.second += (second[order[at]] + ridge * (2 * first[order[at]] + ridge)) / bin.rows;
    }
  }
  return bins;
}

/// The pool in a basis where P = I and H is diagonal.
class PoolOnAxes {
 public:
  PoolOnAxes(const PoolFit& fit, const DiagonalOrDense& root) : fit_(fit) {
    const Spectrum H = decompose(fit.H.matrix().in_basis(root));
    rates_ = H.values.cwiseMax(1e-14 * H.values.maxCoeff());
    axes_ = (root * H.vectors).matrix();
    back_ = axes_.transpose();
  }

  const Vector& rates() const { return rates_; }
  Vector row(Eigen::Index i) const { return back_ * view_of(fit_.pool->rows).row(i).transpose(); }

  RowCurvatures along(const Vector& direction) const {
    const Vector x = axes_ * direction.normalized();
    const Vector first = (view_of(fit_.pool->rows) * x).cwiseAbs2();
    return {in_bins(first, first.cwiseAbs2(), fit_.lambda * x.squaredNorm())};
  }

  RowCurvatures along(const Matrix& moment) const {
    const Matrix half = product(axes_, moment / moment.norm());
    // These bins average over a row's angle with the iterate. Its squared cosine has a kurtosis of
    // 3d / (d + 2), which counts for less in large deviations.
    const auto d = double(rates_.size());
    return {in_bins(row_forms(fit_, product(half, Matrix(half.transpose()))),
                    row_forms(fit_, product(half, back_)).cwiseAbs2(), fit_.lambda * half.squaredNorm()),
            std::min(2.0, 3 * d / (d + 2))};
  }

  /// The second moment that first stops shrinking as the step grows. Each turn finds the noise that a moment
  /// causes, and the moment at which that noise would settle.
  Matrix least_stable_moment() const {
    const Matrix decay = rates_.replicate(1, rates_.size()) + rates_.transpose().replicate(rates_.size(), 1);
    Matrix moment = Matrix::Identity(rates_.size(), rates_.size());
    for (int turn = 0; turn < kPowerIterations; ++turn) {
      const Vector weights = row_forms(fit_, product(product(axes_, moment), back_)).cwiseMax(0);
      const Matrix next =
          product(back_, product(gram(view_of(fit_.pool->rows), weights), axes_)).cwiseQuotient(decay);
      if (!(next.norm() > 0 && next.allFinite())) break;
      moment = next / next.norm();
    }
    return moment;
  }

 private:
  const PoolFit& fit_;
  Vector rates_;
  Matrix axes_, back_;
};

}  // namespace

double steepest_row_of(const PoolFit& fit, const DiagonalOrDense& root) {
  const DiagonalOrDense P = root.times_transpose();
  const Vector ridge = P.diagonal_entries();
  if (!P.is_diagonal()) return row_forms(fit, P.matrix()).maxCoeff() + fit.lambda * ridge.sum();
  return view_of(fit.pool->rows).cwiseAbs2().lazyProduct(ridge).maxCoeff() + fit.lambda * ridge.maxCoeff();
}

std::vector<RowCurvatures> row_curvatures_of(const PoolFit& fit, const DiagonalOrDense& root) {
  const PoolOnAxes pool(fit, root);
  const Vector& rates = pool.rates();
  std::vector<RowCurvatures> all = {pool.along(pool.least_stable_moment()),
                                    pool.along(Matrix(rates.asDiagonal())),
                                    pool.along(Vector(Vector::Unit(rates.size(), largest_first(rates)[0])))};
  const Vector lengths = row_forms(fit, root.times_transpose().matrix());
  const std::vector<Eigen::Index> steepest = largest_first(lengths);
  for (Eigen::Index i = 0; i < std::min(kSteepRowsFollowed, lengths.size()) && lengths[steepest[i]] > 0; ++i)
    all.push_back(pool.along(pool.row(steepest[i])));
  return all;
}

}  // namespace twinsgd
