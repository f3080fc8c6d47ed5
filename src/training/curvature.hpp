// A matrix C on the parameters that is a weighted sum over some points, without the ridge. Each run has its
// own.
#pragma once

#include "training/data.hpp"

namespace twinsgd::training {

enum class CurvatureKind {
  kHessian,   ///< Of the loss; or of its Gauss-Newton model, where the loss is not convex.
  kGradient,  ///< Each point's gradient times its transpose.
};

class Curvature {
 public:
  virtual ~Curvature() = default;

  /// Each row of `vectors` times C.
  virtual Tensor times(const Tensor& vectors) const = 0;
  /// As one row.
  virtual Tensor diagonal() const = 0;
  virtual Tensor matrix() const = 0;
  /// For each layer in turn: G, which is C in the layer's outputs, and A, the sum of its inputs' outer
  /// products.
  virtual std::vector<Tensor> kronecker_factors() const = 0;
};

/// The sum of each row's outer product, times its `sizes` and its weight: one layer with one output.
std::unique_ptr<Curvature> outer_products(const Tensor& rows, const Expression& sizes,
                                          const Expression& weights);

/// The sum over all blocks. It keeps the parts of a few blocks, and makes those of many afresh for each use.
std::unique_ptr<Curvature> summed_over(
    const PointBlocks& blocks, const std::function<std::unique_ptr<Curvature>(const PointSet&)>& of_block);

Tensor identity(Operations& operations, u32 size);

}  // namespace twinsgd::training
