// P = (C + (lambda + damping) I)^-power, where each run estimates C from its own sample, at its own iterate.
#include "geometry/estimate.hpp"
#include "stages/stages.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

using training::Curvature, training::Expression, training::Tensor, training::Update;
using training::kColumns, training::kRows, training::kSingular;
using Preconditioner = decltype(Update::P);
using Shape = EstimateSpec::Shape;

/// Enough for about six digits of the largest eigenvalue, and for all of them with no more parameters than
/// this.
constexpr u32 kLanczosSteps = 20;

/// NaN or infinite where the damped matrix is singular, so that the run counts as diverged.
Tensor inverse_power(const Tensor& matrix, double ridge, double power) {
  matrix.diagonal().assign(matrix.diagonal() + ridge);
  if (power == 1) {
    invert(matrix);
    return matrix;
  }
  const auto [vectors, values] = diagonalise(matrix);
  const Tensor roots = sqrt(values) * (kSingular * sum(values) < values);
  return multiply(vectors.transposed(), vectors / roots.transposed(), true);
}

Preconditioner full(const Curvature& C, double ridge, double power) {
  return [P = inverse_power(C.matrix(), ridge, power)](const Tensor& direction) {
    return multiply(direction, P);
  };
}

Preconditioner diagonal(const Curvature& C, double ridge, double power) {
  const Tensor P = power == 1 ? 1 / (C.diagonal() + ridge) : 1 / sqrt(C.diagonal() + ridge);
  return [P](const Tensor& direction) { return direction * P; };
}

/// With Y = probes C, the estimate is Y^T (Y probes^T)^+ Y. That is written as axes^T axes, whose rows are
/// orthogonal.
Preconditioner nystrom(const Curvature& C, const Tensor& probes, double ridge, double power) {
  const Tensor sketch = C.times(probes);
  const auto core = diagonalise(multiply(sketch, probes.transposed()));
  const Tensor kept = kSingular * sum(core.values) < core.values;
  const Tensor scales = kept / sqrt(kept * core.values + (1 - kept));
  const Tensor factor = multiply(core.vectors * scales.transposed(), sketch);
  const auto [vectors, values] = diagonalise(multiply(factor, factor.transposed(), true));
  const Tensor axes = multiply(vectors, factor);
  // ((value + ridge)^-power - ridge^-power) / value, in forms that hold at a value of 0.
  const Expression damped = max(values, 0) + ridge;
  const Tensor changes =
      power == 1 ? -1 / (ridge * damped) : -1 / (sqrt(ridge * damped) * (std::sqrt(ridge) + sqrt(damped)));
  return [=, elsewhere = std::pow(ridge, -power)](const Tensor& direction) {
    return elsewhere * direction + multiply(multiply(direction, axes.transposed()) * changes, axes);
  };
}

Preconditioner kronecker(const Curvature& C, const Update& u, double ridge, double power) {
  std::vector<Tensor> factors = C.kronecker_factors();
  for (Tensor& factor : factors) factor = inverse_power(factor, std::sqrt(ridge), power);
  return [factors, &u](const Tensor& direction) {
    return u.by_layer(direction, [&](const Tensor& matrix, std::size_t i) {
      return multiply(multiply(factors[2 * i], matrix), factors[2 * i + 1]);
    });
  };
}

/// Of P (C + lambda I), by Lanczos's method in the inner product of P.
Tensor largest_eigenvalue(const Preconditioner& P, const Curvature& C, const Update& u, Tensor residual) {
  const u32 steps = std::min(kLanczosSteps, u.x.shape()[kColumns]);
  const Tensor tridiagonal(u.x.operations(), u.x.shape().with(kRows, steps).with(kColumns, steps));
  const auto entry = [&](u32 i, u32 j) { return tridiagonal.slice(kRows, i).slice(kColumns, j); };
  tridiagonal.assign(0);
  Tensor previous;
  for (u32 i = 0; i < steps; ++i) {
    const Tensor image = P(residual);
    const Tensor length = sqrt(max(sum(residual * image), 1e-300));
    const Tensor current = residual / length;
    const Tensor vector = image / length;
    const Tensor product = C.times(vector) + u.lambda * vector;
    entry(i, i).assign(sum(vector * product));
    if (i > 0) entry(i, i - 1).assign(length);
    if (i > 0) entry(i - 1, i).assign(length);
    residual = product - entry(i, i) * current - length * previous;
    previous = current;
  }
  return largest(diagonalise(tridiagonal).values);
}

