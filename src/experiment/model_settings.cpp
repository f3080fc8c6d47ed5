// Reads [model] and the preconditioner.
#include <fmt/format.h>

#include <cmath>

#include "experiment/settings.hpp"
#include "support/hash.hpp"

namespace twinsgd {
namespace {

constexpr u64 kMostSyntheticCells = u64(1) << 28;

std::shared_ptr<const Attachment> attachment_named(const Field& root, const Field& name) {
  const Value* all = root->find(kAttachments);
  const Value* found = all == nullptr || name->text() == nullptr ? nullptr : all->find(*name->text());
  if (found == nullptr) name.fail("names no attached array; in an experiment file, use { file = \"...\" }");
  return found->attachment();
}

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
        row.fail(fmt::format("has {} rows, but one of length {}; a matrix must be square", rows.size(),
                             values.size()));
      }
      array.values.insert(array.values.end(), values.begin(), values.end());
    }
    array.rows = rows.size();
  }
  array.columns = array.values.size() / array.rows;
  matrix.hash = fmt::format("{}x{}", array.rows, hash_of(bytes_of(array.values)));
  return matrix;
}

void require_alone(const Field& table, std::string_view key) {
  if (table->table()->size() > 1) table.fail(fmt::format("has other keys beside {}; keep one form", key));
}

MatrixSpec read_matrix_spec(const Field& root, const Field& field, const Names& words) {
  using Kind = MatrixSpec::Kind;
  MatrixSpec spec;
  spec.where = field.where();
  if (!field || field->text() != nullptr) {
    if (field && field->text()->find_first_of("./") != std::string::npos) {
      field.fail(fmt::format("looks like a path; write {{ file = {} }}", field->toml()));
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
    require_alone(field, "file");
    spec.kind = Kind::kFile;
    spec.file = field["file"].path();
  } else if (field["array"]) {
    require_alone(field, "array");
    spec.kind = Kind::kGiven;
    spec.given = attachment_named(root, field["array"]);
  } else {
    spec.kind = Kind::kDecay;
    spec.decay = field["decay"].between(-16, 16);
    spec.turn = field["turn"].real(0);
    if (field["rotate"]) spec.rotate = field["rotate"].count(0, kLargestSeed);
  }
  return spec;
}

ColumnRef read_column(const Field& field) {
  if (field->text() != nullptr) return *field->text();
  return std::size_t(field.count(1, 1 << 30));
}

DataOptions read_data_options(const Field& model) {
  DataOptions options;
  if (model["label"]) options.label = read_column(model["label"]);
  if (const Field drop = model["drop"]) {
    for (const Field& column : drop.items()) options.drop.push_back(read_column(column));
  }
  if (const Field positive = model["positive"]) {
    if (positive->list() != nullptr || positive->table() != nullptr) positive.expected("one label");
    options.positive = positive->text() != nullptr ? *positive->text() : positive->toml();
  }
  options.missing = Missing(model["missing"].choice({"error", "mean", "drop-rows"}));
  if (model["index_base"]) options.index_base = int(model["index_base"].count(0, 1));
  if (model["header"]) options.header = model["header"].flag(false);
  if (const Field delimiter = model["delimiter"]) {
    const std::string* text = delimiter->text();
    options.delimiter = text != nullptr && text->size() == 1
                            ? text->front()
                            : ",;\t "[delimiter.choice({"comma", "semicolon", "tab", "space"})];
  }
  if (model["decimal"]) options.decimal = ".,"[model["decimal"].choice({".", ","})];
  return options;
}

DataSpec read_data(const Field& root, const Field& model) {
  const Field data = model["data"];
  DataSpec spec;
  spec.where = data.where();
  spec.options = read_data_options(model);
  spec.standardize = model["standardize"].flag(false);
  spec.intercept = model["intercept"].flag(false);
  if (!data) data.expected("a file, or a table such as { rows = 4096, d = 16 } for synthetic rows");
  if (data->table() == nullptr) {
    spec.file = data.path();
    return spec;
  }
  data.expect_keys("model.data");
  if (data["file"]) {
    require_alone(data, "file");
    spec.file = data["file"].path();
  } else if (data["array"]) {
    require_alone(data, "array");
    spec.given = attachment_named(root, data["array"]);
  } else {
    SyntheticSpec& made = spec.synthetic;
    made.d = data["d"].count(1, kMaxDimension, model["d"].count(1, kMaxDimension, made.d));
    made.rows = data["rows"].count(1, kMostSyntheticCells / std::max<u64>(made.d, 8), made.rows);
    made.decay = data["decay"].between(-16, 16, made.decay);
    made.label_noise = data["label_noise"].between(0, 1, made.label_noise);
    made.seed = data["seed"].count(0, kLargestSeed, made.seed);
  }
  return spec;
}

ModelKind owner_of(std::string_view key) {
  if (key == "H" || key == "Sigma" || key == "alpha" || key == "mean") return ModelKind::kQuadratic;
  return key == "warp" || key == "box" ? ModelKind::kWarped : ModelKind::kLogistic;
}

}  // namespace

