// search(): finds where a claim is tightest, and runs that instance afresh for a verdict.
#include <deque>

#include "commands/output.hpp"
#include "engine/scheduler.hpp"
#include "engine/workers.hpp"
#include "experiment/keys.hpp"
#include "search/climb.hpp"
#include "search/instance_file.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

constexpr std::size_t kStarts = 16, kMostSweepPoints = 64;

/// The run for the verdict has as many replicates as put the bound this many standard errors from the mean. A
/// verdict needs 5.2.
constexpr double kErrorsToSettle = 10;
constexpr double kLeastReplicates = 2048, kMostReplicates = 1 << 24, kMostVerdictSeconds = 10;

/// An experiment with only what the claim needs.
struct Question {
  ClaimName claim;
  Experiment experiment;
};

Question question_of(const Experiment& experiment, const std::string& name, const std::string& form) {
  if (!form.empty() && form != "printed" && form != "corrected")
    throw InputError(formatted("--form must be printed or corrected, not \"{}\"", abridged(form)));
  Value document = experiment.document();
  for (const std::string key :
       {"conjecture", "compare", "target_error", "replicates", "quantiles", "influence", "keep_pairs"})
    document = document.with({key}, nullptr).with({"sweep", key}, nullptr);
  for (const auto& entry : searched_keys(document)) document = document.with({"sweep", entry.first}, nullptr);
  const Value filled = with_defaults(document.with({"sweep"}, nullptr));
  const Field listed = Field(filled, "")["metrics"];
  const std::vector<Metric> measured = listed ? read_metrics(listed) : all_metrics();
  const auto asking = [&](const std::vector<Metric>& metrics) {
    Value::List names;
    for (const Metric metric : metrics) names.emplace_back(std::string(name_of(metric)), document.origin());
    return experiment.with_document(with_setting(document, "metrics", Value(names, document.origin()))
                                        .with({"sweep", "metrics"}, nullptr));
  };

  Names known = claim_names();
  const Field conjectures = Field(experiment.document(), "")["conjecture"];
  for (const Field& table : conjectures ? conjectures.items() : std::vector<Field>()) {
    if (!table["name"] || table["name"]->text() == nullptr) table["name"].expected("a name in quotes");
    if (known.emplace_back(*table["name"]->text()) != name) continue;
    if (!form.empty())
      throw InputError(formatted("--form is for the paper's claims, and {} is a conjecture; leave it out",
                                 abridged(name)));
    document = document.with({"conjecture"}, &*table);
    std::vector<Metric> metrics = {read_measured_metric(table["metric"], measured)};
    const Field bound = table[table["upper"] ? "upper" : "lower"];
    for (const Metric metric : metrics_named_in(bound && bound->text() != nullptr ? *bound->text() : "")) {
      if (contains(measured, metric) && !contains(metrics, metric)) metrics.push_back(metric);
    }
    return {{name, "conjecture"}, asking(metrics)};
  }
  const std::string claim(nearest(name, known));
  if (claim.empty() || !same_name(name, claim) || metrics_for(claim, measured).empty()) {
    throw InputError(formatted(
        "no conjecture, and no claim about a run, is named \"{}\"; {} {}", abridged(name),
        claim.empty() ? "they are" : formatted("did you mean {}? They are", claim), joined(known, ", ")));
  }
  if (form == "corrected" && !has_correction(claim))
    throw InputError(formatted("--form is corrected, but {} has only its printed form; leave it out", claim));
  return {{claim, form.empty() ? "printed" : form}, asking(metrics_for(claim, measured))};
}

class Search {
 public:
  Search(Question question, const RunOptions& options)
      : claim_(std::move(question.claim)),
        experiment_(std::move(question.experiment)),
        sweep_(experiment_),
        options_(options),
        seed_(Field(experiment_.document(), "")["seed"].count(0, kLargestSeed, 0)),
        objective_(claim_, experiment_.attachments(), varying(), inputs_, thread_count(options.threads)) {
    if (sweep_.size() > kMostSweepPoints) {
      Field(experiment_.document(), "")["sweep"].fail(
          formatted("has {} points, and a search takes at most {}; move its ranges to [search]",
                    sweep_.size(), kMostSweepPoints));
    }
    if (options_.out.empty())
      options_.out = std::filesystem::path("results") / (experiment_.name() + "-search");
    options_.shard.reset();
    for (std::size_t point = 0; point < sweep_.size(); ++point) {
      Value document = experiment_.document().with({"sweep"}, nullptr);
      for (const auto& [key, value] : sweep_.choices_at(point)) document = with_choice(document, key, value);
      spaces_.emplace_back(document, experiment_.attachments(), inputs_);
    }
    for (std::size_t i = 0; i < round_up(kStarts, spaces_.size()); ++i)
      climbs_.emplace_back(space_of(i).dimensions(), seed_, i);
  }

