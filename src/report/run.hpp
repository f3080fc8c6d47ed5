// What a report keeps of a run's CSV files: a summary of every point, and the whole curves of a few.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "report/csv_reader.hpp"

namespace twinsgd::report {

enum class Status : std::uint8_t { ok, diverged, invalid, partial };
inline constexpr std::array<std::string_view, 4> status_names{"ok", "diverged", "invalid", "partial"};

enum class Verdict : std::uint8_t { violated, holds, inconclusive, not_applicable };
inline constexpr std::array<std::string_view, 4> verdict_names{"violated", "holds", "inconclusive",
                                                               "not-applicable"};

/// The verdict in a cell of the current row; any other word is rejected.
Verdict verdict_in(const CsvReader& csv, std::size_t column);

/// A numeric column of points.csv.
struct Quantity {
  std::string_view column, symbol, meaning;
};
inline constexpr std::array<Quantity, 14> quantities{{
    {"d", "d", "dimension"},
    {"sample_size", "n", "sample size"},
    {"updates", "steps", "updates"},
    {"alpha", "α", "strong convexity"},
    {"beta", "β", "smoothness"},
    {"H_max", "λmax(H)", "largest eigenvalue"},
    {"H_min", "λmin(H)", "smallest eigenvalue"},
    {"kappa_PH", "κ(PH)", "condition number"},
    {"effective_dimension", "τ", "effective dimension"},
    {"effective_dimension_at_optimum", "τ*", "τ at the optimum"},
    {"f_star", "f*", "least risk"},
    {"optimum_norm", "‖x*‖", "norm of the optimum"},
    {"rows", "rows", "in the pool"},
    {"positives", "positives", "in the pool"},
}};

struct SweptKey {
  std::string name;
  std::vector<std::string> labels;  ///< short, one for each distinct value, in order of appearance
  std::vector<double> numbers;      ///< the values, if all of them are numbers; otherwise empty
};

/// A row of results.csv.
struct Estimate {
  double t = no_value, mean = no_value, low = no_value, high = no_value, exact = no_value;
};

/// A row of claims.csv that can be drawn.
struct BoundRow {
  std::size_t tally;  ///< index into Run::tallies
  double t, bound;
  bool violated;
};

struct Point {
  std::size_t id = 0;
  std::vector<std::size_t> values;  ///< for each swept key, an index into its labels
  Status status = Status::ok;
  std::string reason, model, precision, input;
  std::array<double, quantities.size()> geometry{};
  std::vector<Estimate> last;  ///< by metric

  // Kept for featured points only, in order of t.
  std::vector<std::vector<Estimate>> curves;  ///< by metric
  std::vector<BoundRow> bounds;

  double quantity(std::string_view column) const;
  /// The estimate at the end of the run; a diverged point has none.
  Estimate final_estimate(std::size_t metric) const;
};

/// The rows of claims.csv that share a claim, a form and a metric.
struct Tally {
  std::string claim, form, metric, side;
  std::array<std::size_t, verdict_names.size()> counts{};
  std::string reason;  ///< the first that was given for not applying
  // The row that comes nearest to breaking the bound, or breaks it most.
  double ratio = no_value, ratio_t = no_value;
  std::size_t ratio_point = 0;

  std::size_t count(Verdict verdict) const { return counts[static_cast<std::size_t>(verdict)]; }
};

struct Run {
  std::vector<SweptKey> keys;
  std::vector<Point> points;
  std::vector<std::size_t> featured;  ///< indices of the points whose curves are kept
  std::vector<std::string> metrics;
  std::vector<Tally> tallies;

  /// "n = 256, schedule.eta = 0.1", less the keys whose indices are in `omitted`.
  std::string settings(const Point& point, const std::vector<std::size_t>& omitted = {}) const;
};

/// At most `most` of the indices below `count`, evenly spread, with the first and the last.
std::vector<std::size_t> spread(std::size_t count, std::size_t most);

/// Reads each file once. Memory grows with the points, not with the rows.
Run read_run(const std::filesystem::path& folder, const std::vector<std::string>& swept_keys);

}  // namespace twinsgd::report
