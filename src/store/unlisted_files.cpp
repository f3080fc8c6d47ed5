// The marks here are those of files that releases have written, so add to them but never change one.
#include "store/unlisted_files.hpp"

#include "store/store.hpp"
#include "support/files.hpp"

namespace twinsgd {
namespace {

/// How a file starts, and some text that soon follows.
struct Mark {
  const char *name, *start, *later;
};

constexpr Mark kRunRecordMark = {"run.json", "{\n  \"format_version\": ", "\",\n  \"config\": {"};

constexpr Mark kTableMarks[] = {
    {"results.csv", "point,", ",t,metric,mean,stderr,ci_low,ci_high,replicates,effective_replicates,exact\n"},
    {"claims.csv", "point,", ",t,claim,form,metric,bound,mean,verdict,reason,side\n"},
    {"points.csv", "point,", ",optimum_norm,rows,positives,sample_size,updates,model,input\n"},
    {"points.csv", "point,", ",optimum_norm,rows,positives,sample_size,updates,model,input,estimator\n"},
    {"best.csv", "", "mean,stderr,difference,difference_stderr,difference_low,difference_high,at_edge\n"},
    {"ranking.csv", "point,", "rank,mean,ci_low,ci_high,lead,lead_low,lead_high,note\n"},
    {"ranking.csv", "point,", "rank,mean,ci_low,ci_high,lead,lead_low,lead_high,note,resolved\n"},
    {"lemma-d.3.csv", "eta,left,printed,corrected\n", ""},
    {"scoreboard.csv", "claim,form,verdict,ratio,where,note\n", ""},
    {"preconditioners.csv", "turn,preconditioner,eta,excess_risk,stderr,effective_dimension,sample_size\n",
     ""},
};

constexpr Mark kOtherMarks[] = {
    kRunRecordMark,
    {"report.html", "<!DOCTYPE html>\n<html lang=\"en\">", "\n.not-applicable { background: #eee;"},
    {"worst.toml", "# The tightest instance that a", ""},
    {"shard.sh", "#!/bin/sh\n#SBATCH --job-name=twinsgd\n", ""},
    {"merge.sh", "#!/bin/sh\n#SBATCH --job-name=twinsgd-merge\n", ""},
    {"compare.sh", "#!/bin/sh\n#SBATCH --job-name=twinsgd-compare\n", ""},
    {"submit.sh", "#!/bin/sh\nset -e\ncd ", "\necho \"submitted array $shards and merge job "},
};

bool has_mark(const std::filesystem::path& file, const Mark& mark) {
  const std::string head = head_of(file, 1 << 16);
  return head.starts_with(mark.start) && head.find(mark.later) != std::string::npos;
}

/// The figures that the report links to; or all, since --no-report deletes only the report.
void add_marked_figures(const std::filesystem::path& folder, bool has_report,
                        std::vector<std::string>& names) {
  const std::string page = has_report ? head_of(folder / "report.html", 16 << 20) : "";
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder / "figures", ignored)) {
    const std::string name = "figures/" + entry.path().filename().string();
    if (name.ends_with(".svg") && (!has_report || page.find('"' + name + '"') != std::string::npos) &&
        has_mark(entry.path(), {"", R"(<svg xmlns="http://www.w3.org/2000/svg" class="twinsgd")", ""})) {
      names.push_back(name);
    }
  }
}

}  // namespace

bool looks_like_run_record(const std::filesystem::path& file) { return has_mark(file, kRunRecordMark); }

std::vector<std::string> recognised_files(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  for (const Mark& mark : kOtherMarks) {
    if (has_mark(folder / mark.name, mark)) names.emplace_back(mark.name);
  }
  add_marked_figures(folder, std::count(names.begin(), names.end(), "report.html") > 0, names);
  // A table that stands alone may be the user's export of one.
  if (!looks_like_run_record(folder / "run.json") && !is_taken(folder / kStoreName)) return names;
  for (const Mark& mark : kTableMarks) {
    if (has_mark(folder / mark.name, mark)) names.emplace_back(mark.name);
  }
  const std::string study = folder.filename().string() + ".toml";
  if (has_mark(folder / study, {"", "# ", "\n# claims: "})) names.push_back(study);
  return names;
}

}  // namespace twinsgd
