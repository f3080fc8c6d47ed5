// validate(): runs the studies and the algebraic checks, and writes their joint folder.

#include <utility>

#include "commands/output.hpp"
#include "experiment/sweep.hpp"
#include "report/report.hpp"
#include "search/instance_file.hpp"
#include "support/format.hpp"
#include "validate/algebra.hpp"
#include "validate/scoreboard.hpp"
#include "validate/studies.hpp"

namespace twinsgd {
namespace {

constexpr const char* kComparison = "preconditioners";
constexpr const char* kCovarianceLemma = "lemma-d.3";
constexpr u64 kThoroughFactor = 64;

struct Subject {
  const char* name;
  Checks (*check)(int instances) = nullptr;  ///< Null if studies judge it.
};

constexpr Subject kSubjects[] = {
    {"eq-3"},
    {"example-3.4", check_inexact_newton},
    {"example-3.5", check_jacobi},
    {"lemma-3.6", check_cocoercivity},
    {"lemma-4.3"},
    {"lemma-4.4"},
    {"prop-4.6"},
    {"prop-4.8"},
    {"prop-4.10"},
    {"theorem-5.1"},
    {"lemma-5.2"},
    {"cor-5.3"},
    {"cor-5.4"},
    {"example-a.1", check_logistic_smoothness},
    {"lemma-b.2", check_contraction},
    {"cor-c.3", check_best_preconditioner},
    {"lemma-d.1", check_growth},
    {kCovarianceLemma, check_sample_covariance},
    {"lemma-d.5"},
    {"lemma-d.7", check_capped_harmonic},
    {"lemma-e.1"},
    {"lemma-f.1", check_gradient_at_minimiser},
    {"lemma-g.3", check_decaying_steps},
    {kComparison},
};

std::vector<std::string> chosen_claims(const std::vector<std::string>& given) {
  Names known;
  for (const Subject& subject : kSubjects) known.emplace_back(subject.name);
  if (given.empty()) return {known.begin(), known.end()};
  std::vector<std::string> chosen;
  for (const std::string& name : given) {
    chosen.emplace_back(nearest(name, known));
    if (!name.empty() && same_name(name, chosen.back())) continue;
    throw InputError(
        formatted("no claim is named \"{}\"; {} claims are {}", name,
                  chosen.back().empty() ? "the" : formatted("did you mean {}? The", chosen.back()),
                  joined(known, ", ")));
  }
  return chosen;
}

/// Each preconditioner at the step with the least exact risk. Choosing by the measurement would bias it low.
std::string comparison_csv(const std::vector<PointResult>& points) {
  std::string csv = "turn,preconditioner,eta,excess_risk,stderr,effective_dimension,sample_size\n";
  for (auto first = points.begin(); first != points.end();) {
    const auto last = std::find_if(
        first, points.end(), [&](const PointResult& point) { return point.swept[1] != first->swept[1]; });
    const PointResult& best = *std::min_element(first, last, [](const PointResult& a, const PointResult& b) {
      return a.estimates.at(0).exact < b.estimates.at(0).exact;
    });
    add_number(csv, std::stod(best.swept[0]) - std::stod(points[0].swept[0]));
    add_text(csv, best.swept[1]);
    for (const double number :
         {std::stod(best.swept[2]) / best.facts.updates, best.estimates[0].mean,
          best.estimates[0].standard_error, best.facts.effective_dimension, best.facts.sample_size}) {
      add_number(csv, number);
    }
    end_row(csv);
    first = last;
  }
  return csv;
}

class Validator {
 public:
  Validator(const std::vector<std::string>& claims, bool thorough, const RunOptions& options)
      : claims_(chosen_claims(claims)), thorough_(thorough), options_(options) {
    if (options_.out.empty()) options_.out = std::filesystem::path("results") / "validate";
    options_.shard.reset();
    std::erase_if(studies_, [&](const Study& study) { return chosen_in(study).empty(); });
    std::erase_if(witnesses_, [&](const Witness& witness) { return !contains(claims_, witness.claim); });
    // Most studies choose their back end for the same reason, which is given once.
    options_.on_message = [say = options.on_message, this](const std::string& message) {
      if (say && (!message.starts_with("using ") || std::exchange(last_choice_, message) != message))
        say(message);
    };
    record_.name = "validate";
    record_.studies.emplace();
    record_.summary.swept_keys = {"study"};
  }

  Validation run_all() {
    OutputFolder folder(options_.out);
    require_free(folder);
    make_folder(options_.out);
    const auto stopped = [&] { return Validation{options_.out, true, {}}; };
    for (const Study& study : studies_) {
      if (!run_study(study)) return stopped();
    }
    for (const Witness& witness : witnesses_) {
      if (!run_witness(witness)) return stopped();
    }
    Validation validation{options_.out, false, {}};
    for (const Subject& subject : kSubjects) {
      if (!contains(claims_, subject.name)) continue;
      if (options_.should_stop && options_.should_stop()) return stopped();
      check_algebra(subject);
      for (Score& score : scoreboard_.scores_of(subject.name)) validation.scores.push_back(std::move(score));
    }
    folder.remove("preconditioners.csv");
    if (!comparison_.empty()) folder.replace("preconditioners.csv", comparison_csv(comparison_));
    folder.remove("lemma-d.3.csv");
    if (contains(claims_, kCovarianceLemma)) folder.replace("lemma-d.3.csv", sample_covariance_csv());
    folder.replace("claims.csv", csv_headers({"study"}).claims + rows_);
    folder.replace("scoreboard.csv", scoreboard_csv(validation.scores));
    folder.replace("run.json", encode(record_));
    if (options_.report) write_report(folder);
    return validation;
  }

