// Lays a wave out, and takes it through its segments.
#include <set>

#include "kernels/cuda/histograms.cuh"
#include "kernels/cuda/tasks/block_risks.cuh"
#include "kernels/cuda/tasks/linear_control.cuh"
#include "kernels/cuda/tasks/measure.cuh"
#include "kernels/cuda/tasks/pool_risks.cuh"
#include "kernels/cuda/tasks/reduce.cuh"
#include "kernels/cuda/tasks/row_products.cuh"
#include "kernels/cuda/tasks/start.cuh"
#include "kernels/cuda/tasks/twin_order.cuh"
#include "kernels/cuda/wave.cuh"

namespace twinsgd::gpu {
namespace {

template <class T>
struct WaveArray {
  T* items = nullptr;
  size_t count = 0;
};

template <class Real>
class Wave {
 public:
  Wave(std::span<Job*> jobs, Workspace& workspace)
      : workspace_(workspace),
        queue_(workspace.queue),
        model_(jobs[0]->problem->space->model),
        segments_(jobs.size()) {
    TWINSGD_EXPECT(has_pool(model_) || model_.is<Quadratic>());
    for (Job* job : jobs) {
      const LaunchShape shape = shape_of(*job->problem);
      members_.push_back({job, shape, first_rounds_of(*job->problem, shape.segment_length), nullptr});
    }
    // Jobs with one stepper are then neighbours, and those that have finished come last among them.
    std::stable_sort(members_.begin(), members_.end(), [](const Member& a, const Member& b) {
      return a.shape.stepper != b.shape.stepper ? a.shape.stepper < b.shape.stepper : a.rounds() > b.rounds();
    });
  }

  void load(size_t budget, SpaceCache& spaces) {
    Arenas& arenas = workspace_.arenas;
    arenas.constants.begin_sizing();
    arenas.state.begin_sizing();
    place();
    const size_t others = other_spaces_bytes();
    if (arenas.used() + others > budget) throw OverBudget();
    const auto grown = [](const Arena& arena) { return std::max(arena.used(), arena.held()); };
    if (grown(arenas.constants) + grown(arenas.state) + others > budget) workspace_.release();
    for (Member& member : members_) member.arrays = spaces.get(*member.job->problem, queue_);
    arenas.constants.reserve();
    arenas.state.reserve();
    workspace_.results.reserve(output_.count * sizeof(Moments));
    place();
    arenas.constants.commit(queue_);
    arenas.state.commit(queue_);
  }

  void run() {
    start(round_at(0));
    u64 rounds = 0;
    for (const Member& member : members_) rounds = std::max(rounds, member.rounds());
    for (u64 number = 0; number < rounds; ++number) {
      const Round<Real> round = round_at(number);
      round.run(DrawHeldPoints{});
      multiply_rows(round, RowProducts::kHeldPoints);
      step_all(round);
      measure(round);
    }
    reduce(round_at(0));
  }

 private:
  struct Member {
    Job* job;
    LaunchShape shape;
    std::vector<u64> first_rounds;
    std::shared_ptr<const SpaceArrays> arrays;

    u64 rounds() const { return first_rounds.back(); }
  };

  const Problem& problem(size_t i) const { return *members_[i].job->problem; }

  /// One space is needed however small the wave, so the budget leaves room for it.
  size_t other_spaces_bytes() const {
    std::set<const Space*> seen = {problem(0).space.get()};
    size_t bytes = 0;
    for (size_t i = 0; i < members_.size(); ++i) {
      if (seen.insert(problem(i).space.get()).second) bytes += space_bytes(problem(i));
    }
    return bytes;
  }

  /// One array for the whole wave, of which each job has size_of(i) items.
  template <class T, class Arrays, class SizeOf>
  WaveArray<T> place_together(T* Arrays::*field, SizeOf size_of) {
    size_t count = 0;
    for (size_t i = 0; i < jobs_.size(); ++i) count += size_of(i);
    T* const all = workspace_.arenas.state.take<T>(count);
    for (size_t i = 0, used = 0; all != nullptr && i < jobs_.size(); used += size_of(i++))
      jobs_[i].*field = size_of(i) > 0 ? all + used : nullptr;
    return {all, count};
  }

