// The models and stages that only the definition has, path by path against the literal oracle.
#include <gtest/gtest.h>

#include "tests/support/literal_oracle.hpp"
#include "tests/support/paths.hpp"

namespace twinsgd::test {
namespace {

constexpr const char* kLogisticPool = "kind = 'logistic', lambda = 0.05";
constexpr const char* kSoftmaxPool = "kind = 'softmax', lambda = 0.02, data.classes = 3";
constexpr const char* kTanhNetwork =
    "kind = 'mlp', hidden = [4], activation = 'tanh', lambda = 0, data.classes = 3";
constexpr const char* kReluNetwork = "kind = 'mlp', hidden = [5, 2], loss = 'least-squares'";

Experiment on_pool(const std::string& model, const std::string& keys, int d = 3, int rows = 30) {
  Experiment experiment = Experiment::from_text(
      fmt::format("model = {{ {}, data.rows = {}, data.d = {} }}\n{}", model, rows, d, keys));
  for (const auto& [key, value] : {std::pair("n", "11"),
                                   {"steps", "7"},
                                   {"batch", "2"},
                                   {"twins", "3"},
                                   {"precision", "f64"},
                                   {"checkpoints", "[1]"},
                                   {"schedule", "{ eta = 0.2 }"}}) {
    if (experiment.document().find(key) == nullptr) experiment.set(key, value);
  }
  if (model.find("mlp") == std::string::npos) experiment.set("start", "0.1");
  const bool real = model.find("squares") != std::string::npos || model.find("huber") != std::string::npos;
  return experiment.set("metrics",
                        real ? "[distance, loss_stability, train_loss, test_loss]"
                             : "[distance, loss_stability, train_loss, test_loss, train_error, test_error]");
}

void expect_literal_paths(const Experiment& experiment) {
  SCOPED_TRACE(experiment.document().toml());
  const SweepPoint point = point_of(experiment);
  Problem defined = *point.problem;
  defined.network = nullptr;
  const std::vector<double> found = each_replicate(defined, 5, 2);
  const std::size_t cells = point.problem->cells();
  double moved = 0;
  for (u64 r = 0; r < 2; ++r) {
    const std::vector<double> expected = literal_replicate(experiment, point, 5 + r);
    moved += expected[cells - point.problem->metrics.size()];
    for (std::size_t i = 0; i < cells; ++i)
      ASSERT_NEAR(found[r * cells + i], expected[i], 1e-9 + 1e-7 * std::abs(expected[i])) << "cell " << i;
  }
  EXPECT_GT(moved, 0);
}

TEST(DeviceStages, EachShapeOfEstimateMatchesTheLiteralOracle) {
  const char* const samplings[] = {"with-replacement", "reshuffle", "shuffle-once"};
  int turn = 0;
  for (const char* model : {kLogisticPool, kSoftmaxPool, kTanhNetwork, kReluNetwork}) {
    for (const char* shape : {"'full'", "'diagonal'", "'nystrom', rank = 2", "'kronecker'"}) {
      for (const char* estimate : {"hessian", "gradient"}) {
        // A simulated GPU takes every third.
        if (++turn % 3 != 0 && on_gpu()) continue;
        expect_literal_paths(on_pool(
            model,
            fmt::format("preconditioner = {{ estimate = '{}', shape = {}, damping = 0.3, power = {}{}{} "
                        "}}\nsampling = '{}'\nnormalize_preconditioner = {}",
                        estimate, shape, (turn + turn / 8) % 4 < 2 ? 1 : 0.5,
                        turn % 3 == 1 ? "" : ", points = 6",
                        turn % 5 == 0   ? ", every = 0"
                        : turn % 5 == 1 ? ", every = 3"
                                        : "",
                        samplings[turn % 7 % 3],
                        model == kLogisticPool ? turn % 3 != 1 : model == kSoftmaxPool && turn % 2 == 0)));
      }
    }
  }
}

TEST(DeviceStages, EachRuleAndLimitMatchesTheLiteralOracle) {
  int turn = 0;
  for (const char* keys :
       {"variance_reduction = 'svrg'", "variance_reduction = 'svrg'\nclip = 0.2\noptimizer.momentum = 0.5",
        "optimizer = { kind = 'adahessian', epsilon = 0.05 }",
        "optimizer = { kind = 'adamw', weight_decay = 0.3, epsilon = 0.01 }",
        "optimizer = { kind = 'muon', weight_decay = 0.1 }", "clip = 0.1\nradius = 0.2",
        ("neighbour = 'remove'\nvariance_reduction = 'svrg'\npreconditioner = { estimate = 'hessian', "
         "damping "
         "= 0.5 }")}) {
    for (const char* model : {"kind = 'least-squares', resampling = 'split'", "kind = 'huber', delta = 0.3",
                              kSoftmaxPool, kTanhNetwork, kReluNetwork}) {
      if (++turn % 4 == 0 || !on_gpu()) expect_literal_paths(on_pool(model, keys));
    }
  }
  expect_literal_paths(on_pool("kind = 'hinge', lambda = 0", "schedule.eta = 2\nradius = 3"));
}

TEST(DeviceStages, ASketchOfFewerPointsThanProbesMatchesTheLiteralOracle) {
  expect_literal_paths(on_pool(kLogisticPool,
                               "preconditioner = { estimate = 'hessian', shape = 'nystrom', rank = 5, points "
                               "= 2 }\nvariance_reduction = 'svrg'",
                               9));
}

TEST(DeviceStages, WideRowsAndManyTwinsMatchTheLiteralOracle) {
  // The CPU inverts the second by LAPACK.
  for (const int d : {13, on_gpu() ? 34 : 67})
    expect_literal_paths(on_pool(kLogisticPool,
                                 "preconditioner.estimate = 'hessian'\ntwins = 6\nsteps = 2\nbatch = 5", d,
                                 d == 13 ? 30 : 40));
}

TEST(DeviceStages, PointsInSeveralBlocksMatchTheLiteralOracle) {
  for (const int rows : {600, 1700}) {
    expect_literal_paths(
        on_pool(kLogisticPool,
                fmt::format("preconditioner = {{ estimate = 'gradient'{} }}\nvariance_reduction = 'svrg'\nn "
                            "= 530\nsteps = 2\nbatch = 520\ntwins = 1",
                            rows == 600 ? "" : ", points = 600"),
                2, rows));
  }
}

TEST(DeviceStages, TestDataMatchesTheLiteralOracle) {
  Instances random(4);
  for (const char* n : {"9", "4"}) {
    Experiment experiment = on_pool(kLogisticPool, "sampling = 'reshuffle'\nvariance_reduction = 'svrg'");
    experiment.attach("train", array_of(random.normals(9, 3)), {"a", "b", "a", "a", "b", "b", "a", "b", "a"})
        .attach("test", array_of(random.normals(3, 3)), {"b", "b", "a"});
    expect_literal_paths(experiment.set("model.data", "{ array = 'train' }")
                             .set("model.test_data", "{ array = 'test' }")
                             .set("n", n));
  }
}

TEST(DeviceStages, AReplicateHasTheSameBitsInAnyJob) {
  for (const char* shape : {"'full'", "'nystrom', rank = 4", "'kronecker', power = 0.5"}) {
    const Problem problem =
        *point_of(on_pool(kSoftmaxPool,
                          fmt::format(
                              "preconditioner = {{ estimate = 'hessian', shape = {} }}\nsteps = 2\ntwins = 4",
                              shape),
                          5))
             .problem;
    std::vector<double> apart = each_replicate(problem, 7, 1);
    for (const double value : each_replicate(problem, 8, 2)) apart.push_back(value);
    EXPECT_EQ(apart, each_replicate(problem, 7, 3)) << shape;
  }
}

TEST(DeviceStages, ASingularEstimateCountsAsADivergence) {
  // Three draws of three slots mostly repeat one.
  for (const char* power : {"1", "0.5"}) {
    const Experiment experiment =
        on_pool(
            "kind = 'least-squares', lambda = 0",
            "n = 3\nsteps = 1\nbatch = 1\npreconditioner = { estimate = 'hessian', points = 3, damping = 0 }")
            .set("preconditioner.power", power);
    const SweepPoint point = point_of(experiment);
    const std::vector<double> values = each_replicate(*point.problem, 0, 24);
    for (u64 r = 0; r < 24; ++r) {
      const Sampler sampler =
          make_view(*point.problem, [](const auto& v) { return v.empty() ? nullptr : v.data(); }).sampler;
      std::set<u32> rows;
      for (u64 i = 0; i < 3; ++i)
        rows.insert(sampler.row_at(r, draw({key_of(0, Purpose::kEstimateSlot), r}, i, Range::of(3))));
      EXPECT_EQ(std::isfinite(values[r * 4 + 3]), rows.size() == 3) << r;
    }
  }
}

TEST(DeviceStages, HugeLogitsGiveFiniteLosses) {
  Experiment experiment = on_pool(kSoftmaxPool, "steps = 1\nschedule.eta = 1e-9", 1)
                              .set("start", "[1e4, 0, -1e4]")
                              .set("metrics", "test_loss");
  Inputs inputs;
  const SweepPoint point = point_of(experiment);
  const std::shared_ptr<const Pool> pool = point.settings.load_model(inputs).pool;
  double expected = 0;
  for (std::size_t i = 0; i < 30; ++i)
    expected += 1e4 * (std::abs(pool->rows.values[i]) - (1 - pool->targets[i]) * pool->rows.values[i]) / 30;
  EXPECT_NEAR(each_replicate(*point.problem, 0, 1)[0], expected, 1e-6 * expected);
}

/// The chance of aiming at each slot, given the first `made` draws, times its weight: from every stream that
/// starts so.
std::vector<double> counted_shares(const Sampler& sampler, const std::vector<std::vector<u32>>& streams,
                                   const std::vector<u32>& past, u64 made) {
  const u32 n = sampler.shape.slots.size;
  std::vector<double> chances(n);
  double count = 0;
  for (const std::vector<u32>& stream : streams) {
    if (!std::equal(past.begin(), past.begin() + std::ptrdiff_t(made), stream.begin())) continue;
    ++count;
    for (u64 at = 0; at < stream.size(); ++at) chances[stream[at]] += double(sampler.hit_mass(at));
  }
  for (u32 slot = 0; slot < n; ++slot) {
    Twin twin{slot};
    sampler.plan(twin);
    for (u64 at = 0; at < made; ++at) {
      if (past[at] == slot) sampler.record_hit(twin, at);
    }
    chances[slot] = (chances[slot] / count + double(sampler.unaimed)) / double(sampler.total_weight()) *
                    sampler.share(twin, sampler.draws_from(made));
  }
  return chances;
}

TEST(UnaimedTwins, CountEverySlotEquallyInEveryStream) {
  for (const std::string sampling : {"with-replacement", "single-pass", "reshuffle", "shuffle-once"}) {
    const bool once = sampling == "single-pass";
    const SweepPoint point =
        point_of(fmt::format("n = 3\nsteps = {}\nbatch = {}\nsampling = '{}'\ntwins = 1\nschedule.eta = "
                             "0.5\nmodel.d = 1\npreconditioner.estimate = 'gradient'",
                             once ? 2 : 3, once ? 1 : 2, sampling));
    const Problem& problem = *point.problem;
    const Sampler sampler =
        make_view(problem, [](const auto& v) { return v.empty() ? nullptr : v.data(); }).sampler;
    EXPECT_NEAR(3 * double(sampler.unaimed) / double(sampler.total_weight()), 0.2, 1e-9);
    // A first epoch in order stands for a shuffled one, since the points are exchangeable.
    std::vector<std::vector<u32>> streams;
    for (u32 code = 0; code < u32(std::pow(3, problem.draws())); ++code) {
      std::vector<u32> stream;
      bool allowed = true;
      for (u32 at = 0, rest = code; at < problem.draws(); ++at, rest /= 3) {
        stream.push_back(rest % 3);
        allowed &= sampling == "shuffle-once"
                       ? stream[at] == at % 2
                       : sampling == "with-replacement" || at % 2 == 0 || stream[at] != stream[at - 1];
      }
      if (allowed) streams.push_back(stream);
    }
    for (const std::vector<u32>& past : streams) {
      for (const u64 t : problem.checkpoints) {
        for (const double share : counted_shares(sampler, streams, past, t * problem.method.batch))
          ASSERT_NEAR(share, 1.0 / 3, 1e-12) << sampling << t;
      }
    }
  }
}

TEST(UnaimedTwins, TakeEachSlotAsOftenAsTheirWeightsAssume) {
  const SweepPoint point = point_of(
      "n = 5\nsteps = 1\nsampling = 'single-pass'\ntwins = 4\nschedule.eta = 0.5\nmodel.d = "
      "1\nvariance_reduction = 'svrg'");
  const Sampler sampler =
      make_view(*point.problem, [](const auto& v) { return v.empty() ? nullptr : v.data(); }).sampler;
  std::array<double, 5> shares{};
  for (int i = 0; i < 40000; ++i) shares[sampler.make_twin(i / 4, i % 4).slot] += 1.0 / 40000;
  for (int slot = 0; slot < 5; ++slot)
    EXPECT_NEAR(shares[slot], slot == 0 ? 0.28 : 0.18, 4.5 * std::sqrt(0.2 / 40000));
}

}  // namespace

}  // namespace twinsgd::test
