// The keys that every model on a pool of rows takes.
#pragma once

#include "document/field.hpp"
#include "kernels/core/lane.hpp"

namespace twinsgd {

struct Pool;

struct SyntheticSpec {
  u64 rows = 4096, d = 16, seed = 0, classes = 2;
  double decay = 1, label_noise = 0.1;
};

/// What a model's points are.
enum class PointKind { kDrawn, kRowsWithSigns, kRowsWithClasses, kRowsWithTargets };

/// A file or arrays; or neither.
struct GivenRows {
  std::filesystem::path file;
  std::string file_hash;  ///< Once it is loaded.
  std::shared_ptr<const Attachment> given;

  bool is_given() const { return given || !file.empty(); }
};

struct DataSpec : GivenRows {
  SyntheticSpec synthetic;  ///< Used if no rows are given.
  GivenRows test;
  DataOptions options;
  bool standardize = false, intercept = false;
  std::optional<bool> center_target;
  std::string where;
};

struct PoolSpec {
  DataSpec data;
  double lambda = 0;
  bool split = false;  ///< Whether a sample is distinct rows: model.resampling, or any test data.
  std::string split_where;
};

PoolSpec read_pool_spec(const Field& model, PointKind points);

/// For the store's keys. Once the file is loaded, they are equal exactly when the rows are.
std::string store_text(const DataSpec& data);

/// Reads or draws the rows, and applies standardize and intercept. `d` is model.d, or 0. It can give a LIBSVM
/// file more features than it shows.
Pool read_pool(const DataSpec& spec, std::size_t d);

}  // namespace twinsgd
