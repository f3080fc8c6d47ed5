// Parses the command line, and turns exceptions into messages and exit codes.
#include <sched.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "cli/commands.hpp"
#include "cli/console.hpp"

namespace twinsgd::cli {

Experiment Arguments::experiment(const std::string& text) const {
  Experiment loaded = Experiment::from_contents(text, copy_of.empty() ? config : copy_of);
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) throw InputError("--set " + setting + " has no value; write KEY=VALUE");
    loaded.set(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return loaded;
}

RunOptions Arguments::run_options() const {
  RunOptions options;
  options.out = out;
  options.backend = backend_named(backend);
  options.threads = threads;
  options.devices = devices;
  options.report = !no_report;
  options.on_message = say;
  options.on_progress = progress_bar();
  options.should_stop = stop_on_signals();
  return options;
}

namespace {

constexpr const char* kExamples = R"(Examples:
  twinsgd run examples/quadratic.toml
  twinsgd run examples/logistic.toml --set model.data=heart_scale --set target_error=0.02
  twinsgd run examples/quadratic.toml --set 'sweep.n=[1024, 4096]' --out results/by-n
  twinsgd inspect examples/lower-bound.toml
  twinsgd search examples/conjecture.toml variance-term
  twinsgd validate lemma-5.2
  twinsgd slurm examples/sweep.toml --shards 16 --submit -- --gpus=1 --time=2:00:00

Exit codes: 0 on success, even if a claim is violated; 2 on bad input; 1 on any other failure;
130 on Ctrl-C.)";

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", std::string("twinsgd ") + version());
    app_.footer(kExamples);
    app_.require_subcommand(0, 1);

    CLI::App* run = command("run", "Run an experiment or a sweep; the same command resumes it", run_command);
    add_experiment(run);
    run->add_option("--out", a_.out, "Output folder (default: results/<config name>)");
    add_devices(run, true);
    run->add_option("--shard", a_.shard,
                    "I/N: run part I of N, from 0; auto: take the rank from srun or mpirun");
    run->add_option(
        "--copy-of", a_.copy_of,
        "The file that CONFIG is a copy of, which gives it its name and the start of its relative paths");
    run->add_flag("--no-report", a_.no_report, "Leave out report.html and the figures");

    CLI::App* inspect = command(
        "inspect", "Show the geometry, which claims apply and the cost, without simulating", inspect_command);
    add_experiment(inspect);
    inspect->add_flag("--json", a_.json, "Print the rows of points.csv as JSON");

    CLI::App* exact =
        command("exact", "Print the exact values on the quadratic as CSV, without simulating", exact_command);
    add_experiment(exact);
    exact->add_flag("--best", a_.best, "Print the best.csv of [compare] instead");

    CLI::App* search =
        command("search", "Find where a claim or a conjecture is tightest, within [search]", search_command);
    add_experiment(search);
    search->add_option("CLAIM", a_.claim, "A conjecture's name, or a claim such as lemma-5.2")->required();
    search->add_option("--form", a_.form, "printed (default) or corrected");
    search->add_option("--out", a_.out, "Output folder (default: results/<config name>-search)");
    add_devices(search, true);
    search->add_flag("--no-report", a_.no_report, "Leave out report.html and the figures");

    CLI::App* merge = command("merge", "Join shards", merge_command);
    merge->add_option("DIR", a_.names, "Folders of shards, or a folder that holds them")->required();
    merge->add_option("--out", a_.out, "Output folder")->required();

    CLI::App* validate =
        command("validate", "Test the paper's claims with the built-in studies", validate_command);
    validate->add_option("CLAIM", a_.names, "Claims to test, such as lemma-5.2 (default: all)");
    validate->add_option("--out", a_.out, "Output folder (default: results/validate)");
    validate->add_flag("--thorough", a_.thorough,
                       "Search again, and use 64 times the replicates: sized for a GPU");
    add_devices(validate, true);

    command("report", "Write report.html and figures/*.svg", report_command)
        ->add_option("DIR", a_.out, "An output folder")
        ->required();

