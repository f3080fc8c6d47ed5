#include "geometry/row_losses.hpp"

#include "kernels/core/expect.hpp"

namespace twinsgd {

RowLosses::RowLosses(ModelKind model, const std::vector<double>& targets)
    : model_(model), targets_(&targets) {
  TWINSGD_EXPECT(has_pool(model));
  with_loss(model, [this]<class Loss>(Loss) {
    largest_curvature = Loss::kLargestCurvature;
    largest_residual = Loss::kLargestResidual;
  });
}

template <class OfRow>
Vector RowLosses::for_each_row(OfRow of_row) const {
  Vector out(targets_->size());
  with_loss(model_, [&](auto loss) {
    for (Eigen::Index i = 0; i < out.size(); ++i) out[i] = of_row(loss, i, (*targets_)[i]);
  });
  if (weights.size() > 0) out.array() *= weights.array();
  return out;
}

Vector RowLosses::values(const Vector& margins) const {
  return for_each_row(
      [&]<class Loss>(Loss, Eigen::Index i, double target) { return Loss::value(margins[i], target); });
}

Vector RowLosses::residuals(const Vector& margins) const {
  return for_each_row([&]<class Loss>(Loss, Eigen::Index i, double target) {
    return Loss::link(margins[i], target).residual;
  });
}

Vector RowLosses::curvatures(const Vector& margins) const {
  return for_each_row([&]<class Loss>(Loss, Eigen::Index i, double target) {
    return Loss::curvature(Loss::link(margins[i], target));
  });
}

Vector RowLosses::changes(const Vector& margins, const Vector& shifts) const {
  return for_each_row([&]<class Loss>(Loss, Eigen::Index i, double target) {
    return loss_change<Loss>(Loss::anchor(margins[i], target), shifts[i]);
  });
}

}  // namespace twinsgd
