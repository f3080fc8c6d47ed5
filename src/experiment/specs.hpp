// The matrices, data, model and preconditioner of an experiment, as its keys describe them.
#pragma once

#include <optional>

#include "data/data.hpp"
#include "experiment/field.hpp"
#include "kernels/core/models/models.hpp"

namespace twinsgd {

/// Each `where` opens the messages of faults that show only later.
struct MatrixSpec {
  enum class Kind { kIdentity, kDecay, kGiven, kFile, kSameAsH };
  Kind kind = Kind::kIdentity;
  double decay = 0;
  std::optional<u64> rotate;
  double turn = 0;  ///< Degrees by which each axis is turned towards its opposite in the order.
  std::filesystem::path file;
  std::shared_ptr<const Attachment> given;  ///< Also a file's contents, once they are loaded.
  std::string where;
};

struct PreconditionerSpec {
  /// These numbers are in the store's keys, so they must never change.
  enum class Kind {
    kIdentity = 0,
    kInverseHessian = 1,
    kInverseCovariance = 2,
    kJacobi = 3,
    kPower = 4,
    kInexact = 5,
    kEpsilon = 6,
    kMatrix = 7,
  };
  Kind kind = Kind::kIdentity;
  double parameter = 0;
  MatrixSpec matrix;
  bool normalize = false;
  std::string where;
};

struct SyntheticSpec {
  u64 rows = 4096, d = 16, seed = 0;
  double decay = 1, label_noise = 0.1;
};

struct DataSpec {
  std::filesystem::path file;
  std::string file_hash, rules;  ///< Once it is loaded. See DataSet.
  std::shared_ptr<const Attachment> given;
  SyntheticSpec synthetic;  ///< Used if there is neither.
  DataOptions options;
  bool standardize = false, intercept = false;
  std::optional<bool> center_target;
  std::string where;
};

struct Numbers {
  std::vector<double> values;  ///< Empty if not given.
  std::string where;
  bool repeated = false;  ///< Whether one number stands for every coordinate.

  std::vector<double> of_length(std::size_t d) const {
    return repeated ? std::vector<double>(d, values[0]) : values;
  }
};

/// Each model's entry reads the members that it uses.
struct ModelSpec {
  ModelKind kind;
  std::size_t d = 0;  ///< 0 if not given.
  std::string d_where;
  MatrixSpec H, Sigma;
  double alpha = 0;
  Numbers mean;
  DataSpec data;
  double lambda = 0;
  bool split = false;  ///< model.resampling
  std::string split_where;
  double warp = 0, box = 0;
};

Numbers read_numbers(const Field& field);
/// `words` are "identity" and, if the matrix may equal H, "H".
MatrixSpec read_matrix_spec(const Field& field, const Names& words);
DataSpec read_data_spec(const Field& model, bool classes);
/// Where the kind is swept, the keys of other kinds are excused.
ModelSpec read_model(const Field& model, bool kind_varies);
PreconditionerSpec read_preconditioner(const Field& root);
/// Which matrix "inverse-hessian" or "inverse-covariance" is on a pool, where several have those names; or
/// empty.
std::string meaning_of(const PreconditionerSpec& preconditioner, ModelKind model);

/// Texts for the store's keys. Once files are loaded, they are equal exactly when the things described are.
std::string store_text(const MatrixSpec& matrix);
std::string store_text(const DataSpec& data);
std::string store_text(const PreconditionerSpec& preconditioner);

}  // namespace twinsgd