  SearchResult execute() {
    OutputFolder folder(options_.out);
    folder.require_free(array_files(experiment_.attachments()));
    require_free_for_search(folder, options_.report);
    // The run for the verdict says which back end it takes, and why.
    RunOptions quiet = options_;
    quiet.on_message = nullptr;
    const OpenBackend backend = open_backend(quiet, hints());
    climb_all(backend);

    SearchResult result{options_.out, claim_.claim, claim_.form};
    result.stopped = signals_.stop;
    std::size_t chosen = 0;
    for (std::size_t i = 0; i < climbs_.size(); ++i) {
      result.instances += climbs_[i].trials();
      if (climbs_[i].best().merit() > climbs_[chosen].best().merit()) chosen = i;
    }
    if (!climbs_[chosen].best().found() && result.stopped) return result;
    if (!climbs_[chosen].best().found()) refuse(climbs_[chosen].best(), result.instances);
    describe(chosen, result);
    write(chosen, backend, folder, result);
    if (!result.stopped) confirm(result);
    return result;
  }

 private:
  const SearchSpace& space_of(std::size_t climb) const { return spaces_[climb % spaces_.size()]; }
  bool may_go_on() const { return !(options_.should_stop && options_.should_stop()); }

  /// Any number may change the length of a run, so listed checkpoints beyond it are left out.
  Varying varying() const {
    Varying varying = sweep_.varying();
    varying.length = varying.momentum = true;
    return varying;
  }

  /// A search by simulation is long enough for any GPU, and one by exact values needs none.
  BackendHints hints() {
    try {
      const Value middle =
          with_defaults(spaces_[0].document_at(SearchSpace::Place(spaces_[0].dimensions(), 0.5)));
      const Settings settings = read_settings(middle, experiment_.attachments(), varying(), inputs_);
      if (settings.model.kind->tuned != Quadratic{} || !settings.method.is_linear()) return {};
    } catch (const InputError&) {
      // Other instances may be valid, and if none is the search says why.
    }
    return {{}, Workload()};
  }

  void climb_all(const OpenBackend& backend) {
    SharedDevices devices(backend, int(climbs_.size()), signals_);
    const auto climb = [&](std::size_t i) {
      const std::unique_ptr<SharedDevices, void (*)(SharedDevices*)> user(
          &devices, [](SharedDevices* all) { all->leave(); });
      climbs_[i].run([&](const SearchSpace::Place& place) {
        if (signals_.stop) throw Interrupted();
        return objective_(space_of(i).document_at(place), devices);
      });
    };
    const Clock::time_point start = Clock::now();
    run_workers(climbs_.size(), signals_, climb, [&] {
      double done = 0;
      for (const Climb& each : climbs_) done += std::min(each.progress(), 1.0) / double(climbs_.size());
      if (options_.on_progress)
        options_.on_progress({done, done > 0 ? seconds_since(start) * (1 - done) / done : kNoValue, 0, 1});
      return may_go_on();
    });
  }

  [[noreturn]] void refuse(const Trial& trial, u64 instances) const {
    if (trial.failure == Trial::Failure::kInvalid) throw InputError(trial.reason);
    if (trial.failure == Trial::Failure::kUnmeasurable) {
      throw InputError(
          formatted("{}: none of {} instances in these ranges can be measured: {}. Narrow the ranges",
                    spaces_[0].where(), instances, trial.reason));
    }
    throw InputError(
        formatted("{}: none of {} instances in these ranges meets the hypotheses of {}, which {}; change the "
                  "ranges, or {}",
                  spaces_[0].where(), instances, abridged(claim_.claim), trial.reason,
                  claim_.form == "conjecture" ? "conjecture.provided" : "the other keys"));
  }

