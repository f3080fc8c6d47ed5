// Writes an output folder, a point at a time, and gathers the points' warnings.
#pragma once

#include "engine/run_json.hpp"
#include "pairs/pair_files.hpp"
#include "store/csv.hpp"
#include "store/output_folder.hpp"

namespace twinsgd {

class Warnings {
 public:
  explicit Warnings(bool name_points) : name_points_(name_points) {}

  void add(std::size_t point, const std::vector<Warning>& warnings);
  std::vector<std::string> list() const;

 private:
  struct Seen {
    std::string topic, text;
    std::size_t more = 0;
  };
  bool name_points_;
  std::vector<Seen> seen_;
};

/// Throws an InputError if a file of the user's is in the way of what a run or a merge writes.
void require_free_for_run(const OutputFolder& folder, const std::vector<std::string>& swept_keys,
                          bool report);
void require_free_for_comparison(const OutputFolder& folder, bool report);

/// Its owner must hold the folder's store.
class Output {
 public:
  Output(OutputFolder& folder, const std::vector<std::string>& swept_keys, const RunOptions& options);

  void add(const Conclusion& conclusion, const CsvRows& rows);
  PairFiles& pair_files() { return pair_files_; }
  void warn(std::size_t point, const std::vector<Warning>& warnings) { warnings_.add(point, warnings); }
  std::vector<std::string> warnings() const { return warnings_.list(); }
  /// Puts the files in place of the old ones, and makes the report.
  void finish(RunRecord& record);

 private:
  void write(const CsvRows& rows);

  OutputFolder& folder_;
  const RunOptions& options_;
  AtomicFile results_, claims_, points_;
  PairFiles pair_files_;
  Warnings warnings_;
};

}  // namespace twinsgd
