#include "training/curvature.hpp"

namespace twinsgd::training {
namespace {

class OuterProducts : public Curvature {
 public:
  OuterProducts(Tensor rows, const Expression& sizes, const Expression& weights)
      : rows_(std::move(rows)), weights_(weights), scales_(sizes * weights) {}

  Tensor times(const Tensor& vectors) const override {
    return multiply(multiply(vectors, rows_.transposed()) * scales_, rows_);
  }
  Tensor diagonal() const override { return multiply(scales_, square(rows_)); }
  Tensor matrix() const override { return gram(scales_); }
  std::vector<Tensor> kronecker_factors() const override { return {sum(scales_), gram(weights_)}; }

 private:
  Tensor gram(const Tensor& scales) const {
    return multiply(rows_.transposed(), scales.transposed() * rows_, true);
  }

  Tensor rows_;
  Expression weights_;
  Tensor scales_;
};

class SumOfBlocks : public Curvature {
 public:
  using OfBlock = std::function<std::unique_ptr<Curvature>(const PointSet&)>;

  SumOfBlocks(PointBlocks blocks, OfBlock of_block)
      : blocks_(std::move(blocks)), of_block_(std::move(of_block)) {
    for (std::size_t i = 0; blocks_.count <= kMostKept && i < blocks_.count; ++i)
      kept_.push_back(of_block_(blocks_.at(i)));
  }

  Tensor times(const Tensor& vectors) const override {
    return total([&](const Curvature& part) { return std::vector{part.times(vectors)}; })[0];
  }
  Tensor diagonal() const override {
    return total([](const Curvature& part) { return std::vector{part.diagonal()}; })[0];
  }
  Tensor matrix() const override {
    return total([](const Curvature& part) { return std::vector{part.matrix()}; })[0];
  }
  std::vector<Tensor> kronecker_factors() const override { return total(&Curvature::kronecker_factors); }

 private:
  /// One of the base's points, and the twins' replacements.
  static constexpr std::size_t kMostKept = 2;

  std::vector<Tensor> total(const std::function<std::vector<Tensor>(const Curvature&)>& of_part) const {
    std::vector<Tensor> totals;
    for (std::size_t i = 0; i < blocks_.count; ++i) {
      std::vector<Tensor> parts = kept_.empty() ? of_part(*of_block_(blocks_.at(i))) : of_part(*kept_[i]);
      for (std::size_t j = 0; j < totals.size(); ++j) parts[j] = totals[j] + parts[j];
      totals = std::move(parts);
    }
    return totals;
  }

  PointBlocks blocks_;
  OfBlock of_block_;
  std::vector<std::unique_ptr<Curvature>> kept_;
};

}  // namespace

std::unique_ptr<Curvature> outer_products(const Tensor& rows, const Expression& sizes,
                                          const Expression& weights) {
  return std::make_unique<OuterProducts>(rows, sizes, weights);
}

std::unique_ptr<Curvature> summed_over(
    const PointBlocks& blocks, const std::function<std::unique_ptr<Curvature>(const PointSet&)>& of_block) {
  return std::make_unique<SumOfBlocks>(blocks, of_block);
}

Tensor identity(Operations& operations, u32 size) {
  return equal(Tensor::counting(operations, kRows, size), Tensor::counting(operations, kColumns, size));
}

}  // namespace twinsgd::training
