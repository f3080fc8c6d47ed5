// merge(): from the stores of shards to the folder that a single run would have written.

#include <deque>
#include <set>

#include "commands/output.hpp"
#include "engine/point_progress.hpp"
#include "store/store.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

namespace fs = std::filesystem;

struct ShardFolder {
  fs::path folder;
  RunRecord record;

  std::string label() const { return record.summary.backend + " " + record.summary.device; }
};

std::vector<fs::path> shard_folders(const fs::path& given) {
  std::set<fs::path> within;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(given, error)) {
    if (entry.path().filename().string().starts_with("shard-") && fs::exists(entry.path() / kStoreName))
      within.insert(entry.path());
  }
  if (!within.empty()) return {within.begin(), within.end()};
  if (fs::exists(given / kStoreName, error)) return {given};
  throw InputError(formatted("{} has no {} and no shard-* folder; name the --out folders of the shards",
                             given.string(), kStoreName));
}

/// One finished folder for each shard, by index.
std::map<std::size_t, ShardFolder> find_shards(const std::vector<fs::path>& given, const fs::path& out) {
  std::map<std::size_t, ShardFolder> shards;
  std::optional<ShardFolder> first;
  for (const fs::path& place : given) {
    for (const fs::path& folder : shard_folders(place)) {
      std::error_code error;
      if (fs::equivalent(folder, out, error))
        throw InputError(formatted("--out {} is one of the shards; choose another", out.string()));
      Store store(folder, Store::Mode::kRead);
      const auto text = store.record(kRunRecord);
      if (!text)
        throw InputError(
            formatted("{} is not a shard; only runs made with --shard I/N can be merged", folder.string()));
      const ShardFolder shard{folder, decode_run(*text)};
      if (!first) first = shard;
      if (shard.record.identity != first->record.identity ||
          shard.record.shard->count != first->record.shard->count) {
        throw InputError(formatted(
            "{} and {} are shards of different {}; merge only the shards of one run", first->folder.string(),
            folder.string(), shard.record.identity != first->record.identity ? "experiments" : "splits"));
      }
      if (shard.record.summary.stopped) continue;
      // Of two copies of a shard the same one is taken, whatever the order of the arguments.
      const auto [kept, is_new] = shards.emplace(shard.record.shard->index, shard);
      if (!is_new && shard.label() < kept->second.label()) kept->second = shard;
    }
  }
  if (!first) throw InputError("merge needs the folder of at least one shard");
  std::vector<std::string> missing;
  const std::size_t count = first->record.shard->count;
  for (std::size_t i = 0; i < count && missing.size() < 100; ++i) {
    if (!shards.contains(i)) missing.push_back(formatted("{}/{}", i, count));
  }
  if (!missing.empty()) {
    throw InputError(formatted("missing or unfinished shards: {}; run each with --shard, then merge again",
                               joined(missing, ", ")));
  }
  return shards;
}

/// Format 1 has one number where there are now two: the sum of squares if there may be a control variate,
/// whose values are never negative, and otherwise the sum of absolute values.
std::vector<Node> nodes_of(const PointPart& part, bool sums_squares, Store& store, const std::string& label) {
  const std::size_t count = part.checkpoints.size() * part.metrics.size();
  std::vector<Node> nodes = count > 0 ? store.load(part.key, label, count) : std::vector<Node>();
  for (Node& node : nodes) {
    std::vector<Moments> cells = *node.cells;
    for (std::size_t i = 0; i < count; ++i) {
      Moments& cell = cells[i];
      if (!std::isnan(cell.square_sum) || std::isnan(cell.mean)) continue;
      cell.square_sum = sums_squares && has_linear_control(part.metrics[i % part.metrics.size()])
                            ? std::exchange(cell.absolute_sum, cell.count * cell.mean)
                            : cell.m2 + cell.count * cell.mean * cell.mean;
    }
    node.cells = std::make_shared<const std::vector<Moments>>(std::move(cells));
  }
  return nodes;
}

RunRecord joint_record(const std::map<std::size_t, ShardFolder>& shards) {
  RunRecord record = shards.begin()->second.record;
  record.shard.reset();
  RunSummary& summary = record.summary;
  summary.simulation_seconds = 0;
  summary.pair_steps = 0;
  std::set<std::string> backends;
  std::set<std::string> devices;
  for (const auto& [index, shard] : shards) {
    summary.simulation_seconds += shard.record.summary.simulation_seconds;
    summary.pair_steps += shard.record.summary.pair_steps;
    backends.insert(shard.record.summary.backend);
    devices.insert(shard.record.summary.device);
  }
  summary.backend = joined(backends, " + ");
  summary.device = joined(devices, " + ");
  if (devices.size() > 1) {
    summary.warnings.push_back(
        formatted("the shards ran on different back ends ({}), so the results agree with a single "
                  "run to rounding, not byte for byte",
                  summary.device));
  }
  return record;
}

}  // namespace

