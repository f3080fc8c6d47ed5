#include "geometry/pool_path.hpp"

#include <map>
#include <set>

#include "kernels/cpu/interruption.hpp"

namespace twinsgd {
namespace {

class PoolPath : public Path {
 public:
  PoolPath(std::shared_ptr<const PoolFit> fit, std::shared_ptr<const Frame> frame,
           std::function<const Vector&()> squares, Vector start)
      : fit_(std::move(fit)),
        frame_(std::move(frame)),
        update_squares_(std::move(squares)),
        nodes_{std::move(start)} {}

  std::vector<double> control(double time) const override {
    const std::lock_guard lock(mutex_);
    stop_if_asked();
    const std::size_t before = node_before(time);
    const double part = std::min(1.0, (time - time_of(before)) / (time_of(before + 1) - time_of(before)));
    const Vector after = node(before + 1);
    return to_std(loss_changes(*fit_, nodes_[before] + part * (after - nodes_[before])));
  }

  std::vector<u64> influence(const std::vector<double>& times) const override {
    const std::lock_guard lock(mutex_);
    const std::array<std::size_t, 3> stops = {
        node_before(times.front()), node_before(times[times.size() / 2]), node_before(times.back())};
    if (const auto known = influences_.find(stops); known != influences_.end()) return known->second;
    Vector score = Vector::Zero(fit_->margins.size());
    for (const std::size_t stop : std::set(stops.begin(), stops.end())) score += influence_at(node(stop));
    score = (score.array() / score.mean() + 0.15) / 1.15;
    // Scores are whole numbers of mean 1024, so that draws in proportion to them are exact.
    std::vector<u64> totals = {0};
    for (const double value : score) totals.push_back(totals.back() + u64(std::ceil(1024 * value)));
    if (influences_.size() == kMostInfluences) influences_.clear();
    return influences_[stops] = std::move(totals);
  }

 private:
  static constexpr std::size_t kMostNodes = 48;
  static constexpr std::size_t kMostInfluences = 16;

  double time_of(std::size_t node) const {
    return node == 0 ? 0 : std::ldexp(1 / frame_->s.maxCoeff(), int(node) - 3);
  }

  std::size_t node_before(double time) const {
    std::size_t node = 0;
    while (node < kMostNodes && time_of(node + 1) <= time) ++node;
    return node;
  }

  /// An exponential integrator on H, which bounds the Hessian, so a step of any length descends.
  const Vector& node(std::size_t index) const {
    const auto rows = view_of(fit_->pool->rows);
    while (nodes_.size() <= index) {
      stop_if_asked();
      const Vector x = nodes_.back();
      const Vector descent = fit_->descent(x, rows * x);
      const double span = time_of(nodes_.size()) - time_of(nodes_.size() - 1);
      const Vector modal =
          (frame_->W_inverse.transposed() * descent).array() * -(-span * frame_->s.array()).expm1();
      nodes_.emplace_back(x + frame_->W_inverse * modal);
    }
    return nodes_[index];
  }

  /// |P (grad l - grad f)|^2_H for each row, scaled to mean 1.
  Vector influence_at(const Vector& x) const {
    const auto rows = view_of(fit_->pool->rows);
    const Linear image = frame_->W_inverse * Linear::diagonal(frame_->s);
    const Eigen::ArrayXd weights = fit_->losses.residuals(rows * x);
    const Vector mean =
        image.transposed() * Vector(rows.transpose() * weights.matrix() / double(rows.rows()));
    const Eigen::ArrayXd cross = rows * (image * mean);
    const Vector score =
        (weights.square() * update_squares_().array() - 2 * weights * cross + mean.squaredNorm()).max(0);
    return score.mean() > 0 && score.allFinite() ? Vector(score / score.mean()) : Vector::Ones(rows.rows());
  }

  std::shared_ptr<const PoolFit> fit_;
  std::shared_ptr<const Frame> frame_;
  std::function<const Vector&()> update_squares_;
  mutable std::mutex mutex_;
  mutable std::vector<Vector> nodes_;
  mutable std::map<std::array<std::size_t, 3>, std::vector<u64>> influences_;
};

}  // namespace

Vector loss_changes(const PoolFit& fit, const Vector& x) {
  return fit.losses.changes(fit.margins, view_of(fit.pool->rows) * (x - fit.optimum));
}

Vector update_squares(const PoolFit& fit, const Frame& frame) {
  const Matrix image = (frame.W_inverse * Linear::diagonal(frame.s)).matrix();
  Vector squares(fit.margins.size());
  for_row_tiles(fit.pool->rows, [&](Eigen::Index first, const auto& tile) {
    squares.segment(first, tile.rows()) = product(tile, image).rowwise().squaredNorm();
  });
  return squares;
}

std::shared_ptr<const Path> make_pool_path(std::shared_ptr<const PoolFit> fit,
                                           std::shared_ptr<const Frame> frame,
                                           std::function<const Vector&()> squares, Vector start) {
  return std::make_shared<PoolPath>(std::move(fit), std::move(frame), std::move(squares), std::move(start));
}

}  // namespace twinsgd
