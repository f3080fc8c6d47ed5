#include "experiment/settings.hpp"

#include <fmt/format.h>

#include <cmath>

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
  const Field steps_field = root["steps"];
  const Field epochs = root["epochs"];
  if (steps_field && epochs) epochs.fail("and steps are both set; keep one");
  u64 steps = epochs ? 0 : steps_field.count(1, settings.single_pass ? kMostPoints : kMostSteps);
  settings.n =
      root["n"].count(1, kMostPoints, settings.single_pass && !epochs ? std::optional(steps) : std::nullopt);
  if (epochs) {
    const double updates = std::round(epochs.positive() * double(settings.n));
    if (updates < 1 || updates > double(kMostSteps)) {
      epochs.fail(fmt::format("times n is {} steps; it must be from 1 to {}", updates, kMostSteps));
    }
    steps = u64(updates);
  }
  if (settings.single_pass && steps > settings.n) {
    (epochs ? epochs : steps_field)
        .fail(fmt::format(
            "asks for {} updates, but a single pass has only n = {}; raise n or sample with replacement",
            steps, settings.n));
  }
  return steps;
}

std::vector<u64> read_checkpoints(const Field& field, u64 steps, bool steps_vary) {
  std::vector<u64> times = {steps};
  if (field && field->list() != nullptr) {
    if (field->list()->size() > kMostCheckpoints)
      field.fail(fmt::format("may list at most {} values", kMostCheckpoints));
    for (const Field& item : field.items()) {
      const u64 t = item.count(1, kMostSteps);
      if (t > steps && !steps_vary)
        item.fail(fmt::format("has t = {}, beyond steps = {}; drop it or raise steps", t, steps));
      if (t < steps) times.push_back(t);
    }
  } else {
    const u64 count = field.count(1, kMostCheckpoints, 20);
    for (u64 i = 0; i + 1 < count; ++i)
      times.push_back(u64(std::round(std::pow(double(steps), double(i) / double(count - 1)))));
  }
  std::sort(times.begin(), times.end());
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return times;
}

std::vector<Metric> read_metrics(const Field& field) {
  if (!field) return {kStabilityH, kStabilityPinv, kExcessRisk};
  std::vector<Metric> metrics;
  for (const Field& item : field.items()) {
    const auto metric = Metric(item.choice(metric_names()));
    if (std::count(metrics.begin(), metrics.end(), metric) == 0) metrics.push_back(metric);
  }
  if (metrics.empty()) field.expected("a list of at least one metric");
  return metrics;
}

ScheduleSpec read_schedule(const Field& field, bool kind_varies, std::vector<std::string>& warnings) {
  using Kind = ScheduleSpec::Kind;
  static const Names kinds = {"constant", "harmonic", "lemma-5.2", "prop-4.6", "prop-4.8", "lemma-e.1"};
  field.expect_keys("schedule");
  ScheduleSpec spec;
  spec.kind = Kind(field["kind"].choice(kinds));
  spec.where = field["kind"].where();
  const auto wanted = [&](const Field& key, bool used) {
    if (used || !key) return used;
    key.real();
    if (!kind_varies)
      warnings.push_back(
          fmt::format("{} has no effect when kind is \"{}\"", key.where(), kinds[int(spec.kind)]));
    return false;
  };
  if (wanted(field["eta"], spec.kind == Kind::kConstant || spec.kind == Kind::kHarmonic))
    spec.eta = field["eta"].positive();
  if (wanted(field["c"], spec.kind == Kind::kHarmonic)) spec.c = field["c"].positive();
  if (wanted(field["theta"], spec.kind == Kind::kLemmaE1)) spec.theta = field["theta"].between(0, 1, 0.5);
  if (spec.kind == Kind::kProp46) spec.theta = 1;
  if (spec.kind == Kind::kProp48) spec.theta = 0;
  return spec;
}

}  // namespace

const Names& metric_names() {
  static const Names names = {"stability_H",        "stability_Pinv", "stability_I",          "excess_risk",
                              "generalization_gap", "loss_stability", "empirical_excess_risk"};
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

Settings read_settings(const Value& document, Varying varying) {
  const Field root(document, "");
  root.expect_keys("");
  // A key under the wrong table must be reported as that, not as missing.
  root["schedule"].expect_keys("schedule");
  root["model"].expect_keys("model");
  Settings settings;
  settings.single_pass = root["sampling"].choice({"with-replacement", "single-pass"}) == 1;
  settings.checkpoints = read_checkpoints(root["checkpoints"], read_length(root, settings), varying.length);
  settings.seed = root["seed"].count(0, kLargestSeed, 0);
  settings.replicates = root["replicates"].count(1, kMostReplicates, 4096);
  settings.weighted = root["estimator"].choice({"weighted", "plain"}) == 0;
  settings.twins = int(root["twins"].count(1, kMostTwins, settings.weighted ? 16 : 1));
  if (const Field target = root["target_error"]) {
    settings.target_error = target.positive();
    if (settings.target_error >= 1) target.expected("a relative error below 1, such as 0.02");
  }
  settings.metrics = read_metrics(root["metrics"]);
  settings.precision = Settings::PrecisionChoice(root["precision"].choice({"auto", "f32", "f64"}));
  if (const Field start = root["start"]; start && start->text() == nullptr) {
    settings.start = {start.reals(), start.where()};
  } else {
    settings.start_at_optimum = start.choice({"zero", "optimum"}) == 1;
  }
  settings.preconditioner = read_preconditioner(root);
  settings.schedule = read_schedule(root["schedule"], varying.schedule, settings.warnings);
  settings.model = read_model(root, varying.model);
  return settings;
}

}  // namespace twinsgd
