// twinsgd inspect and exact: what is known without simulating.
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/summary.hpp"
#include "engine/run_json.hpp"
#include "experiment/sweep.hpp"
#include "store/csv.hpp"
#include "support/format.hpp"

namespace twinsgd::cli {
namespace {

constexpr std::size_t kMostInspected = 12;

void print_applicability(const std::vector<Judgement>& claims) {
  Rows rows;
  bool applied = false;
  for (const Judgement& claim : claims) {
    const std::vector<std::string> name = {claim.claim, claim.form, claim.metric};
    const bool applies = claim.verdict != Verdict::kNotApplicable;
    const std::string text = applies ? formatted("applies from t = {}", claim.t) : claim.reason;
    if (rows.empty() || !std::equal(name.begin(), name.end(), rows.back().begin())) {
      rows.push_back({claim.claim, claim.form, claim.metric, ""});
      applied = false;
    }
    if (!applied) rows.back()[3] = text;
    applied |= applies;
  }
  print_table(rows);
}

void print_inspected(const std::vector<std::string>& swept_keys, const PointResult& point) {
  if (!swept_keys.empty()) print_text("{}: ", point_title(point, swept_keys));
  if (point.status == Status::kInvalid) {
    print_text("invalid: {}\n", point.reason);
  } else {
    print_facts(point.facts);
    print_applicability(point.claims);
  }
  print_text("\n");
}

std::string exact_header(const std::vector<std::string>& swept_keys) {
  std::string row = header_lead(swept_keys);
  for (const std::string_view name : {column::kT, column::kMetric, column::kExact}) add_text(row, name);
  end_row(row);
  return row;
}

std::string exact_row(const PointResult& point, const Estimate& estimate) {
  std::string row = row_lead(point.point, point.swept);
  add_count(row, estimate.t);
  add_text(row, estimate.metric);
  add_number(row, estimate.exact);
  end_row(row);
  return row;
}

}  // namespace

int inspect_command(const Arguments& arguments) {
  InspectionJson json;
  std::size_t points = 0;
  const Inspection inspection =
      *inspect_each(arguments.experiment(), [&](const auto& swept_keys, const PointResult& point) {
        if (arguments.json) print_text("{}", json.add(swept_keys, point));
        if (++points <= kMostInspected && !arguments.json) print_inspected(swept_keys, point);
      });
  if (arguments.json) {
    print_text("{}", json.end());
  } else {
    if (points > kMostInspected)
      print_text("... and {} more points, which --json lists\n", points - kMostInspected);
    print_text("cost: {} point{}, at most {:.3g} pair-steps; `twinsgd bench` gives this machine's rates\n",
               points, points == 1 ? "" : "s", inspection.pair_steps);
  }
  warn(inspection.warnings);
  return 0;
}

int exact_command(const Arguments& arguments) {
  if (arguments.best) {
    const Experiment experiment = arguments.experiment();
    std::fputs(best_csv(Sweep(experiment).keys(), *exact_best(experiment)).c_str(), stdout);
    return 0;
  }
  bool some_empty = false;
  const Inspection inspection =
      *inspect_each(arguments.experiment(), [&](const auto& swept_keys, const PointResult& point) {
        if (point.point == 0) std::fputs(exact_header(swept_keys).c_str(), stdout);
        for (const Estimate& estimate : point.estimates) {
          std::fputs(exact_row(point, estimate).c_str(), stdout);
          some_empty |= !std::isfinite(estimate.exact);
        }
      });
  warn(inspection.warnings);
  if (some_empty) {
    say("warning: some cells are empty. Exact values need the quadratic model, SGD with or without momentum, "
        "a stable run that is not huge, and a metric other than distance; `twinsgd run` estimates the rest");
  }
  return 0;
}

}  // namespace twinsgd::cli
