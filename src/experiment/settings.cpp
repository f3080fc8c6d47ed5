#include "experiment/settings.hpp"

#include <bit>
#include <cmath>

#include "experiment/keys.hpp"
#include "experiment/point_context.hpp"
#include "models/models.hpp"
#include "stages/kinds.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

constexpr u64 kMostSteps = 1'000'000'000'000;
constexpr u64 kMostReplicates = u64(1) << 38;  // Streams number 2^40 draws, and a tier may take four each.
constexpr u64 kMostCheckpoints = 1000;
constexpr u64 kMostTwins = 1024;
constexpr u64 kLeastAimedSample = 16;
constexpr u64 kTierRatio = 3;
constexpr u64 kDrawsPerTier = 512;
/// Up to this many parameters H costs next to nothing, and it helps to aim the twins.
constexpr std::size_t kCheapH = 256;

OrderKind read_order(const Field& root) {
  Names names;
  for (const OrderKind order : OrderKind::all()) names.emplace_back(order.name());
  return OrderKind::all()[root["sampling"].choice(names)];
}

bool is_single_pass(const Field& root) {
  return !read_order(root).visit([]<class Order>(Order) { return Order::kRevisits; });
}

void check_draws(const Field& root, const Settings& settings) {
  const Method& method = settings.method;
  const Field length = root["epochs"] ? root["epochs"] : root["steps"];
  if (method.revisits() && method.has_epochs() && method.batch > settings.n) {
    root["batch"].fail(formatted(
        "is {}, but \"{}\" can take at most n = {} points at once; lower it, or sample with replacement",
        method.batch, method.order.name(), settings.n));
  }
  if (settings.steps() > kMostSteps / method.batch)
    length.fail(formatted("times batch is more than {} gradients; lower one of them", kMostSteps));
  if (!method.revisits() && settings.steps() * method.batch > settings.n) {
    length.fail(formatted(
        "asks for {} updates{}, but a single pass has only n = {}; raise n or sample with replacement",
        settings.steps(), method.batch > 1 ? formatted(" of batch = {}", method.batch) : "", settings.n));
  }
}

void read_estimator(const Field& root, Settings& settings) {
  const std::size_t estimator = root["estimator"].choice({"auto", "weighted", "plain"});
  settings.automatic = estimator == 0;
  const Field twins = root["twins"];
  const bool unnamed = twins->text() != nullptr && same_name(*twins->text(), "auto");
  settings.chooses_twins = settings.automatic && unnamed;
  // So few slots are all hit often, so aiming adds little, and twins that share a base say less than pairs.
  // An early checkpoint still gains from both.
  const bool tiny = settings.chooses_twins && settings.n < kLeastAimedSample &&
                    settings.checkpoints[0] * settings.method.batch > settings.n;
  settings.weighted = estimator != 2 && !tiny;
  settings.twins = !unnamed ? int(twins.count(1, kMostTwins)) : settings.weighted ? kUsualTwins : 1;
}

