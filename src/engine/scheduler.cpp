#include "engine/scheduler.hpp"

#include <utility>

#include "engine/run_json.hpp"
#include "engine/tiers.hpp"
#include "kernels/core/interruption.hpp"
#include "kernels/cpu/parallel.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

using namespace std::chrono_literals;

/// How far preparation may run ahead of the oldest unfinished point, which bounds memory.
constexpr std::size_t kWindow = 2048;
/// A point whose set-up takes longer is slow.
constexpr double kQuickSetUpSeconds = 0.02;

}  // namespace

Scheduler::Scheduler(Plan& plan, OpenBackend backend, Store& store, bool is_shard, int cores)
    : plan_(plan),
      backend_(std::move(backend)),
      label_(backend_.label()),
      is_shard_(is_shard),
      cores_(cores),
      store_(store),
      store_was_empty_(store.empty()),
      next_to_prepare_(plan_.first_point()),
      next_to_collect_(plan_.first_point()) {}

void Scheduler::start(int helpers) {
  const Lock lock(mutex_);
  helpers_ = helpers;
  std::vector<Device*> served = backend_.workers();
  served.resize(served.size() + helpers, nullptr);
  for (Device* device : served) threads_.emplace_back([this, device] { serve(device); });
}

void Scheduler::serve(Device* device) {
  const Interruptible interruptible([this] { return signals_.stop.load(); });
  const SetUpCores cores(cores_);
  Lock lock(mutex_);
  try {
    while (!signals_.stop) work(device, lock);
  } catch (const Interrupted&) {
    return;
  } catch (...) {
    if (!lock) lock.lock();
    if (!failure_) failure_ = std::current_exception();
  }
  results_ready_.notify_all();
}

void Scheduler::work(Device* device, Lock& lock) {
  if (!closed_.empty() && (device == nullptr || helpers_ == 0)) return finish_next(lock);
  if (device == nullptr) {
    if (may_prepare() && waiting_load() < 2.0 * double(backend_.devices.size())) return prepare_next(lock);
  } else if (helpers_ > 0) {
    // A GPU gives the helpers a moment to gather a full wave of small points.
    const auto gathered = [&] {
      return signals_.stop || (!may_prepare() && preparing_ == 0) || waiting_load() >= 1;
    };
    work_changed_.wait_for(lock, 1s, gathered);
    if (signals_.stop || simulate_next(*device, lock)) return;
  } else {
    if (simulate_next(*device, lock)) return;
    if (may_prepare()) return prepare_next(lock);
  }
  work_changed_.wait_for(lock, 100ms);
}

bool Scheduler::may_prepare() const {
  return next_to_prepare_ < std::min(plan_.end_point(), next_to_collect_ + kWindow);
}

double Scheduler::waiting_load() const {
  double load = 0;
  for (const auto& [index, point] : open_) {
    for (const Part& part : point->parts) load += double(part.progress.unclaimed()) / double(part.capacity);
  }
  return load;
}

std::shared_ptr<Scheduler::OpenPoint> Scheduler::open(std::size_t index) {
  PreparedPoint prepared = plan_.prepare(index);
  const Share share = share_of(plan_.stretch(), prepared.description);
  auto point = std::make_shared<OpenPoint>(OpenPoint{std::move(prepared.description), share});
  std::vector<PointPart> parts = parts_of(point->description);
  for (std::size_t i = 0; i < prepared.problems.size(); ++i) {
    Part& part = point->parts.emplace_back(std::move(parts[i]), prepared.problems[i], share);
    part.capacity = backend_.devices[0]->capacity(*part.problem);
    const std::lock_guard reading(store_mutex_);
    part.stored = store_.load(part.description.key, label_, part.problem->cells());
    part.progress.add(part.stored);
    part.reused = part.progress.tree().replicates();
  }
  return point;
}

void Scheduler::prepare_next(Lock& lock) {
  const std::size_t index = next_to_prepare_++;
  ++preparing_;
  lock.unlock();
  const std::shared_ptr<OpenPoint> point = open(index);
  // The point may be invalid, or a pilot may have chosen fewer twins than were planned.
  double never_run = plan_.pair_steps_of(index);
  for (const Part& part : point->parts)
    never_run -= double(point->share.size()) * double(pair_steps_with_tiers(part.problem));
  lock.lock();
  --preparing_;
  spared_ += never_run;
  open_[index] = point;
  if (point->complete()) close(point);
  work_changed_.notify_all();
}

