#include "experiment/specs.hpp"

#include "data/numbers.hpp"
#include "data/words.hpp"
#include "experiment/method_settings.hpp"
#include "experiment/store_text.hpp"
#include "models/models.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"

namespace twinsgd {
namespace {

constexpr u64 kMostSyntheticCells = u64(1) << 28;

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

void require_alone(const Field& table, std::string_view key) {
  if (table->table()->size() > 1) table.fail(formatted("has other keys beside {}; keep one form", key));
}

ColumnRef read_column(const Field& field) {
  if (field->text() != nullptr) return *field->text();
  return std::size_t(field.count(1, 1 << 30));
}

MissingValues read_missing_values(const Field& field) {
  MissingValues values;
  for (const Field& item : field.items()) {
    if (item->text() == nullptr) {
      values.numbers.push_back(item.real());
      continue;
    }
    const std::string_view word = data::trim(*item->text());
    if (const auto number = data::parse_number(word)) values.numbers.push_back(*number);
    values.words.emplace_back(word);
  }
  return values;
}

DataOptions read_data_options(const Field& model, bool classes) {
  DataOptions options;
  options.real_targets = !classes;
  options.one_hot = model["categorical"].choice({"error", "one-hot"}) == 1;
  if (model["label"]) options.label = read_column(model["label"]);
  if (const Field drop = model["drop"]) {
    for (const Field& column : drop.items()) options.drop.push_back(read_column(column));
  }
  if (const Field keep = model["keep"]) {
    for (const Field& column : keep.items()) options.keep.push_back(read_column(column));
  }
  if (model["missing_values"]) options.missing_values = read_missing_values(model["missing_values"]);
  if (const Field positive = model["positive"]; positive && classes) {
    if (positive->list() != nullptr || positive->table() != nullptr) positive.expected("one label");
    options.positive = positive->text() != nullptr ? *positive->text() : positive->toml();
  }
  options.missing = std::array{Missing::kError, Missing::kMean,
                               Missing::kDropRows}[model["missing"].choice({"error", "mean", "drop-rows"})];
  if (model["index_base"]) options.index_base = int(model["index_base"].count(0, 1));
  if (model["header"]) options.header = model["header"].flag();
  if (const Field delimiter = model["delimiter"]) {
    const std::string* text = delimiter->text();
    options.delimiter = text != nullptr && text->size() == 1
                            ? text->front()
                            : ",;\t "[delimiter.choice({"comma", "semicolon", "tab", "space"})];
  }
  if (model["decimal"]) options.decimal = ".,"[model["decimal"].choice({".", ","})];
  return options;
}

std::string column_text(const ColumnRef& column) {
  if (const auto* name = std::get_if<std::string>(&column)) return hash_of(*name);
  return std::to_string(std::get<std::size_t>(column));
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
    require_alone(field, "file");
    spec.kind = Kind::kFile;
    spec.file = field["file"].path();
  } else if (field["array"]) {
    require_alone(field, "array");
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

DataSpec read_data_spec(const Field& model, bool classes) {
  const Field data = model["data"];
  DataSpec spec;
  spec.where = data.where();
  spec.options = read_data_options(model, classes);
  spec.standardize = model["standardize"].flag();
  spec.intercept = model["intercept"].flag();
  if (model["center_target"] && !classes) spec.center_target = model["center_target"].flag();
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
    spec.given = data["array"].attachment();
  } else {
    SyntheticSpec& made = spec.synthetic;
    made.d = data["d"].count(1, kMaxDimension, model["d"].count(1, kMaxDimension, made.d));
    made.rows = data["rows"].count(1, kMostSyntheticCells / std::max<u64>(made.d, 8), made.rows);
    made.decay = data["decay"].between(-16, 16, made.decay);
    made.label_noise = data["label_noise"].between(0, classes ? 1 : 1e6, made.label_noise);
    made.seed = data["seed"].count(0, kLargestSeed, made.seed);
  }
  return spec;
}

ModelSpec read_model(const Field& model, bool kind_varies) {
  ModelSpec spec;
  spec.kind = ModelKind::all()[model["kind"].choice(names_of<ModelKind>())];
  const Names& own = entry_of(spec.kind).keys;
  for (const ModelKind other : ModelKind::all()) {
    for (const std::string_view key : entry_of(other).keys) {
      if (kind_varies || model->find(key) == nullptr || std::count(own.begin(), own.end(), key) > 0) continue;
      model[key].fail(formatted("belongs to the {} model, but model.kind is \"{}\"; change one of them",
                                other.name(), spec.kind.name()));
    }
  }
  spec.d = model["d"].count(1, has_pool(spec.kind) ? kMaxDimension : kMaxDiagonal, 0);
  spec.d_where = model["d"].where();
  entry_of(spec.kind).read(model, spec);
  return spec;
}

PreconditionerSpec read_preconditioner(const Field& root) {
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
  spec.matrix = read_matrix_spec(field, {"identity"});
  return spec;
}

std::string meaning_of(const PreconditionerSpec& preconditioner, ModelKind model) {
  if (!has_pool(model)) return {};
  if (preconditioner.kind == PreconditionerSpec::Kind::kInverseHessian) {
    return has_bounded_noise(model)
               ? "P inverts the Hessian's bound A/4 + lambda I, not the Hessian at the optimum"
               : "P inverts the pool's Hessian, A + lambda I";
  }
  if (preconditioner.kind != PreconditionerSpec::Kind::kInverseCovariance) return {};
  return has_bounded_noise(model)
             ? "P inverts the covariance's bound A, not the gradients' covariance at the optimum"
             : "P inverts the gradients' covariance at the optimum";
}

std::string store_text(const MatrixSpec& matrix) {
  using Kind = MatrixSpec::Kind;
  if (matrix.given) return matrix.given->hash;
  if (matrix.kind != Kind::kDecay) return matrix.kind == Kind::kIdentity ? "I" : "H";
  return formatted("(decay={}{}{})", matrix.decay,
                   matrix.rotate ? formatted(" rotate={}", *matrix.rotate) : "",
                   setting_text("turn", matrix.turn, 0));
}

std::string store_text(const DataSpec& data) {
  const SyntheticSpec& made = data.synthetic;
  const DataOptions& options = data.options;
  std::string text = data.given ? data.given->hash
                     : !data.file.empty()
                         ? data.file_hash
                         : formatted("(rows={} d={} decay={} label_noise={} seed={})", made.rows, made.d,
                                     made.decay, made.label_noise, made.seed);
  text += data.rules;
  if (data.standardize) text += " standardize";
  if (data.center_target == true) text += " centred";
  if (data.intercept) text += " intercept";
  if (options.real_targets) text += " real";
  if (options.one_hot) text += " one-hot";
  for (const auto& [column, words] : options.one_hot&& data.given ? data.given->categories : Categories())
    text += formatted(" category={}", column);
  if (options.label) text += " label=" + column_text(*options.label);
  for (const ColumnRef& column : options.drop) text += " drop=" + column_text(column);
  for (const ColumnRef& column : options.keep) text += " keep=" + column_text(column);
  if (const auto& values = options.missing_values)
    text += " missing_values=" +
            hash_of(formatted("{}\n\n{}", fmt::join(values->words, "\n"), fmt::join(values->numbers, " ")));
  if (options.positive) text += " positive=" + hash_of(*options.positive);
  return text + setting_text("missing", int(options.missing), 0) +
         setting_text("index_base", options.index_base.value_or(-1), -1) +
         setting_text("header", options.header ? int(*options.header) : -1, -1) +
         setting_text("delimiter", options.delimiter.value_or(0), 0) +
         setting_text("decimal", options.decimal.value_or(0), 0);
}

std::string store_text(const PreconditionerSpec& preconditioner) {
  std::string text =
      setting_text("P", int(preconditioner.kind), 0) + setting_text("parameter", preconditioner.parameter, 0);
  if (preconditioner.kind == PreconditionerSpec::Kind::kMatrix)
    text += " matrix=" + store_text(preconditioner.matrix);
  return preconditioner.normalize ? text + " normalized" : text;
}

}  // namespace twinsgd
