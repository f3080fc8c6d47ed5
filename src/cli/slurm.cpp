// twinsgd slurm
#include <sys/wait.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "commands/output.hpp"
#include "engine/plan.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"

namespace twinsgd::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kUsualMaxArraySize = 1001;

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

/// 0 if no cluster answers.
std::size_t max_array_size() {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> config(
      popen("timeout 5 scontrol show config 2>/dev/null", "r"), pclose);
  std::size_t size = 0;
  for (char line[256]; config && std::fgets(line, sizeof line, config.get()) != nullptr;)
    std::sscanf(line, "MaxArraySize = %zu", &size);
  return size;
}

void check_array_size(std::size_t shards) {
  const std::size_t known = max_array_size();
  if (known > 0 && shards > known) {
    throw InputError(
        formatted("--shards {0} is more than this cluster's MaxArraySize, {1}; use at most {1} "
                  "shards, and give each more --threads",
                  shards, known));
  }
  if (known == 0 && shards > kUsualMaxArraySize) {
    say(
        formatted("warning: sbatch refuses an array of {} tasks unless the cluster has raised MaxArraySize "
                  "from {}; if it has not, use fewer --shards",
                  shards, kUsualMaxArraySize));
  }
}

bool holds_value(const std::string& option) {
  return option.starts_with("--") ? option.find('=') != std::string::npos : option.size() > 2;
}

/// Whether an option of sbatch asks for GPUs or cores. Each of them takes a value.
bool sizes_a_shard(std::string_view word) {
  const std::array options = {"-G",      "-c",          "--gpu",         "--gres",
                              "--tres-", "--cpus-per-", "--mem-per-gpu", "--ntasks-per-gpu"};
  return std::ranges::any_of(options, [&](const char* option) { return word.starts_with(option); });
}

/// Whether the options of sbatch ask for a GPU, as --gpus=1, -G 1, --gres gpu:2 and
/// --tres-per-task=gres/gpu:1 do.
bool asks_for_gpus(const std::vector<std::string>& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string option =
        words[i] + (holds_value(words[i]) || i + 1 == words.size() ? "" : "=" + words[i + 1]);
    const bool resource = option.starts_with("--gres=") || option.starts_with("--tres-");
    const bool gpus = option.starts_with("-G") || option.starts_with("--gpus") ||
                      (resource && option.find("gpu") != std::string::npos);
    if (gpus && option != "-G0" && !option.ends_with("=0") && !option.ends_with(":0")) return true;
  }
  return false;
}

/// The merge runs on one core, so it should neither wait for the shards' resources nor hold them.
std::vector<std::string> for_merge(const Arguments& arguments) {
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < arguments.names.size(); ++i) {
    const std::string& word = arguments.names[i];
    if (!sizes_a_shard(word)) kept.push_back(word);
    if (sizes_a_shard(word) && !holds_value(word)) ++i;
  }
  kept.insert(kept.end(), arguments.merge_options.begin(), arguments.merge_options.end());
  return kept;
}

/// A job that runs the experiment, with `ending` as its last arguments.
std::string run_script(const Arguments& arguments, const fs::path& copy, const char* job,
                       const std::string& ending) {
  // A task whose GPU does not open must fail, or its shard could not be merged with the others.
  const bool needs_gpu = backend_named(arguments.backend) == Backend::kAuto && asks_for_gpus(arguments.names);
  std::vector<std::string> run = {fs::read_symlink("/proc/self/exe"),
                                  "run",
                                  copy,
                                  "--copy-of",
                                  fs::absolute(arguments.config),
                                  "--backend",
                                  needs_gpu ? "cuda" : arguments.backend};
  for (const std::string& setting : arguments.settings) run.insert(run.end(), {"--set", setting});
  if (arguments.threads > 0) run.insert(run.end(), {"--threads", std::to_string(arguments.threads)});
  return formatted(
      "#SBATCH --job-name={}\n#SBATCH --requeue\n#SBATCH --open-mode=append\n{}"
      "# A requeued task finds its store and resumes.\ncd {} || exit 1\nexec{} {}\n",
      job, arguments.threads > 0 ? formatted("#SBATCH --cpus-per-task={}\n", arguments.threads) : "",
      shell_word(fs::current_path()), shell_words(run), ending);
}

std::string shard_script(const Arguments& arguments, const fs::path& copy, const fs::path& out) {
  return run_script(
      arguments, copy, "twinsgd",
      formatted(R"(--shard "$SLURM_ARRAY_TASK_ID/{0}" --out {1}/"shard-$SLURM_ARRAY_TASK_ID-of-{0}")",
                arguments.shards, shell_word(out)));
}