bool Scheduler::simulate_next(Device& device, Lock& lock) {
  std::vector<Job> jobs;
  std::vector<std::pair<std::shared_ptr<OpenPoint>, Part*>> owners;
  double room = 1;
  for (auto entry = open_.begin(); entry != open_.end() && room > 0.05; ++entry) {
    for (Part& part : entry->second->parts) {
      if (part.progress.unclaimed() == 0 || room <= 0.05) continue;
      const auto capacity = double(device.capacity(*part.problem));
      const Share share = part.progress.claim(u64(room * capacity));
      if (share.size() == 0) continue;
      jobs.push_back(part.progress.tree().job_for(part.problem, share.first, share.size()));
      owners.emplace_back(entry->second, &part);
      room -= double(round_up<u64>(share.size(), part.description.chunk)) / capacity;
    }
  }
  if (jobs.empty()) return false;
  if (helpers_ > 0) work_changed_.notify_all();

  if (simulating_++ == 0) busy_since_ = Clock::now();
  lock.unlock();
  std::vector<std::vector<Node>> nodes;
  const bool finished = run_with_tiers(device, jobs, signals_);
  for (std::size_t i = 0; finished && i < jobs.size(); ++i) {
    MergeTree tree = tree_for(owners[i].second->description);
    tree.add(jobs[i]);
    nodes.push_back(tree.list());
  }
  lock.lock();
  if (--simulating_ == 0) busy_seconds_ += seconds_since(busy_since_);

  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto& [point, part] = owners[i];
    if (point->closed) continue;
    part->progress.add(nodes[i]);
    part->unsaved = true;
    if (point->complete()) close(point);
    if (part->progress.unclaimed() > 0 || part->description.target_error > 0) work_changed_.notify_all();
  }
  if (helpers_ > 0) work_changed_.notify_all();
  return true;
}

void Scheduler::close(const std::shared_ptr<OpenPoint>& point) {
  point->closed = true;
  for (Part& part : point->parts) {
    part.unsaved = false;
    unsaved_.push_back({part.description.key, part.progress.tree().list(), true});
  }
  closed_.push_back(point);
}

void Scheduler::finish_next(Lock& lock) {
  const std::shared_ptr<OpenPoint> point = std::move(closed_.front());
  closed_.pop_front();
  const Description& description = point->description;
  lock.unlock();
  FinishedPoint result = finish(*point);
  lock.lock();
  spared_ += spared(*point);
  open_.erase(description.point);
  finished_.emplace(description.point, std::move(result));
  if (finished_.size() % 128 == 0 || next_to_collect_ + finished_.size() == plan_.end_point())
    results_ready_.notify_all();
}

MergeTree Scheduler::all_held(const Part& part, Share share) {
  std::vector<Node> nodes = part.progress.tree().list();
  nodes.insert(nodes.end(), part.stored.begin(), part.stored.end());
  std::stable_sort(nodes.begin(), nodes.end(),
                   [](const Node& a, const Node& b) { return a.count > b.count; });
  MergeTree all(part.description.chunk, false);
  for (const Node& node : nodes) {
    if (node.first >= share.first && node.end() <= share.end) all.add(node);
  }
  return all;
}

FinishedPoint Scheduler::finish(const OpenPoint& point) const {
  const Description& description = point.description;
  std::vector<std::vector<Moments>> totals;
  u64 held = point.share.size();
  for (const Part& part : point.parts) {
    if (part.progress.complete()) {
      totals.push_back(part.progress.total());
      continue;
    }
    const MergeTree all = all_held(part, point.share);
    totals.push_back(all.total());
    held = std::min(held, all.replicates());
  }
  const std::vector<Moments> total =
      totals.empty() ? std::vector<Moments>() : joined_cells(description, totals);
  std::string unfinished;
  if (!point.complete()) {
    const bool past_plan = held >= description.planned_replicates();
    unfinished = formatted("stopped after {}{} replicates; repeat the command to resume", held,
                           past_plan ? "" : formatted(" of {}", description.planned_replicates()));
  } else if (point.share.size() < description.replicates) {
    unfinished = formatted("this shard has {} of {} replicates; merge the shards", held,
                           description.planned_replicates());
  }
  FinishedPoint result{conclude(description, total, unfinished), {}, {}};
  result.rows = csv_rows(result.conclusion.result);
  if (is_shard_) result.record = encode(description);
  return result;
}

