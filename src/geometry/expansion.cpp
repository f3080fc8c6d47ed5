#include "geometry/expansion.hpp"

#include <numbers>
#include <numeric>

#include "geometry/pool_path.hpp"

namespace twinsgd {
namespace {

/// The entries beyond one for each row go to the long rows. This leaves room for 21 to be in every block.
constexpr double kEntriesPerRow = 1.5;
/// Of soft_mistake()'s ramp, as a share of a typical margin.
constexpr double kRampWidth = 0.02;

/// How many blocks hold each row: its size in some unit, from 1 to `blocks`, with as small a unit as fits.
Eigen::ArrayXd blocks_holding(const Vector& sizes, double blocks) {
  const double largest = sizes.maxCoeff();
  if (!(largest > 0 && sizes.allFinite())) return Eigen::ArrayXd::Ones(sizes.size());
  const auto in_unit = [&](double exponent) -> Eigen::ArrayXd {
    return (sizes.array() * (std::exp2(exponent) / largest)).floor().max(1).min(blocks);
  };
  double fits = 0;
  for (double step = 64; step > 0.01; step /= 2) {
    if (in_unit(fits + step).sum() <= blocks * kBlockRows) fits += step;
  }
  return in_unit(fits);
}

}  // namespace

Expansion expand_risk(const PoolFit& fit, const Basis& basis, const Vector& centre) {
  const Vector x = basis.from * centre;
  const Vector margins = view_of(fit.pool->rows) * x;
  Matrix hessian = fit.hessian_at(margins);
  hessian.diagonal().array() -= fit.lambda;

  Expansion near;
  near.centre = to_std(centre);
  near.gradient = to_std(basis.from.transposed() *
                         Vector(-fit.descent(Vector::Zero(x.size()), fit.losses.residuals(margins))));
  near.hessian = to_std(DiagonalOrDense::dense(std::move(hessian)).in_basis(basis.from).matrix());
  near.excess_risk = excess_risk_at(fit, x);
  const double ramp = kRampWidth * margins.cwiseAbs().mean();
  near.sharpness = ramp > 1e-30 ? float(1 / ramp) : 0;
  for (Eigen::Index i = 0; i < margins.size(); ++i)
    near.soft_error += soft_mistake(margins[i] * fit.pool->targets[i], near.sharpness);
  near.soft_error /= double(margins.size());
  return near;
}

RowBlocks deal_rows(const Vector& sizes) {
  const auto rows = double(sizes.size());
  const auto count = u64(std::ceil(kEntriesPerRow * rows / kBlockRows));
  const Eigen::ArrayXd holding = blocks_holding(sizes, double(count));
  std::vector<u32> by_size(sizes.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  if (sizes.allFinite())
    std::stable_sort(by_size.begin(), by_size.end(), [&](u32 a, u32 b) { return sizes[a] > sizes[b]; });
  // A row's entries go to blocks far apart, so that neighbouring blocks are unlike.
  auto stride = u64(double(count) / std::numbers::phi);
  while (std::gcd(stride, count) != 1) ++stride;

  // Spare entries have no weight, and repeat a short row.
  RowBlocks blocks{std::vector<u32>(count * kBlockRows, by_size.back()),
                   std::vector<double>(count * kBlockRows)};
  u64 dealt = 0;
  for (const u32 row : by_size) {
    for (const u64 end = dealt + u64(holding[row]); dealt < end; ++dealt) {
      const u64 entry = dealt % count * stride % count * kBlockRows + dealt / count;
      blocks.rows[entry] = row;
      blocks.weights[entry] = double(count) / (rows * holding[row]);
    }
  }
  return blocks;
}

}  // namespace twinsgd
