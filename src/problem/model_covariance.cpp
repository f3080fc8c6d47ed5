#include "problem/model_covariance.hpp"
#include <map>

namespace twinsgd {
namespace {

/// The sum over the epochs of e e^T, where e is the total weight of one.
Matrix squares_by_epoch(const WeightedDraws& draws, u64 epoch, double batch) {
  const Matrix& weights = draws.weights;
  Matrix rows = Matrix::Zero(2 * weights.rows() + 1, weights.cols());
  Eigen::Index open = 0;
  for (Eigen::Index i = 0; i < weights.rows(); ++i) {
    const u64 first = draws.starts[i], end = draws.starts[i + 1];
    const u64 boundary = std::min(end, (first / epoch + 1) * epoch);
    rows.row(open) += double(boundary - first) * weights.row(i);
    if (boundary % epoch != 0) continue;
    const u64 whole = (end - boundary) / epoch;
    if (whole > 0) rows.row(++open) = std::sqrt(double(whole)) * double(epoch) * weights.row(i);
    rows.row(++open) = double(end % epoch) * weights.row(i);
  }
  return batch * batch * gram(rows.topRows(open + 1));
}

/// The sum over an epoch's updates of c c^T, where c is the total weight of that place in every epoch.
Matrix squares_by_place(const WeightedDraws& draws, u64 epoch) {
  const Matrix& weights = draws.weights;
  // Going through the places, c changes only where a piece begins or ends.
  std::map<u64, Vector> changes;
  const auto add = [&](u64 place, double times, Eigen::Index i) {
    changes.try_emplace(place, Vector::Zero(weights.cols())).first->second += times * weights.row(i);
  };
  for (Eigen::Index i = 0; i < weights.rows(); ++i) {
    const u64 first = draws.starts[i], end = draws.starts[i + 1];
    const u64 boundaries = end / epoch - first / epoch;
    add(0, double(boundaries), i);
    add(first % epoch, 1, i);
    add(end % epoch, -1, i);
  }
  Matrix rows(changes.size(), weights.cols());
  Vector c = Vector::Zero(weights.cols());
  Eigen::Index row = 0;
  for (auto change = changes.begin(); change != changes.end();) {
    const u64 place = change->first;
    c += change++->second;
    rows.row(row++) = std::sqrt(double((change == changes.end() ? epoch : change->first) - place)) * c;
  }
  return gram(rows);
}

}  // namespace

SlotWeights slot_weights(const Problem& problem, const WeightedDraws& draws) {
  const OrderKind order = problem.method.order;
  const double n = problem.n, batch = problem.method.batch;
  const u64 epoch = problem.n / problem.method.batch;
  Vector counts(draws.weights.rows());
  for (Eigen::Index i = 0; i < counts.size(); ++i)
    counts[i] = batch * double(draws.starts[i + 1] - draws.starts[i]);
  const Vector sum = draws.weights.transpose() * counts;
  if (order.is<ShuffleOnce>()) return {sum, batch * squares_by_place(draws, epoch)};
  Matrix squares = gram(draws.weights, counts);
  if (order.is<SinglePass>()) return {sum, squares};
  // Two draws share a slot with a chance of 1 / n, unless they are one draw, or are of one shuffled epoch.
  const Matrix apart = order.is<Reshuffle>() ? squares_by_epoch(draws, epoch, batch) : squares;
  squares += (sum * sum.transpose() - apart) / n;
  return {sum, squares};
}

}  // namespace twinsgd
