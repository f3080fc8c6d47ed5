// twinsgd slurm
#include <fmt/format.h>
#include <sys/wait.h>

#include "cli/commands.hpp"
#include "engine/plan.hpp"
#include "support/files.hpp"

namespace twinsgd::cli {
namespace {

namespace fs = std::filesystem;

std::string replaced(std::string_view text, char from, std::string_view to) {
  std::string out;
  for (const char c : text) out += c == from ? to : std::string_view(&c, 1);
  return out;
}

std::string shell_word(const std::string& text) { return '\'' + replaced(text, '\'', "'\\''") + '\''; }

std::string shell_words(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) line.append(" ").append(shell_word(word));
  return line;
}

void write_script(const fs::path& path, const std::string& text) {
  replace_file(path, "#!/bin/sh\n" + text);
  fs::permissions(path, fs::perms::owner_exec, fs::perm_options::add);
}

}  // namespace

int slurm_command(const Arguments& arguments) {
  // Faults show here, not hours later in the queue.
  const Experiment experiment = arguments.experiment();
  backend_named(arguments.backend);
  Plan(experiment).require_a_valid_point();

  const fs::path out =
      fs::absolute(arguments.out.empty() ? fs::path("results") / experiment.name() : fs::path(arguments.out));
  const fs::path folder = out / "slurm";
  make_folder(folder);
  const std::string program = shell_word(fs::read_symlink("/proc/self/exe"));
  const std::size_t count = arguments.shards;
  std::vector<std::string> run = {"run", fs::absolute(arguments.config), "--backend", arguments.backend};
  for (const std::string& setting : arguments.settings) run.insert(run.end(), {"--set", setting});
  if (arguments.threads > 0) run.insert(run.end(), {"--threads", std::to_string(arguments.threads)});

  write_script(
      folder / "shard.sh",
      fmt::format("#SBATCH --job-name=twinsgd\n#SBATCH --requeue\n#SBATCH --open-mode=append\n"
                  "# A requeued task finds its store and resumes.\ncd {0} || exit 1\n"
                  "exec {1}{2} --shard \"$SLURM_ARRAY_TASK_ID/{3}\" --out "
                  "{4}/\"shard-$SLURM_ARRAY_TASK_ID-of-{3}\"\n",
                  shell_word(fs::current_path()), program, shell_words(run), count, shell_word(out)));
  write_script(folder / "merge.sh",
               fmt::format("#SBATCH --job-name=twinsgd-merge\nexec {0} merge {1}/shard-*-of-{2} --out {1}\n",
                           program, shell_word(out), count));
  // Slurm expands each % in a log's path.
  const std::string logs = shell_word(replaced(folder.string(), '%', "%%"));
  write_script(
      folder / "submit.sh",
      fmt::format("set -e\ncd {0}\n"
                  "shards=$(sbatch --parsable --output={3}/shard-%a.log{1} --array=0-{2} shard.sh)\n"
                  "shards=${{shards%%;*}}\n"
                  "merge=$(sbatch --parsable --output={3}/merge.log{1} --dependency=\"afterok:$shards\" "
                  "--kill-on-invalid-dep=yes merge.sh)\n"
                  "echo \"submitted array $shards and merge job ${{merge%%;*}}\"\n",
                  shell_word(folder), shell_words(arguments.names), count - 1, logs));
  const std::string submit = shell_word(folder / "submit.sh");
  if (!arguments.submit) {
    fmt::print("wrote the job scripts; to submit them, run\n  sh {}\n", submit);
    return 0;
  }
  const int status = std::system(("sh " + submit).c_str());
  if (status == 0) return 0;
  throw RuntimeError(
      fmt::format("{}; mend that, then run sh {}",
                  WEXITSTATUS(status) == 127 ? "sbatch is not on the PATH" : "sbatch refused a job", submit));
}

}  // namespace twinsgd::cli