const Names& model_names() {
  static const Names names = {"quadratic", "logistic", "warped"};
  return names;
}

ModelSpec read_model(const Field& root, bool kind_varies) {
  const Field model = root["model"];
  ModelSpec spec;
  spec.kind = ModelKind(model["kind"].choice(model_names()));
  for (const std::string_view key : keys_of("model")) {
    if (kind_varies || !model || key == "kind" || key == "d" || model->find(key) == nullptr ||
        owner_of(key) == spec.kind)
      continue;
    model[key].fail(fmt::format("belongs to the {} model, but model.kind is \"{}\"; change one of them",
                                model_names()[int(owner_of(key))], model_names()[int(spec.kind)]));
  }
  spec.d = model["d"].count(1, kMaxDimension, 0);
  spec.d_where = model["d"].where();
  if (spec.kind == ModelKind::kQuadratic) {
    spec.H = read_matrix_spec(root, model["H"], {"identity"});
    spec.Sigma = read_matrix_spec(root, model["Sigma"], {"identity", "H"});
    spec.alpha = model["alpha"].positive(spec.alpha);
    if (model["mean"]) spec.mean = {model["mean"].reals(), model["mean"].where()};
  } else if (spec.kind == ModelKind::kLogistic) {
    spec.data = read_data(root, model);
    spec.lambda = model["lambda"].positive(spec.lambda);
  } else {
    spec.warp = model["warp"].between(0, 1000, spec.warp);
    spec.box = model["box"].positive(spec.box);
  }
  return spec;
}

PreconditionerSpec read_preconditioner(const Field& root) {
  using Kind = PreconditionerSpec::Kind;
  const Field field = root["preconditioner"];
  PreconditionerSpec spec;
  spec.where = field.where();
  spec.normalize = root["normalize_preconditioner"].flag(false);
  if (!field || (field->text() != nullptr && field->text()->find_first_of("./") == std::string::npos)) {
    spec.kind = Kind(field.choice({"identity", "inverse-hessian", "inverse-covariance", "jacobi"}));
    return spec;
  }
  if (field->table() != nullptr) field.expect_keys("preconditioner");
  for (const auto& [key, kind] :
       {std::pair("power", Kind::kPower), {"inexact", Kind::kInexact}, {"epsilon", Kind::kEpsilon}}) {
    if (!field[key]) continue;
    require_alone(field, key);
    spec.kind = kind;
    spec.parameter = kind == Kind::kPower     ? field[key].between(-16, 16)
                     : kind == Kind::kInexact ? field[key].between(1, 1e12)
                                              : field[key].positive();
    return spec;
  }
  spec.kind = Kind::kMatrix;
  spec.matrix = read_matrix_spec(root, field, {"identity"});
  return spec;
}

}  // namespace twinsgd