  void place() {
    Arenas& arenas = workspace_.arenas;
    jobs_.clear();
    for (const Member& member : members_) {
      DeviceJob<Real>& job = jobs_.emplace_back(place_job<Real>(*member.job, member.shape, arenas));
      job.place_in_wave = u32(jobs_.size() - 1);
      if (member.arrays) attach(job, *member.job->problem, *member.arrays);
    }
    output_ = place_together(&DeviceJob<Real>::output,
                             [&](size_t i) { return size_t(jobs_[i].output_rows) * jobs_[i].cells; });
    order_ = place_together(&DeviceJob<Real>::order, [&](size_t i) {
      return members_[i].shape.orders_twins ? jobs_[i].replicates : 0;
    });
    fits_ = place_together(&DeviceJob<Real>::fits,
                           [&](size_t i) { return fits_samples(problem(i)) ? jobs_[i].replicates : 0; });
    for (DeviceJob<Real>& job : jobs_) job.first_fit = job.fits == nullptr ? 0 : u32(job.fits - fits_.items);
    unsettled_fits_ = arenas.state.take<u32>(fits_.count);
    scratch_.bytes = ThrustScratch::bytes_for(std::max(order_.count, fits_.count));
    scratch_.memory = arenas.state.take<char>(scratch_.bytes);
    device_jobs_ = arenas.constants.put(jobs_);
  }

  Round<Real> round_at(u64 number) {
    for (size_t i = 0; i < members_.size(); ++i) {
      Segments on_host = jobs_[i].segments;
      on_host.checkpoints = problem(i).checkpoints.data();
      on_host.first_rounds = members_[i].first_rounds.data();
      segments_[i] = on_host.in_round(number);
    }
    return {queue_, number, jobs_, device_jobs_, segments_.data()};
  }

  void start(const Round<Real>& round) {
    round.run(ChooseTwins{});
    round.run(PlaceAtStart{});
    visit_samples(round);
    if (has_pool(model_)) {
      with_loss(model_, [&]<class Loss>(Loss) { this->template fit_samples<Loss>(round); });
      round.run(FindFirstHits{});
      if (order_.count > 0) sort_keys(queue_, order_.items, order_.count, scratch_);
    } else {
      round.run(DrawTwinSamples{});
      multiply_rows(round, RowProducts::kTwinSamples);
    }
  }

  /// Counts each sample's rows of the pool, or sums its variates, where a metric needs that.
  void visit_samples(const Round<Real>& round) {
    u64 slots = 0;
    for (size_t i = 0; i < jobs_.size(); ++i) {
      if (has_pool(model_) ? problem(i).counts_rows() : problem(i).asks_of_sample())
        slots = std::max<u64>(slots, jobs_[i].drawn_places > 0 ? jobs_[i].drawn_places : problem(i).n);
    }
    for (u64 slot = 0; slot < slots; slot += SampleTask::kSlots) round.run(ListDrawnSlots{{{}, u32(slot)}});
    for (u64 slot = 0; slot < slots; slot += SampleTask::kSlots) {
      const SampleTask task{{}, u32(slot)};
      has_pool(model_) ? round.run(CountRows{task}) : round.run(SumVariates{task});
      for (size_t i = 0; i < jobs_.size(); ++i) {
        if (problem(i).sample_work() > 0) queue_.credit(u64(jobs_[i].replicates) * task.slots(jobs_[i]));
      }
    }
  }

  /// Some samples take far more iterations than most, so the rest are dropped from the launches as they
  /// settle.
  template <class Loss>
  void fit_samples(const Round<Real>& round) {
    constexpr int kLaunchesBetweenSelections = 4;
    for (FitSamples<Loss> task{{}, nullptr, u32(fits_.count)}; task.count > 0;) {
      for (int i = 0; i < kLaunchesBetweenSelections; ++i) round.run(task);
      task.unsettled = unsettled_fits_;
      task.count = select_unsettled(queue_, fits_.items, u32(fits_.count), unsettled_fits_, scratch_);
    }
  }