  void describe(std::size_t chosen, SearchResult& result) const {
    const Trial& best = climbs_[chosen].best();
    result.ratio = best.ratio;
    result.exact = best.exact;
    result.t = best.t;
    result.metric = name_of(best.metric);
    result.edges = space_of(chosen).edges_at(climbs_[chosen].best_place());
    for (const auto& choices : {sweep_.choices_at(chosen % spaces_.size()),
                                space_of(chosen).choices_at(climbs_[chosen].best_place())}) {
      for (const auto& [key, value] : choices) result.settings.emplace_back(key, value.toml());
    }
  }

  /// How widely the instance's replicates vary; 0 if that cannot be found.
  double spread_of(const Value& instance, const OpenBackend& backend) {
    double spread = 0;
    SharedDevices devices(backend, 1, signals_);
    run_workers(
        1, signals_, [&](std::size_t) { spread = objective_(instance, devices, true).spread; },
        [&] { return may_go_on(); });
    return spread;
  }

  void write(std::size_t chosen, const OpenBackend& backend, OutputFolder& folder, SearchResult& result) {
    const Trial& best = climbs_[chosen].best();
    Value instance = space_of(chosen).document_at(climbs_[chosen].best_place());
    const double spread = best.exact && !result.stopped ? spread_of(instance, backend) : best.spread;
    result.stopped = signals_.stop;
    const double ceiling =
        std::clamp(kMostVerdictSeconds / best.replicate_seconds, kLeastReplicates, kMostReplicates);
    const double needed = best.gap > 0 ? std::pow(kErrorsToSettle * spread / best.gap, 2) : ceiling;
    result.most_replicates = round_up<u64>(u64(ceiling), 256);
    result.replicates = round_up<u64>(u64(std::clamp(needed, kLeastReplicates, ceiling)), 256);

    const auto set = [&](const std::string& key, auto value) {
      instance = with_setting(instance, key, Value(value, instance.origin()));
    };
    set("replicates", std::int64_t(result.replicates));
    set("seed", std::int64_t(fresh_seed(seed_)));
    instance = without_unused_keys(instance, experiment_.attachments(), varying(), inputs_);
    const bool keeps_earlier =
        result.stopped && is_taken(options_.out / kWorstFile) && is_taken(options_.out / "results.csv");
    result.file = options_.out / (keeps_earlier ? kUnfinishedFile : kWorstFile);
    make_folder(options_.out);
    write_instance(
        folder, result.file.filename(),
        formatted("# The tightest instance that {} search found: a ratio of {:.4g} for {} at t = {}.\n",
                  result.stopped ? "an unfinished" : "a", best.ratio, result.metric, best.t),
        instance, experiment_.attachments());
    if (!result.stopped) folder.remove(kUnfinishedFile);
  }

  void confirm(SearchResult& result) const {
    RunOptions options = options_;
    options.on_point = [&](const PointResult& point) {
      for (const Judgement& row : point.claims) {
        if (!claim_.names(row) || row.verdict == Verdict::kNotApplicable) continue;
        const bool chosen = row.t == result.t && row.metric == result.metric;
        const bool violated = result.verdict && result.verdict->verdict == Verdict::kViolated;
        if (row.verdict == Verdict::kViolated ? chosen || !violated : chosen && !violated)
          result.verdict = row;
      }
      if (options_.on_point) options_.on_point(point);
    };
    result.run = run(Experiment::from_file(result.file), options);
    result.stopped = result.run.stopped;
  }

  const ClaimName claim_;
  const Experiment experiment_;
  const Sweep sweep_;
  RunOptions options_;
  const u64 seed_;
  Inputs inputs_;
  Objective objective_;
  JobSignals signals_;
  std::vector<SearchSpace> spaces_;  ///< One for each point of the sweep.
  std::deque<Climb> climbs_;
};

}  // namespace

SearchResult search(const Experiment& experiment, const std::string& claim, const std::string& form,
                    const RunOptions& options) {
  return Search(question_of(experiment, claim, form), options).execute();
}

}  // namespace twinsgd
