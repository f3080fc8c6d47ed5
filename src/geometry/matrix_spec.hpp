// Matrices, vectors and the preconditioner, as the keys of an experiment describe them.
#pragma once

#include "document/field.hpp"
#include "geometry/estimate.hpp"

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
  bool may_be_singular = false;
  std::string where;
};

struct PreconditionerSpec {
  /// Their numbers are in the store's keys, so new ones go last.
  enum class Kind {
    kIdentity,
    kInverseHessian,
    kInverseCovariance,
    kJacobi,
    kPower,
    kInexact,
    kEpsilon,
    kMatrix,
    kEstimate

  };
  Kind kind = Kind::kIdentity;
  double parameter = 0;
  MatrixSpec matrix;
  std::optional<EstimateSpec> estimate;
  bool normalize = false;
  std::string where;

  bool is_from_sample() const { return estimate && estimate->from_sample; }
};

struct Numbers {
  std::vector<double> values;  ///< Empty if not given.
  std::string where;
  bool repeated = false;  ///< Whether one number stands for every coordinate.

  std::vector<double> of_length(std::size_t d) const {
    return repeated ? std::vector<double>(d, values[0]) : values;
  }
};

Numbers read_numbers(const Field& field);
/// `words` are "identity" and, if the matrix may equal H, "H".
MatrixSpec read_matrix_spec(const Field& field, const Names& words);
PreconditionerSpec read_preconditioner(const Field& root, bool form_varies);

/// Which matrix the preconditioner is on a pool, where several could have its name; or empty. `bound` is H,
/// if that bounds the Hessian.
std::string meaning_of(const PreconditionerSpec& preconditioner, std::string_view bound);

/// Texts for the store's keys. Once files are loaded, they are equal exactly when the things described are.
std::string store_text(const MatrixSpec& matrix);
std::string store_text(const PreconditionerSpec& preconditioner);

}  // namespace twinsgd
