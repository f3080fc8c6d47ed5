#include "problem/inputs.hpp"

#include "experiment/store_text.hpp"
#include "problem/read_pool.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

std::size_t dimension_of(const LoadedModel& loaded) {
  const ModelSpec& model = loaded.spec;
  std::size_t d = 0;
  std::string fixed_by;
  const auto agree = [&](std::size_t size, const std::string& where) {
    if (size == 0) return;
    if (size > kMaxDiagonal)
      throw InputError(formatted("{} gives d = {}; the limit is {}", where, size, kMaxDiagonal));
    if (d != 0 && size != d) {
      throw InputError(
          formatted("{} gives d = {}, but {} gives d = {}; make the sizes agree", where, size, fixed_by, d));
    }
    d = size;
    fixed_by = where;
  };
  if (loaded.pool) agree(loaded.pool->d(), model.data.where);
  const bool leaves_out_intercept = model.data.intercept && model.d + 1 == d;
  if (!leaves_out_intercept) agree(model.d, model.d_where);
  for (const MatrixSpec* matrix : {&model.H, &model.Sigma, &loaded.preconditioner.matrix}) {
    if (matrix->given)
      agree(std::max(matrix->given->array.rows, matrix->given->array.columns), matrix->where);
  }
  if (!model.mean.repeated || d == 0) agree(model.mean.values.size(), model.mean.where);
  if (d == 0) throw InputError(model.d_where + " is missing; set it, since no matrix fixes the dimension");
  for (const MatrixSpec* matrix : {&model.H, &model.Sigma, &loaded.preconditioner.matrix}) {
    const bool square = matrix->given && matrix->given->array.rows > 1 && matrix->given->array.columns > 1;
    if (d > kMaxDimension && (square || matrix->rotate || matrix->turn != 0)) {
      throw InputError(
          formatted("{} is dense, and d = {}; the limit is {}, or {} if every matrix is a diagonal",
                    matrix->where, d, kMaxDimension, kMaxDiagonal));
    }
  }
  return d;
}

/// The path is part of it because the summary names the file.
std::string geometry_key(const LoadedModel& model) {
  return formatted("{} {} {}", store_text(model), model.user_coordinates, model.spec.data.file.string());
}

}  // namespace

std::string store_text(const LoadedModel& model) {
  return formatted("{} d={}{}{}", model.spec.kind.name(), model.d,
                   entry_of(model.spec.kind).store_text(model.spec), store_text(model.preconditioner));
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

// A file is read before it is hashed, so that a huge faulty one is refused at once.

std::shared_ptr<const Attachment> Inputs::array_in(const std::filesystem::path& file) {
  return matrices_.get(file.string(), [&] { return Attachment{read_matrix(file), {}, {}, file_hash(file)}; });
}

std::shared_ptr<const Pool> Inputs::load(DataSpec& data) {
  auto pool = pools_.get(data.file.string() + '\n' + store_text(data), [&] { return read_pool(data); });
  if (!data.file.empty()) data.file_hash = file_hash(data.file);
  return pool;
}

LoadedModel Inputs::load(const Settings& settings) {
  LoadedModel model{
      settings.model, settings.preconditioner, 0, 0, !settings.method.is_rotation_invariant(), {}, {}};
  if (has_pool(model.spec.kind)) model.pool = load(model.spec.data);
  for (MatrixSpec* matrix : {&model.spec.H, &model.spec.Sigma, &model.preconditioner.matrix}) {
    if (!matrix->file.empty()) matrix->given = array_in(matrix->file);
  }
  model.rows = model.pool ? model.pool->rows.rows : 0;
  model.d = dimension_of(model);
  model.spec.mean.values = model.spec.mean.of_length(model.d);
  return model;
}

std::shared_ptr<const Geometry> Inputs::geometry(const LoadedModel& model) {
  return geometries_.get(geometry_key(model), [&] {
    const ModelSpec& spec = model.spec;
    LoadedModel fitted = model;
    if (model.pool) {
      const std::string key =
          spec.kind.name() + entry_of(spec.kind).store_text(spec) + spec.data.file.string();
      fitted.fit =
          fits_.get(key, [&] { return fit_pool(model.pool, spec.kind, spec.lambda, spec.data.where); });
    }
    Geometry geometry = entry_of(spec.kind).build(fitted);
    geometry.facts.model = spec.kind.name();
    return geometry;
  });
}

std::shared_ptr<const Start> Inputs::start(const Settings& settings, const LoadedModel& model,
                                           const Geometry& geometry) {
  std::vector<double> x = settings.start.of_length(model.d);
  if (!x.empty() && x.size() != model.d) {
    throw InputError(formatted("{} has {} numbers, but d = {}; make the sizes agree", settings.start.where,
                               x.size(), model.d));
  }
  if (!settings.start_at_optimum) x.resize(model.d);
  return starts_.get(geometry_key(model) + setting_text("start", x), [&] { return geometry.start_at(x); });
}

}  // namespace twinsgd
