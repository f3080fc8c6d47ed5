// Chooses and draws the figures of a run.
#pragma once

#include "report/chart.hpp"
#include "report/report_data.hpp"

namespace twinsgd::report {

struct Figure {
  std::string name;  ///< the file is figures/NAME.svg
  std::string title, caption, svg;
  bool has_bounds = false, has_violation = false;
};

/// Each metric against t with its bounds, and t·risk against Lemma 5.2.
std::vector<Figure> time_figures(const ReportData& run);

/// The last checkpoint against each swept key, and heat maps over two keys.
std::vector<Figure> sweep_figures(const ReportData& run);

/// Quantiles, the most influential rows, and kept paths: for those of `tables` that the folder has.
std::vector<Figure> pair_figures(const ReportData& run, const std::filesystem::path& folder,
                                 const std::vector<std::string>& tables);

inline constexpr Style exact_style{ink, 0.7};
inline constexpr Style sample_mean_style{grey, 1.2, "1.5 2.5"};

/// A metric's name in words.
std::string metric_title(const std::string& metric);

/// Adds the levels τ/(2αn) and 0.14τ/(αn) of the quadratic `points`, each at its x, unless the panel
/// already has the same lines. If `steps`, the points are not joined.
void add_risk_levels(Panel& panel, const std::vector<std::pair<double, const Point*>>& points,
                     std::string_view colour, bool steps = false);

}  // namespace twinsgd::report