std::vector<FinishedPoint> Scheduler::collect() {
  Lock lock(mutex_);
  if (!failure_ && next_to_collect_ + finished_.size() < plan_.end_point())
    results_ready_.wait_for(lock, 50ms);
  if (failure_) std::rethrow_exception(failure_);
  std::vector<FinishedPoint> ready;
  for (; !finished_.empty() && finished_.begin()->first == next_to_collect_; ++next_to_collect_) {
    ready.push_back(std::move(finished_.extract(finished_.begin()).mapped()));
  }
  if (!ready.empty()) work_changed_.notify_all();
  return ready;
}

bool Scheduler::done() const {
  const Lock lock(mutex_);
  return next_to_collect_ == plan_.end_point();
}

void Scheduler::save() {
  Lock lock(mutex_);
  std::vector<Unsaved> batch = std::exchange(unsaved_, {});
  for (const auto& [index, point] : open_) {
    for (Part& part : point->parts) {
      if (std::exchange(part.unsaved, false))
        batch.push_back({part.description.key, part.progress.tree().list(), false});
    }
  }
  lock.unlock();
  for (const Unsaved& entry : batch) {
    const std::lock_guard writing(store_mutex_);
    store_.save(entry.key, label_, entry.nodes, entry.keep);
  }
  const std::lock_guard writing(store_mutex_);
  store_.commit();
}

void Scheduler::set_record(const std::string& name, std::string_view body) {
  const std::lock_guard writing(store_mutex_);
  store_.set_record(name, body);
}

void Scheduler::stop() {
  Lock lock(mutex_);
  signals_.stop = true;
  work_changed_.notify_all();
  lock.unlock();
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
}

std::shared_ptr<Scheduler::OpenPoint> Scheduler::open_if_stored(std::size_t index) {
  if (store_was_empty_ || left_work_out_) return nullptr;
  const Clock::time_point start = Clock::now();
  const Interruptible interruptible([&] { return seconds_since(start) > set_up_seconds_left_; });
  try {
    if (store_.backend_of(plan_.key_at(index)).empty()) return nullptr;
    std::shared_ptr<OpenPoint> point = open(index);
    set_up_seconds_left_ -= std::max(0.0, seconds_since(start) - kQuickSetUpSeconds);
    return point;
  } catch (const Interrupted&) {
    left_work_out_ = true;
    return nullptr;
  }
}

FinishedPoint Scheduler::collect_as_is() {
  const std::size_t index = next_to_collect_++;
  if (auto ready = finished_.extract(index)) return std::move(ready.mapped());
  if (const auto begun = open_.find(index); begun != open_.end()) return finish(*begun->second);
  if (const auto stored = open_if_stored(index)) return finish(*stored);
  Description bare;
  bare.point = index;
  bare.swept = plan_.sweep().values_at(index);
  FinishedPoint result{conclude(bare, {}, "stopped before this point; repeat the command to resume"), {}, {}};
  result.rows = csv_rows(result.conclusion.result);
  return result;
}

double Scheduler::spared(const OpenPoint& point) {
  double total = 0;
  for (const Part& part : point.parts) {
    const double replicates =
        double(point.share.size()) - double(part.progress.expected()) + double(part.reused);
    total += replicates * double(pair_steps_with_tiers(part.problem));
  }
  return total;
}

double Scheduler::pair_steps_spared() const {
  const Lock lock(mutex_);
  double total = spared_;
  for (const auto& [index, point] : open_) total += spared(*point);
  return total;
}

double Scheduler::busy_seconds() const {
  const Lock lock(mutex_);
  return busy_seconds_;
}

}  // namespace twinsgd
