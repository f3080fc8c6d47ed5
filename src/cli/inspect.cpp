// twinsgd inspect
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/summary.hpp"

namespace twinsgd::cli {
namespace {

constexpr std::size_t kMostInspected = 12;

void print_applicability(const std::vector<Judgement>& claims) {
  std::vector<std::vector<std::string>> rows;
  for (const Judgement& claim : claims) {
    const std::vector<std::string> name = {claim.claim, claim.form, claim.metric};
    const bool applies = claim.verdict != Verdict::kNotApplicable;
    const std::string text = applies ? fmt::format("applies from t = {}", claim.t) : claim.reason;
    if (rows.empty() || !std::equal(name.begin(), name.end(), rows.back().begin())) {
      rows.push_back({claim.claim, claim.form, claim.metric, text});
    } else if (!rows.back()[3].starts_with("applies")) {
      rows.back()[3] = text;
    }
  }
  print_table(rows);
}

}  // namespace

int inspect_command(const Arguments& arguments) {
  const Inspection inspection = inspect(arguments.experiment());
  if (arguments.json) {
    std::fputs(inspection.json().c_str(), stdout);
  } else {
    const std::size_t points = inspection.points.size();
    for (std::size_t i = 0; i < std::min(points, kMostInspected); ++i) {
      const PointResult& point = inspection.points[i];
      if (!inspection.swept_keys.empty()) fmt::print("{}: ", point_title(point, inspection.swept_keys));
      if (point.status == Status::kInvalid) {
        fmt::print("invalid: {}\n\n", point.reason);
        continue;
      }
      print_facts(point.facts);
      print_applicability(point.claims);
      fmt::print("\n");
    }
    if (points > kMostInspected)
      fmt::print("... and {} more points, which --json lists\n", points - kMostInspected);
    fmt::print("cost: {} point{}, at most {:.3g} pair-steps; `twinsgd bench` gives this machine's rates\n",
               points, points == 1 ? "" : "s", inspection.pair_steps);
  }
  for (const std::string& warning : inspection.warnings) say("warning: " + warning);
  return 0;
}

}  // namespace twinsgd::cli
