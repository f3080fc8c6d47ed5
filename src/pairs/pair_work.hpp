// Simulates single pairs on every device, and keeps the work in the store.
#pragma once

#include <cstring>
#include "engine/backends.hpp"
#include "engine/description.hpp"
#include "problem/sweep_point.hpp"
#include "store/store.hpp"

namespace twinsgd {

/// What one point adds to one of kPairTables.
struct PairRows {
  std::string rows;      ///< Without the cells that name the point.
  Warning warning = {};  ///< With no text if there is none.
  /// The records that, one after another, are iterates/POINT.npy.
  std::vector<std::string> array = {};
};

/// Its members throw Interrupted if the run is to stop.
class PairWork {
 public:
  /// All must outlive this.
  PairWork(const OpenBackend& backend, Store& store, const RunOptions& options, RunSummary& summary)
      : backend_(backend), store_(store), options_(options), summary_(summary) {}

  /// Runs replicates from like.first to `end`, in jobs like this one. `take` gets them in order, and may
  /// change `like` for later ones. `save` is called now and then, and before a stop, to put all that was
  /// taken in the store.
  void simulate(Job& like, u64 end, u64 job_size, const std::function<void(const Job&)>& take,
                const std::function<void()>& save);
  /// Whole chunks that keep a device busy, if each replicate gives back so many numbers.
  u64 job_size(const Problem& problem, std::size_t numbers_each) const;

  std::string record_of(const std::string& key) const;
  std::optional<std::string> load(const std::string& key) const { return store_.record(record_of(key)); }
  void save(const std::string& key, std::string_view body) const { store_.set_record(record_of(key), body); }
  void forget(const std::string& key) const { store_.remove_record(record_of(key)); }

  /// Empty if the store lacks it.
  template <class T>
  std::vector<T> load_array(const std::string& key) const {
    const std::string bytes = load(key).value_or("");
    std::vector<T> items(bytes.size() / sizeof(T));
    if (!items.empty()) std::memcpy(static_cast<void*>(items.data()), bytes.data(), bytes.size());
    return items;
  }

  std::size_t points = 1, points_done = 0;  ///< For the progress that is shown.

 private:
  const OpenBackend& backend_;
  Store& store_;
  const RunOptions& options_;
  RunSummary& summary_;
};

/// The settings of pairs as the definition of stability has them: one twin, a uniform slot, and no weights.
Settings of_plain_pairs(Settings settings);

/// It refers to `problem`.
Sampler sampler_on_host(const Problem& problem);

PairRows find_quantiles(const Settings& settings, Inputs& inputs, PairWork& work);
PairRows find_influence(const Settings& settings, Inputs& inputs, PairWork& work);
PairRows keep_pairs(const Settings& settings, Inputs& inputs, PairWork& work);

/// What keep_pairs() adds to the disk, in the store and beside it. Throws an InputError if that is past a
/// limit.
double kept_bytes(const Settings& settings, Inputs& inputs);

}  // namespace twinsgd
