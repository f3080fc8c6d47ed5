#include "training/training.hpp"

#include <bit>
#include "training/control.hpp"
#include "training/metrics.hpp"

namespace twinsgd::training {
namespace {

/// `values` has a column for each cell, as have any `corrections`.
void reduce(const Tensor& values, const Tensor& corrections, Job& job) {
  const Problem& problem = *job.problem;
  Operations& operations = values.operations();
  const Observations all{values.view().data, corrections.view().data, job.count, problem.cells()};
  if (job.reducer == Job::kHistogram) return operations.run(batched::CountValues{all, job.shifts, &job.bins});
  if (job.reducer != Job::kMoments) {
    job.values = values.download();
    if (corrections) job.corrections = corrections.download();
    return;
  }
  std::vector<Moments> moments(ceil_div<u64>(job.count, problem.chunk) * problem.cells());
  const std::shared_ptr<void> out = operations.allocate(moments.size() * sizeof(Moments));
  operations.run(
      batched::Summarize{{{1, 1, 1, u32(moments.size())}}, problem, all, static_cast<Moments*>(out.get())});
  operations.download(moments.data(), out.get(), moments.size() * sizeof(Moments));
  job.moments = std::move(moments);
  job.merge_chunks();
}

void keep_iterates(const Tensor& x, u64 first_replicate, std::size_t checkpoint, Job& job) {
  const std::vector<double> runs = x.download();
  const std::size_t replicates = x.shape()[kReplicates], each = runs.size() / replicates,
                    checkpoints = job.problem->checkpoints.size();
  job.iterates.resize(job.count * checkpoints * each);
  for (std::size_t r = 0; r < replicates; ++r)
    std::copy_n(&runs[r * each], each,
                &job.iterates[((first_replicate - job.first + r) * checkpoints + checkpoint) * each]);
}

}  // namespace

void Training::train(const Draws& draws, const Tensor& values, const Tensor& corrections, Job& job) const {
  const Problem& problem = draws.problem();
  Operations& operations = draws.operations();
  const std::unique_ptr<Data> data = objective().data(draws);
  const std::unique_ptr<Model> model = objective().model(operations);

  std::vector<Stage> own_stages = stages;
  const Tensor given = Tensor::shared(operations, start());
  Update update{*model, *data, draws, layers, objective().lambda, given ? given : model->random_start(draws)};
  update.gradient_of = [&](const Tensor& x, const PointSet& set) {
    return model->gradient(x, set.points, set.weights);
  };
  update.P = [P = Tensor::shared(operations, objective().P)](const Tensor& direction) {
    return transformed(direction, P);
  };
  update.x = Tensor(operations, draws.of_runs().with(kColumns, problem.space->d));
  update.x.assign(update.start);
  const auto stepper = problem.network
                           ? std::make_unique<NetworkStepper>(objective(), draws, weight_decay, update.x)
                           : nullptr;
  const Metrics metrics(objective(), *model, *data, draws, stepper.get());
  const auto control = corrections ? std::make_unique<ControlVariate>(draws) : nullptr;

  for (std::size_t checkpoint = 0, cell = 0; checkpoint < problem.checkpoints.size(); ++checkpoint) {
    const u64 t = problem.checkpoints[checkpoint];
    if (stepper) stepper->advance(std::exchange(update.k, t), t, update.x);
    for (; update.k < t; ++update.k) {
      update.eta = problem.schedule.at(update.k);
      update.batch = data->of_each_run(draws.batches(update.k));
      for (Stage& stage : own_stages) stage(update);
      operations.report_progress(problem.pair_steps(draws.of_replicates().count(), 1));
    }
    Checkpoint at{update.average ? update.average : update.x, t,
                  problem.asks(kGeneralizationGap) && !problem.literal
                      ? Tensor::shared(operations, gap_baseline(checkpoint))
                      : Tensor()};
    for (const Metric metric : problem.metrics)
      values.slice(kColumns, cell++)
          .assign(job.reducer == Job::kValuesOfTwins ? Expression(metrics.shares_of(metric, at))
                                                     : metrics.value(metric, at));
    if (control) control->measure(checkpoint, corrections);
    if (job.reducer == Job::kIterates) keep_iterates(at.x, operations.first_replicate, checkpoint, job);
  }
}

void Training::run(Job& job, Operations& operations) const {
  const Problem& problem = *job.problem;
  const u32 runs = job.reducer == Job::kValuesOfTwins ? 1 + problem.twins : 1;
  const Tensor values(operations, {{u32(job.count), runs, 1, u32(problem.cells())}});
  const Tensor corrections = problem.linear_control ? Tensor(operations, values.shape()) : Tensor();
  const auto bytes_in_use =
      problem.network ? 0 : std::size_t(footprint(problem).each_update) * sizeof(double);
  const u64 most = operations.replicates_at_once(bytes_in_use, bytes_each(problem));
  // The network stepper's runs fill whole vectors.
  const u64 at_once = problem.network && most < job.count ? std::bit_floor(most)
                                                          : ceil_div(job.count, ceil_div(job.count, most));
  for (u64 done = 0; done < job.count; done += at_once) {
    const auto count = u32(std::min(at_once, job.count - done));
    train(Draws(problem, job.first + done, count, operations), values.slice(kReplicates, done, count),
          corrections ? corrections.slice(kReplicates, done, count) : Tensor(), job);
  }
  reduce(values, corrections, job);
}

Footprint Training::footprint(const Problem& problem) const {
  const double features = layers[0].inputs;
  const double block = block_size(layers[0].inputs);
  const double batch = problem.method.batch;
  // What a model holds for each point.
  double units = 2;
  for (const Layer& layer : layers) units += 4.0 * layer.outputs;
  const double runs = 1 + problem.twins;
  const double of_control =
      problem.linear_control ? (12 * runs + block_size(problem.space->d)) * problem.space->d : 0;
  return {runs * (of_stages.each_update + 6.0 * problem.space->d + std::min(batch, block) * units + batch) +
              std::min(batch, block) * features,
          runs * of_stages.at_times + of_control + block * (units + 3 * features) + problem.pool_rows() +
              std::min(problem.n, kMostListedRows) + 2.0 * double(problem.cells())};
}

std::size_t Training::bytes_each(const Problem& problem) const {
  const Footprint numbers = footprint(problem);
  return std::size_t(std::min(0x1p62, sizeof(double) * (numbers.each_update + numbers.at_times)));
}

Tensor Update::mean_gradient(const Tensor& at, const PointBlocks& points) const {
  return points.mean([&](const PointSet& set) { return gradient_of(at, set); });
}

std::unique_ptr<Curvature> Update::curvature(const PointBlocks& points, CurvatureKind kind) const {
  return summed_over(points,
                     [this, at = x, kind](const PointSet& set) { return model.curvature(at, set, kind); });
}

Tensor Update::by_layer(const Tensor& vector,
                        const std::function<Expression(const Tensor&, std::size_t)>& change) const {
  Tensor out(x.operations(), x.shape());
  for (std::size_t i = 0, first = 0; i < layers.size(); first += layers[i++].size()) {
    const auto matrix_in = [&](const Tensor& all) {
      return all.slice(kColumns, first, layers[i].size()).with_rows(layers[i].outputs);
    };
    matrix_in(out).assign(change(matrix_in(vector), i));
  }
  return out;
}

}  // namespace twinsgd::training
