// The keys that every model on a pool of rows takes.
#pragma once

#include "document/field.hpp"
#include "kernels/core/lane.hpp"

namespace twinsgd {

struct Pool;

struct SyntheticSpec {
  u64 rows = 4096, d = 16, seed = 0;
  double decay = 1, label_noise = 0.1;
};

struct DataSpec {
  std::filesystem::path file;
  std::string file_hash;  ///< Once it is loaded.
  std::shared_ptr<const Attachment> given;
  SyntheticSpec synthetic;  ///< Used if there is neither.
  DataOptions options;
  bool standardize = false, intercept = false;
  std::optional<bool> center_target;
  std::string where;
};

struct PoolSpec {
  DataSpec data;
  double lambda = 0;
  bool split = false;  ///< model.resampling
  std::string split_where;
};

PoolSpec read_pool_spec(const Field& model, bool classes);

/// For the store's keys. Once the file is loaded, they are equal exactly when the rows are.
std::string store_text(const DataSpec& data);

/// Reads or draws the rows, and applies standardize and intercept. `d` is model.d, or 0. It can give a LIBSVM
/// file more features than it shows.
Pool read_pool(const DataSpec& spec, std::size_t d);

}  // namespace twinsgd
