#include "data/formats.hpp"

#include <utility>

#include "data/words.hpp"

namespace twinsgd::data {
namespace {

void check_options(const DataOptions& options) {
  if (options.index_base && options.index_base != 0 && options.index_base != 1) {
    refuse("model.index_base is {}; set it to 0 or 1", *options.index_base);
  }
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    refuse(R"(model.decimal is no decimal mark; set it to "." or ",")");
  }
  const std::string_view allowed = ",;\t |:~^&!@$/";
  if (options.delimiter && allowed.find(*options.delimiter) == allowed.npos) {
    refuse(R"(model.delimiter cannot separate numbers; set it to ",", ";", "\t", " " or "|")");
  }
}

void warn_if_set(RawDataSet& raw, bool is_set, std::string_view key) {
  if (!is_set) return;
  raw.warnings.push_back(formatted("{}: {} has no effect on this format; remove it", raw.source, key));
}

RawDataSet read_any_format(Input input, const DataOptions& options) {
  const auto without_layout_keys = [&](RawDataSet raw) {
    warn_if_set(raw, options.index_base.has_value(), "model.index_base");
    warn_if_set(raw, options.header.has_value(), "model.header");
    warn_if_set(raw, options.delimiter.has_value(), "model.delimiter");
    warn_if_set(raw, options.decimal.has_value(), "model.decimal");
    return raw;
  };
  if (looks_like_npy(input)) return without_layout_keys(read_npy_data(input, options));
  Lines lines(std::move(input));
  if (looks_like_matrix_market(lines)) {
    refuse("{}: a Matrix Market file has no labels; give model.data as LIBSVM, CSV, ARFF or .npy",
           lines.name());
  }
  if (looks_like_arff(lines)) return without_layout_keys(read_arff(lines, options));
  if (!options.delimiter && looks_like_libsvm(lines)) return read_libsvm(lines, options);
  RawDataSet raw = read_table_data(lines, options);
  warn_if_set(raw, options.index_base.has_value(), "model.index_base");
  return raw;
}

}  // namespace

RawDataSet raw_data_from(Input input, const DataOptions& options) {
  check_options(options);
  return read_any_format(decompress(std::move(input)), options);
}

MatrixFile matrix_from(Input input) {
  Input plain = decompress(std::move(input));
  if (looks_like_npy(plain)) return {read_npy_matrix(plain), {}};
  Lines lines(std::move(plain));
  return looks_like_matrix_market(lines) ? MatrixFile{read_matrix_market(lines), {}}
                                         : read_table_matrix(lines);
}

std::string text_from(Input input, std::size_t max_bytes) {
  Lines lines(std::move(input));
  std::string text;
  const auto append = [&](std::string_view piece) {
    if (text.size() + piece.size() > max_bytes) {
      refuse("{}: is longer than the limit of {} bytes; check that it is the file meant", lines.name(),
             max_bytes);
    }
    text += piece;
  };
  while (lines.next()) {
    if (lines.number() > 1) append("\n");
    append(lines.text());
  }
  if (lines.ends_in_newline()) append("\n");
  return text;
}

}  // namespace twinsgd::data
