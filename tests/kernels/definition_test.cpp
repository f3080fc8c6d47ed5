// The definition of training: its arithmetic, and each tuned stepper against it.
#include <gtest/gtest.h>

#include "problem/control_variate.hpp"
#include "tests/support/paths.hpp"
#include "theory/exact.hpp"
#include "theory/interval.hpp"
#include "training/training.hpp"

namespace twinsgd::test {
namespace {

/// Runs `check` with the test device's operations.
void with_operations(const std::function<void(batched::Operations&)>& check) {
  struct Check : Definition {
    std::function<void(batched::Operations&)> body;
    void run(Job& job, batched::Operations& operations) const override {
      body(operations);
      job.values = {0};
    }
    std::size_t bytes_each(const Problem&) const override { return 1; }
  };
  const auto definition = std::make_shared<Check>();
  definition->body = check;
  Problem problem = *point_of("n = 1\nsteps = 1\nschedule.eta = 1\nmodel.d = 1").problem;
  problem.definition = definition;
  problem.tuned = false;
  each_replicate(problem, 0, 1);
}

TEST(DeviceTensors, AFormulaOfAnyLengthMatchesTheCLibrary) {
  with_operations([](batched::Operations& operations) {
    using training::Expression, training::Tensor;
    const std::vector<double> xs = {-30, -2.5, -1e-9, 0, 0.3, 7};
    const std::vector<double> ys = {0.25, 1, 9};
    const Tensor x = Tensor::shared(operations, xs);
    const Tensor y = Tensor::shared(operations, ys, ys.size());
    Expression formula =
        softplus(x * y) + log(y + square(x)) + tanh(x) / sqrt(y) - exp(-x / 8) * (x < y) + max(x, y);
    for (int turn = 0; turn < 20; ++turn) formula = y + formula / 2;
    const std::vector<double> found = Tensor(formula).download();
    const std::vector<double> totals = sum(formula).download();
    for (std::size_t i = 0; i < ys.size(); ++i) {
      double total = 0;
      for (std::size_t j = 0; j < xs.size(); ++j) {
        const double a = xs[j];
        const double b = ys[i];
        double expected = std::log1p(std::exp(a * b)) + std::log(b + a * a) + std::tanh(a) / std::sqrt(b) -
                          (a < b ? std::exp(-a / 8) : 0) + std::max(a, b);
        for (int turn = 0; turn < 20; ++turn) expected = b + expected / 2;
        EXPECT_NEAR(found[i * xs.size() + j], expected, 1e-14 * b);
        total += expected;
      }
      EXPECT_NEAR(totals[i], total, 1e-13 * ys[i]);
    }
    const Tensor lost = Tensor::shared(operations, {NAN});
    for (const Expression& each : {exp(lost), log(lost), tanh(lost), training::softplus(lost)})
      EXPECT_TRUE(std::isnan(Tensor(each).download()[0]));
  });
}

TEST(DeviceTensors, ProductsOfViewsMatchEigen) {
  with_operations([](batched::Operations& operations) {
    using training::Tensor;
    Instances random(2);
    // The second size goes to BLAS.
    for (const int depth : {3, 40}) {
      const Matrix left = random.normals(2, depth);
      const Matrix right = random.normals(depth, 30);
      const Tensor rows = Tensor(training::Expression(Tensor::shared(operations, to_std(left)))).with_rows(2);
      for (const Tensor& factor :
           {Tensor::shared(operations, to_std(right), depth),
            Tensor::shared(operations, to_std(Matrix(right.transpose())), 30).transposed()}) {
        const std::vector<double> found = multiply(rows, factor).download();
        EXPECT_LT((Eigen::Map<const Matrix>(found.data(), 2, 30) - left.lazyProduct(right)).norm(), 1e-12)
            << depth;
      }
    }
  });
}

TEST(DeviceTensors, SmallProductsOfEveryShapeAndLayoutMatchEigen) {
  with_operations([](batched::Operations& operations) {
    using training::Tensor;
    Instances random(5);
    const auto own = [&](const Matrix& matrix, bool by_columns) {
      const Tensor copy =
          1 * Tensor::shared(operations, to_std(by_columns ? Matrix(matrix.transpose()) : matrix),
                             by_columns ? matrix.cols() : matrix.rows());
      return by_columns ? copy.transposed() : copy;
    };
    for (u64 turn = 0; turn < (on_gpu() ? 40 : 600); ++turn) {
      const auto size = [&](u64 which, int most) { return int(1 + scramble(4 * turn + which) % most); };
      const Matrix left = random.normals(size(0, 10), size(1, 19));
      const Matrix right = random.normals(int(left.cols()), size(2, turn % 3 == 0 ? 75 : 9));
      const std::vector<double> found =
          multiply(own(left, turn % 2 == 0), own(right, turn % 4 < 2)).download();
      ASSERT_LT((Eigen::Map<const Matrix>(found.data(), left.rows(), right.cols()) - left.lazyProduct(right))
                    .norm(),
                1e-12)
          << turn;
    }
  });
}

TEST(DeviceTensors, FactorisationsHoldOnGradedAndSingularMatrices) {
  with_operations([](batched::Operations& operations) {
    using training::Tensor;
    Instances random(6);
    for (const int size : {1, 2, 7, 16, on_gpu() ? 19 : 70}) {
      const auto on_device = [&](const Matrix& matrix) {
        return Tensor(1 * Tensor::shared(operations, to_std(matrix), size));
      };
      const auto on_host = [&](const Tensor& tensor) {
        return Matrix(
            Eigen::Map<const Matrix>(tensor.download().data(), tensor.shape()[batched::kRows], size));
      };
      const Matrix graded = random.symmetric(size, 1e-7, 1);
      const Tensor inverse = on_device(graded);
      training::invert(inverse);
      EXPECT_LT((product(on_host(inverse), graded) - Matrix::Identity(size, size)).norm(), 1e-6) << size;
      for (const Matrix& matrix : {graded, gram(random.normals(2, size)), Matrix(0 * graded)}) {
        const auto [rows, values] = training::diagonalise(on_device(matrix));
        EXPECT_LT((gram(on_host(rows)) - Matrix::Identity(size, size)).norm(), 1e-13 * size);
        EXPECT_LE((gram(on_host(rows), on_host(values).transpose()) - matrix).norm(),
                  1e-13 * size * matrix.norm())
            << size;
      }
    }
  });
}

TEST(DeviceSteppers, EachTunedOneAgreesWithTheDefinition) {
  int turn = 0;
  for (const ModelKind kind : {kQuadratic, kLogistic}) {
    for (const auto& [d, twins] :
         {std::pair(3, "1"), {8, "3"}, {16, "16"}, {32, "1"}, {50, "7"}, {140, "2"}, {260, "2"}}) {
      for (const char* rule :
           {"sgd", turn++ % 2 == 0 ? "{ momentum = 0.5 }" : "{ kind = 'adam', epsilon = 0.1 }"}) {
        PathCase c = random_case(kind, d, d < 32 && rule[0] == 's');
        c.experiment.set("metrics", "[stability_H, excess_risk]").set("twins", twins).set("optimizer", rule);
        if (d % 16 == 0 || d > 100) c.experiment.set("preconditioner", "identity");
        Problem problem =
            *point_of(c.experiment.set("steps", d < 50 ? "50" : "12").set("checkpoints", "1")).problem;
        ASSERT_TRUE(device().has_stepper_for(problem));
        problem.tuned = false;
        const std::vector<double> defined = each_replicate(problem, 0, 2);
        problem.tuned = true;
        for (const Precision precision : {Precision::kDouble, Precision::kSingle, Precision::kCompensated}) {
          problem.precision = precision;
          const std::vector<double> tuned = each_replicate(problem, 0, 2);
          const double rounding = precision == Precision::kDouble ? 1e-11 : 1e-4;
          for (std::size_t i = 0; i < tuned.size(); ++i)
            ASSERT_NEAR(tuned[i], defined[i], rounding * defined[i])
                << kind.name() << d << ' ' << rule << ' ' << i;
        }
      }
    }
  }
}

TEST(DeviceSteppers, TheDefinitionTakesOffTheSameControlVariate) {
  for (const char* rule : {"sgd", "{ momentum = 0.5 }"}) {
    PathCase c = random_case(kLogistic, 5, true);
    c.experiment.set("metrics", "[stability_H, stability_Pinv, distance, excess_risk]")
        .set("optimizer", rule);
    const SweepPoint point = point_of(c.experiment.set("steps", "12")
                                          .set("checkpoints", "[7]")
                                          .set("twins", "3")
                                          .set("batch", "2")
                                          .set("precision", "f64"));
    Problem problem = *point.problem;
    const std::vector<double> uncorrected = each_replicate(problem, 0, 3);
    problem.linear_control = std::make_shared<LinearControl>(
        make_linear_control(problem, *point.geometry, *point.path, problem.checkpoints));
    const std::vector<double> tuned = each_replicate(problem, 0, 3);
    problem.tuned = false;
    const std::vector<double> defined = each_replicate(problem, 0, 3);
    for (std::size_t i = 0; i < tuned.size(); ++i) {
      const double correction = std::abs(uncorrected[i] - tuned[i]);
      EXPECT_EQ(correction > 0, has_linear_control(problem.metrics[i % problem.metrics.size()])) << i;
      EXPECT_NEAR(defined[i], tuned[i], 1e-5 * (uncorrected[i] + correction)) << rule << ' ' << i;
    }
  }
}

TEST(DeviceSteppers, TheDefinitionGivesAReplicateTheSameBitsInAnyJob) {
  PathCase c = random_case(kLogistic, 33, true, 40);
  Problem problem =
      *point_of(c.experiment.set("steps", "3").set("twins", "2").set("checkpoints", "1")).problem;
  problem.tuned = false;
  const std::vector<double> together = each_replicate(problem, 510, 4);
  std::vector<double> apart = each_replicate(problem, 510, 1);
  for (const double value : each_replicate(problem, 511, 3)) apart.push_back(value);
  EXPECT_EQ(apart, together);
}

TEST(DeviceSteppers, AHugeSampleHasTheExactMeansWithNoPassOverIt) {
  for (const char* sampling : {"with-replacement", "reshuffle"}) {
    Experiment experiment =
        Experiment::from_text("n = 2e9\nsteps = 10\ncheckpoints = 1\nschedule.eta = 0.1\nmodel.d = 2");
    const SweepPoint point = point_of(
        experiment.set("sampling", sampling).set("metrics", "[generalization_gap, empirical_excess_risk]"));
    const std::vector<Moments> cells = simulate(point.problem, 2000, device());
    for (std::size_t i = 0; i < cells.size(); ++i)
      EXPECT_NEAR(cells[i].mean, exact_values(point)[i], 4.5 * standard_error(cells[i])) << i;
    // The sample's mean has a variance of 1 / n in each coordinate, and the iterate eta^2 times a geometric
    // sum.
    const double deviation = std::sqrt(2 / 2e9 * 0.01 * (1 - std::pow(0.81, 10)) / 0.19);
    EXPECT_NEAR(standard_error(cells[0]) * std::sqrt(2000), deviation, 0.12 * deviation);
  }
}

TEST(DeviceSteppers, ListedDrawsKeepTheGapThatTheyCause) {
  // The iterate is near the mean of all that was drawn, and 6% of the draws repeat a slot.
  const SweepPoint point = point_of(
      "n = 65536\nsteps = 8000\ncheckpoints = 1\nschedule = { kind = 'harmonic', eta = 1, c = 1 }\nmetrics = "
      "['generalization_gap']\nmodel.d = 64");
  ASSERT_TRUE(point.problem->lists_drawn_slots());
  const double exact = exact_values(point)[0];
  // Each coordinate's gap is a product of two means, of variances about 1 / steps + 1 / n and 1 / n.
  const int replicates = on_gpu() ? 2 : 1500;
  const double error = std::sqrt((65536.0 / 8000 + 2) / 64 / replicates);
  EXPECT_NEAR(simulate(point.problem, replicates, device())[0].mean / exact, 1, 4.5 * error);
}

}  // namespace
}  // namespace twinsgd::test
