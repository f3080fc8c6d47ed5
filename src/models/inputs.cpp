#include "models/inputs.hpp"

#include "document/store_text.hpp"
#include "geometry/pool.hpp"
#include "models/pool_spec.hpp"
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

std::vector<MatrixSpec*> matrices_of(LoadedModel& loaded) {
  std::vector<MatrixSpec*> all;
  for (MatrixSpec& matrix : loaded.spec.matrices) all.push_back(&matrix);
  if (loaded.spec.kind->layers == nullptr) all.push_back(&loaded.preconditioner.matrix);
  return all;
}

std::size_t dimension_of(LoadedModel& loaded) {
  ModelSpec& model = loaded.spec;
  const std::vector<MatrixSpec*> matrices = matrices_of(loaded);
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
  if (loaded.pool) agree(loaded.pool->d(), model.pool.data.where);
  const bool leaves_out_intercept = model.pool.data.intercept && model.d + 1 == d;
  if (!leaves_out_intercept) agree(model.d, model.d_where);
  for (MatrixSpec* matrix : matrices) {
    if (!matrix->may_be_singular && matrix->given && matrix->given->doubts.zero_may_be_header)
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

void check_fits_parameters(const MatrixSpec& P, std::size_t parameters) {
  if (P.given && side_of(P) != parameters)
    throw InputError(formatted("{} has the size {}, but the model has {} parameters; make the sizes agree",
                               P.where, side_of(P), parameters));
  if (parameters > kMaxDimension && (P.rotate || P.turn != 0))
    throw InputError(formatted("{} is dense, and the model has {} parameters; the limit is {}", P.where,
                               parameters, kMaxDimension));
}

/// The path is part of it because the summary names the file.
std::string geometry_key(const LoadedModel& model) {
  return formatted("{} {} {} {}", store_text(model), model.user_coordinates, model.skips_H,
                   model.spec.pool.data.file.string());
}

}  // namespace

std::string store_text(const LoadedModel& model) {
  return formatted("{} d={}{}", store_text(model.spec), model.d, store_text(model.preconditioner));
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
    return Attachment{{std::move(matrix.array), {}, {}, {}}, matrix.doubts, file_hash(file)};
  });
}

std::shared_ptr<const Pool> Inputs::load(DataSpec& data, std::size_t d) {
  auto pool = pools_.get(formatted("{}\n{}\n{} {} {}", data.file.string(), data.test.file.string(),
                                   store_text(data), d, data.center_target.has_value()),
                         [&] { return read_pool(data, d); });
  for (GivenRows* rows : {static_cast<GivenRows*>(&data), &data.test}) {
    if (!rows->file.empty()) rows->file_hash = file_hash(rows->file);
  }
  return pool;
}

LoadedModel Inputs::load(const ModelSpec& spec, const PreconditionerSpec& preconditioner) {
  LoadedModel model{spec, preconditioner};
  if (spec.kind->has_pool()) model.pool = load(model.spec.pool.data, model.spec.d);
  for (MatrixSpec* matrix : matrices_of(model)) {
    if (!matrix->file.empty()) matrix->given = array_in(matrix->file);
  }
  model.rows = model.pool ? model.pool->rows.rows : 0;
  model.d = dimension_of(model);
  model.spec.mean.values = model.spec.mean.of_length(model.d);
  model.layers = spec.kind->layers != nullptr ? spec.kind->layers(model)
                                              : std::vector<training::Layer>{{1, u32(model.d)}};
  for (const training::Layer& layer : model.layers) model.parameters += layer.size();
  if (preconditioner.estimate) preconditioner.estimate->check_shape(model.parameters, spec.kind->has_pool());
  if (MatrixSpec& P = model.preconditioner.matrix; spec.kind->layers != nullptr) {
    if (!P.file.empty()) P.given = array_in(P.file);
    if (is_doubtful(P)) settle_doubts(P, model.parameters);
    check_fits_parameters(P, model.parameters);
  }
  return model;
}

std::shared_ptr<const Geometry> Inputs::geometry(const LoadedModel& model) {
  return geometries_.get(geometry_key(model), [&] {
    const ModelSpec& spec = model.spec;
    LoadedModel fitted = model;
    fitted.shared_fit = [&](const std::function<PoolFit()>& make) {
      return fits_.get(formatted("{} {} {}", store_text(spec), model.d, spec.pool.data.file.string()), make);
    };
    Geometry geometry = spec.kind->build(fitted);
    geometry.facts.model = spec.kind->name;
    return geometry;
  });
}

std::shared_ptr<const Start> Inputs::start(const StartSpec& start, const LoadedModel& model,
                                           const Geometry& geometry) {
  const std::size_t d = geometry.space->d;
  if (start.at_optimum && !geometry.lacks_H.empty())
    throw InputError(
        formatted("{} cannot be the optimum, since {}; remove it", start.numbers.where, geometry.lacks_H));
  if (start.random && !model.spec.kind->draws_start)
    throw InputError(start.numbers.where + " is \"random\", which only a network has; remove it");
  std::vector<double> x = start.numbers.of_length(d);
  if (!x.empty() && x.size() != d) {
    throw InputError(formatted("{} has {} numbers, but {} {}; make the sizes agree", start.numbers.where,
                               x.size(), d == model.d ? "d =" : "the parameters number", d));
  }
  if (!start.at_optimum && !start.random) x.resize(d);
  return starts_.get(geometry_key(model) + setting_text("start", x), [&] { return geometry.start_at(x); });
}

}  // namespace twinsgd
