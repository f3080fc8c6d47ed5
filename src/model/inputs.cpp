#include "model/inputs.hpp"

#include <fmt/format.h>

#include "model/models.hpp"
#include "model/pool.hpp"
#include "support/hash.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

std::string column_text(const ColumnRef& column) {
  if (const auto* name = std::get_if<std::string>(&column)) return hash_of(*name);
  return std::to_string(std::get<std::size_t>(column));
}

/// All that defines a pool, with `file` standing for its file.
std::string data_text(const DataSpec& data, const std::string& file) {
  const SyntheticSpec& made = data.synthetic;
  const DataOptions& options = data.options;
  std::string text = data.given ? data.given->hash
                     : !data.file.empty()
                         ? file
                         : fmt::format("(rows={} d={} decay={} label_noise={} seed={})", made.rows, made.d,
                                       made.decay, made.label_noise, made.seed);
  if (data.standardize) text += " standardize";
  if (data.intercept) text += " intercept";
  if (options.label) text += " label=" + column_text(*options.label);
  for (const ColumnRef& column : options.drop) text += " drop=" + column_text(column);
  if (options.positive) text += " positive=" + hash_of(*options.positive);
  note_setting(text, "missing", int(options.missing), 0);
  note_setting(text, "index_base", options.index_base.value_or(-1), -1);
  note_setting(text, "header", options.header ? int(*options.header) : -1, -1);
  note_setting(text, "delimiter", options.delimiter.value_or(0), 0);
  note_setting(text, "decimal", options.decimal.value_or(0), 0);
  return text;
}

}  // namespace

void note_setting(std::string& text, const char* name, double value, double usual) {
  if (value != usual) fmt::format_to(std::back_inserter(text), " {}={}", name, value);
}

void note_setting(std::string& text, const char* name, const std::vector<double>& values) {
  if (!values.empty()) fmt::format_to(std::back_inserter(text), " {}={}", name, hash_of(bytes_of(values)));
}

std::string Inputs::file_hash(const std::filesystem::path& path) {
  const std::lock_guard lock(mutex_);
  const auto found = hashes_.find(path.string());
  return found != hashes_.end() ? found->second
                                : hashes_.emplace(path.string(), hash_of_file(path)).first->second;
}

std::map<std::string, std::string> Inputs::file_hashes() {
  const std::lock_guard lock(mutex_);
  return hashes_;
}

std::string Inputs::fingerprint(const MatrixSpec& matrix) {
  using Kind = MatrixSpec::Kind;
  if (matrix.kind == Kind::kGiven) return matrix.given->hash;
  if (matrix.kind == Kind::kFile) return file_hash(matrix.file);
  if (matrix.kind != Kind::kDecay) return matrix.kind == Kind::kIdentity ? "I" : "H";
  std::string text = fmt::format("(decay={}", matrix.decay);
  if (matrix.rotate) text += fmt::format(" rotate={}", *matrix.rotate);
  note_setting(text, "turn", matrix.turn, 0);
  return text + ')';
}

std::string Inputs::fingerprint(const DataSpec& data) {
  return data_text(data, data.file.empty() ? "" : file_hash(data.file));
}

std::string Inputs::fingerprint(const ModelSpec& model, const PreconditionerSpec& preconditioner) {
  // Files are read before they are hashed, so that a huge faulty one is refused at once.
  std::string text = fmt::format("{} d={}", model_names()[int(model.kind)], dimension(model, preconditioner));
  text += entry_of(model.kind).fingerprint(model, *this);
  note_setting(text, "P", int(preconditioner.kind), 0);
  note_setting(text, "parameter", preconditioner.parameter, 0);
  if (preconditioner.kind == PreconditionerSpec::Kind::kMatrix)
    text += " matrix=" + fingerprint(preconditioner.matrix);
  if (preconditioner.normalize) text += " normalized";
  return text;
}

std::size_t Inputs::dimension(const ModelSpec& model, const PreconditionerSpec& preconditioner) {
  std::size_t d = 0;
  std::string fixed_by;
  const auto agree = [&](std::size_t size, const std::string& where) {
    if (size == 0) return;
    if (size > kMaxDimension)
      throw InputError(fmt::format("{} gives d = {}; the limit is {}", where, size, kMaxDimension));
    if (d != 0 && size != d) {
      throw InputError(fmt::format("{} gives d = {}, but {} gives d = {}; make the sizes agree", where, size,
                                   fixed_by, d));
    }
    d = size;
    fixed_by = where;
  };
  if (model.kind == ModelKind::kLogistic) {
    const bool counted_apart = model.data.intercept && model.d + 1 == pool(model.data)->d();
    agree(pool(model.data)->d(), model.data.where);
    agree(counted_apart ? 0 : model.d, model.d_where);
  } else {
    agree(model.d, model.d_where);
  }
  for (const MatrixSpec* matrix : {&model.H, &model.Sigma, &preconditioner.matrix}) {
    if (const auto array = entries(*matrix)) agree(std::max(array->rows, array->columns), matrix->where);
  }
  agree(model.mean.values.size(), model.mean.where);
  if (d == 0) throw InputError(model.d_where + " is missing; set it, since no matrix fixes the dimension");
  return d;
}

std::shared_ptr<const Array> Inputs::entries(const MatrixSpec& matrix) {
  if (matrix.kind == MatrixSpec::Kind::kGiven) return {matrix.given, &matrix.given->array};
  if (matrix.kind != MatrixSpec::Kind::kFile) return nullptr;
  const auto file = matrices_.get(matrix.file.string(), [&] { return MatrixFile{read_matrix(matrix.file)}; });
  return {file, &file->array};
}

std::shared_ptr<const Pool> Inputs::pool(const DataSpec& data) {
  return pools_.get(data_text(data, data.file.string()), [&] { return make_pool(data); });
}

std::shared_ptr<const PoolFit> Inputs::fit(const ModelSpec& model) {
  return fits_.get(fmt::format("{} {}", data_text(model.data, model.data.file.string()), model.lambda),
                   [&] { return fit_pool(pool(model.data), model.lambda, model.data.where); });
}

std::shared_ptr<const Geometry> Inputs::geometry(const ModelSpec& model,
                                                 const PreconditionerSpec& preconditioner) {
  // The path is part of the key because the summary names the file.
  return geometries_.get(fingerprint(model, preconditioner) + model.data.file.string(), [&] {
    Geometry geometry = entry_of(model.kind).build(model, preconditioner, *this);
    geometry.facts.model = model_names()[int(model.kind)];
    return geometry;
  });
}

std::shared_ptr<const Start> Inputs::start(const Settings& settings, const Geometry& geometry) {
  std::vector<double> x = settings.start.values;
  const std::size_t d = geometry.space->d;
  if (!x.empty() && x.size() != d) {
    throw InputError(fmt::format("{} has {} numbers, but d = {}; make the sizes agree", settings.start.where,
                                 x.size(), d));
  }
  if (!settings.start_at_optimum) x.resize(d);
  std::string key = fingerprint(settings.model, settings.preconditioner);
  note_setting(key, "start", x);
  return starts_.get(key, [&] { return geometry.start_at(x); });
}

}  // namespace twinsgd