void read_replicates(const Field& root, Settings& settings) {
  if (const Field target = root["target_error"]) {
    settings.target_error = target.positive();
    if (settings.target_error >= 1) target.expected("a relative error below 1, such as 0.02");
  }
  const Field replicates = root["replicates"];
  settings.chooses_replicates = replicates->text() != nullptr && same_name(*replicates->text(), "auto");
  if (!settings.chooses_replicates) {
    settings.replicates = replicates.count(1, kMostReplicates);
  } else if (settings.target_error == 0) {
    settings.replicates = 64 * kUsualReplicates;
  } else {
    // Enough for values whose deviation is a hundred times their mean.
    settings.replicates = std::bit_ceil(
        u64(std::clamp(std::pow(100 / settings.target_error, 2), 0x1p22, double(kMostReplicates))));
  }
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

bool needs_H(Metric metric) {
  return metric == kStabilityH || metric == kExcessRisk || metric == kEmpiricalExcessRisk;
}

std::string why_no_H(const Settings& settings, Inputs& inputs) {
  const ModelSpec& model = settings.model;
  if (model.kind->lacks_H != nullptr) return model.kind->lacks_H(settings.load_model(inputs));
  // Only an attempt can tell whether there is an optimum.
  return model.kind->has_pool() && model.pool.lambda == 0 ? inputs.geometry(inputs.load(model, {}))->lacks_H
                                                          : "";
}

/// Empty if it exists.
std::string why_no_metric(Metric metric, const Settings& settings) {
  if (counts_mistakes(metric) && !settings.model.has_classes())
    return formatted("the {} model has no classes to get wrong; remove it, or use generalization_gap",
                     settings.model.kind->name);
  if (needs_H(metric) && !settings.lacks_H.empty())
    return formatted("that needs H and the optimum, and {}; remove it", settings.lacks_H);
  if (metric == kEmpiricalExcessRisk && settings.model.kind->has_pool() && settings.model.pool.lambda == 0)
    return "with lambda = 0 a sample may have no optimum; remove it, or use train_loss";
  if (metric == kStabilityPinv && settings.preconditioner.is_from_sample())
    return "each run has its own P; remove it, or use stability_H or stability_I";
  return {};
}

void read_point_metrics(const Field& root, Settings& settings) {
  std::vector<Metric>& metrics = settings.metrics;
  if (root["metrics"]) {
    metrics = read_metrics(root["metrics"]);
  } else {
    metrics = settings.lacks_H.empty() ? std::vector{kStabilityH, kStabilityPinv, kExcessRisk}
                                       : std::vector{kDistance, kGeneralizationGap, kTestLoss};
    std::erase_if(metrics, [&](Metric metric) { return !why_no_metric(metric, settings).empty(); });
    if (const Field compared = root["compare"]["metric"];
        compared && !contains(metrics, read_measured_metric(compared, all_metrics())))
      metrics.push_back(read_measured_metric(compared, all_metrics()));
  }
  for (const Metric metric : metrics) {
    if (const std::string why = why_no_metric(metric, settings); !why.empty())
      root["metrics"].fail(formatted("has {}, but {}", name_of(metric), why));
  }
}

}  // namespace

std::vector<Metric> all_metrics() {
  std::vector<Metric> all(kMetrics);
  for (int i = 0; i < kMetrics; ++i) all[i] = Metric(i);
  return all;
}

std::vector<Metric> read_metrics(const Field& field) {
  std::vector<Metric> metrics;
  for (const Field& item : field.items()) {
    const auto metric = Metric(item.choice(metric_names()));
    if (!contains(metrics, metric)) metrics.push_back(metric);
  }
  if (metrics.empty()) field.expected("a list of at least one metric");
  return metrics;
}

Metric read_measured_metric(const Field& field, const std::vector<Metric>& measured) {
  if (!field) field.expected("one of the metrics");
  const auto metric = Metric(field.choice(metric_names()));
  if (!contains(measured, metric))
    field.fail(formatted("is {}, which is not measured; add it to metrics", name_of(metric)));
  return metric;
}

u64 fresh_seed(u64 seed) {
  const u64 fresh = scramble(seed + 1) >> 33;
  return fresh == seed ? fresh + 1 : fresh;
}

const Names& metric_names() {
  static const Names names = [] {
    Names all;
    for (const MetricEntry& entry : kMetricTable) all.emplace_back(entry.name);
    return all;
  }();
  return names;
}

LoadedModel Settings::load_model(Inputs& inputs) const {
  LoadedModel loaded = inputs.load(model, preconditioner);
  loaded.user_coordinates = !method.is_rotation_invariant();
  // Such a run holds no d x d matrix of its own.
  const bool lean =
      preconditioner.is_from_sample() && preconditioner.estimate->shape != EstimateSpec::Shape::kFull;
  loaded.skips_H = lean && loaded.parameters > kCheapH && !start.at_optimum &&
                   std::none_of(metrics.begin(), metrics.end(), needs_H);
  return loaded;
}

bool Settings::has_tuned_parts() const {
  // They take known noise off these two.
  if (literal && (contains(metrics, kGeneralizationGap) || contains(metrics, kLossStability))) return false;
  return !untuned && model.kind->tuned && lacks_H.empty() && !model.pool.data.test.is_given() &&
         !method.untuned &&
         std::ranges::all_of(metrics, [](Metric metric) { return metric < kTunedMetrics; });
}

bool Settings::steps_as_network() const {
  return !has_tuned_parts() && model.kind->as_network != nullptr && !method.averages() &&
         preconditioner.kind == PreconditionerSpec::Kind::kIdentity && !preconditioner.normalize &&
         std::ranges::all_of(stages,
                             [](const StageSpec& stage) { return stage.tuned || stage.weight_decay; });
}

