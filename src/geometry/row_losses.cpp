#include "geometry/row_losses.hpp"

#include "kernels/core/expect.hpp"

namespace twinsgd {
namespace {

/// How far Huber's loss lies below the squared one.
double huber_discount(double error, double delta) {
  return std::pow(std::max(std::abs(error) - delta, 0.0), 2) / 2;
}

}  // namespace

RowLosses::RowLosses(ModelKind model, const std::vector<double>& targets, double delta)
    : model_(model), targets_(&targets), delta_(delta) {
  TWINSGD_EXPECT(has_pool(model));
  with_loss(model, [this]<class Loss>(Loss) {
    largest_curvature = Loss::kLargestCurvature;
    largest_residual = std::min(delta_, Loss::kLargestResidual);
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
  return for_each_row([&]<class Loss>(Loss, Eigen::Index i, double target) {
    const double size = std::abs(margins[i] - target);
    return size > delta_ ? delta_ * (size - delta_ / 2) : Loss::value(margins[i], target);
  });
}

Vector RowLosses::residuals(const Vector& margins) const {
  return for_each_row([&]<class Loss>(Loss, Eigen::Index i, double target) {
    return std::clamp(Loss::link(margins[i], target).residual, -delta_, delta_);
  });
}

Vector RowLosses::curvatures(const Vector& margins) const {
  return for_each_row([&]<class Loss>(Loss, Eigen::Index i, double target) {
    return std::abs(margins[i] - target) > delta_ ? 0 : Loss::curvature(Loss::link(margins[i], target));
  });
}

Vector RowLosses::changes(const Vector& margins, const Vector& shifts) const {
  return for_each_row([&]<class Loss>(Loss, Eigen::Index i, double target) {
    const double error = margins[i] - target, moved = error + shifts[i];
    if (std::min(error, moved) > delta_ || std::max(error, moved) < -delta_)
      return std::copysign(delta_, error) * shifts[i];
    return loss_change<Loss>(Loss::anchor(margins[i], target), shifts[i]) + huber_discount(error, delta_) -
           huber_discount(moved, delta_);
  });
}

}  // namespace twinsgd
