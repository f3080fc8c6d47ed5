#include "problem/inputs.hpp"

#include "experiment/store_text.hpp"
#include "problem/read_pool.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

std::size_t side_of(const MatrixSpec& matrix) {
  return std::max(matrix.given->array.rows, matrix.given->array.columns);
}

bool is_doubtful(const MatrixSpec& matrix) {
  return matrix.given && (matrix.given->doubts.zero_may_be_header || matrix.given->doubts.dividing_line > 0);
}

void drop_header(MatrixSpec& matrix) {
  Attachment list = *matrix.given;
  list.array.values.erase(list.array.values.begin());
  --list.array.rows;
  list.doubts.zero_may_be_header = false;
  matrix.given = std::make_shared<Attachment>(std::move(list));
}

/// `d` is what the other keys give, or 0.
void settle_doubts(MatrixSpec& matrix, std::size_t d) {
  const auto [zero_may_be_header, dividing_line] = matrix.given->doubts;
  const std::size_t side = side_of(matrix);
  if (zero_may_be_header && d + 1 == side) drop_header(matrix);
  if (d > 0) return;
  if (dividing_line > 0) {
    throw InputError(
        formatted("{}, line {}: a comment divides the numbers, which may be two variables; save one to a "
                  "file, or set model.d = {}",
                  matrix.file.string(), dividing_line, side));
  }
  throw InputError(
      formatted("{}: its first 0 could be a value, or the header of a pandas Series; set model.d to {} for a "
                "value, or to {} for a header",
                matrix.file.string(), side, side - 1));
}

std::size_t dimension_of(LoadedModel& loaded) {
  ModelSpec& model = loaded.spec;
  const std::array matrices = {&model.H, &model.Sigma, &loaded.preconditioner.matrix};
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
  for (MatrixSpec* matrix : matrices) {
    // Only Sigma may have 0 on its diagonal.
    if (matrix != &model.Sigma && matrix->given && matrix->given->doubts.zero_may_be_header)
      drop_header(*matrix);
    if (matrix->given && !is_doubtful(*matrix)) agree(side_of(*matrix), matrix->where);
  }
  for (MatrixSpec* matrix : matrices) {
    if (!is_doubtful(*matrix)) continue;
    settle_doubts(*matrix, d > 0 || model.mean.repeated ? d : model.mean.values.size());
    agree(side_of(*matrix), matrix->where);
  }
  if (!model.mean.repeated || d == 0) agree(model.mean.values.size(), model.mean.where);
  if (d == 0) throw InputError(model.d_where + " is missing; set it, since no matrix fixes the dimension");
  for (const MatrixSpec* matrix : matrices) {
    const bool square = matrix->given && matrix->given->array.rows > 1 && matrix->given->array.columns > 1;
    if (d > kMaxDimension && (square || matrix->rotate || matrix->turn != 0)) {
      throw InputError(formatted(
          "{} is dense, and d = {}; the limit is {}, or {} if every matrix is a diagonal, given as a list",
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
  return matrices_.get(file.string(), [&] {
    MatrixFile matrix = read_matrix(file);
    return Attachment{std::move(matrix.array), {}, {}, {}, matrix.doubts, file_hash(file)};
  });
}

std::shared_ptr<const Pool> Inputs::load(DataSpec& data, std::size_t d) {
  auto pool = pools_.get(
      formatted("{}\n{} {} {}", data.file.string(), store_text(data), d, data.center_target.has_value()),
      [&] { return read_pool(data, d); });
  if (!data.file.empty()) data.file_hash = file_hash(data.file);
  data.rules = pool->rules;
  return pool;
}

LoadedModel Inputs::load(const Settings& settings) {
  LoadedModel model{
      settings.model, settings.preconditioner, 0, 0, !settings.method.is_rotation_invariant(), {}, {}};
  if (has_pool(model.spec.kind)) model.pool = load(model.spec.data, model.spec.d);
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
      const std::string key = formatted("{} {}{} {}", spec.kind.name(), model.d,
                                        entry_of(spec.kind).store_text(spec), spec.data.file.string());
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
