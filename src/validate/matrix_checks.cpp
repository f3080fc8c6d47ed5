// Claims about H, P and a Hessian K between alpha H and beta H. Random instances take the least
// favourable direction, found as an eigenvector.

#include "geometry/geometry.hpp"
#include "support/format.hpp"
#include "validate/algebra.hpp"

namespace twinsgd {
namespace {

template <class... Rest>
Matrix chain(const Matrix& first, const Rest&... rest) {
  Matrix result = first;
  ((result = product(result, Matrix(rest))), ...);
  return result;
}

struct Curvatures {
  Matrix H, P, K;
  Geometry constants;

  Matrix norm(double theta) const {
    const Matrix root = symmetric_power(H, 0.5);
    return chain(root, symmetric_power(chain(root, P, root), -theta), root);
  }
};

Curvatures with_constants(Matrix H, Matrix P, Matrix K, double alpha, double beta) {
  Curvatures c{std::move(H), std::move(P), std::move(K), {}};
  c.constants.alpha = alpha;
  c.constants.beta = beta;
  const Vector spectrum = rayleigh_quotients(c.P, symmetric_power(c.H, -1));  // Of P H.
  c.constants.lmin = spectrum.minCoeff();
  c.constants.lmax = spectrum.maxCoeff();
  return c;
}

Curvatures quadratic_witness(double h, double p) {
  const Matrix H{{1, 0}, {0, h}};
  return with_constants(H, Matrix{{1, p}, {p, 1}}, H, 1, 1);
}

/// kappa(PH) is rho^(2 exponent): the paper's alignment condition holds for exponents below 1.
Curvatures random_curvatures(Instances& random, double exponent) {
  const int d = random.integer(2, 6);
  const double alpha = random.log_uniform(0.1, 2);
  const double beta = alpha * random.log_uniform(1.5, 30);
  const double rho = (std::sqrt(beta / alpha) + 1) / (std::sqrt(beta / alpha) - 1);
  const Matrix H = random.symmetric(d, random.log_uniform(0.01, 1), 1);
  const Matrix root = symmetric_power(H, 0.5);
  const Matrix inverse_root = symmetric_power(H, -0.5);
  Matrix P = chain(inverse_root, random.symmetric(d, std::pow(rho, -2 * exponent), 1), inverse_root);
  return with_constants(H, std::move(P), chain(root, random.symmetric(d, alpha, beta), root), alpha, beta);
}

std::string random_label(int instances) { return formatted("{} random instances", instances); }

/// The largest factor by which a step multiplies the squared M-distance.
double stretch(const Curvatures& c, const Matrix& M, double eta) {
  const Matrix step = Matrix::Identity(M.rows(), M.cols()) - eta * chain(c.P, c.K);
  return rayleigh_quotients(chain(step.transpose(), M, step), M).maxCoeff();
}

}  // namespace

/// Lemma 3.6, for v = x - y and a gradient difference K v.
Checks check_cocoercivity(int instances) {
  const auto printed_side = [](const Curvatures& c) { return chain(c.K, c.H, c.P); };
  const auto corrected_side = [](const Curvatures& c) { return chain(c.H, c.P, c.K); };
  const auto right_side = [](const Curvatures& c) -> Matrix {
    const Geometry& g = c.constants;
    return g.lmin * g.alignment(0) / (g.alpha + g.beta) *
           (g.alpha * g.beta * c.H + chain(c.K, symmetric_power(c.H, -1), c.K));
  };
  const Curvatures witness = quadratic_witness(0.1, 0.5);
  const auto at = [v = Vector{{1, -4}}](const Matrix& form) { return v.dot(form * v); };
  WorstCase printed("printed", Side::kLower, random_label(instances));
  WorstCase corrected("corrected", Side::kLower, random_label(instances));
  Instances random(36);
  for (int i = 0; i < instances; ++i) {
    const Curvatures c = random_curvatures(random, 0.99 * random.uniform());
    printed.add(rayleigh_quotients(printed_side(c), right_side(c)).minCoeff(), 1);
    corrected.add(rayleigh_quotients(corrected_side(c), right_side(c)).minCoeff(), 1);
  }
  const double right = at(right_side(witness));
  return {on_witness("printed", Side::kLower, at(printed_side(witness)), right), printed.judged(),
          on_witness("corrected", Side::kLower, at(corrected_side(witness)), right), corrected.judged()};
}

/// Lemma B.2.
Checks check_contraction(int instances) {
  const Curvatures witness = quadratic_witness(0.01, 0.9);
  const Matrix quarter = symmetric_power(witness.H, 0.25);
  const Matrix main_text_norm = chain(quarter, symmetric_power(witness.P, -0.5), quarter);
  const double eta = std::min(0.0428, witness.constants.largest_step(0.5));
  const double promised = 1 - eta * witness.constants.contraction_rate(0.5);

  WorstCase corrected("corrected", Side::kUpper, random_label(instances));
  WorstCase reversed("printed", Side::kUpper,
                     random_label(instances) + " with kappa >= rho^2, in the norm H");
  Instances random(102);
  for (int i = 0; i < instances; ++i) {
    const double theta = i % 3 == 2 ? random.uniform() : i % 3;
    const Curvatures c = random_curvatures(random, 0.99 * random.uniform() / std::max(1 - theta, 0.3));
    const double step = c.constants.largest_step(theta) * (i % 2 == 0 ? 1 : random.uniform());
    corrected.add(stretch(c, c.norm(theta), step), 1 - step * c.constants.contraction_rate(theta));
    const Curvatures misaligned = random_curvatures(random, 1 + random.uniform());
    if (const double allowed = misaligned.constants.largest_step(0); allowed > 0) {
      reversed.add(stretch(misaligned, misaligned.H, allowed),
                   1 - allowed * misaligned.constants.contraction_rate(0));
    }
  }
  Judgement vacuous = reversed.judged();
  if (std::isnan(vacuous.mean)) {
    vacuous.verdict = Verdict::kNotApplicable;
    vacuous.reason = "the hypothesis is reversed: under it C <= 0, so no step size is allowed";
  }
  return {on_witness("printed", Side::kUpper, stretch(witness, main_text_norm, eta), promised,
                     "witness, in the main text's norm"),
          vacuous, on_witness("corrected", Side::kUpper, stretch(witness, witness.norm(0.5), eta), promised),
          corrected.judged()};
}

/// Lemma D.1, under the wider of the two readings of its hypothesis, kappa < rho^2.
Checks check_growth(int instances) {
  WorstCase worst("printed", Side::kLower, random_label(instances));
  Instances random(401);
  for (int i = 0; i < instances; ++i) {
    const Curvatures c = random_curvatures(random, 0.99 * random.uniform());
    const Geometry& g = c.constants;
    const Matrix right =
        2 * g.alpha / (g.alpha + g.beta) * g.lmin * g.alignment(0) * (c.K / 2 + g.beta / 2 * c.H);
    worst.add(rayleigh_quotients(chain(c.H, c.P, c.K), right).minCoeff(), 1);
  }
  return {worst.judged()};
}

/// Example 3.4: H^-1 / q <= P <= q H^-1 gives kappa(PH) <= q^2, and so its bound on C.
Checks check_inexact_newton(int instances) {
  WorstCase worst("printed", Side::kUpper, random_label(instances));
  Instances random(34);
  for (int i = 0; i < instances; ++i) {
    const int d = random.integer(2, 6);
    const double q = random.log_uniform(1, 10);
    const Matrix H = random.symmetric(d, 0.01, 1);
    const Matrix inverse_root = symmetric_power(H, -0.5);
    const Matrix P =
        chain(inverse_root, random.symmetric(d, std::pow(q, -random.uniform()), q), inverse_root);
    worst.add(with_constants(H, P, H, 1, 1).constants.kappa(), q * q);
  }
  return {worst.judged()};
}

/// Example 3.5: Jacobi's preconditioner on a diagonally dominant H.
Checks check_jacobi(int instances) {
  WorstCase worst("printed", Side::kUpper, random_label(instances));
  Instances random(35);
  for (int i = 0; i < instances; ++i) {
    const int d = random.integer(2, 6);
    Matrix A = random.symmetric(d, 0.1, 1);
    A.diagonal().setZero();
    const double dominance = 0.99 * random.uniform();
    A *= dominance / A.cwiseAbs().rowwise().sum().maxCoeff();
    A.diagonal().setOnes();
    const Matrix scale = random.normals(d, 1).col(0).array().exp().matrix().asDiagonal();
    const Matrix H = chain(scale, A, scale);
    const Matrix P = H.diagonal().cwiseInverse().asDiagonal();
    worst.add(with_constants(H, P, H, 1, 1).constants.kappa(), (1 + dominance) / (1 - dominance));
  }
  return {worst.judged()};
}

/// Corollary C.3: no P has a smaller tr(P Sigma) / lmin than a multiple of H^-1.
Checks check_best_preconditioner(int instances) {
  WorstCase worst("printed", Side::kLower, random_label(instances));
  Instances random(303);
  for (int i = 0; i < instances; ++i) {
    const Curvatures c = random_curvatures(random, 2 * random.uniform());
    const Matrix Sigma = random.symmetric(int(c.H.rows()), 0.01, 1);
    worst.add(chain(c.P, Sigma).trace() / c.constants.lmin, chain(symmetric_power(c.H, -1), Sigma).trace());
  }
  return {worst.judged()};
}

}  // namespace twinsgd