StageCost Settings::stage_cost(const LoadedModel& loaded) const {
  const Sizes sizes{loaded.layers,          double(loaded.parameters), double(n),
                    double(method.batch),   model.pool.lambda,         model.kind->has_pool(),
                    model.kind->has_hessian};
  StageCost total{sizes.batch * (sizes.parameters + 8), {}, "lower twins or batch, or use a smaller model"};
  for (const StageSpec& stage : stages) {
    const StageCost cost = stage.cost ? stage.cost(sizes) : StageCost();
    total.work += cost.work;
    total.footprint.each_update += cost.footprint.each_update;
    total.footprint.at_times += cost.footprint.at_times;
    if (!cost.remedy.empty()) total.remedy = cost.remedy;
  }
  return total;
}

double Settings::unaimed_share() const {
  return std::ranges::max(stages, {}, &StageSpec::unaimed_share).unaimed_share;
}

u64 Settings::planned_replicates() const {
  return chooses_replicates && target_error == 0 ? kUsualReplicates
                                                 : likely_replicates(replicates, target_error);
}

int Settings::twins_in_use() const {
  return std::any_of(metrics.begin(), metrics.end(), needs_twins) ? twins : 0;
}

std::vector<std::vector<u64>> Settings::tiers() const {
  std::vector<std::vector<u64>> groups;
  auto end = checkpoints.end();
  // Choosing a tier's twins costs a few hundred draws, which a short run would not win back.
  // Nor is there much to win where most twins are not aimed.
  while (weighted && twins_in_use() > 0 && unaimed_share() < 0.5 &&
         groups.size() < steps() * method.batch / kDrawsPerTier) {
    const auto first = std::upper_bound(checkpoints.begin(), end, end[-1] / kTierRatio);
    // Nor would a tier that takes only a small part of the checkpoints off this one.
    if (2 * (first - checkpoints.begin()) < end - first) break;
    groups.emplace_back(first, end);
    end = first;
  }
  groups.emplace_back(checkpoints.begin(), end);
  return groups;
}

u64 Settings::sample_work() const {
  const u64 draws = steps() * method.batch;
  const bool listed = model.kind->tuned == Quadratic{} && has_tuned_parts() && draws <= kMostListedDraws;
  const bool needed = contains(metrics, kGeneralizationGap) || contains(metrics, kEmpiricalExcessRisk) ||
                      contains(metrics, kTrainLoss) || contains(metrics, kTrainError);
  return needed && !listed && !model.pool.split ? long_pass(n, draws) : 0;
}

u64 Settings::updates_each() const {
  u64 updates = 0;
  for (const std::vector<u64>& tier : tiers()) updates += tier.back();
  return updates;
}

u32 read_batch(const Field& root) { return u32(root["batch"].count(1, kLargestSample, 1)); }

u64 read_sample_size(const Field& root) {
  if (!root["n"] && root["model"]["test_data"]) return root.context().rows_of_data();
  if (root["n"] || root["epochs"] || !is_single_pass(root)) return root["n"].count(1, kLargestSample);
  return read_steps(root) * read_batch(root);
}

u64 read_steps(const Field& root) {
  const Field epochs = root["epochs"];
  if (!epochs) return root["steps"].count(1, is_single_pass(root) ? kLargestSample : kMostSteps);
  if (root["steps"]) epochs.fail("and steps are both set; keep one");
  const u64 n = read_sample_size(root);
  const u64 batch = read_batch(root);
  if (batch > n)
    root["batch"].fail(formatted("is {}, so an epoch of n = {} points has no update; lower it", batch, n));
  const u64 each = n / batch;
  const double updates = std::round(epochs.positive() * double(each));
  if (updates < 1 || updates > double(kMostSteps))
    epochs.fail(formatted("times {} is {} steps; it must be from 1 to {}", batch > 1 ? "n / batch" : "n",
                          updates, kMostSteps));
  return u64(updates);
}

StartSpec read_start(const Field& start) {
  // A lone word is more likely a misspelt choice than a formula.
  const std::string* text = start->text();
  if (text == nullptr || text->find_first_of("0123456789()+-*/^") != std::string::npos)
    return {read_numbers(start)};
  const std::size_t choice = start.choice({"zero", "optimum", "random"});
  return {{{}, start.where()}, choice == 1, choice == 2};
}

