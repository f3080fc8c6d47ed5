// Writes quantiles.csv, influence.csv, pairs.csv and the iterates, in a run or a merge.
#pragma once

#include <deque>
#include "engine/plan.hpp"
#include "pairs/pair_work.hpp"
#include "store/output_folder.hpp"
#include "store/schema.hpp"

namespace twinsgd {

/// Whether any point may ask for one of these files.
bool may_study_pairs(const Sweep& sweep);

/// Throws an InputError if a file of the user's is in the way of this process's share, or the disk is too
/// small for it. Otherwise it says how large the kept pairs will be.
void require_room_for_pairs(Plan& plan, const OutputFolder& folder, const RunOptions& options);
/// The same for what a shard wrote.
void require_free_for_shard(Store& shard, const OutputFolder& folder);

class PairFiles {
 public:
  /// Both must outlive this.
  PairFiles(OutputFolder& folder, const std::vector<std::string>& swept_keys)
      : folder_(folder), swept_keys_(swept_keys) {}

  /// Simulates what a finished point asks for, and returns any warnings. A shard also leaves the rows in its
  /// store. It throws Interrupted if the run is to stop.
  std::vector<Warning> add(Plan& plan, std::size_t point, Status status, PairWork& work, Store& store,
                           bool is_shard);
  /// The same from a shard's store.
  std::vector<Warning> add_from(Store& shard, std::size_t point);

  /// The names of the CSV files so far.
  std::vector<std::string> tables() const;
  /// Of all the files, for the folder to put in place.
  std::vector<AtomicFile*> drafts();
  /// Removes those of an earlier run that this one has not written.
  void remove_stale() const;
  /// Leaves a shard's list of its files in its store.
  void list_in(Store& store);

 private:
  void write(std::size_t table, std::size_t point, const PairRows& found, Store& store);

  OutputFolder& folder_;
  const std::vector<std::string>& swept_keys_;
  std::array<std::optional<AtomicFile>, kPairTables.size()> tables_;
  std::deque<AtomicFile> arrays_;
};

}  // namespace twinsgd
