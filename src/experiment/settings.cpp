#include "experiment/settings.hpp"

#include <cmath>

#include "experiment/method_settings.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

constexpr u64 kMostPoints = 2'000'000'000;
constexpr u64 kMostSteps = 1'000'000'000'000;
constexpr u64 kMostReplicates = u64(1) << 38;  // Streams number 2^40 draws, and a tier may take four each.
constexpr u64 kMostCheckpoints = 1000;
constexpr u64 kMostTwins = 1024;
constexpr u64 kTierRatio = 3;
constexpr u64 kUpdatesPerTier = 512;

u64 read_length(const Field& root, Settings& settings) {
  const bool single_pass = !settings.method.revisits();
  const Field steps_field = root["steps"];
  const Field epochs = root["epochs"];
  if (steps_field && epochs) epochs.fail("and steps are both set; keep one");
  u64 steps = epochs ? 0 : steps_field.count(1, single_pass ? kMostPoints : kMostSteps);
  settings.n = root["n"].count(1, kMostPoints, single_pass && !epochs ? std::optional(steps) : std::nullopt);
  if (epochs) {
    const double updates = std::round(epochs.positive() * double(settings.n));
    if (updates < 1 || updates > double(kMostSteps)) {
      epochs.fail(formatted("times n is {} steps; it must be from 1 to {}", updates, kMostSteps));
    }
    steps = u64(updates);
  }
  if (single_pass && steps > settings.n) {
    (epochs ? epochs : steps_field)
        .fail(formatted(
            "asks for {} updates, but a single pass has only n = {}; raise n or sample with replacement",
            steps, settings.n));
  }
  return steps;
}

std::vector<u64> read_checkpoints(const Field& field, u64 steps, bool steps_vary) {
  std::vector<u64> times = {steps};
  if (field->list() != nullptr) {
    if (field->list()->size() > kMostCheckpoints)
      field.fail(formatted("may list at most {} values", kMostCheckpoints));
    for (const Field& item : field.items()) {
      const u64 t = item.count(1, kMostSteps);
      if (t > steps && !steps_vary)
        item.fail(formatted("has t = {}, beyond steps = {}; drop it or raise steps", t, steps));
      if (t < steps) times.push_back(t);
    }
  } else {
    const u64 count = field.count(1, kMostCheckpoints);
    for (u64 i = 0; i + 1 < count; ++i)
      times.push_back(u64(std::round(std::pow(double(steps), double(i) / double(count - 1)))));
  }
  std::sort(times.begin(), times.end());
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return times;
}

std::vector<Metric> read_metrics(const Field& field) {
  std::vector<Metric> metrics;
  for (const Field& item : field.items()) {
    const auto metric = Metric(item.choice(metric_names()));
    if (std::count(metrics.begin(), metrics.end(), metric) == 0) metrics.push_back(metric);
  }
  if (metrics.empty()) field.expected("a list of at least one metric");
  return metrics;
}

}  // namespace

const Names& metric_names() {
  static const Names names = [] {
    Names all;
    for (const MetricEntry& entry : kMetricTable) all.emplace_back(entry.name);
    return all;
  }();
  return names;
}

int Settings::twins_in_use() const {
  return std::any_of(metrics.begin(), metrics.end(), needs_twins) ? twins : 0;
}

std::vector<std::vector<u64>> Settings::tiers() const {
  std::vector<std::vector<u64>> groups;
  auto end = checkpoints.end();
  // Choosing a tier's twins costs a few hundred updates, which a short run would not win back.
  while (weighted && twins_in_use() > 0 && groups.size() < steps() / kUpdatesPerTier) {
    const auto first = std::upper_bound(checkpoints.begin(), end, end[-1] / kTierRatio);
    // Nor would a tier that takes only a small part of the checkpoints off this one.
    if (2 * (first - checkpoints.begin()) < end - first) break;
    groups.emplace_back(first, end);
    end = first;
  }
  groups.emplace_back(checkpoints.begin(), end);
  return groups;
}

u64 Settings::updates_each() const {
  u64 updates = 0;
  for (const std::vector<u64>& tier : tiers()) updates += tier.back();
  return updates;
}

Settings read_settings(const Value& document, const Attachments& attachments, Varying varying) {
  const Field root(document, "", &attachments);
  root.expect_keys("");
  // A key under the wrong table must be reported as that, not as missing.
  root["schedule"].expect_keys("schedule");
  root["model"].expect_keys("model");
  Settings settings;
  settings.method = read_method(root, varying.optimizer);
  settings.checkpoints = read_checkpoints(root["checkpoints"], read_length(root, settings), varying.length);
  settings.seed = root["seed"].count(0, kLargestSeed);
  settings.replicates = root["replicates"].count(1, kMostReplicates);
  settings.weighted = root["estimator"].choice({"weighted", "plain"}) == 0;
  settings.twins = int(root["twins"].count(1, kMostTwins));
  if (const Field target = root["target_error"]) {
    settings.target_error = target.positive();
    if (settings.target_error >= 1) target.expected("a relative error below 1, such as 0.02");
  }
  settings.metrics = read_metrics(root["metrics"]);
  using Choice = Settings::PrecisionChoice;
  settings.precision =
      std::array{Choice::kAuto, Choice::kF32, Choice::kF64}[root["precision"].choice({"auto", "f32", "f64"})];
  if (const Field start = root["start"]; start->text() == nullptr) {
    settings.start = {start.reals(), start.where()};
  } else {
    settings.start_at_optimum = start.choice({"zero", "optimum"}) == 1;
  }
  settings.preconditioner = read_preconditioner(root);
  settings.schedule = read_schedule(root["schedule"], varying.schedule, settings.warnings);
  settings.model = read_model(root["model"], varying.model);
  return settings;
}

}  // namespace twinsgd
