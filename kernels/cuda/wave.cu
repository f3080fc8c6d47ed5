// Takes a wave of jobs from their start to their moments, in short launches that they all share.
// Compiled once for each update rule, named by TWINSGD_UPDATE.
#include "kernels/cuda/measure_tasks.cuh"
#include "kernels/cuda/placement.cuh"
#include "kernels/cuda/start_tasks.cuh"
#include "kernels/cuda/step_kernel.cuh"

namespace twinsgd::gpu {
namespace {

/// One thread sums each cell of each chunk in order, so the tree is the same in any wave.
struct SummarizeChunk {
  const double* values;
  size_t cells, chunk, replicates;
  int group;

  __host__ __device__ Moments operator()(size_t item) const {
    const size_t first = item / cells * chunk;
    return summarize(values + first * cells + item % cells, int(min_of(chunk, replicates - first)) / group,
                     cells, group);
  }
};

template <class Model, class Update>
class Wave {
  using Real = typename Update::Real;

 public:
  Wave(std::span<Job*> jobs, Workspace& workspace, Control& control)
      : sources_(jobs), workspace_(workspace), control_(control), legs_(jobs.size()) {
    size_t threads = 0;
    for (const Job* job : jobs) {
      const Layout& layout = layouts_.emplace_back(layout_of(*job->problem));
      arrays_.push_back(&workspace.arrays_of<Real>(*job->problem, layout.stride));
      threads += job->count * layout.bundles * layout.lanes();
    }
    // About a tenth of a second on a small card, whose f64 is far slower than its f32.
    leg_length_ = std::clamp<u64>((sizeof(Real) == 4 ? u64(1) << 31 : u64(1) << 27) / threads, 4, 1 << 16);
    workspace.constants.begin_sizing();
    workspace.state.begin_sizing();
    place();
    workspace.constants.reserve();
    workspace.state.reserve();
    place();
    workspace.constants.commit();
    workspace.state.commit();
  }

  bool run() {
    if (!start()) return false;
    std::vector<size_t> reached(jobs_.size());
    std::fill(legs_.begin(), legs_.end(), Leg{});
    u64 unreported = 0;
    u64 since_wait = 0;
    while (const u64 longest = plan_legs(reached)) {
      upload(device_legs_, legs_.data(), legs_.size() * sizeof(Leg));
      refill();
      step();
      measure();
      for (size_t i = 0; i < jobs_.size(); ++i)
        unreported += problem(i).pair_steps(jobs_[i].live, legs_[i].end - legs_[i].begin);
      if ((since_wait += longest) < leg_length_) continue;
      if (!wait()) return false;
      control_.pair_steps += std::exchange(unreported, 0);
      since_wait = 0;
    }
    reduce();
    control_.pair_steps += unreported;
    return true;
  }

 private:
  const Problem& problem(size_t i) const { return *sources_[i]->problem; }

  void place() {
    jobs_.clear();
    size_t shifts = 0;
    size_t moments = 0;
    for (size_t i = 0; i < sources_.size(); ++i) {
      jobs_.push_back(place_job<Model, Update>(*sources_[i], layouts_[i], *arrays_[i], workspace_));
      if (problem(i).asks_risk())
        shifts = std::max(shifts, layouts_[i].panel * std::min(kPoolTile, problem(i).pool_rows()));
      moments += moment_count(*sources_[i]);
    }
    device_jobs_ = workspace_.constants.put(jobs_);
    device_legs_ = workspace_.state.take<Leg>(jobs_.size());
    shifts_ = workspace_.state.take<Real>(shifts);
    moments_ = workspace_.state.take<Moments>(moments);
  }

  bool wait() const {
    check(cudaDeviceSynchronize(), "run a kernel");
    return !control_.stop;
  }

