#include "geometry/matrix_spec.hpp"

#include "document/store_text.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"

namespace twinsgd {
namespace {

Attachment written_matrix(const Field& field) {
  Attachment matrix;
  Array& array = matrix.array;
  const std::vector<Field> rows = field.items();
  if (rows.empty() || rows[0]->list() == nullptr) {
    array.values = field.reals();
    array.rows = 1;
  } else {
    for (const Field& row : rows) {
      const std::vector<double> values = row.reals();
      if (values.size() != rows.size()) {
        row.fail(formatted("has {} rows, but one of length {}; a matrix must be square", rows.size(),
                           values.size()));
      }
      array.values.insert(array.values.end(), values.begin(), values.end());
    }
    array.rows = rows.size();
  }
  array.columns = array.values.size() / array.rows;
  matrix.hash = formatted("{}x{}", array.rows, hash_of(bytes_of(array.values)));
  return matrix;
}

}  // namespace

Numbers read_numbers(const Field& field) { return {field.reals(), field.where(), field->list() == nullptr}; }

MatrixSpec read_matrix_spec(const Field& field, const Names& words) {
  using Kind = MatrixSpec::Kind;
  MatrixSpec spec;
  spec.where = field.where();
  if (field->text() != nullptr) {
    if (field->text()->find_first_of("./") != std::string::npos) {
      field.fail(formatted("looks like a path; write {{ file = {} }}", field->toml()));
    }
    spec.kind = field.choice(words) == 0 ? Kind::kIdentity : Kind::kSameAsH;
    return spec;
  }
  if (field->list() != nullptr) {
    spec.kind = Kind::kGiven;
    spec.given = std::make_shared<Attachment>(written_matrix(field));
    return spec;
  }
  if (field->table() == nullptr)
    field.expected("\"identity\", a list, a list of rows, { file = ... } or { decay = ... }");
  field.expect_keys("matrix");
  if (field["file"]) {
    field.expect_only("file");
    spec.kind = Kind::kFile;
    spec.file = field["file"].path();
  } else if (field["array"]) {
    field.expect_only("array");
    spec.kind = Kind::kGiven;
    spec.given = field["array"].attachment();
  } else {
    spec.kind = Kind::kDecay;
    spec.decay = field["decay"].between(-16, 16);
    spec.turn = field["turn"].real(0);
    if (field["rotate"]) spec.rotate = field["rotate"].count(0, kLargestSeed);
  }
  return spec;
}

PreconditionerSpec read_preconditioner(const Field& root, bool form_varies) {
  using Kind = PreconditionerSpec::Kind;
  const Field field = root["preconditioner"];
  PreconditionerSpec spec;
  spec.where = field.where();
  spec.normalize = root["normalize_preconditioner"].flag();
  if (field->text() != nullptr && field->text()->find_first_of("./") == std::string::npos) {
    const std::array kinds = {Kind::kIdentity, Kind::kInverseHessian, Kind::kInverseCovariance,
                              Kind::kJacobi};
    spec.kind = kinds[field.choice({"identity", "inverse-hessian", "inverse-covariance", "jacobi"})];
    return spec;
  }
  spec.estimate = read_estimate(field, form_varies);
  if (spec.estimate) {
    spec.kind = Kind::kEstimate;
    return spec;
  }

  for (const auto& [key, kind] :
       {std::pair("power", Kind::kPower), {"inexact", Kind::kInexact}, {"epsilon", Kind::kEpsilon}}) {
    if (!field[key]) continue;
    field.expect_only(key);
    spec.kind = kind;
    spec.parameter = kind == Kind::kPower     ? field[key].between(-16, 16)
                     : kind == Kind::kInexact ? field[key].between(1, 1e12)
                                              : field[key].positive();
    return spec;
  }
  spec.kind = Kind::kMatrix;
  spec.matrix = read_matrix_spec(field, {"identity"});
  return spec;
}

std::string meaning_of(const PreconditionerSpec& preconditioner, std::string_view bound) {
  if (preconditioner.estimate)
    return preconditioner.is_from_sample() ? "each run estimates P from its own sample"
                                           : "P is estimated from the whole pool, at the optimum";
  if (preconditioner.kind == PreconditionerSpec::Kind::kInverseHessian) {
    return bound.empty()
               ? "P inverts the pool's Hessian, A + lambda I"
               : formatted("P inverts the Hessian's bound {}, not the Hessian at the optimum", bound);
  }
  if (preconditioner.kind != PreconditionerSpec::Kind::kInverseCovariance) return {};
  return bound.empty() ? "P inverts the gradients' covariance at the optimum"
                       : "P inverts the covariance's bound A, not the gradients' covariance at the optimum";
}

std::string store_text(const MatrixSpec& matrix) {
  using Kind = MatrixSpec::Kind;
  if (matrix.given) return matrix.given->hash;
  if (matrix.kind != Kind::kDecay) return matrix.kind == Kind::kIdentity ? "I" : "H";
  return formatted("(decay={}{}{})", matrix.decay,
                   matrix.rotate ? formatted(" rotate={}", *matrix.rotate) : "",
                   setting_text("turn", matrix.turn, 0));
}

std::string store_text(const PreconditionerSpec& preconditioner) {
  std::string text =
      setting_text("P", int(preconditioner.kind), 0) + setting_text("parameter", preconditioner.parameter, 0);
  if (preconditioner.kind == PreconditionerSpec::Kind::kMatrix)
    text += " matrix=" + store_text(preconditioner.matrix);
  if (const auto& estimate = preconditioner.estimate)
    text += formatted(" estimate=({} {} {} {} {} {})", int(estimate->of), estimate->from_sample,
                      int(estimate->shape), estimate->power, estimate->damping, estimate->rank);
  return preconditioner.normalize ? text + " normalized" : text;
}

}  // namespace twinsgd
