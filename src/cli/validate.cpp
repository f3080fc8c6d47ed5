// twinsgd validate

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "support/format.hpp"

namespace twinsgd::cli {

int validate_command(const Arguments& arguments) {
  const Validation validation = validate(arguments.names, arguments.thorough, arguments.run_options());
  if (validation.stopped) return say_stopped();
  clear_progress_bar();
  Rows rows = {{"claim", "form", "verdict", "measured/bound", "where"}};
  for (const Score& score : validation.scores) {
    rows.push_back({score.claim, score.form, name_of(score.verdict), brief(score.ratio),
                    score.where.empty() ? score.note : score.where});
  }
  if (!validation.scores.empty()) print_table(rows);
  for (const Score& score : validation.scores) {
    if (!score.where.empty() && !score.note.empty())
      print_text("\n{} {}: {}", score.claim, score.form, score.note);
  }
  print_text("\nthe report is {}\n", (validation.folder / "report.html").string());
  return 0;
}

}  // namespace twinsgd::cli
