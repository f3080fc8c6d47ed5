// Claims that need no simulation. Each is checked on its witness, if it has one, and on seeded random
// instances, of which the least favourable is reported.
#pragma once

#include <string>

#include "geometry/linear.hpp"
#include "twinsgd/results.hpp"

namespace twinsgd {

/// Rows of claims.csv without their claim's name. `metric` says which instances were tried.
using Checks = std::vector<Judgement>;

Checks check_cocoercivity(int instances);
Checks check_contraction(int instances);
Checks check_growth(int instances);
Checks check_inexact_newton(int instances);
Checks check_jacobi(int instances);
Checks check_best_preconditioner(int instances);
Checks check_logistic_smoothness(int instances);
Checks check_gradient_at_minimiser(int instances);
Checks check_sample_covariance(int instances);
Checks check_capped_harmonic(int instances);
Checks check_decaying_steps(int instances);

/// Both sides of Lemma D.3 on its witness, against the step size.
std::string sample_covariance_csv();

/// Keeps the instance whose left side is least in the claim's favour, and judges it to rounding.
class WorstCase {
 public:
  WorstCase(const char* form, Side side, std::string instances);

  void add(double left, double right);
  Judgement judged() const;

 private:
  Judgement worst_;
};

/// The judgement of a single instance.
Judgement on_witness(const char* form, Side side, double left, double right, const char* label = "witness");

class Instances {
 public:
  explicit Instances(u64 family) : stream_{key_of(family, Purpose::kInstance), 0} {}

  double uniform() { return (stream_(next_++, 0).word[0] + 0.5) * 0x1p-32; }
  double log_uniform(double low, double high) { return low * std::pow(high / low, uniform()); }
  int integer(u32 low, u32 high) { return int(low + draw(stream_, 4 * next_++, Range::of(high - low + 1))); }
  Matrix normals(int rows, int columns);
  /// Symmetric, on random axes, with eigenvalues that reach both ends of [low, high].
  Matrix symmetric(int d, double low, double high);

 private:
  Stream stream_;
  u64 next_ = 0;
};

Matrix symmetric_power(const Matrix& matrix, double exponent);
/// The values of (v^T A v) / (v^T B v) at its stationary points.
Vector rayleigh_quotients(const Matrix& A, const Matrix& B);

}  // namespace twinsgd