/// The estimate numbered `round`. Twins share its slots and its probes.
Preconditioner estimate(const EstimateSpec& spec, bool normalize, const Update& u, u64 round) {
  const auto points = [&](u64 draw) {
    return spec.points == 0
               ? u.data.whole_sample(true)
               : u.data.of_each_run(u.draws.any_slots((2 * round + draw) * spec.points, spec.points));
  };
  const auto probes = [&](u32 first, u32 count) {
    return u.draws.variates(batched::Variates::kNormal, Purpose::kProbe, round * (spec.rank + 1) + first,
                            count, u.x.shape()[kColumns]);
  };
  const double ridge = u.lambda + spec.damping;
  std::unique_ptr<Curvature> C = u.curvature(points(0), spec.of);
  Preconditioner P = spec.shape == Shape::kFull       ? full(*C, ridge, spec.power)
                     : spec.shape == Shape::kDiagonal ? diagonal(*C, ridge, spec.power)
                     : spec.shape == Shape::kNystrom  ? nystrom(*C, probes(0, spec.rank), ridge, spec.power)
                                                      : kronecker(*C, u, ridge, spec.power);
  if (!normalize) return P;
  C.reset();
  const Tensor scale = 1 / largest_eigenvalue(P, *u.curvature(points(1), training::CurvatureKind::kHessian),
                                              u, probes(spec.rank, 1));
  return [P, scale](const Tensor& direction) { return P(direction) * scale; };
}

bool is_always_singular(const EstimateSpec& spec, const Sizes& sizes) {
  const double points = spec.points == 0 ? sizes.n : std::min<double>(spec.points, sizes.n);
  if (spec.shape == Shape::kDiagonal) return false;
  if (spec.shape == Shape::kNystrom) return true;
  if (!sizes.has_pool && spec.of == training::CurvatureKind::kHessian) return false;
  // Adding one number to every class's logit changes nothing.
  return sizes.layers.back().outputs > 1 ||
         points < (spec.shape == Shape::kFull ? sizes.parameters : sizes.layers[0].inputs);
}

StageCost cost_of(const EstimateSpec& spec, bool normalize, const Sizes& sizes) {
  if (!sizes.has_hessian && (normalize || spec.of == training::CurvatureKind::kHessian))
    throw InputError(spec.where +
                     " needs a Hessian, but this loss's is 0; set estimate = \"gradient\", without "
                     "normalize_preconditioner");
  if (sizes.lambda + spec.damping == 0 && is_always_singular(spec, sizes)) spec.refuse_singular();

  const double p = sizes.parameters;
  const double block = training::block_size(sizes.layers[0].inputs);
  // The numbers of P itself; products with C that an estimate takes; and the work of its factorisations.
  double held = p, products = 1, cubes = 0;
  if (spec.shape == Shape::kFull) held = p * p, products = p / 4, cubes = p * p * p;
  if (spec.shape == Shape::kNystrom)
    held = p * spec.rank, products = spec.rank / 2.0,
    cubes = (3 * p + 40.0 * spec.rank) * spec.rank * spec.rank;
  for (const training::Layer& layer : sizes.layers) {
    for (const double side : {layer.outputs, layer.inputs}) {
      if (spec.shape == Shape::kKronecker)
        held += side * side, products += side * side / p / 4, cubes += side * side * side;
    }
  }
  const double points = spec.points == 0 ? sizes.n : spec.points;
  const double every = spec.every ? double(*spec.every) : std::max(1.0, std::floor(sizes.n / sizes.batch));
  const double work =
      points * p * (products + (normalize ? kLanczosSteps : 0)) + cubes * (spec.power == 1 ? 0.25 : 3);
  return {held / 2 + (every > 0 ? work / every : 0),
          {held, 5 * held + 3 * points_footprint(sizes) + block * (spec.rank + sizes.layers[0].inputs) +
                     2.0 * spec.points},
          "set preconditioner.shape to \"diagonal\" or to \"nystrom\" with a low rank, or lower twins"};
}

}  // namespace

StageSpec read_estimated_preconditioner(const Field& root, bool, Method&) {
  const std::optional<EstimateSpec> spec = read_estimate(root["preconditioner"], true);
  if (!spec || !spec->from_sample) return {};
  const bool normalize = root["normalize_preconditioner"].flag();
  const auto stage = [spec = *spec, normalize](Update& u) {
    const u64 every = spec.every.value_or(u.epoch());
    if (every == 0 ? u.k > 0 : u.k % every != 0) return;
    u.P = {};  // Its memory can serve the next.
    u.P = estimate(spec, normalize, u, every == 0 ? 0 : u.k / every);
  };
  return {
      stage,
      formatted(" points={} every={}", spec->points, spec->every ? std::to_string(*spec->every) : "epoch"),
      false,
      [spec = *spec, normalize](const Sizes& sizes) { return cost_of(spec, normalize, sizes); },
      0.2,
      "needs a P that is fixed in advance, not one estimated from the sample"};
}

}  // namespace twinsgd
