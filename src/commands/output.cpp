#include "commands/output.hpp"

#include "report/report.hpp"
#include "store/store.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

constexpr std::size_t kMostWarnings = 50;
/// A stopped run must end promptly, so beyond this it leaves the report to `twinsgd report`.
constexpr std::size_t kLargestHastyReport = 1000;

}  // namespace

void Warnings::add(std::size_t point, const std::vector<Warning>& warnings) {
  for (const Warning& warning : warnings) {
    const bool general = warning.topic.empty();
    const std::string& topic = general ? warning.text : warning.topic;
    const auto found = std::ranges::find(seen_, topic, &Seen::topic);
    if (found != seen_.end()) {
      found->more += general ? 0 : 1;
    } else if (!general || seen_.size() < kMostWarnings) {
      seen_.push_back(
          {topic, name_points_ && !general ? formatted("point {}: {}", point, warning.text) : warning.text});
    }
  }
}

std::vector<std::string> Warnings::list() const {
  std::vector<std::string> texts;
  texts.reserve(seen_.size());
  for (const Seen& seen : seen_)
    texts.push_back(seen.more == 0 ? seen.text : formatted("{} (and {} more like it)", seen.text, seen.more));
  return texts;
}

void require_free_for_run(const OutputFolder& folder, const std::vector<std::string>& swept_keys,
                          bool report) {
  folder.require_free({"results.csv", "claims.csv", "points.csv", "run.json"});
  if (report) {
    folder.require_free({"report.html"});
    folder.require_free(possible_figures(swept_keys));
  }
  Store::require_free(folder.path());
}

void require_free_for_comparison(const OutputFolder& folder, bool report) {
  folder.require_free({"best.csv", "ranking.csv"});
  if (report) folder.require_free({"figures/ranking.svg"});
}

Output::Output(OutputFolder& folder, const std::vector<std::string>& swept_keys, const RunOptions& options)
    : folder_(folder),
      options_(options),
      results_(folder.path() / "results.csv"),
      claims_(folder.path() / "claims.csv"),
      points_(folder.path() / "points.csv"),
      pair_files_(folder, swept_keys),
      warnings_(!swept_keys.empty()) {
  for (const AtomicFile* file : {&results_, &claims_, &points_}) file->remove_stale_drafts();
  write(csv_headers(swept_keys));
}

void Output::write(const CsvRows& rows) {
  results_.write(rows.results);
  claims_.write(rows.claims);
  points_.write(rows.points);
}

void Output::add(const Conclusion& conclusion, const CsvRows& rows) {
  write(rows);
  warn(conclusion.result.point, conclusion.warnings);
  if (options_.on_point) options_.on_point(conclusion.result);
}

void Output::finish(RunRecord& record) {
  record.summary.tables = pair_files_.tables();
  AtomicFile json(folder_.path() / "run.json");
  json.write(encode(record));
  std::vector<AtomicFile*> files = pair_files_.drafts();
  files.insert(files.end(), {&results_, &claims_, &points_});
  std::optional<AtomicFile> best, ranking;
  if (const std::optional<Comparison>& comparison = record.summary.comparison) {
    best.emplace(folder_.path() / "best.csv").write(best_csv(record.summary.swept_keys, *comparison));
    ranking.emplace(folder_.path() / "ranking.csv")
        .write(ranking_csv(record.summary.swept_keys, *comparison));
    files.insert(files.end(), {&*best, &*ranking});
  }
  files.push_back(&json);
  folder_.replace(files);
  pair_files_.remove_stale();
  if (!best && record.kept_comparison.empty()) {
    for (const char* name : {"best.csv", "ranking.csv"}) folder_.remove(name);
  }
  if (options_.report && !record.shard && (!record.summary.stopped || record.points <= kLargestHastyReport)) {
    write_report(folder_);
  } else {
    folder_.remove("report.html");
  }
}

void make_report(const std::filesystem::path& folder) {
  OutputFolder output(folder);
  write_report(output);
}

}  // namespace twinsgd
