// Claims about logistic regression that small pools settle exactly.

#include "geometry/pool.hpp"
#include "support/format.hpp"
#include "validate/algebra.hpp"

namespace twinsgd {
namespace {

PoolFit fit_rows(const Matrix& rows, double lambda) {
  const Pool pool{{std::size_t(rows.rows()), std::size_t(rows.cols()), to_std(rows)},
                  std::vector<double>(rows.rows(), 1),
                  {},
                  {}};
  return fit_pool(std::make_shared<Pool>(pool), LinearPredictor<Logistic>{}, lambda, "a random pool");
}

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
  constexpr int kRows = 3;
  WorstCase worst("printed", Side::kUpper,
                  formatted("every sample of {} random logistic pools", instances / 20));
  Instances random(601);
  for (int i = 0; i < instances / 20; ++i) {
    const int n = random.integer(1, 4);
    const Matrix rows = random.normals(kRows, 2);
    const double lambda = random.log_uniform(0.05, 50);
    const PoolFit population = fit_rows(rows, lambda);
    const Matrix inverse = symmetric_power(population.H.matrix().matrix(), -1);
    const int samples = int(std::lround(std::pow(kRows, n)));
    double mean = 0;
    for (int code = 0; code < samples; ++code) {
      Matrix sample(n, 2);
      for (int slot = 0, rest = code; slot < n; ++slot, rest /= kRows)
        sample.row(slot) = rows.row(rest % kRows);
      const Vector x = fit_rows(sample, lambda).optimum;
      const Vector gradient = -population.descent(x, rows * x);
      mean += gradient.dot(inverse * gradient) / samples;
    }
    const double kappa = population.H.values.maxCoeff() / lambda;
    worst.add(mean, kappa * kappa / n * inverse.cwiseProduct(population.gradient_covariance).sum());
  }
  return {worst.judged()};
}

}  // namespace twinsgd
