#include "report/figures.hpp"

#include <algorithm>

namespace twinsgd::report {

std::string metric_title(const std::string& metric) {
  if (metric == "stability_H") return "stability in the H norm";
  if (metric == "stability_Pinv") return "stability in the P⁻¹ norm";
  if (metric == "stability_I") return "stability in the Euclidean norm";
  if (metric == "distance") return "Euclidean distance";
  if (metric == "train_loss") return "training loss";
  if (metric == "train_error") return "training error";
  std::string words = metric;
  std::ranges::replace(words, '_', ' ');
  return words;
}

void add_risk_levels(Panel& panel, const std::vector<std::pair<double, const Point*>>& points,
                     std::string_view colour, bool steps) {
  const auto add_level = [&](const char* label, double factor, Style style) {
    style.colour = colour;
    Series level{label, style, {}};
    for (const auto& [x, point] : points) {
      const Facts& facts = point->facts;
      if (facts.model != "quadratic") continue;
      const double y = factor * facts.effective_dimension / (facts.alpha * facts.sample_size);
      if (!is_plottable(y)) continue;
      if (steps) {
        level.samples.insert(level.samples.end(), {{x - 0.4, y}, {x + 0.4, y}, {x + 0.4, kNoValue}});
      } else {
        level.samples.push_back({x, y});
      }
    }
    const auto same = [](const Sample& a, const Sample& b) {
      return a.x == b.x && (a.y == b.y || !is_plottable(a.y));
    };
    for (Series& other : panel.series) {
      if (other.label == label && std::ranges::equal(level.samples, other.samples, same)) {
        other.style.colour = grey;  // It now belongs to several series.
        return;
      }
    }
    panel.series.push_back(std::move(level));
  };
  add_level("τ/(2αn), the sample mean's risk", 0.5, sample_mean_style);
  add_level("0.14 τ/(αn), minimax level", 0.14, {grey, 1, "5 2 1.5 2 1.5 2"});
}

}  // namespace twinsgd::report
