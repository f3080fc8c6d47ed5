#include "training/training.hpp"
#include "training/metrics.hpp"

namespace twinsgd::training {
namespace {

/// Each run's batch: the base's, but for a twin's replacement wherever its slot is drawn.
Points batch_of_each_run(const Data& data, const Draws& draws, const Points& replacements, u64 k) {
  const Tensor slots = draws.batch(k);
  Points drawn = data.in_slots(slots);
  if (draws.problem().twins == 0) return drawn;
  const Tensor hit = square(slots - draws.replaced_slots()) < 1;
  const auto choose = [](const Tensor& is_hit, const Tensor& other, const Tensor& usual) {
    return is_hit * other + (1 - is_hit) * usual;
  };
  return {choose(hit, replacements.features, drawn.features),
          drawn.targets ? Tensor(choose(hit.transposed(), replacements.targets, drawn.targets)) : Tensor()};
}

/// `values` has a column for each cell.
void reduce(const Tensor& values, Job& job) {
  if (job.reducer == Job::kValues) {
    job.values = values.download();
    return;
  }
  const Problem& problem = *job.problem;
  Operations& operations = values.operations();
  std::vector<Moments> moments(ceil_div<u64>(job.count, problem.chunk) * problem.cells());
  const std::shared_ptr<void> out = operations.allocate(moments.size() * sizeof(Moments));
  operations.run(batched::Summarize{{{1, 1, 1, u32(moments.size())}},
                                    problem,
                                    {values.view().data, nullptr, job.count, problem.cells()},
                                    static_cast<Moments*>(out.get())});
  operations.download(moments.data(), out.get(), moments.size() * sizeof(Moments));
  job.moments = std::move(moments);
  job.merge_chunks();
}

}  // namespace

void Training::run(Job& job, Operations& operations) const {
  const Problem& problem = *job.problem;
  const Draws draws(job, operations);
  const std::unique_ptr<Data> data = objective().data(draws);
  const std::unique_ptr<Model> model = objective().model(operations);
  const Points replacements = data->replacements();
  const Metrics metrics(objective(), *model, *data, draws);
  const Tensor values(operations, draws.of_replicates().with(kColumns, u32(problem.cells())));

  std::vector<Stage> own_stages = stages;
  Update update{*model, objective().lambda, Tensor::shared(operations, objective().P),
                model->start(draws, Tensor::shared(operations, start()))};
  update.x = Tensor(operations, draws.of_runs().with(kColumns, problem.space->d));
  update.x.assign(update.start);

  for (std::size_t checkpoint = 0, cell = 0; checkpoint < problem.checkpoints.size(); ++checkpoint) {
    for (; update.k < problem.checkpoints[checkpoint]; ++update.k) {
      update.eta = problem.schedule.at(update.k);
      update.batch = batch_of_each_run(*data, draws, replacements, update.k);
      update.weights = 1.0 / problem.method.batch;
      for (Stage& stage : own_stages) stage(update);
      operations.report_progress(problem.pair_steps(job.count, 1));
    }
    const Tensor baseline =
        problem.asks(kGeneralizationGap) ? Tensor::shared(operations, gap_baseline(checkpoint)) : Tensor();
    for (const Metric metric : problem.metrics)
      values.slice(kColumns, cell++)
          .assign(metrics.value(metric, update.average ? update.average : update.x, update.k, baseline));
  }
  reduce(values, job);
}

std::size_t Training::bytes_each(const Problem& problem) const {
  const std::size_t of_run = std::size_t(problem.space->d + 4) * (8 + 3 * problem.method.batch);
  const std::size_t of_risks = problem.asks_of_base() ? 2048 + std::size_t(4) * problem.pool_rows() : 0;
  return sizeof(double) * ((1 + problem.twins) * of_run + of_risks + 2 * problem.cells());
}

}  // namespace twinsgd::training