RunSummary merge(const std::vector<fs::path>& folders, const RunOptions& options) {
  if (options.out.empty()) throw InputError("merge needs --out, the folder to write");
  const auto shards = find_shards(folders, options.out);
  RunRecord record = joint_record(shards);
  RunSummary& summary = record.summary;
  summary.folder = options.out;
  OutputFolder folder(options.out);
  require_free_for_run(folder, summary.swept_keys, options.report);
  for (const auto& [index, shard] : shards) {
    Store source(shard.folder, Store::Mode::kRead);
    require_free_for_shard(source, folder);
  }
  make_folder(options.out);
  Store store(options.out, Store::Mode::kWrite);
  store.clear_records();
  Output output(folder, summary.swept_keys, options);

  // Shards hold the points in order, so one store is open at a time, and one point spans stores.
  Description description;
  std::vector<PointPart> parts;
  std::deque<PointProgress> progress;
  std::map<std::size_t, std::vector<Warning>> pair_warnings;
  bool needs_run = false;
  const auto write_point = [&] {
    std::vector<std::vector<Moments>> totals;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const bool has_first_look =
          description.first_look > 0 && progress[i].tree().replicates() == description.first_look;
      needs_run = needs_run || (has_first_look && !progress[i].complete());
      if (!has_first_look && !progress[i].complete()) {
        throw InputError(
            formatted("the shards lack replicates of point {}; repeat each shard's run, then merge again",
                      description.point));
      }
      totals.push_back(progress[i].total());
      store.save(parts[i].key, summary.backend + " " + summary.device, progress[i].tree().list(), true);
    }
    if (parts.empty()) return;
    const Conclusion conclusion = conclude(description, joined_cells(description, totals), "");
    output.add(conclusion, csv_rows(conclusion.result));
  };
  for (const auto& [index, shard] : shards) {
    Store source(shard.folder, Store::Mode::kRead);
    for (const std::string& name : source.lasting_records())
      store.set_record(name, source.record(name).value_or(""));
    for (std::size_t point = shard.record.stretch.first_point; point < shard.record.stretch.end_point;
         ++point) {
      if ((summary.stopped = options.should_stop && options.should_stop())) return summary;
      if (parts.empty() || description.point != point) {
        write_point();
        const auto bytes = source.record(point_record(point));
        if (!bytes)
          throw InputError(
              formatted("{} lacks point {}; repeat that shard's run", shard.folder.string(), point));
        description = decode_description(*bytes);
        pair_warnings[point] = output.pair_files().add_from(source, point);
        if (pair_warnings[point].empty()) pair_warnings.erase(point);
        progress.clear();
        parts = parts_of(description);
        for (const PointPart& part : parts) progress.emplace_back(part, Share{0, part.replicates});
      }
      // A store may also hold other splits of this point, which could straddle a neighbour's nodes.
      for (std::size_t i = 0; i < parts.size(); ++i) {
        PointProgress own(parts[i], share_of(shard.record.stretch, description));
        own.add(nodes_of(parts[i], description.sums_squares, source, shard.label()));
        progress[i].add(own.tree().list());
      }
    }
  }
  write_point();
  store.commit();
  for (const auto& [point, warnings] : pair_warnings) output.warn(point, warnings);
  for (std::string& warning : output.warnings()) summary.warnings.push_back(std::move(warning));
  if (needs_run) {
    summary.warnings.push_back(
        formatted("a point that was cut between shards needs more replicates; to add them, repeat the run "
                  "with --out {} and no --shard",
                  options.out.string()));
  }
  if (folder.owns("best.csv") && folder.owns("ranking.csv"))
    record.kept_comparison = comparison_in(head_of(options.out / "run.json", SIZE_MAX), record);
  output.finish(record);
  if (options.on_message && asks_to_compare(record) && record.kept_comparison.empty())
    options.on_message(
        formatted("merging simulates nothing; for best.csv, repeat the run with --out {} and no --shard",
                  options.out.string()));
  return summary;
}

}  // namespace twinsgd
