#include "geometry/pool_path.hpp"

#include <map>
#include <set>

#include "geometry/linearised_path.hpp"
#include "kernels/core/interruption.hpp"

namespace twinsgd {
namespace {

double doubling_grid(std::size_t node) { return node == 0 ? 0 : std::ldexp(1.0, int(node) - 3); }

/// Each row's loss at x, less its loss at the optimum.
Vector loss_changes(const PoolFit& fit, const Vector& x) {
  return fit.losses.changes(fit.margins, view_of(fit.pool->rows) * (x - fit.optimum));
}

class PoolPath : public LinearisedPath {
 public:
  PoolPath(std::shared_ptr<const PoolFit> fit, std::shared_ptr<const Frame> frame, Basis basis,
           std::function<const Vector&()> squares, Vector start)
      : LinearisedPath(std::move(fit), std::move(frame), start),
        basis_(std::move(basis)),
        update_squares_(std::move(squares)),
        coarse_(*fit_, *frame_, std::move(start), doubling_grid, 48) {}

  std::vector<double> position(double time) const override { return to_std(coarse_.position(time)); }

  std::vector<double> gap_baseline(double time) const override {
    stop_if_asked();
    return to_std(loss_changes(*fit_, coarse_.position(time)));
  }

  SampledCheckpoint sampled_at(double time, bool single) const override {
    const std::size_t index = fine_.nearest_node(time);
    const auto expand = [&] {
      const Vector centre = basis_.to * fine_.node(index);
      return expand_risk(*fit_, basis_, single ? Vector(centre.cast<float>().cast<double>()) : centre);
    };
    return {expansions_.get(std::to_string(2 * index + (single ? 1 : 0)), expand),
            to_std(basis_.to * fine_.position(time))};
  }

  std::shared_ptr<const std::vector<u64>> influence(const std::vector<double>& times) const override {
    const std::lock_guard lock(mutex_);
    const std::array<std::size_t, 3> stops = {coarse_.node_before(times.front()),
                                              coarse_.node_before(times[times.size() / 2]),
                                              coarse_.node_before(times.back())};
    if (const auto known = influences_.find(stops); known != influences_.end()) return known->second;
    Vector score = Vector::Zero(fit_->margins.size());
    for (const std::size_t stop : std::set(stops.begin(), stops.end()))
      score += influence_at(coarse_.node(stop));
    score = (score.array() / score.mean() + 0.15) / 1.15;
    // Scores are whole numbers of mean 1024, so that draws in proportion to them are exact.
    std::vector<u64> totals = {0};
    for (const double value : score) totals.push_back(totals.back() + u64(std::ceil(1024 * value)));
    if (influences_.size() == kMostInfluences) influences_.clear();
    return influences_[stops] = std::make_shared<const std::vector<u64>>(std::move(totals));
  }

 private:
  static constexpr std::size_t kMostInfluences = 16;

  /// |P (grad l - grad f)|^2_H for each row, scaled to mean 1.
  Vector influence_at(const Vector& x) const {
    const auto rows = view_of(fit_->pool->rows);
    const DiagonalOrDense image = frame_->W_inverse * DiagonalOrDense::diagonal(frame_->s);
    const Eigen::ArrayXd weights = fit_->losses.residuals(rows * x);
    const Vector mean =
        image.transposed() * Vector(rows.transpose() * weights.matrix() / double(rows.rows()));
    const Eigen::ArrayXd cross = rows * (image * mean);
    const Vector score =
        (weights.square() * update_squares_().array() - 2 * weights * cross + mean.squaredNorm()).max(0);
    return score.mean() > 0 && score.allFinite() ? Vector(score / score.mean()) : Vector::Ones(rows.rows());
  }

  Basis basis_;
  std::function<const Vector&()> update_squares_;
  /// It takes a third of the fine one's passes over the pool, which only a linear model or an expansion
  /// needs.
  GradientFlow coarse_;
  mutable Memo<Expansion> expansions_;
  mutable std::mutex mutex_;
  mutable std::map<std::array<std::size_t, 3>, std::shared_ptr<const std::vector<u64>>> influences_;
};

}  // namespace

double excess_risk_at(const PoolFit& fit, const Vector& x) {
  return loss_changes(fit, x).mean() + fit.lambda / 2 * (x - fit.optimum).dot(x + fit.optimum);
}

Vector update_squares(const PoolFit& fit, const Frame& frame) {
  Vector squares(fit.margins.size());
  if (frame.P_on_axes_of_H) {
    const Vector weights = frame.s.cwiseProduct(frame.P.values);
    for_eigenbasis_tiles(fit, [&](Eigen::Index first, const MatrixView& tile) {
      squares.segment(first, tile.rows()) = tile.cwiseAbs2().lazyProduct(weights);
    });
    return squares;
  }
  const Matrix image = (frame.W_inverse * DiagonalOrDense::diagonal(frame.s)).matrix();
  for_row_tiles(fit.pool->rows, [&](Eigen::Index first, const auto& tile) {
    squares.segment(first, tile.rows()) = product(tile, image).rowwise().squaredNorm();
  });
  return squares;
}

std::shared_ptr<const Path> make_pool_path(std::shared_ptr<const PoolFit> fit,
                                           std::shared_ptr<const Frame> frame, Basis basis,
                                           std::function<const Vector&()> squares, Vector start) {
  return std::make_shared<PoolPath>(std::move(fit), std::move(frame), std::move(basis), std::move(squares),
                                    std::move(start));
}

}  // namespace twinsgd
