// Compiled once for each type of number, named by TWINSGD_REAL.
#include <set>

#include "kernels/cuda/tasks/block_risks.cuh"
#include "kernels/cuda/tasks/linear_control.cuh"
#include "kernels/cuda/tasks/measure.cuh"
#include "kernels/cuda/tasks/pool_risks.cuh"
#include "kernels/cuda/tasks/reduce.cuh"
#include "kernels/cuda/tasks/row_products.cuh"
#include "kernels/cuda/tasks/start.cuh"
#include "kernels/cuda/tasks/test_errors.cuh"
#include "kernels/cuda/tasks/twin_order.cuh"
#include "kernels/cuda/wave.cuh"

namespace twinsgd::gpu {
namespace {

template <class T>
struct WaveArray {
  T* items = nullptr;
  size_t count = 0;
};

template <class Model, class Real>
class Wave {
 public:
  Wave(std::span<Job*> jobs, Workspace& workspace)
      : workspace_(workspace), queue_(workspace.queue), segments_(jobs.size()) {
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
      if constexpr (!Model::kPool) {
        round.run(DrawHeldPoints<Model>{});
        multiply_rows(round, RowProducts::kHeldPoints);
      }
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

  /// One space is needed however small the wave, so the budget leaves room for it.
  size_t other_spaces_bytes() const {
    std::set<const Space*> seen = {members_[0].job->problem->space.get()};
    size_t bytes = 0;
    for (const Member& member : members_) {
      if (seen.insert(member.job->problem->space.get()).second) bytes += space_bytes(*member.job->problem);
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
    fits_ = place_together(&DeviceJob<Real>::fits, [&](size_t i) {
      return fits_samples(*members_[i].job->problem) ? jobs_[i].replicates : 0;
    });
    for (DeviceJob<Real>& job : jobs_) job.first_fit = job.fits == nullptr ? 0 : u32(job.fits - fits_.items);
    unsettled_fits_ = arenas.state.take<u32>(fits_.count);
    scratch_.bytes = ThrustScratch::bytes_for(std::max(order_.count, fits_.count));
    scratch_.memory = arenas.state.take<char>(scratch_.bytes);
    device_jobs_ = arenas.constants.put(jobs_);
  }

  Round<Real> round_at(u64 number) {
    for (size_t i = 0; i < members_.size(); ++i) {
      Segments on_host = jobs_[i].segments;
      on_host.checkpoints = members_[i].job->problem->checkpoints.data();
      on_host.first_rounds = members_[i].first_rounds.data();
      segments_[i] = on_host.in_round(number);
    }
    return {queue_, number, jobs_, device_jobs_, segments_.data()};
  }

  void start(const Round<Real>& round) {
    round.run(ChooseTwins{});
    round.run(PlaceAtStart{});
    u64 slots = 0;
    for (size_t i = 0; i < jobs_.size(); ++i) {
      const Problem& problem = *members_[i].job->problem;
      if (Model::kPool ? problem.counts_rows() : problem.asks_of_sample())
        slots = std::max<u64>(slots, jobs_[i].drawn_places > 0 ? jobs_[i].drawn_places : problem.n);
    }
    for (u64 slot = 0; !Model::kPool && slot < slots; slot += SampleTask::kSlots)
      round.run(ListDrawnSlots{{{}, u32(slot)}});
    using SumSample = std::conditional_t<Model::kPool, CountRows, SumVariates<Model>>;
    for (u64 slot = 0; slot < slots; slot += SampleTask::kSlots) {
      const SumSample task{{{}, u32(slot)}};
      round.run(task);
      for (size_t i = 0; i < jobs_.size(); ++i)
        queue_.credit(members_[i].job->problem->sample_work() > 0
                          ? u64(jobs_[i].replicates) * task.slots(jobs_[i])
                          : 0);
    }
    if constexpr (Model::kPool) {
      fit_samples(round);
      round.run(FindFirstHits{});
      if (order_.count > 0) sort_keys(queue_, order_.items, order_.count, scratch_);
    } else {
      round.run(DrawTwinSamples<Model>{});
      multiply_rows(round, RowProducts::kTwinSamples);
    }
  }

  /// Some samples take far more iterations than most, so the rest are dropped from the launches as they
  /// settle.
  void fit_samples(const Round<Real>& round) requires Model::kPool {
    constexpr int kLaunchesBetweenSelections = 4;
    for (FitSamples<typename Model::Loss> task{{}, nullptr, u32(fits_.count)}; task.count > 0;) {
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
        const Problem& problem = *members_[i].job->problem;
        const u64 updates =
            segments_[i].end / problem.method.batch - segments_[i].begin / problem.method.batch;
        queue_.credit(problem.pair_steps(jobs_[i].replicates, updates));
      }
    }
  }

  void measure(const Round<Real>& round) const {
    for (int norm = 0; norm < kNorms; ++norm) multiply_rows(round, norm);
    if constexpr (Model::kPool) {
      round.run(GatherIterates{});
      multiply_by_pool(round, &DeviceJob<Real>::iterates);
      round.run(CountMistakes{});
      round.run(FollowControl{});
      multiply_by_pool(round, &DeviceJob<Real>::offsets);
      round.run(PoolRiskProduct<typename Model::Loss, false>{});
      round.run(PoolRiskProduct<typename Model::Loss, true>{});
    }
    round.run(MeasureReplicates<Model>{});
    if constexpr (Model::kPool) round.run(BlockRiskProduct<typename Model::Loss>{});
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
      members_[i].job->moments.assign(next, next + count);
      next += count;
    }
    for (size_t i = 0; i < members_.size(); ++i) {
      Job& job = *members_[i].job;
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
  jobs[0]->problem->space->model.visit([&]<class Model>(Model) {
    if constexpr (!std::is_same_v<Model, Warped>) {
      Wave<Model, Real> wave(jobs, workspace);
      wave.load(budget, spaces);
      wave.run();
    }
  });
}

template void run_wave<TWINSGD_REAL>(std::span<Job*>, size_t, SpaceCache&, Workspace&);

}  // namespace twinsgd::gpu
