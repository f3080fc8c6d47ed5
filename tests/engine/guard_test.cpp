// The trial that a GPU's kernels must pass before their results are used.
#include "engine/backends.hpp"

#include <fmt/format.h>

#include "tests/support/harness.hpp"

namespace twinsgd::test {
namespace {

/// The test device, with an error in one metric.
class FaultyDevice : public Device {
 public:
  FaultyDevice(Metric metric, double factor, int& runs) : metric_(metric), factor_(factor), runs_(runs) {}

  std::string name() const override { return "faulty GPU"; }
  bool has_stepper_for(const Problem& problem) const override { return device().has_stepper_for(problem); }
  std::string kernels_for(const Problem& problem) const override {
    return fmt::format("{} {} {} {}", device().kernels_for(problem), problem.space->model.name(),
                       problem.space->d, int(problem.precision));
  }
  u64 capacity(const Problem& problem) override { return device().capacity(problem); }
  Ceilings measure_ceilings(std::size_t) override { return {}; }

  bool run(std::span<Job> jobs, JobSignals& signals) override {
    ++runs_;
    const bool finished = device().run(jobs, signals);
    for (Job& job : jobs) {
      const std::vector<Metric>& metrics = job.problem->metrics;
      for (std::size_t i = 0; i < job.moments.size(); ++i)
        job.moments[i].mean *= metrics[i % metrics.size()] == metric_ ? factor_ : 1;
    }
    return finished;
  }

 private:
  Metric metric_;
  double factor_;
  int& runs_;
};

Experiment guarded_experiment(const char* model) {
  Experiment experiment = Experiment::from_text("n = 30\nsteps = 2\nschedule.eta = 0.01");
  return experiment.set("model", model).set("metrics", kAllMetrics);
}

constexpr std::array kGuardedModels = {
    "{ d = 5, H.decay = 1 }", "{ d = 20, Sigma = { decay = 1, rotate = 1 } }", "{ kind = 'warped', d = 3 }",
    "{ kind = 'logistic', data = { rows = 30, d = 12 } }"};

TEST(Guard, RefusesAnErrorOfOnePercentInAnyMetric) {
  int runs = 0;
  for (const char* model : kGuardedModels) {
    const SweepPoint point = point_of(guarded_experiment(model));
    for (const Metric metric : point.problem->metrics) {
      for (const double factor : {-1.0, 1.01, std::nan("")}) {
        const auto gpu = guarded(std::make_unique<FaultyDevice>(metric, factor, runs));
        EXPECT_THAT(
            [&] { simulate(point.problem, 1, *gpu); },
            ::testing::ThrowsMessage<RuntimeError>(::testing::HasSubstr(std::string(name_of(metric)))))
            << model;
      }
    }
  }
}

TEST(Guard, TriesEachKernelOnce) {
  int runs = 0;
  const auto gpu = guarded(std::make_unique<FaultyDevice>(kStabilityH, 1, runs));
  Experiment experiment = guarded_experiment(kGuardedModels[0]);
  for (const char* eta : {"0.1", "0.2", "0.3"})
    simulate(point_of(experiment.set("schedule.eta", eta)).problem, 1, *gpu);
  EXPECT_EQ(runs, 3 + 1);
  simulate(point_of(experiment.set("precision", "f64")).problem, 1, *gpu);
  EXPECT_EQ(runs, 4 + 2);
}

TEST(DeviceGuard, PassesSoundKernelsAndTriesTheOnesThatWillRun) {
  int runs = 0;
  const std::vector<std::vector<std::pair<const char*, const char*>>> changes = {
      {},
      {{"precision", "f64"}, {"schedule", "{ kind = 'harmonic', eta = 0.01, c = 0.001 }"}},
      {{"estimator", "plain"}, {"steps", "100"}},
      {{"sampling", "single-pass"}, {"twins", "3"}},
      {{"metrics", "stability_I"}, {"preconditioner", "{ decay = 1, rotate = 2 }"}},
      {{"metrics", "excess_risk"}},
      {{"optimizer", "adam"}, {"batch", "3"}, {"sampling", "reshuffle"}, {"twins", "2"}},
      {{"optimizer.momentum", "0.999"},
       {"average", "uniform"},
       {"sampling", "shuffle-once"},
       {"twins", "2"},
       {"schedule", "{ kind = 'list', values = [0, 0.01] }"}}};
  for (const char* model : kGuardedModels) {
    for (const auto& change : changes) {
      Experiment experiment = guarded_experiment(model);
      for (const auto& [key, value] : change) {
        if (std::string_view(key) != "preconditioner" || model != kGuardedModels[2])
          experiment.set(key, value);
      }
      const SweepPoint point = point_of(experiment);
      EXPECT_EQ(device().kernels_for(*trial_for(*point.problem, device())),
                device().kernels_for(*point.problem));
      EXPECT_NO_THROW(
          simulate(point.problem, 1, *guarded(std::make_unique<FaultyDevice>(kStabilityH, 1, runs))))
          << model;
    }
  }
}

}  // namespace
}  // namespace twinsgd::test
