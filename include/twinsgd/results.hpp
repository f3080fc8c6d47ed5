// What a run finds at one point of a sweep. docs/outputs.md defines each field; NaN means no value.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>
#include "twinsgd/array.hpp"

namespace twinsgd {

inline constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();

enum class Status { kOk, kDiverged, kInvalid, kPartial, kUnreliable };

/// Whether a point has results only before some checkpoint.
inline bool ends_early(Status status) { return status == Status::kDiverged || status == Status::kUnreliable; }
enum class Verdict { kHolds, kViolated, kInconclusive, kNotApplicable };
enum class Side { kUpper, kLower, kEqual };

/// The words that the CSV files use.
const char* name_of(Status status);
const char* name_of(Verdict verdict);
const char* name_of(Side side);

/// A row of results.csv.
struct Estimate {
  std::uint64_t t = 0;
  std::string metric;
  double mean = kNoValue;
  double standard_error = kNoValue;
  double ci_low = kNoValue;
  double ci_high = kNoValue;
  std::uint64_t replicates = 0;
  double effective_replicates = kNoValue;
  double exact = kNoValue;
};

/// A row of claims.csv.
struct Judgement {
  std::uint64_t t = 0;  ///< 0 for an algebraic claim.
  std::string claim, form, metric;
  double bound = kNoValue;
  double mean = kNoValue;
  Verdict verdict = Verdict::kInconclusive;
  std::string reason;
  Side side = Side::kUpper;
};

/// The columns of points.csv that describe the problem.
struct Facts {
  std::string precision, model, input;
  double d = kNoValue, alpha = kNoValue, beta = kNoValue, H_max = kNoValue, H_min = kNoValue;
  double kappa_PH = kNoValue, effective_dimension = kNoValue, effective_dimension_at_optimum = kNoValue;
  double f_star = kNoValue, optimum_norm = kNoValue, rows = kNoValue, positives = kNoValue;
  double sample_size = kNoValue, updates = kNoValue;
  std::string estimator = {};
  double batch_size = kNoValue;
};

struct PointResult {
  std::size_t point = 0;
  std::vector<std::string> swept;  ///< The value of each swept key.
  Status status = Status::kOk;
  std::string reason;
  Facts facts;
  std::vector<Estimate> estimates;
  std::vector<Judgement> claims;
};

/// In the user's coordinates. Each is empty where the point has none. Above 4,096 parameters a matrix is
/// diagonal, and is given as one row.
struct ProblemMatrices {
  Array H, Sigma, P, optimum;
};

struct MeanWithError {
  double mean = kNoValue, standard_error = kNoValue;
  double low = kNoValue, high = kNoValue;  ///< A 95% interval.
};

/// A row of best.csv and of ranking.csv: the best point at one setting of the keys that are not tuned.
struct ComparedRow {
  std::size_t point = 0;
  std::vector<std::string> swept;  ///< A tuned key's value is empty if no point has a result.
  MeanWithError value;
  MeanWithError difference;  ///< From the baseline, paired.
  bool at_edge = false;
  std::size_t rank = 0;  ///< From 1; 0 if it has no mean.
  MeanWithError lead;    ///< The next row's mean less this one's, paired.
  std::string note;
  bool resolved = false;    ///< Whether its rank outlasts the noise, and what a finer grid could gain.
  double steps = kNoValue;  ///< Until it first reaches Comparison::reach.
};

struct Comparison {
  std::string metric;
  std::vector<std::string> tuned_keys;
  std::uint64_t replicates = 0;
  std::vector<ComparedRow> rows;  ///< In the sweep's order.

  double reach = kNoValue;  ///< If it is set, the best is the soonest to this value.

  bool has_reach() const { return !std::isnan(reach); }
  /// Best first, and rows with no mean last.
  std::vector<const ComparedRow*> by_rank() const;
};

}  // namespace twinsgd
