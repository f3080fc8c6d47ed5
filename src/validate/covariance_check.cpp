// Lemma D.3, on the sample's gradient covariance, by listing every sample and index stream of small pools.

#include <map>

#include "experiment/sweep.hpp"
#include "store/csv.hpp"
#include "support/format.hpp"
#include "theory/claims.hpp"
#include "validate/algebra.hpp"

namespace twinsgd {
namespace {

/// Logistic regression with P = I from x = 0, and a constant step.
struct SmallPool {
  Matrix rows;  ///< Each times its label.
  double lambda, eta;
  int n, steps;
};

/// For a sample of n draws from equally likely rows: the expected product of the shares of some rows.
class ShareMoments {
 public:
  explicit ShareMoments(const SmallPool& pool) : rows_(int(pool.rows.rows())), n_(pool.n) {}

  /// The chance that so many more draws from the sample take these rows, after draws that took `slots[r]`
  /// different slots of each row r. A draw takes one of those slots again, or else a new one.
  double chance(const std::vector<int>& taken, std::size_t next = 0) {
    if (next == taken.size()) return 1;
    int& own = slots_[taken[next]];
    const double again = own > 0 ? own / n_ * chance(taken, next + 1) : 0;
    const double fresh = (n_ - used_) / n_ / rows_;
    ++own, ++used_;
    const double anew = fresh > 0 ? fresh * chance(taken, next + 1) : 0;
    --own, --used_;
    return again + anew;
  }

 private:
  double rows_, n_;
  std::map<int, int> slots_;
  int used_ = 0;
};

Matrix gradients_at(const SmallPool& pool, const Vector& x) {
  const Vector weights = (1 + (pool.rows * x).array().exp()).inverse();
  return (-(weights.asDiagonal() * pool.rows)).rowwise() + pool.lambda * x.transpose();
}

/// The part of E[Cov_S - Cov] from the streams that begin with the rows `taken`, which have led to x.
Matrix covariance_gap(const SmallPool& pool, std::vector<int>& taken, const Vector& x) {
  const Matrix g = gradients_at(pool, x);
  const int rows = int(g.rows());
  Matrix sum = Matrix::Zero(x.size(), x.size());
  ShareMoments moments(pool);
  const double chance = moments.chance(taken);
  for (int i = 0; i < rows; ++i) {
    taken.push_back(i);
    if (int(taken.size()) <= pool.steps)
      sum += covariance_gap(pool, taken, x - pool.eta * g.row(i).transpose());
    // A covariance is half the mean square difference of two draws.
    for (int j = 0; j<i&& int(taken.size())> pool.steps; ++j) {
      taken.push_back(j);
      sum += (moments.chance(taken) - chance / (rows * rows)) * gram(Matrix(g.row(i) - g.row(j)));
      taken.pop_back();
    }
    taken.pop_back();
  }
  return sum;
}

SweepPoint point_for(const SmallPool& pool) {
  Matrix features = pool.rows;
  features.row(0) *= -1;
  std::vector<std::string> labels(pool.rows.rows(), "1");
  labels[0] = "-1";
  Experiment experiment = Experiment::from_text(
      formatted("n = {}\nsteps = {}\ncheckpoints = 1\nestimator = 'plain'\nschedule.eta = {}\nmodel = {{ "
                "kind = 'logistic', data.array = 'rows', lambda = {} }}",
                pool.n, pool.steps, pool.eta, pool.lambda));
  experiment.attach("rows", {std::size_t(features.rows()), std::size_t(features.cols()), to_std(features)},
                    labels);
  Inputs inputs;
  return make_point(Sweep(experiment).settings_at(0, inputs), inputs);
}

struct Sides {
  double left, printed, corrected;
};

/// Nothing unless Lemma 4.4 applies and the iterates stay in the ball on which the loss is Lipschitz.
std::optional<Sides> sides_of(const SmallPool& pool) {
  const SweepPoint point = point_for(pool);
  const Bound stability = stability_in_Pinv(point, Form::kPrinted).back();
  if (!stability.unmet.empty() || pool.eta * pool.lambda > 1) return std::nullopt;
  std::vector<int> taken;
  const Matrix gap = covariance_gap(pool, taken, Vector::Zero(pool.rows.cols()));
  const double lipschitz = 2 * pool.rows.rowwise().norm().maxCoeff();
  const double printed =
      2 * lipschitz * point.geometry->beta * point.geometry->facts.H_max * std::sqrt(stability.value);
  const double noise =
      eigenvalues(DiagonalOrDense::dense(gram(pool.rows) / double(pool.rows.rows()))).maxCoeff();
  return Sides{eigenvalues(DiagonalOrDense::dense(gap)).cwiseAbs().maxCoeff(), printed,
               noise / pool.n + 3 * printed};
}

SmallPool witness(double eta) { return {Eigen::Vector2d(1, -1), 1, eta, 16, 1}; }

}  // namespace

Checks check_sample_covariance(int instances) {
  const std::string label =
      formatted("every sample of a witness and {} random logistic pools", instances / 20);
  WorstCase printed("printed", Side::kUpper, label);
  WorstCase corrected("corrected", Side::kUpper, label);
  Instances random(403);
  std::optional<Sides> sides = sides_of(witness(1e-6));
  for (int tried = 0; tried <= instances / 20;) {
    if (sides) {
      printed.add(sides->left, sides->printed);
      corrected.add(sides->left, sides->corrected);
      ++tried;
    }
    const int rows = random.integer(2, 3);
    sides = sides_of({random.normals(rows, 2), random.log_uniform(0.2, 20), random.log_uniform(1e-6, 1),
                      int(random.log_uniform(8, 1000)), random.integer(1, 4)});
  }
  return {printed.judged(), corrected.judged()};
}

std::string sample_covariance_csv() {
  std::string csv = "eta,left,printed,corrected\n";
  for (int power = -16; power <= -1; ++power) {
    const double eta = std::pow(10, power / 2.0);
    const Sides sides = sides_of(witness(eta)).value();
    for (const double number : {eta, sides.left, sides.printed, sides.corrected}) add_number(csv, number);
    end_row(csv);
  }
  return csv;
}

}  // namespace twinsgd
