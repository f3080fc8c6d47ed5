// What a report keeps of a run's CSV files: a summary of every point, and the whole curves of a few.
#pragma once

#include "report/csv_reader.hpp"
#include "report/manifest.hpp"
#include "store/schema.hpp"

namespace twinsgd::report {

/// The order in which pages list them.
inline constexpr std::array verdicts_worst_first{Verdict::kViolated, Verdict::kHolds, Verdict::kInconclusive,
                                                 Verdict::kNotApplicable};

/// The verdict in a cell of the current row; any other word is rejected.
Verdict verdict_in(const CsvReader& csv, std::size_t column);

/// A numeric column of points.csv.
struct Quantity {
  double Facts::*member;
  std::string_view symbol, meaning;
};
inline constexpr std::array<Quantity, 14> quantities{{
    {&Facts::d, "d", "dimension"},
    {&Facts::sample_size, "n", "sample size"},
    {&Facts::updates, "steps", "updates"},
    {&Facts::alpha, "α", "strong convexity"},
    {&Facts::beta, "β", "smoothness"},
    {&Facts::H_max, "λmax(H)", "largest eigenvalue"},
    {&Facts::H_min, "λmin(H)", "smallest eigenvalue"},
    {&Facts::kappa_PH, "κ(PH)", "condition number"},
    {&Facts::effective_dimension, "τ", "effective dimension"},
    {&Facts::effective_dimension_at_optimum, "τ*", "τ at the optimum"},
    {&Facts::f_star, "f*", "least risk"},
    {&Facts::optimum_norm, "‖x*‖", "norm of the optimum"},
    {&Facts::rows, "rows", "in the pool"},
    {&Facts::positives, "positives", "in the pool"},
}};

struct SweptKey {
  std::string name;
  std::vector<std::string> labels;  ///< short, one for each distinct value, in order of appearance
  std::vector<double> numbers;      ///< the values, if all of them are numbers; otherwise empty

  std::string setting(std::size_t value) const {
    return is_case() ? labels[value] : name + " = " + labels[value];
  }
  /// A case's name is text, and speaks for itself.
  bool is_case() const { return name == "case"; }
};

/// A row of results.csv.
struct Estimate {
  double t = kNoValue, mean = kNoValue, low = kNoValue, high = kNoValue, exact = kNoValue;
};

/// A row of claims.csv that can be drawn.
struct BoundRow {
  std::size_t summary;  ///< index into ReportData::claims
  double t, bound;
  bool violated;
};

struct Point {
  std::size_t id = 0;
  std::vector<std::size_t> values;  ///< for each swept key, an index into its labels
  Status status = Status::kOk;
  std::string reason;
  Facts facts;
  std::vector<Estimate> last;  ///< by metric

  // Kept only for the points that are drawn against t, in order of t.
  std::vector<std::vector<Estimate>> curves;  ///< by metric
  std::vector<BoundRow> bounds;

  /// The estimate at the end of the run; a diverged point has none.
  Estimate final_estimate(std::size_t metric) const {
    return !ends_early(status) && metric < last.size() ? last[metric] : Estimate{};
  }
};

/// The rows of claims.csv that share a claim, a form and a metric.
struct ClaimSummary {
  std::string claim, form, metric, side;
  std::array<std::size_t, kVerdictNames.size()> counts{};
  std::string reason;  ///< the first that was given for not applying
  // The row that comes nearest to breaking the bound, or breaks it most.
  double ratio = kNoValue, ratio_t = kNoValue;
  std::size_t ratio_point = 0;

  std::size_t count(Verdict verdict) const { return counts[static_cast<std::size_t>(verdict)]; }
};

/// A row of ranking.csv.
struct RankedRow {
  std::size_t point, rank;  ///< an index into ReportData::points; and from 1, or 0 for none
  Estimate value;
  std::string note;
  double steps = kNoValue;
};

struct ReportData {
  std::vector<SweptKey> keys;
  std::vector<Point> points;
  std::vector<std::size_t> featured;  ///< indices of the points that get a panel, and whose bounds are kept
  std::vector<std::string> metrics;
  std::vector<ClaimSummary> claims;
  std::string compared_metric, reach;
  std::vector<std::string> tuned_keys;
  std::vector<RankedRow> ranking;

  /// "n = 256, schedule.eta = 0.1", less the keys whose indices are in `omitted`.
  std::string settings(const Point& point, const std::vector<std::size_t>& omitted = {}) const;
};

/// At most `most` of the indices below `count`, evenly spread, with the first and the last.
std::vector<std::size_t> spread(std::size_t count, std::size_t most);

/// Reads each file once. Memory grows with the points, not with the rows.
ReportData read_run(const std::filesystem::path& folder, const Manifest& manifest);

}  // namespace twinsgd::report
