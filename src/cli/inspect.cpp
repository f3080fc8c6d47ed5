// twinsgd inspect

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/summary.hpp"
#include "engine/run_json.hpp"
#include "support/format.hpp"

namespace twinsgd::cli {
namespace {

constexpr std::size_t kMostInspected = 12;

void print_applicability(const std::vector<Judgement>& claims) {
  std::vector<std::vector<std::string>> rows;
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
  if (!swept_keys.empty()) fmt::print("{}: ", point_title(point, swept_keys));
  if (point.status == Status::kInvalid) {
    fmt::print("invalid: {}\n", point.reason);
  } else {
    print_facts(point.facts);
    print_applicability(point.claims);
  }
  fmt::print("\n");
}

}  // namespace

int inspect_command(const Arguments& arguments) {
  InspectionJson json;
  std::size_t points = 0;
  const Inspection inspection =
      *inspect_each(arguments.experiment(), [&](const auto& swept_keys, const PointResult& point) {
        if (arguments.json) fmt::print("{}", json.add(swept_keys, point));
        if (++points <= kMostInspected && !arguments.json) print_inspected(swept_keys, point);
      });
  if (arguments.json) {
    fmt::print("{}", json.end());
  } else {
    if (points > kMostInspected)
      fmt::print("... and {} more points, which --json lists\n", points - kMostInspected);
    fmt::print("cost: {} point{}, at most {:.3g} pair-steps; `twinsgd bench` gives this machine's rates\n",
               points, points == 1 ? "" : "s", inspection.pair_steps);
  }
  for (const std::string& warning : inspection.warnings) say("warning: " + warning);
  return 0;
}

}  // namespace twinsgd::cli
