// The network stepper, path by path against the definition; and the reducers of single pairs.
#include <gtest/gtest.h>

#include "kernels/core/network.hpp"
#include "tests/support/paths.hpp"

namespace twinsgd::test {
namespace {

Problem network_problem(const std::string& model, const std::string& keys) {
  Experiment experiment = Experiment::from_text(fmt::format("model = {{ {} }}\n{}", model, keys));
  for (const auto& [key, value] :
       {std::pair("n", "11"),
        {"steps", "7"},
        {"batch", "2"},
        {"twins", "3"},
        {"checkpoints", "[1, 3]"},
        {"schedule", "{ kind = 'harmonic', eta = 0.2, c = 0.8 }"},
        {"metrics", "[distance, loss_stability, generalization_gap, train_loss]"}}) {
    if (experiment.document().find(key) == nullptr) experiment.set(key, value);
  }
  return *point_of(experiment).problem;
}

void expect_the_definitions_paths(Problem problem, u64 replicates = 3) {
  ASSERT_NE(problem.network, nullptr);
  Problem defined = problem;
  defined.network = nullptr;
  Job expected{std::make_shared<Problem>(defined), 5, replicates, {}, Job::kValues};
  JobSignals signals;
  open_cpu_devices(1, "")[0]->run({&expected, 1}, signals);
  EXPECT_GT(*std::ranges::max_element(expected.values), 0);
  for (const Precision precision : {Precision::kDouble, Precision::kCompensated}) {
    problem.precision = precision;
    const std::vector<double> found = each_replicate(problem, 5, replicates);
    const double tolerance = precision == Precision::kDouble ? 1e-11 : 1e-4;
    for (std::size_t i = 0; i < found.size(); ++i)
      ASSERT_NEAR(found[i], expected.values[i], tolerance * (0.03 + std::abs(expected.values[i])))
          << "cell " << i << ", precision " << int(precision);
  }
}

TEST(DeviceNetworks, EachLossRuleAndOrderMatchesTheDefinition) {
  const char* const orders[] = {"sampling = 'reshuffle'", "estimator = 'plain'",
                                "sampling = 'shuffle-once'\nbatch = 5", "neighbour = 'remove'\nbatch = 1"};
  int turn = 0;
  for (const char* model :
       {"kind = 'softmax', data = { rows = 30, d = 5, classes = 10 }",
        "kind = 'mlp', hidden = [7, 4], activation = 'tanh', data = { rows = 30, d = 4, classes = 3 }",
        "kind = 'mlp', hidden = [10], lambda = 0, resampling = 'split', data = { rows = 30, d = 3 }",
        "kind = 'mlp', hidden = [1, 5], loss = 'least-squares', data = { rows = 30, d = 2 }",
        "kind = 'logistic', data = { rows = 30, d = 9 }", "kind = 'hinge', data = { rows = 30, d = 1 }",
        "kind = 'huber', delta = 0.2, data = { rows = 30, d = 6 }"}) {
    for (const char* rule : {"'sgd'", "{ momentum = 0.8, nesterov = true }",
                             "{ kind = 'adamw', weight_decay = 0.4, epsilon = 0.01 }",
                             "{ kind = 'rmsprop', epsilon = 0.1 }", "{ kind = 'adagrad', epsilon = 0.1 }"}) {
      // A simulated GPU takes every other.
      if (++turn % 2 == 0 && on_gpu()) continue;
      const std::string keys = fmt::format("optimizer = {}\n{}", rule, orders[turn / 2 % 4]);
      SCOPED_TRACE(model + ("\n" + keys));
      expect_the_definitions_paths(network_problem(model, keys));
    }
  }
}

TEST(DeviceNetworks, MistakesAndTheirTiesMatchTheDefinition) {
  // Classes that no update has seen keep equal logits.
  expect_the_definitions_paths(network_problem("kind = 'softmax', data = { rows = 70, d = 3, classes = 7 }",
                                               "metrics = ['train_error', 'test_error', 'test_loss']"));
}

TEST(DeviceNetworks, SeveralBlocksAndStretchesMatchTheDefinition) {
  const char* model = "kind = 'mlp', hidden = [3], activation = 'tanh', data = { rows = 40, d = 2 }";
  expect_the_definitions_paths(
      network_problem(model, "n = 150\nbatch = 131\nsteps = 10\nsampling = 'reshuffle'\ntwins = 1"), 2);
  // Most twins begin after the first stretch.
  expect_the_definitions_paths(network_problem(model,
                                               "n = 3000\nbatch = 20\nsteps = 110\nsampling = "
                                               "'single-pass'\ncheckpoints = 1\nmetrics = 'distance'"),
                               2);
}

TEST(DeviceNetworks, AWideOneMatchesTheDefinitionAndHasTheSameBitsInAnyJob) {
  const std::string model =
      "kind = 'mlp', hidden = [75], activation = 'tanh', data = { rows = 12, d = 77, classes = 3 }";
  for (const char* batch : {"3", "258"}) {
    Problem problem =
        network_problem(model, fmt::format("batch = {}\nsteps = 2\ncheckpoints = 1\ntwins = "
                                           "1\noptimizer.momentum = 0.5\nmetrics = ['distance', 'test_loss']",
                                           batch));
    if (on_gpu()) {
      EXPECT_EQ(device().kernels_for(problem), "wide");
    }
    expect_the_definitions_paths(problem, 1);
    if (problem.method.batch > 3) continue;
    std::vector<double> apart = each_replicate(problem, 63, 1);
    for (const double value : each_replicate(problem, 64, 2)) apart.push_back(value);
    EXPECT_EQ(apart, each_replicate(problem, 63, 3));
  }
}

TEST(DeviceNetworks, HugeLogitsGiveFiniteLossesAndAConfidentPointKeepsItsDigits) {
  Experiment experiment = Experiment::from_text(
      "n = 2\nsteps = 1\nschedule.eta = 1e-9\nmetrics = 'test_loss'\nmodel = { kind = 'softmax', data.array "
      "= 'rows', lambda = 0 }");
  experiment.attach("rows", {2, 1, {1, -1}}, {"a", "b"});
  for (const auto& [start, loss] : {std::pair("[-1e4, 1e4]", 2e4), {"[15, -15]", std::exp(-30)}}) {
    const Problem problem = *point_of(experiment.set("start", start)).problem;
    EXPECT_EQ(problem.precision, Precision::kCompensated);
    EXPECT_NEAR(each_replicate(problem, 0, 1)[0], loss, 1e-5 * loss);
  }
}

TEST(DeviceNetworks, HistogramsHoldEachValueInItsBin) {
  for (const char* metric : {"'stability_H', 'excess_risk'", "'distance', 'train_loss'"}) {
    const auto problem = point_of(fmt::format("n = 5\nsteps = 6\ncheckpoints = 2\nestimator = "
                                              "'plain'\nschedule.eta = 0.1\nmodel.d = 2\nmetrics = [{}]",
                                              metric))
                             .problem;
    std::array jobs = {Job{problem, 0, 300, {}, Job::kValues},
                       Job{problem, 0, 300, {}, Job::kHistogram, {0, 50, 47, 63}}};
    JobSignals signals;
    device().run(jobs, signals);
    std::set<std::pair<u64, u64>> places;
    u64 total = 0;
    for (const ValueBin& bin : jobs[1].bins) {
      const int shift = jobs[1].shifts[bin.cell];
      std::vector<double> held;
      for (std::size_t i = bin.cell; i < jobs[0].values.size(); i += 4) {
        if (key_of_value(jobs[0].values[i]) >> shift == bin.least >> shift) held.push_back(jobs[0].values[i]);
      }
      ASSERT_EQ(held.size(), bin.count);
      EXPECT_EQ(value_of_key(bin.least), std::ranges::min(held));
      EXPECT_EQ(value_of_key(bin.largest), std::ranges::max(held));
      EXPECT_TRUE(places.emplace(u64(bin.cell), bin.least >> shift).second);
      total += bin.count;
    }
    EXPECT_EQ(total, 1200U);
  }
}

TEST(ValueKeys, RiseWithTheValuesAndGiveThemBack) {
  const std::vector<double> values = {-1e200, -1, -1e-310, 0, 1e-310, 0.5, 1, 1e200};
  for (std::size_t i = 0; i < values.size(); ++i) {
    EXPECT_EQ(value_of_key(key_of_value(values[i])), values[i]);
    EXPECT_LT(key_of_value(values[i]), key_of_value(i + 1 < values.size() ? values[i + 1] : NAN));
  }
  EXPECT_EQ(key_of_value(-0.0), key_of_value(0));
}

TEST(UnaimedTwins, CountTheSlotsOfAnEstimateAsOftenAsAnyOthers) {
  const SweepPoint point = point_of(
      "n = 100000\nsteps = 4\ncheckpoints = 1\ntwins = 4\nschedule.eta = 0.1\nmodel.d = 1\npreconditioner = "
      "{ estimate = 'gradient', points = 3, every = 2 }");
  const Sampler sampler =
      make_view(*point.problem, [](const auto& v) { return v.empty() ? nullptr : v.data(); }).sampler;
  double of_estimates = 0, aimed = 0;
  for (u64 replicate = 0; replicate < 4000; ++replicate) {
    std::set<u32> drawn;
    for (const u64 place : {0, 1, 2, 6, 7, 8})
      drawn.insert(draw({key_of(0, Purpose::kEstimateSlot), replicate}, place, Range::of(100000)));
    for (int j = 0; j < 4; ++j) {
      const Twin twin = sampler.make_twin(replicate, j);
      aimed += drawn.contains(twin.slot) ? 1 : 0;
      of_estimates += drawn.contains(twin.slot) ? sampler.share(twin, sampler.draws_from(4)) / 4000 : 0;
    }
  }
  EXPECT_NEAR(aimed, 4000, 5);
  EXPECT_NEAR(of_estimates, 6e-5, 2e-7);
}

}  // namespace
}  // namespace twinsgd::test