  template <class Task>
  void run_task(const Task& task, size_t first, size_t count) const {
    size_t most = 0;
    for (size_t i = first; i < first + count; ++i) most = std::max(most, task.size(jobs_[i], legs_[i]));
    if (most == 0) return;
    launch(task_kernel<Real, Task>, dim3(ceil_div<size_t>(most, kThreads), count), kThreads, 0,
           device_jobs_ + first, device_legs_ + first, task);
  }
  template <class Task>
  void run_task(const Task& task) const {
    run_task(task, 0, jobs_.size());
  }

  /// out = in times `matrix`, where both have `per_row` vectors for each replicate.
  void multiply(size_t i, const Real* in, const Allocation& matrix, Real* out, size_t per_row) const {
    const size_t stride = jobs_[i].stride;
    for (size_t row = 0; row < jobs_[i].lead + jobs_[i].live; row += layouts_[i].panel) {
      const size_t at = row * per_row * stride;
      workspace_.blas.multiply(in + at, matrix.as<Real>(), false, out + at, layouts_[i].panel * per_row,
                               stride, stride);
    }
  }

  bool start() {
    run_task(ChooseTwins{});
    run_task(PlaceAtStart{});
    for (u64 slot = 0;; slot += leg_length_) {
      bool any = false;
      for (size_t i = 0; i < jobs_.size(); ++i) {
        const u64 n = problem(i).asks_of_sample() ? problem(i).n : 0;
        legs_[i] = {std::min(slot, n), std::min(slot + leg_length_, n)};
        any |= slot < n;
      }
      if (!any) break;
      upload(device_legs_, legs_.data(), legs_.size() * sizeof(Leg));
      run_task(std::conditional_t<Model::kPool, CountRows, SumVariates<Model>>{});
      if (!wait()) return false;
    }
    if constexpr (Model::kPool) {
      run_task(FitSamples{});
    } else {
      run_task(DrawSpecialPoints<Model>{});
      for (size_t i = 0; i < jobs_.size(); ++i) {
        if (jobs_[i].white_special == nullptr) continue;
        multiply(i, jobs_[i].white_special, arrays_[i]->colour, jobs_[i].special, 2 * problem(i).twins + 1);
      }
    }
    return true;
  }

  /// Returns the longest leg, which is 0 once every job has finished.
  u64 plan_legs(std::vector<size_t>& reached) {
    u64 longest = 0;
    for (size_t i = 0; i < jobs_.size(); ++i) {
      Leg& leg = legs_[i];
      leg = {leg.end, leg.end};
      if (reached[i] == problem(i).checkpoints.size()) continue;
      const u64 next = problem(i).checkpoints[reached[i]];
      leg.end = std::min(next, leg.begin + leg_length_);
      if (jobs_[i].source == Source::kSample) leg.refill = leg.begin == 0;
      if (jobs_[i].source == Source::kWindow) {
        leg.refill = leg.begin % kWindow == 0;
        leg.end = std::min(leg.end, round_up<u64>(leg.begin + 1, kWindow));
      }
      if (leg.end == next) leg.checkpoint = int(reached[i]++);
      longest = std::max(longest, leg.end - leg.begin);
    }
    return longest;
  }

  void refill() const {
    if constexpr (!Model::kPool) {
      run_task(DrawHeldPoints<Model>{});
      for (size_t i = 0; i < jobs_.size(); ++i) {
        if (legs_[i].refill)
          multiply(i, jobs_[i].white_points, arrays_[i]->colour, jobs_[i].points, jobs_[i].held_points);
      }
    }
  }

  template <int Width, int Twins, bool Base, bool BlockWide = false>
  void launch_step() const {
    const u32 lanes = layouts_[0].lanes();
    size_t groups = 0;
    for (const DeviceJob<Real>& job : jobs_)
      groups = std::max<size_t>(groups, job.live * groups_per_replicate(job, Twins, Base));
    if (groups == 0) return;
    const int threads = BlockWide ? int(lanes) : kThreads;
    launch(step_kernel<Model, Update, Width, Twins, Base, BlockWide>,
           dim3(ceil_div<size_t>(groups * lanes, threads), jobs_.size()), threads, step_shared_bytes(threads),
           device_jobs_, device_legs_, lanes);
  }

