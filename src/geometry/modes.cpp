#include "geometry/modes.hpp"

namespace twinsgd {

Modes modes_in_basis(const AtOptimum& at, const DiagonalOrDense& root,
                     const std::array<DiagonalOrDense, kNorms>& factors, double least_rate) {
  const Spectrum curvature = decompose(at.hessian.in_basis(root));
  const DiagonalOrDense modal = curvature.vectors.transposed();
  const Vector noise = at.covariance.diagonal_in_basis(root * curvature.vectors).cwiseMax(0);
  Modes modes{to_std(Vector(curvature.values.cwiseMax(least_rate))), {}, to_std(noise)};
  for (int i = 0; i < kNorms; ++i)
    modes.distance[i] = to_std(Vector(noise.cwiseProduct((modal * factors[i]).row_squares())));
  return modes;
}

double gradient_size_of(const Vector& variances) { return std::sqrt(std::max(variances.mean(), 0.0)); }

Vector usual_adaptive_steps(const Vector& variances, const Frame& frame) {
  // A coordinate without noise would otherwise get an infinite step.
  const Vector sizes = variances.mean() > 0
                           ? Vector((variances / variances.mean()).cwiseMax(1e-12).cwiseSqrt())
                           : Vector::Ones(variances.size());
  return frame.P.factor().row_squares().cwiseQuotient(sizes);
}

Modes adaptive_modes_at(const AtOptimum& at, const Frame& frame) {
  const DiagonalOrDense root =
      DiagonalOrDense::diagonal(usual_adaptive_steps(at.covariance.diagonal_entries(), frame).cwiseSqrt());
  return modes_in_basis(at, root, {root * frame.H.factor(), root * frame.P.factor(-0.5), root}, 0);
}

}  // namespace twinsgd