  void step_all(const Round<Real>& round) {
    for (size_t first = 0, end = 0; first < members_.size(); first = end) {
      const StepperChoice& stepper = members_[first].shape.stepper;
      while (end < members_.size() && members_[end].shape.stepper == stepper) ++end;
      with_summation(stepper.precision, [&]<class Sum>(Sum) {
        if constexpr (std::is_same_v<typename Sum::Real, Real>)
          step<Sum>(round.part(first, end - first), stepper);
      });
      for (size_t i = first; i < end; ++i) {
        const u64 batch = problem(i).method.batch;
        const u64 updates = segments_[i].end / batch - segments_[i].begin / batch;
        queue_.credit(problem(i).pair_steps(jobs_[i].replicates, updates));
      }
    }
  }

  void measure(const Round<Real>& round) const {
    for (int norm = 0; norm < kNorms; ++norm) multiply_rows(round, norm);
    if (!has_pool(model_)) return round.run(MeasureReplicates<Quadratic>{});
    round.run(GatherIterates{});
    multiply_by_pool(round, &DeviceJob<Real>::iterates);
    round.run(CountMistakes{});
    round.run(FollowControl{});
    multiply_by_pool(round, &DeviceJob<Real>::offsets);
    with_loss(model_, [&]<class Loss>(Loss) {
      round.run(PoolRiskProduct<Loss, false>{});
      round.run(PoolRiskProduct<Loss, true>{});
      round.run(MeasureReplicates<LinearPredictor<Loss>>{});
      round.run(BlockRiskProduct<Loss>{});
    });
  }

  void reduce(const Round<Real>& round) {
    round.run(SummarizeChunks{});
    round.run(MergeChunks{});
    const Moments* next = workspace_.results.as<Moments>();
    if (output_.count > 0)
      queue_.download(workspace_.results.as<void>(), output_.items, output_.count * sizeof(Moments));
    queue_.wait();
    for (size_t i = 0; i < members_.size(); ++i) {
      const size_t count = size_t(jobs_[i].output_rows) * jobs_[i].cells;
      if (members_[i].job->reducer != Job::kHistogram) members_[i].job->moments.assign(next, next + count);
      next += count;
    }
    // Only now, since these go through the same pinned memory.
    for (size_t i = 0; i < members_.size(); ++i) {
      Job& job = *members_[i].job;
      if (job.reducer == Job::kHistogram)
        count_values({{jobs_[i].values, nullptr, job.count, jobs_[i].cells}, job.shifts, &job.bins}, queue_,
                     workspace_.results);
      if (job.reducer != Job::kValues) continue;
      for (const auto& [kept, from] :
           {std::pair(&job.values, jobs_[i].values), {&job.corrections, jobs_[i].corrections}}) {
        kept->resize(from == nullptr ? 0 : job.count * jobs_[i].cells);
        queue_.download_and_wait(kept->data(), from, kept->size() * sizeof(double), workspace_.results);
      }
    }
  }

  Workspace& workspace_;
  Queue& queue_;
  const ModelKind model_;
  std::vector<Member> members_;
  std::vector<DeviceJob<Real>> jobs_;
  std::vector<Segment> segments_;
  const DeviceJob<Real>* device_jobs_ = nullptr;
  WaveArray<Moments> output_;
  WaveArray<u64> order_;
  WaveArray<FitProgress> fits_;
  u32* unsettled_fits_ = nullptr;
  ThrustScratch scratch_{};
};

}  // namespace

template <class Real>
void run_wave(std::span<Job*> jobs, size_t budget, SpaceCache& spaces, Workspace& workspace) {
  workspace.arrays.clear();
  Wave<Real> wave(jobs, workspace);
  wave.load(budget, spaces);
  wave.run();
}

template void run_wave<float>(std::span<Job*>, size_t, SpaceCache&, Workspace&);
template void run_wave<double>(std::span<Job*>, size_t, SpaceCache&, Workspace&);

}  // namespace twinsgd::gpu
