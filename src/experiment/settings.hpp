// One point of an experiment, typed and checked as far as is possible without its geometry.
#pragma once

#include "experiment/conjecture.hpp"
#include "experiment/keys.hpp"
#include "experiment/pair_spec.hpp"
#include "models/inputs.hpp"
#include "schedules/schedules.hpp"
#include "stages/stages.hpp"

namespace twinsgd {

const Names& metric_names();
std::vector<Metric> all_metrics();
std::vector<Metric> read_metrics(const Field& field);
/// Refuses one that is not among the `measured`.
Metric read_measured_metric(const Field& field, const std::vector<Metric>& measured);

inline constexpr u64 kLargestSample = 2'000'000'000;
inline constexpr int kUsualTwins = 16;
/// With no target_error, replicates = "auto" starts with these, and doubles them while an interval cannot be
/// trusted.
inline constexpr u64 kUsualReplicates = 4096;

/// How many of at most so many replicates to plan for. A value's deviation is typically near its mean.
inline u64 likely_replicates(u64 most, double target_error) {
  return target_error > 0 ? u64(std::min(double(most), 1024 + 1 / (target_error * target_error))) : most;
}

struct Settings {
  u64 n = 0, seed = 0, replicates = 0;
  bool chooses_replicates = false;  ///< `replicates` is then a ceiling.
  bool automatic = false;  ///< estimator = "auto", which starts from these two and may improve on them.
  bool weighted = true;
  int twins = 0;
  bool chooses_twins = false;
  bool is_simulated = true;  ///< False where only exact values and bounds are wanted.
  double target_error = 0;   ///< 0 for none.
  std::vector<u64> checkpoints;
  std::vector<Metric> metrics;
  std::vector<StageSpec> stages;
  Method method;
  enum class PrecisionChoice { kAuto, kF32, kF64 } precision = PrecisionChoice::kAuto;
  StartSpec start;
  PreconditionerSpec preconditioner;
  ScheduleSpec schedule;
  ModelSpec model;
  std::string lacks_H;  ///< See Geometry.

  bool removes = false;  ///< neighbour = "remove"
  bool literal = false;  ///< See Problem.
  bool untuned = false;  ///< For a reducer that only the definition has.
  PairSpec pairs;
  std::vector<Conjecture> conjectures;

  u64 steps() const { return checkpoints.back(); }
  LoadedModel load_model(Inputs& inputs) const;
  /// Whether the tuned steppers have its model, its data, and all of its stages and metrics. If not, it runs
  /// by the definition.
  bool has_tuned_parts() const;
  /// Whether, of the rest, the network stepper takes its updates.
  bool steps_as_network() const;
  /// Of all its stages together. Throws an InputError if one cannot serve the model.
  StageCost stage_cost(const LoadedModel& loaded) const;
  /// See SampleDesign.
  double unaimed_share() const;
  /// How many to plan for, before any has run.
  u64 planned_replicates() const;
  /// The twins that are simulated: none unless a metric needs them.
  int twins_in_use() const;
  /// The checkpoints in groups that have twins of their own, latest first.
  std::vector<std::vector<u64>> tiers() const;
  /// Over all tiers.
  u64 updates_each() const;
  /// As Problem::sample_work().
  u64 sample_work() const;
  double pair_steps_each() const {
    return double(updates_each()) * std::max(1, twins_in_use()) + double(sample_work());
  }
};

/// Whether the keys that others depend on vary within the sweep, which excuses those that go unused.
struct Varying {
  bool model = false, schedule = false, formula = false, optimizer = false, momentum = false, length = false,
       estimate = false;
};

/// The document has its defaults. `inputs` is used only for formulas and lists of steps.
Settings read_settings(const Value& document, const Attachments& attachments, Varying varying,
                       Inputs& inputs);

/// The document less what only `varying` excuses, so that it is valid by itself.
Value without_unused_keys(const Value& document, const Attachments& attachments, Varying varying,
                          Inputs& inputs);

/// Another seed, which shares no stream with this one.
u64 fresh_seed(u64 seed);

/// Some of the settings, for formulas that need them before the rest.
u64 read_sample_size(const Field& root);
u64 read_steps(const Field& root);
u32 read_batch(const Field& root);
StartSpec read_start(const Field& start);

}  // namespace twinsgd
