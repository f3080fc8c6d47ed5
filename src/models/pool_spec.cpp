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
    data.expect_only("file");
    spec.file = data["file"].path();
  } else if (data["array"]) {
    data.expect_only("array");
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

}  // namespace

PoolSpec read_pool_spec(const Field& model, bool classes) {
  PoolSpec pool{read_data_spec(model, classes), 0, model["resampling"].choice({"bootstrap", "split"}) == 1,
                model["resampling"].where()};
  pool.lambda = model["lambda"].positive();
  return pool;
}

std::string store_text(const DataSpec& data) {
  const SyntheticSpec& made = data.synthetic;
  const DataOptions& options = data.options;
  std::string text = data.given ? data.given->hash
                     : !data.file.empty()
                         ? data.file_hash
                         : formatted("(rows={} d={} decay={} label_noise={} seed={})", made.rows, made.d,
                                     made.decay, made.label_noise, made.seed);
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

}  // namespace twinsgd