    CLI::App* slurm = command("slurm", "Write or submit a Slurm job array and its merge job", slurm_command);
    add_experiment(slurm);
    slurm->add_option("--shards", a_.shards, "Tasks in the array")->required()->check(CLI::Range(1, 1000000));
    slurm->add_flag("--submit", a_.submit, "Submit the jobs, as well as writing them");
    slurm->add_option("--out", a_.out, "Output folder (default: results/<config name>)");
    slurm->add_option("--backend", a_.backend, "auto, cpu or cuda");
    add_threads(slurm);
    slurm
        ->add_option("--merge-option", a_.merge_options,
                     "An option of sbatch for the merge job alone, as in --merge-option=--partition=cpu")
        ->allow_extra_args(false);
    slurm->footer(
        "Arguments after -- go to sbatch. The merge job gets all but those that ask for GPUs or cores.");

    CLI::App* bench = command("bench", "Measure throughput on one core or one GPU", bench_command);
    bench->add_flag("--json", a_.json, "Print JSON");
    add_devices(bench, false);

    command("doctor", "Name the back ends found, and check each against exact values", doctor_command);
  }

  int run(int argc, char** argv) {
    if (argc > 1 && argv[1] == std::string_view("slurm")) {
      char** dashes = std::find(argv, argv + argc, std::string_view("--"));
      if (dashes != argv + argc) a_.names.assign(dashes + 1, argv + argc);
      argc = int(dashes - argv);
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : 2;
    }
    if (chosen_ != nullptr) return chosen_(a_);
    std::fputs(app_.help().c_str(), stderr);
    return 2;
  }

 private:
  using Command = int (*)(const Arguments&);

  CLI::App* command(const char* name, const char* job, Command function) {
    return app_.add_subcommand(name, job)->callback([this, function] { chosen_ = function; });
  }

  void add_experiment(CLI::App* to) {
    to->add_option("CONFIG", a_.config, "The experiment file")->required();
    to->add_option("--set", a_.settings, "KEY=VALUE: override a key, such as schedule.eta=0.1")
        ->allow_extra_args(false);
  }

  void add_threads(CLI::App* to) {
    to->add_option("--threads", a_.threads, "CPU threads (default: all cores)")->check(CLI::Range(1, 4096));
  }

  void add_devices(CLI::App* to, bool with_threads) {
    to->add_option("--backend", a_.backend, "auto, cpu or cuda");
    to->add_option("--devices", a_.devices, "GPUs to use, such as 0,1 (default: all visible)")
        ->delimiter(',')
        ->allow_extra_args(false);
    if (with_threads) add_threads(to);
  }

  CLI::App app_{"Monte Carlo stability of preconditioned SGD", "twinsgd"};
  Arguments a_;
  Command chosen_ = nullptr;
};

}  // namespace
}  // namespace twinsgd::cli

// muparser brings in OpenMP's library, which binds the program to one core as it loads if OMP_PROC_BIND is
// set, as it often is on clusters. So the cores are noted before any library starts.
static cpu_set_t cores_at_start;
__attribute__((used, section(".preinit_array"))) static void (*const note_cores)() = [] {
  sched_getaffinity(0, sizeof cores_at_start, &cores_at_start);
};

int main(int argc, char** argv) {
  sched_setaffinity(0, sizeof cores_at_start, &cores_at_start);
  using twinsgd::cli::say;
  // A file-size limit then fails the write, like a full disk, instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  int code = 1;
  try {
    code = twinsgd::cli::Parser().run(argc, argv);
  } catch (const twinsgd::InputError& error) {
    say(std::string("error: ") + error.what());
    code = 2;
  } catch (const std::bad_alloc&) {
    say("error: out of memory; lower --threads, d or the number of checkpoints");
  } catch (const std::exception& error) {
    say(std::string("error: ") + error.what());
  }
  if ((std::fflush(stdout) != 0 || std::ferror(stdout) != 0) && code == 0) code = 1;
  return code;
}
