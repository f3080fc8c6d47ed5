// Claims about logistic regression that small pools settle exactly.

#include <span>

#include "experiment/sweep.hpp"
#include "geometry/pool.hpp"
#include "store/csv.hpp"
#include "support/format.hpp"
#include "theory/claims.hpp"
#include "validate/algebra.hpp"

namespace twinsgd {
namespace {

/// Of a pool whose samples are all listed.
constexpr int kMostRows = 3;

PoolFit fit_rows(const Matrix& rows, double lambda) {
  const Pool pool{{std::size_t(rows.rows()), std::size_t(rows.cols()), to_std(rows)},
                  std::vector<double>(rows.rows(), 1),
                  {},
                  {}};
  const auto shared = std::make_shared<Pool>(pool);
  return fit_pool(shared, {LinearPredictor<Logistic>{}, shared->targets}, lambda, "a random pool");
}

/// Logistic regression with P = I from x = 0, and a constant step.
struct SmallPool {
  Matrix rows;  ///< Each times its label.
  double lambda, eta;
  int n, steps;
};

/// Of a sample of n draws from equally likely rows: the chance that some more draws from it take these rows,
/// after draws that took `slots[r]` different slots of each row r, and `used` in all. A draw takes one of
/// those slots again, or else a new one.
double chance_of(const SmallPool& pool, std::span<const int> taken, std::array<int, kMostRows> slots = {},
                 int used = 0) {
  if (taken.empty()) return 1;
  const double n = pool.n;
  int& own = slots[taken[0]];
  const double again = own > 0 ? own / n * chance_of(pool, taken.subspan(1), slots, used) : 0;
  const double fresh = (n - used) / n / double(pool.rows.rows());
  ++own;
  return again + (fresh > 0 ? fresh * chance_of(pool, taken.subspan(1), slots, used + 1) : 0);
}

Matrix gradients_at(const SmallPool& pool, const Vector& x) {
  const Vector weights = (1 + (pool.rows * x).array().exp()).inverse();
  return (-(weights.asDiagonal() * pool.rows)).rowwise() + pool.lambda * x.transpose();
}

/// The part of E[Cov_S - Cov] from the streams that begin with the rows `taken`, which have led to x.
Matrix covariance_gap(const SmallPool& pool, std::vector<int>& taken, const Vector& x) {
  const Matrix g = gradients_at(pool, x);
  const int rows = int(g.rows());
  Matrix sum = Matrix::Zero(x.size(), x.size());
  const double chance = chance_of(pool, taken);
  for (int i = 0; i < rows; ++i) {
    taken.push_back(i);
    if (int(taken.size()) <= pool.steps) {
      sum += covariance_gap(pool, taken, x - pool.eta * g.row(i).transpose());
    } else {
      // A covariance is half the mean square difference of two draws.
      for (int j = 0; j < i; ++j) {
        taken.push_back(j);
        sum += (chance_of(pool, taken) - chance / (rows * rows)) * gram(Matrix(g.row(i) - g.row(j)));
        taken.pop_back();
      }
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

/// Example A.1: the smoothness of each row's loss, which is largest at x = 0.
Checks check_logistic_smoothness(int instances) {
  const std::string label = formatted("{} random pools of unit rows, d = 8", instances / 50);
  WorstCase printed("printed", Side::kUpper, label);
  WorstCase corrected("corrected", Side::kUpper, label);
  Instances random(11);
  for (int i = 0; i < instances / 50; ++i) {
    const Matrix rows = random.normals(64, 8).rowwise().normalized();
    const double lambda = random.log_uniform(0.01, 1);
    const Matrix ridge = lambda * Matrix::Identity(8, 8);
    const Matrix H = gram(rows) / 64 / 4 + ridge;
    const double certified = fit_rows(rows, lambda).beta;
    for (int row = 0; row < 64; ++row) {
      const double smoothness = rayleigh_quotients(gram(rows.middleRows(row, 1)) / 4 + ridge, H).maxCoeff();
      printed.add(smoothness, 1);
      corrected.add(smoothness, certified);
    }
  }
  return {printed.judged(), corrected.judged()};
}

/// Lemma F.1, by listing every sample. The population risk has beta = 1, and Sigma is the least allowed.
Checks check_gradient_at_minimiser(int instances) {
  WorstCase worst("printed", Side::kUpper,
                  formatted("every sample of {} random logistic pools", instances / 20));
  Instances random(601);
  for (int i = 0; i < instances / 20; ++i) {
    const int n = random.integer(1, 4);
    const Matrix rows = random.normals(kMostRows, 2);
    const double lambda = random.log_uniform(0.05, 50);
    const PoolFit population = fit_rows(rows, lambda);
    const Matrix inverse = symmetric_power(population.H.matrix().matrix(), -1);
    const int samples = int(std::lround(std::pow(kMostRows, n)));
    double mean = 0;
    for (int code = 0; code < samples; ++code) {
      Matrix sample(n, 2);
      for (int slot = 0, rest = code; slot < n; ++slot, rest /= kMostRows)
        sample.row(slot) = rows.row(rest % kMostRows);
      const Vector x = fit_rows(sample, lambda).optimum;
      const Vector gradient = -population.descent(x, population.residuals_at(population, x));
      mean += gradient.dot(inverse * gradient) / samples;
    }
    const double kappa = population.H.values.maxCoeff() / lambda;
    worst.add(mean, kappa * kappa / n * inverse.cwiseProduct(population.gradient_covariance).sum());
  }
  return {worst.judged()};
}

/// Lemma D.3, on the sample's gradient covariance, by listing every sample and index stream.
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
    const int rows = random.integer(2, kMostRows);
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
