// twinsgd search

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "experiment/keys.hpp"
#include "support/format.hpp"

namespace twinsgd::cli {
namespace {

void print_verdict(const SearchResult& found) {
  print_text("\non a fresh seed, with {} replicates (the ceiling here is {}):\n", found.replicates,
             found.most_replicates);
  const Judgement row = found.verdict.value_or(Judgement());
  if (found.verdict) {
    print_text("  {} at t = {} is {:.5g}, against the bound {:.5g}: {}{}\n", row.metric, row.t, row.mean,
               row.bound, name_of(row.verdict), row.reason.empty() ? "" : ", as " + row.reason);
  } else {
    print_text("  the run diverged before that checkpoint\n");
  }
  if (row.verdict == Verdict::kViolated) return print_text("\na violation was found\n");
  print_text(
      "\nviolations: none found in these ranges, which is no proof{}\n",
      found.ratio > 1 + 1e-9 ? "; the search's ratio is above 1, so run the file with more replicates" : "");
}

}  // namespace

int search_command(const Arguments& arguments) {
  const SearchResult found =
      search(arguments.experiment(), arguments.claim, arguments.form, arguments.run_options());
  clear_progress_bar();
  if (!found.file.empty()) {
    print_text("{} ({}): the tightest of {} instances has the ratio {:.5g}, {}\n  for {} at t = {}, with\n",
               found.claim, found.form, found.instances, found.ratio,
               found.exact ? "by exact values" : "by simulation", found.metric, found.t);
    for (const auto& [key, value] : found.settings) print_text("  {} = {}\n", key, abridged(value));
    for (const std::string& edge : found.edges) print_text("{}\n", edge);
    if (!found.stopped) print_verdict(found);
    print_text("the instance is in {}\n", found.file.string());
  }
  warn(found.run.warnings);
  if (!found.stopped) return 0;
  return say_stopped(found.file.empty() ? "stopped before anything was found"
                                        : "stopped, with no verdict; run that file for one");
}

}  // namespace twinsgd::cli
