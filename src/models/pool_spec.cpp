#include "models/pool_spec.hpp"

#include "data/numbers.hpp"
#include "data/words.hpp"
#include "document/store_text.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"

namespace twinsgd {
namespace {

constexpr u64 kMostSyntheticCells = u64(1) << 28;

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

DataOptions read_data_options(const Field& model, PointKind points) {
  DataOptions options;
  options.real_targets = points == PointKind::kRowsWithTargets;
  options.many_classes = points == PointKind::kRowsWithClasses;
  options.one_hot = model["categorical"].choice({"error", "one-hot"}) == 1;
  if (model["label"]) options.label = read_column(model["label"]);
  if (const Field drop = model["drop"]) {
    for (const Field& column : drop.items()) options.drop.push_back(read_column(column));
  }
  if (const Field keep = model["keep"]) {
    for (const Field& column : keep.items()) options.keep.push_back(read_column(column));
  }
  if (model["missing_values"]) options.missing_values = read_missing_values(model["missing_values"]);
  if (const Field positive = model["positive"]; positive && points == PointKind::kRowsWithSigns) {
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

GivenRows read_given_rows(const Field& data) {
  if (data->table() == nullptr) return {data.path(), {}, {}};
  data.expect_keys("model.data");
  for (const char* key : {"file", "array"}) {
    if (data[key]) data.expect_only(key);
  }
  if (data["file"]) return {data["file"].path(), {}, {}};
  return {{}, {}, data["array"] ? data["array"].attachment() : nullptr};
}

DataSpec read_data_spec(const Field& model, PointKind points) {
  const Field data = model["data"];
  DataSpec spec;
  spec.where = data.where();
  spec.options = read_data_options(model, points);
  spec.standardize = model["standardize"].flag();
  spec.intercept = model["intercept"].flag();
  if (model["center_target"] && spec.options.real_targets) spec.center_target = model["center_target"].flag();
  if (!data) data.expected("a file, or a table such as { rows = 4096, d = 16 } for synthetic rows");
  static_cast<GivenRows&>(spec) = read_given_rows(data);
  if (const Field test = model["test_data"]) {
    spec.test = read_given_rows(test);
    if (!spec.test.is_given() || !spec.is_given())
      test.fail("and model.data must each be a file; for synthetic rows, use resampling = \"split\"");
  }
  if (spec.is_given()) return spec;
  SyntheticSpec& made = spec.synthetic;
  made.d = data["d"].count(1, kMaxDimension, model["d"].count(1, kMaxDimension, made.d));
  made.rows = data["rows"].count(1, kMostSyntheticCells / std::max<u64>(made.d, 8), made.rows);
  made.decay = data["decay"].between(-16, 16, made.decay);
  made.label_noise = data["label_noise"].between(0, spec.options.real_targets ? 1e6 : 1, made.label_noise);
  made.seed = data["seed"].count(0, kLargestSeed, made.seed);
  made.classes = data["classes"].count(2, kMostModelClasses, made.classes);
  if (made.classes > 2 && !spec.options.many_classes)
    data["classes"].fail("is only for a model with many classes, such as softmax; remove it");
  return spec;
}

std::string rows_text(const GivenRows& rows) { return rows.given ? rows.given->hash : rows.file_hash; }

}  // namespace

PoolSpec read_pool_spec(const Field& model, PointKind points) {
  const Field resampling = model["resampling"];
  PoolSpec pool{read_data_spec(model, points), model["lambda"].real(),
                resampling.choice({"bootstrap", "split"}) == 1, resampling.where()};
  if (pool.lambda < 0) model["lambda"].expected("a number of at least 0", pool.lambda);
  if (!pool.data.test.is_given()) return pool;
  if (resampling)
    resampling.fail("has no effect with model.test_data, where a sample is always distinct rows; remove it");
  pool.split = true;
  return pool;
}

std::string store_text(const DataSpec& data) {
  const SyntheticSpec& made = data.synthetic;
  const DataOptions& options = data.options;
  std::string text = data.is_given() ? rows_text(data)
                                     : formatted("(rows={} d={} decay={} label_noise={} seed={})", made.rows,
                                                 made.d, made.decay, made.label_noise, made.seed);
  if (data.test.is_given()) text += " test=" + rows_text(data.test);
  if (options.many_classes) text += formatted(" classes={}", made.classes);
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
            hash_of(formatted("{}\n\n{}", joined(values->words, "\n"), joined(values->numbers, " ")));
  if (options.positive) text += " positive=" + hash_of(*options.positive);
  return text + setting_text("missing", int(options.missing), 0) +
         setting_text("index_base", options.index_base.value_or(-1), -1) +
         setting_text("header", options.header ? int(*options.header) : -1, -1) +
         setting_text("delimiter", options.delimiter.value_or(0), 0) +
         setting_text("decimal", options.decimal.value_or(0), 0);
}

}  // namespace twinsgd
