#include "geometry/estimate.hpp"
#include "geometry/frame.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

using Shape = EstimateSpec::Shape;

constexpr u64 kMostEstimatePoints = 10'000'000;

/// C Omega (Omega^T C Omega)^+ Omega^T C. The probes are the same for every seed.
DiagonalOrDense sketched(const DiagonalOrDense& C, u32 rank) {
  Matrix probes(rank, C.size());
  for (u32 i = 0; i < rank; ++i)
    fill_normals({key_of(0, Purpose::kProbe), 0}, i, probes.row(i).data(), C.size());
  const Matrix sketch = product(probes, C.matrix());
  Spectrum core = decompose(DiagonalOrDense::dense(product(sketch, Matrix(probes.transpose()))));
  const double least = training::kSingular * core.values.sum();
  for (double& value : core.values) value = value > least ? 1 / value : 0;
  return DiagonalOrDense::dense(gram(product(core.factor().transposed().matrix(), sketch)));
}

Spectrum kronecker_product(const Spectrum& G, const Spectrum& A) {
  const Eigen::Index d = A.values.size();
  const Matrix outer = G.vectors.matrix(), inner = A.vectors.matrix();
  Vector values(G.values.size() * d);
  Matrix vectors(values.size(), values.size());
  for (Eigen::Index i = 0; i < outer.rows(); ++i) {
    values.segment(i * d, d) = G.values[i] * A.values;
    for (Eigen::Index j = 0; j < outer.rows(); ++j) vectors.block(i * d, j * d, d, d) = outer(i, j) * inner;
  }
  return {values, DiagonalOrDense::dense(std::move(vectors))};
}

Spectrum damped(Spectrum spectrum, double ridge) {
  for (double& value : spectrum.values) value = std::max(value, 0.0) + ridge;
  return spectrum;
}

Spectrum shaped(const EstimateSpec& spec, const PopulationCurvature& at, double ridge) {
  if (spec.shape == Shape::kKronecker)
    return kronecker_product(damped(decompose(at.in_outputs(spec.of)), std::sqrt(ridge)),
                             damped(at.inputs, std::sqrt(ridge)));
  const DiagonalOrDense C = at.whole(spec.of);
  if (spec.shape == Shape::kDiagonal)
    return damped(decompose(DiagonalOrDense::diagonal(C.diagonal_entries())), ridge);
  Spectrum spectrum =
      decompose(spec.shape == Shape::kNystrom && !spec.from_sample ? sketched(C, spec.rank) : C);
  if (spec.shape == Shape::kNystrom && spec.from_sample) {
    // Each run has its own probes, and finds about the largest eigenvalues.
    std::vector<double> sorted = to_std(spectrum.values);
    std::sort(sorted.rbegin(), sorted.rend());
    for (double& value : spectrum.values) value = value >= sorted[spec.rank - 1] ? value : 0;
  }
  return damped(std::move(spectrum), ridge);
}

}  // namespace

void EstimateSpec::check_shape(std::size_t parameters, bool has_pool) const {
  if (rank > parameters)
    throw InputError(
        formatted("{}.rank is {}, but the model has only {} parameters; lower it", where, rank, parameters));
  if (shape == Shape::kKronecker && !has_pool)
    throw InputError(where + ".shape is \"kronecker\", which needs a model on a pool; choose another shape");
  if (parameters > kMaxDimension &&
      (shape == Shape::kFull ? has_pool || from_sample : shape != Shape::kDiagonal && !from_sample))
    throw InputError(
        formatted("{}.shape makes a dense P for {} parameters, and the limit is {}; use \"diagonal\", or "
                  "from a sample \"nystrom\" or \"kronecker\"",
                  where, parameters, kMaxDimension));
}

void EstimateSpec::refuse_singular() const {
  throw InputError(
      formatted("{}.damping is {}, which leaves the estimate singular; raise it", where, damping));
}

Names unused_keys(const Field& field, const EstimateSpec& spec) {
  Names keys;
  if (field["rank"] && spec.shape != Shape::kNystrom) keys.emplace_back("rank");
  for (const char* key : {"points", "every"}) {
    if (field[key] && !spec.from_sample) keys.emplace_back(key);
  }
  return keys;
}

std::optional<EstimateSpec> read_estimate(const Field& field, bool form_varies) {
  if (field->table() == nullptr) return {};
  field.expect_keys("preconditioner");
  const Names own = {"estimate", "from", "shape", "damping", "rank", "points", "every"};
  if (std::none_of(own.begin(), own.end(), [&](std::string_view key) { return bool(field[key]); })) return {};
  if (!field["estimate"]) field["estimate"].expected("\"hessian\" or \"gradient\"");
  for (const auto& entry : *field->table()) {
    if (entry.first != "power" && !contains(own, entry.first))
      field[entry.first].fail("is not a key of an estimate; remove one of them");
  }
  EstimateSpec spec;
  spec.where = field.where();
  spec.of = training::CurvatureKind(field["estimate"].choice({"hessian", "gradient"}));
  spec.from_sample = field["from"].choice({"sample", "population"}) == 0;
  spec.shape = Shape(field["shape"].choice({"full", "diagonal", "nystrom", "kronecker"}));
  spec.power = field["power"].real(1);
  if (spec.power != 1 && spec.power != 0.5) field["power"].expected("1 or 0.5", spec.power);
  spec.damping = field["damping"].real(spec.from_sample ? 1e-3 : 0);
  if (spec.damping < 0) field["damping"].expected("a number of at least 0", spec.damping);
  if (const Names unused = unused_keys(field, spec); !unused.empty() && !form_varies)
    field[unused[0]].fail(formatted("has no effect unless {}; remove it",
                                    unused[0] == "rank" ? "shape is \"nystrom\"" : "from is \"sample\""));
  if (spec.shape == Shape::kNystrom) spec.rank = u32(field["rank"].count(1, kMaxDimension));
  if (!spec.from_sample) return spec;
  if (const Field points = field["points"];
      points && (points->text() == nullptr || !same_name(*points->text(), "all")))
    spec.points = u32(points.count(1, kMostEstimatePoints));
  if (field["every"]) spec.every = field["every"].count(0, 1'000'000'000'000);
  return spec;
}

Spectrum estimated_on(const PopulationCurvature& population, const PreconditionerSpec& preconditioner) {
  const EstimateSpec& spec = *preconditioner.estimate;
  Spectrum P = shaped(spec, population, population.lambda + spec.damping);
  if (P.is_singular()) spec.refuse_singular();
  P.values = P.values.array().pow(-spec.power);
  if (!spec.from_sample || !preconditioner.normalize) return P;
  const DiagonalOrDense hessian =
      damped(decompose(population.whole(training::CurvatureKind::kHessian)), population.lambda).matrix();
  P.values /= eigenvalues(hessian.in_basis(P.factor())).maxCoeff();
  return P;
}

Spectrum repeated(const Spectrum& block, int times) {
  return kronecker_product({Vector::Ones(times), DiagonalOrDense::identity(times)}, block);
}

}  // namespace twinsgd
