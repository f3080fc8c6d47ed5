// One point of an experiment, typed and checked as far as is possible without reading its files.
#pragma once

#include <optional>

#include "data/data.hpp"
#include "experiment/field.hpp"
#include "kernels/core/problem.hpp"

namespace twinsgd {

const Names& metric_names();
const Names& model_names();

/// Each `where` opens the messages of faults that show only later.
struct MatrixSpec {
  enum class Kind { kIdentity, kDecay, kGiven, kFile, kSameAsH };
  Kind kind = Kind::kIdentity;
  double decay = 0;
  std::optional<u64> rotate;
  double turn = 0;  ///< Degrees by which each axis is turned towards its opposite in the order.
  std::shared_ptr<const Attachment> given;
  std::filesystem::path file;
  std::string where;
};

struct PreconditionerSpec {
  /// The first four are in the order of their names.
  enum class Kind {
    kIdentity,
    kInverseHessian,
    kInverseCovariance,
    kJacobi,
    kPower,
    kInexact,
    kEpsilon,
    kMatrix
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
  std::shared_ptr<const Attachment> given;
  SyntheticSpec synthetic;  ///< Used if there is neither.
  DataOptions options;
  bool standardize = false, intercept = false;
  std::string where;
};

struct Numbers {
  std::vector<double> values;  ///< Empty if not given.
  std::string where;
};

struct ModelSpec {
  ModelKind kind = ModelKind::kQuadratic;
  std::size_t d = 0;  ///< 0 if not given.
  std::string d_where;
  MatrixSpec H, Sigma;
  double alpha = 1;
  Numbers mean;
  DataSpec data;
  double lambda = 0.01;
  double warp = 2, box = 1;
};

struct ScheduleSpec {
  /// In the order of their names.
  enum class Kind { kConstant, kHarmonic, kLemma52, kProp46, kProp48, kLemmaE1 };
  Kind kind = Kind::kConstant;
  double eta = 0, c = 0;
  double theta = 0.5;  ///< Of the norm M_theta in the paper's schedules.
  std::string where;
};

struct Settings {
  u64 n = 0, seed = 0, replicates = 0;
  bool weighted = true;
  int twins = 16;
  double target_error = 0;  ///< 0 for none.
  std::vector<u64> checkpoints;
  std::vector<Metric> metrics;
  bool single_pass = false;
  enum class PrecisionChoice { kAuto, kF32, kF64 } precision = PrecisionChoice::kAuto;
  bool start_at_optimum = false;
  Numbers start;
  PreconditionerSpec preconditioner;
  ScheduleSpec schedule;
  ModelSpec model;
  std::vector<std::string> warnings;

  u64 steps() const { return checkpoints.back(); }
  /// The twins that are simulated: none unless a metric needs them.
  int twins_in_use() const;
  /// The checkpoints in groups that have twins of their own, latest first.
  std::vector<std::vector<u64>> tiers() const;
  /// Over all tiers.
  u64 updates_each() const;
  double pair_steps_each() const { return double(updates_each()) * std::max(1, twins_in_use()); }
};

/// Whether the keys that others depend on vary within the sweep, which excuses those that go unused.
struct Varying {
  bool model = false, schedule = false, length = false;
};

Settings read_settings(const Value& document, Varying varying);

ModelSpec read_model(const Field& root, bool kind_varies);
PreconditionerSpec read_preconditioner(const Field& root);

}  // namespace twinsgd