  void step() const {
    const Layout& layout = layouts_[0];
    if constexpr (Model::kLinear) {
      if (layout.apart) {
        launch_step<8, 0, true>();
        return launch_step<8, kBundle, false>();
      }
    }
    if constexpr (Model::kPool) {
      if constexpr (std::is_same_v<Update, PlainUpdate<float>>) {
        if (layout.width == 16) return launch_step<16, 1, true>();
      }
      if (layout.block_wide) return launch_step<8, 1, true, true>();
      if (layout.bundle == kBundle) return launch_step<8, kBundle, true>();
    }
    launch_step<8, 1, true>();
  }

  void measure() const {
    if constexpr (Model::kPool) run_task(CentreOnOptimum{});
    for (size_t i = 0; i < jobs_.size(); ++i) {
      if (legs_[i].checkpoint < 0) continue;
      for (int norm = 0; norm < kNorms; ++norm) {
        if (jobs_[i].mapped[norm] == nullptr) continue;
        multiply(i, jobs_[i].deltas, arrays_[i]->factor[norm], jobs_[i].mapped[norm], problem(i).twins);
      }
      if (jobs_[i].sums != nullptr) sum_over_pool(i);
    }
    run_task(MeasureReplicates<Model>{});
  }

  void sum_over_pool(size_t i) const {
    const DeviceJob<Real>& job = jobs_[i];
    const u32 panel = layouts_[i].panel;
    const u32 pool_rows = problem(i).pool_rows();
    for (u32 row = 0; row < job.lead + job.live; row += panel) {
      const u32 first = std::max(row, job.lead);
      const u32 live = std::min(row + panel, job.lead + job.live) - first;
      for (u32 tile = 0; tile < pool_rows; tile += kPoolTile) {
        const u32 size = std::min(kPoolTile, pool_rows - tile);
        workspace_.blas.multiply(job.offsets + size_t(row) * job.stride, job.pool + size_t(tile) * job.stride,
                                 true, shifts_, panel, size, job.stride);
        run_task(SumPoolTile<Real>{shifts_, row, first, live, tile, size}, i, 1);
      }
    }
  }

  void reduce() const {
    const thrust::counting_iterator<size_t> zero(0);
    Moments* out = moments_;
    for (size_t i = 0; i < jobs_.size(); ++i) {
      const DeviceJob<Real>& job = jobs_[i];
      std::vector<Moments>& moments = sources_[i]->moments;
      moments.resize(moment_count(*sources_[i]));
      thrust::transform(thrust::device, zero, zero + moments.size(), out,
                        SummarizeChunk{job.values + job.row(0) * job.cells, job.cells,
                                       size_t(problem(i).chunk), job.live, problem(i).group});
      check(cudaMemcpy(moments.data(), out, moments.size() * sizeof(Moments), cudaMemcpyDeviceToHost),
            "run a kernel");
      out += moments.size();
    }
  }

  std::span<Job*> sources_;
  Workspace& workspace_;
  Control& control_;
  std::vector<Layout> layouts_;
  std::vector<const SpaceArrays*> arrays_;
  std::vector<DeviceJob<Real>> jobs_;
  std::vector<Leg> legs_;
  u64 leg_length_ = 0;
  const DeviceJob<Real>* device_jobs_ = nullptr;
  Leg* device_legs_ = nullptr;
  Real* shifts_ = nullptr;
  Moments* moments_ = nullptr;
};

}  // namespace

template <class Update>
bool run_wave(std::span<Job*> jobs, Workspace& workspace, Control& control) {
  bool finished = false;
  with_model(jobs[0]->problem->space->model,
             [&]<class Model>(Model) { finished = Wave<Model, Update>(jobs, workspace, control).run(); });
  return finished;
}

template bool run_wave<TWINSGD_UPDATE>(std::span<Job*>, Workspace&, Control&);

}  // namespace twinsgd::gpu
