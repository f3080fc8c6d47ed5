// Keeps every device busy with a plan's points. Its threads prepare points, simulate them and format
// their rows; the caller's thread collects the rows and saves the work.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <thread>

#include "engine/backends.hpp"
#include "engine/plan.hpp"
#include "store/csv.hpp"
#include "store/store.hpp"

namespace twinsgd {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct FinishedPoint {
  Conclusion conclusion;
  CsvRows rows;
  std::string record;  ///< A shard's description of the point.
};

class Scheduler {
 public:
  Scheduler(Plan& plan, OpenBackend backend, Store& store, bool is_shard, int cores);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler() { stop(); }

  /// `helpers` more threads prepare and finish points, so that the devices' threads only simulate.
  void start(int helpers);
  /// Waits briefly, then returns the next points in order. Throws if a thread has failed.
  std::vector<FinishedPoint> collect();
  bool done() const;

  /// Writes all work so far to the store, in one transaction.
  void save();
  void set_record(const std::string& name, std::string_view body);

  /// Interrupts the threads, and joins them.
  void stop();
  /// After stop(): the next point, with all that the store holds of it.
  FinishedPoint collect_as_is();
  /// Whether collect_as_is() left stored work out, because its set-up would have taken too long.
  bool left_work_out() const { return left_work_out_; }

  const OpenBackend& backend() const { return backend_; }
  u64 pair_steps() const { return signals_.pair_steps; }
  /// Planned pair-steps that will not be run: found in the store, or spared by a target_error.
  double pair_steps_spared() const;
  double busy_seconds() const;

 private:
  /// What is simulated and stored as one.
  struct Part {
    Part(PointPart own, std::shared_ptr<const Problem> source, Share share)
        : description(std::move(own)), problem(std::move(source)), progress(description, share) {}

    const PointPart description;
    const std::shared_ptr<const Problem> problem;
    PointProgress progress;
    std::vector<Node> stored;  ///< All that the store held. `progress` skips some, such as a partial chunk.
    u64 capacity = 1;          ///< Of the first device.
    u64 reused = 0;
    bool unsaved = false;
  };
  struct OpenPoint {
    Description description;
    Share share;
    std::deque<Part> parts = {};  ///< None if it is invalid.
    bool closed = false;

    bool complete() const {
      return std::all_of(parts.begin(), parts.end(),
                         [](const Part& part) { return part.progress.complete(); });
    }
  };
  struct Unsaved {
    std::string key;
    std::vector<Node> nodes;
    bool keep;
  };
  using Lock = std::unique_lock<std::mutex>;

  void serve(Device* device);
  void work(Device* device, Lock& lock);
  bool may_prepare() const;
  double waiting_load() const;
  std::shared_ptr<OpenPoint> open(std::size_t index);
  std::shared_ptr<OpenPoint> open_if_stored(std::size_t index);
  void prepare_next(Lock& lock);
  bool simulate_next(Device& device, Lock& lock);
  void close(const std::shared_ptr<OpenPoint>& point);
  void finish_next(Lock& lock);
  FinishedPoint finish(const OpenPoint& point) const;
  static MergeTree all_held(const Part& part, Share share);
  static double spared(const OpenPoint& point);

  Plan& plan_;
  const OpenBackend backend_;
  const std::string label_;
  const bool is_shard_;
  const int cores_;  ///< For set-up.
  JobSignals signals_;
  std::vector<std::thread> threads_;

  std::mutex store_mutex_;
  Store& store_;
  const bool store_was_empty_;
  double set_up_seconds_left_ = 1;  ///< After stop(), for slow set-up.
  bool left_work_out_ = false;

  mutable std::mutex mutex_;
  std::condition_variable work_changed_, results_ready_;
  std::size_t next_to_prepare_, next_to_collect_;
  int helpers_ = 0, preparing_ = 0, simulating_ = 0;
  std::map<std::size_t, std::shared_ptr<OpenPoint>> open_;
  std::deque<std::shared_ptr<OpenPoint>> closed_;  ///< Complete, and still open until they are finished.
  std::map<std::size_t, FinishedPoint> finished_;
  std::vector<Unsaved> unsaved_;
  std::exception_ptr failure_;
  double spared_ = 0, busy_seconds_ = 0;
  Clock::time_point busy_since_;
};

}  // namespace twinsgd
