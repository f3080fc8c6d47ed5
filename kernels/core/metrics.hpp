// The table of metrics.
#pragma once

#include <array>

namespace twinsgd {

/// The first kNorms of these are squared distances, in the order of Space::norms.
enum Metric : int {
  kStabilityH,
  kStabilityPinv,
  kStabilityI,
  kExcessRisk,
  kGeneralizationGap,
  kLossStability,
  kEmpiricalExcessRisk,
  kDistance,
  kTestError,
  kTrainLoss,
  kTestLoss,
  kTrainError,
  kMetrics,
};
/// The tuned steppers measure the first so many, and only the definition the rest.
inline constexpr int kTunedMetrics = kTrainLoss;
inline constexpr int kNorms = 3;
static_assert(kStabilityH < kNorms && kStabilityPinv < kNorms && kStabilityI < kNorms);

struct MetricEntry {
  const char* name;
  int stored_id;  ///< In stores, so it must never change.
  bool needs_twins;
};

/// In the order of Metric.
inline constexpr std::array<MetricEntry, kMetrics> kMetricTable = {{
    {"stability_H", 0, true},
    {"stability_Pinv", 1, true},
    {"stability_I", 2, true},
    {"excess_risk", 3, false},
    {"generalization_gap", 4, false},
    {"loss_stability", 5, true},
    {"empirical_excess_risk", 6, false},
    {"distance", 7, true},
    {"test_error", 8, false},
    {"train_loss", 9, false},
    {"test_loss", 10, false},
    {"train_error", 11, false},
}};

inline const char* name_of(Metric metric) { return kMetricTable[metric].name; }
inline int stored_id(Metric metric) { return kMetricTable[metric].stored_id; }
inline bool counts_mistakes(Metric metric) { return metric == kTestError || metric == kTrainError; }
inline bool has_either_sign(Metric metric) {
  return metric == kGeneralizationGap || metric == kLossStability;
}
inline bool needs_twins(Metric metric) { return kMetricTable[metric].needs_twins; }

}  // namespace twinsgd