std::string merge_script(std::size_t shards, const fs::path& out) {
  return formatted(
      "#SBATCH --job-name=twinsgd-merge\n#SBATCH --open-mode=append\nexec {0} merge {1}/shard-*-of-{2} --out "
      "{1}\n",
      shell_word(fs::read_symlink("/proc/self/exe")), shell_word(out), shards);
}

std::string submit_script(const Arguments& arguments, const fs::path& folder, bool compares) {
  // Slurm expands each % in a log's path.
  const std::string logs = shell_word(replaced(folder.string(), '%', "%%"));
  const std::string comparison = formatted(
      "compare=$(sbatch --parsable --output={}/compare.log{} --dependency=\"afterok:${{merge%%;*}}\" "
      "--kill-on-invalid-dep=yes compare.sh)\necho \"submitted compare job ${{compare%%;*}}\"\n",
      logs, shell_words(arguments.names));
  return formatted(
      "set -e\ncd {0}\n"
      "shards=$(sbatch --parsable --output={3}/shard-%a.log{1} --array=0-{2} shard.sh)\n"
      "shards=${{shards%%;*}}\n"
      "merge=$(unset SBATCH_GPUS SBATCH_GPUS_PER_NODE SBATCH_GPUS_PER_TASK SBATCH_GRES SBATCH_CPUS_PER_GPU "
      "SBATCH_MEM_PER_GPU\n"
      "  sbatch --parsable --output={3}/merge.log{4} --dependency=\"afterok:$shards\" "
      "--kill-on-invalid-dep=yes merge.sh)\n"
      "echo \"submitted array $shards and merge job ${{merge%%;*}}\"\n{5}",
      shell_word(folder), shell_words(arguments.names), arguments.shards - 1, logs,
      shell_words(for_merge(arguments)), compares ? comparison : "");
}

/// Returns the path of submit.sh.
fs::path write_jobs(const Arguments& arguments) {
  // Faults show here, not hours later in the queue.
  const std::string text = read_experiment_file(arguments.config);
  const Experiment experiment = arguments.experiment(text);
  backend_named(arguments.backend);
  check_array_size(arguments.shards);
  Plan plan(experiment);
  plan.require_a_valid_point();
  const fs::path out =
      fs::absolute(arguments.out.empty() ? fs::path("results") / experiment.name() : fs::path(arguments.out));
  require_free_for_run(OutputFolder(out), plan.sweep().keys(), true);
  if (plan.compare()) require_free_for_comparison(OutputFolder(out), true);
  for (std::size_t i = 0; i < arguments.shards; ++i) {
    const fs::path shard = out / Shard{i, arguments.shards}.folder_name();
    if (is_taken(shard)) require_free_for_run(OutputFolder(shard), plan.sweep().keys(), false);
  }

  // Named by its contents, so that submitting an edited file cannot change what queued tasks read.
  const std::string copy = formatted("experiment-{}.toml", hash_of(text).substr(0, 12));
  OutputFolder folder(out / "slurm");
  const bool has_copy =
      head_of(folder.path() / copy, text.size() + 1) == text && is_taken(folder.path() / copy);
  std::map<std::string, std::string> scripts = {
      {"shard.sh", shard_script(arguments, folder.path() / copy, out)},
      {"merge.sh", merge_script(arguments.shards, out)},
      {"submit.sh", submit_script(arguments, folder.path(), plan.compare().has_value())}};
  if (plan.compare())
    scripts["compare.sh"] =
        run_script(arguments, folder.path() / copy, "twinsgd-compare", "--out " + shell_word(out));
  for (const auto& script : scripts) folder.require_free({script.first});
  if (!has_copy) folder.replace(copy, text);
  for (const auto& [name, script] : scripts) {
    folder.replace(name, "#!/bin/sh\n" + script);
    fs::permissions(folder.path() / name, fs::perms::owner_exec, fs::perm_options::add);
  }
  return folder.path() / "submit.sh";
}

}  // namespace

int slurm_command(const Arguments& arguments) {
  const std::string submit = shell_word(write_jobs(arguments));
  if (arguments.threads == 0 && std::ranges::none_of(arguments.names, sizes_a_shard))
    say("each task gets Slurm's default, usually one CPU; --threads N asks for N");
  if (!arguments.submit) {
    print_text("wrote the job scripts; to submit them, run\n  sh {}\n", submit);
    return 0;
  }
  const int status = std::system(("sh " + submit).c_str());
  if (status == 0) return 0;
  throw RuntimeError(
      formatted("{}; mend that, then run sh {}",
                WEXITSTATUS(status) == 127 ? "sbatch is not on the PATH" : "sbatch refused a job", submit));
}

}  // namespace twinsgd::cli