Settings read_settings(const Value& document, const Attachments& attachments, Varying varying,
                       Inputs& inputs) {
  PointContext context(document, attachments, varying, inputs);
  const Field& root = context.root();
  root.expect_keys("");
  // A key under the wrong table must be reported as that, not as missing.
  root["schedule"].expect_keys("schedule");
  root["model"].expect_keys("model");
  Settings settings;
  settings.method.order = read_order(root);
  settings.method.batch = read_batch(root);
  settings.stages = read_stages(root, varying.optimizer, settings.method);
  if (const Field nesterov = root["optimizer"]["nesterov"];
      settings.method.rule.is<Sgd>() && nesterov.flag() && !varying.momentum)
    nesterov.fail("has no effect without momentum; set optimizer.momentum, such as 0.9");
  settings.checkpoints = read_checkpoints(root["checkpoints"], read_steps(root), varying.length);
  settings.n = read_sample_size(root);
  check_draws(root, settings);
  settings.seed = root["seed"].count(0, kLargestSeed);
  read_replicates(root, settings);
  read_estimator(root, settings);
  using Choice = Settings::PrecisionChoice;
  settings.precision =
      std::array{Choice::kAuto, Choice::kF32, Choice::kF64}[root["precision"].choice({"auto", "f32", "f64"})];
  settings.start = read_start(root["start"]);
  settings.preconditioner = read_preconditioner(root, varying.estimate);
  settings.schedule = read_schedule(root["schedule"], settings.steps(), varying.schedule, varying.length);
  settings.model = read_model(root["model"], varying.model);
  settings.lacks_H = why_no_H(settings, inputs);
  read_point_metrics(root, settings);
  settings.removes = root["neighbour"].choice({"replace", "remove"}) == 1;
  settings.method.untuned |= settings.removes;
  settings.pairs = read_pair_spec(root, settings.model.kind->has_pool(), settings.metrics);
  if (settings.preconditioner.is_from_sample() && settings.schedule.uses_geometry())
    root["schedule"]["kind"].fail(
        "needs the constants of a fixed P, but each run estimates its own; use \"constant\" or \"harmonic\"");
  settings.conjectures = read_conjectures(root["conjecture"], settings.metrics);
  if (const Field eta = root["schedule"]["eta"]; eta && !settings.schedule.takes_eta() &&
                                                 !context.was_named("eta") && !varying.schedule &&
                                                 !varying.formula) {
    eta.fail(settings.schedule.formula.empty()
                 ? formatted("has no effect when kind is \"{}\"; remove it, or change schedule.kind",
                             settings.schedule.kind->name)
                 : "has no effect, since schedule.formula does not use it; write eta in the formula, or "
                   "remove the key");
  }
  return settings;
}

Value without_unused_keys(const Value& document, const Attachments& attachments, Varying varying,
                          Inputs& inputs) {
  const Settings settings = read_settings(with_defaults(document), attachments, varying, inputs);
  Value kept = document;
  const auto keep_only = [&](const std::string& table, const Names& keys) {
    for (const std::string_view key : keys_of(table)) {
      if (key != "kind" && key != "d" && !contains(keys, key))
        kept = kept.with({table, std::string(key)}, nullptr);
    }
  };
  if (varying.model) keep_only("model", settings.model.kind->keys);
  for (const std::string_view key :
       settings.preconditioner.estimate
           ? unused_keys(Field(document, "")["preconditioner"], *settings.preconditioner.estimate)
           : Names())
    kept = kept.with({"preconditioner", std::string(key)}, nullptr);
  if (varying.schedule) keep_only("schedule", settings.schedule.kind->keys);
  if (varying.formula && !settings.schedule.takes_eta()) kept = kept.with({"schedule", "eta"}, nullptr);
  if (settings.method.rule.is<Sgd>() && Field(kept, "")["optimizer"]["nesterov"])
    kept = kept.with({"optimizer", "nesterov"}, nullptr);
  if (const Value* optimizer = document.find("optimizer");
      varying.optimizer && optimizer != nullptr && optimizer->table() != nullptr)
    keep_only("optimizer",
              keys_of_kind("optimizer", kind_in(Field(document, "")["optimizer"], optimizer_table()).name));
  if (const Value* given = document.find("checkpoints"); given != nullptr && given->list() != nullptr) {
    Value::List times;
    for (const u64 t : settings.checkpoints) times.emplace_back(std::int64_t(t), given->origin());
    const Value listed(std::move(times), given->origin());
    kept = kept.with({"checkpoints"}, &listed);
  }
  return kept;
}

}  // namespace twinsgd