 private:
  std::filesystem::path folder_of(const Study& study) const { return options_.out / "studies" / study.name; }
  std::filesystem::path search_folder(const Witness& witness) const {
    return options_.out / "searches" / witness.name();
  }

  std::vector<std::string> chosen_in(const Study& study) const {
    std::vector<std::string> claims = study.claims();
    std::erase_if(claims, [&](const std::string& claim) { return !contains(claims_, claim); });
    return claims;
  }

  void require_free(const OutputFolder& folder) const {
    folder.require_free({"claims.csv", "scoreboard.csv", "run.json"});
    if (options_.report) folder.require_free({"report.html"});
    for (const std::string name : {kComparison, kCovarianceLemma}) {
      if (!contains(claims_, name)) continue;
      folder.require_free({name + ".csv"});
      if (options_.report) folder.require_free({"figures/" + name + ".svg"});
    }
    const auto require_free_for = [&](const Study& study, const std::vector<std::string>& keys, bool report) {
      const OutputFolder own(folder_of(study));
      own.require_free({study.file()});
      require_free_for_run(own, keys, report);
    };
    for (const Witness& witness : witnesses_) {
      require_free_for(witness.study_of(""), {}, false);
      if (thorough_) require_free_for_search(OutputFolder(search_folder(witness)), false);
    }
    for (const Study& study : studies_) {
      const std::vector<std::string> keys = Sweep(Experiment::from_text(study.text)).keys();
      require_free_for(study, keys, options_.report);
      if (options_.report) folder.require_free(possible_figures(keys, study.name + '-'));
    }
  }

  void take(PointResult point, const std::string& study, const std::string& settings = "") {
    const std::string place = point.swept.empty() ? study : formatted("{} point {}", study, point.point);
    scoreboard_.add(point, place, settings);
    point.swept = {study};
    rows_ += csv_rows(point).claims;
  }

  /// This and the two that follow return false if they were stopped.
  bool run_study(const Study& study) {
    options_.on_message(formatted("{}: {}", study.name, study.title()));
    record_.studies->emplace_back(study.name, study.title());
    return simulate(study, options_);
  }

  bool run_witness(const Witness& witness) {
    RunOptions options = options_;
    options.report = false;
    options.on_point = nullptr;
    std::string instance;
    if (thorough_) {
      options.on_message(formatted("{}: searching for the tightest instance", witness.name()));
      options.out = search_folder(witness);
      const Experiment ranges = Experiment::from_text(witness.ranges.text, witness.ranges.name);
      const SearchResult found = search(ranges, witness.claim, witness.form, options);
      if (found.stopped) return false;
      instance = head_of(found.file, SIZE_MAX);
    } else {
      instance = witness.stored_instance();
      options.on_progress = nullptr;
    }
    return simulate(witness.study_of(instance), options, &witness);
  }

  bool simulate(const Study& study, RunOptions options, const Witness* witness = nullptr) {
    const std::vector<std::string> claims = chosen_in(study);
    Experiment experiment = Experiment::from_text(study.text, study.name);
    if (const Value* replicates = experiment.document().find("replicates"); thorough_) {
      experiment.set("replicates", std::to_string(kThoroughFactor *
                                                  (replicates == nullptr ? 4096 : *replicates->integer())));
    }
    options.out = folder_of(study);
    options.on_point = [&](PointResult point) {
      if (contains(claims, kComparison)) comparison_.push_back(point);
      std::erase_if(point.claims, [&](const Judgement& row) {
        return !contains(claims, row.claim) || (witness != nullptr && row.form != witness->form);
      });
      take(std::move(point), study.name, witness != nullptr ? witness->settings_in(study) : "");
    };
    const RunSummary summary = run(experiment, options);
    if (summary.stopped) return false;
    OutputFolder(options.out).replace(study.file(), study.text);
    if (record_.summary.backend != "cuda") {
      record_.summary.backend = summary.backend;
      record_.summary.device = summary.device;
    }
    record_.summary.simulation_seconds += summary.simulation_seconds;
    record_.summary.pair_steps += summary.pair_steps;
    for (const std::string& warning : summary.warnings)
      record_.summary.warnings.push_back(formatted("{}: {}", study.name, warning));
    return true;
  }

  void check_algebra(const Subject& subject) {
    PointResult point;
    if (subject.check != nullptr) point.claims = subject.check(thorough_ ? 10000 : 2000);
    for (Judgement& row : point.claims) row.claim = subject.name;
    take(std::move(point), "algebra");
  }

  const std::vector<std::string> claims_;
  const bool thorough_;
  RunOptions options_;
  RunRecord record_;
  Scoreboard scoreboard_;
  std::string rows_;
  std::vector<PointResult> comparison_;
  std::vector<Study> studies_ = all_studies();
  std::vector<Witness> witnesses_ = all_witnesses();
  std::string last_choice_;
};

}  // namespace

Validation validate(const std::vector<std::string>& claims, bool thorough, const RunOptions& options) {
  return Validator(claims, thorough, options).run_all();
}

}  // namespace twinsgd
