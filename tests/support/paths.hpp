// Random small problems, and the comparison of each replicate with the dense oracle.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/support/dense_oracle.hpp"
#include "tests/support/harness.hpp"
#include "validate/algebra.hpp"

namespace twinsgd::test {

struct PathCase {
  DenseModel model;
  Experiment experiment;
};

inline Array array_of(const Matrix& matrix) {
  return {std::size_t(matrix.rows()), std::size_t(matrix.cols()), to_std(matrix)};
}

/// With `dense`, nothing commutes.
inline PathCase random_case(ModelKind kind, int d, bool dense, int rows = 21) {
  Instances random(d);
  const auto matrix = [&](double low) {
    const Matrix full = random.symmetric(d, low, 1);
    return dense ? full : Matrix(full.diagonal().asDiagonal());
  };
  PathCase c{{}, Experiment::from_text("n = 11\nseed = 5\npreconditioner.array = 'P'\nschedule.eta = 0.1")};
  DenseModel& m = c.model;
  m.kind = kind;
  m.P = matrix(0.2);
  m.H = Matrix::Identity(d, d);
  m.start = random.normals(d, 1) / 2;
  m.mean = Vector::Zero(d);
  c.experiment.attach("P", array_of(m.P)).set("start", fmt::format("[{}]", fmt::join(to_std(m.start), ",")));
  c.experiment.set("metrics", kAllMetrics);
  if (kind == kQuadratic) {
    m.H = matrix(0.1);
    m.alpha = 1.5;
    m.mean = random.normals(d, 1);
    c.experiment.attach("H", array_of(m.H)).attach("Sigma", array_of(matrix(0.05)));
    c.experiment.set("model",
                     fmt::format("{{ H.array = 'H', Sigma.array = 'Sigma', alpha = 1.5, mean = [{}] }}",
                                 fmt::join(to_std(m.mean), ",")));
  } else if (kind == kLogistic) {
    m.lambda = 0.05;
    m.rows = random.normals(rows, d) * (2 / std::sqrt(d));
    m.H = gram(m.rows) / rows / 4 + m.lambda * m.H;
    std::vector<std::string> labels(rows, "yes");
    Matrix features = m.rows;
    for (int i = 0; i < rows; i += 3) {
      labels[i] = "no";
      features.row(i) *= -1;
    }
    c.experiment.attach("pool", array_of(features), labels)
        .set("model", "{ kind = 'logistic', data.array = 'pool', lambda = 0.05 }");
  } else if (kind == kLeastSquares) {
    m.lambda = 0.05;
    m.rows = random.normals(rows, d + 1) / std::sqrt(d);
    const Matrix features = m.rows.leftCols(d);
    m.H = gram(features) / rows + m.lambda * m.H;
    std::vector<std::string> targets(rows);
    for (int i = 0; i < rows; ++i) targets[i] = fmt::format("{}", m.rows(i, d) *= std::sqrt(d));
    c.experiment.attach("pool", array_of(features), targets)
        .set("model", "{ kind = 'least-squares', data.array = 'pool', lambda = 0.05 }");
  } else {
    m.warp = 2;
    m.box = 1.5;
    c.experiment.set("model", "{ kind = 'warped', box = 1.5 }").set("schedule.eta", "0.04");
  }
  return c;
}

inline std::vector<Problem> each_way_to_run(Problem problem) {
  std::vector<Problem> ways;
  for (const Precision precision : {Precision::kDouble, Precision::kSingle, Precision::kCompensated}) {
    problem.precision = precision;
    if (precision != Precision::kSingle || !problem.method.averages()) ways.push_back(problem);
  }
  if (!device().has_stepper_for(problem)) return {ways[0]};
  // A simulated GPU would take minutes over the definition of a long case.
  if (on_gpu() && problem.draws() * (1 + problem.twins) * (problem.space->d + 8) > 6000) return ways;
  ways.push_back(ways[0]);
  ways.back().tuned = false;
  return ways;
}

/// By the definition, and by any tuned stepper in each precision.
inline void expect_same_paths(const PathCase& c, const SweepPoint& point, u64 first, u64 replicates,
                              bool by_definition = true) {
  std::vector<double> expected;
  for (u64 r = first; r < first + replicates; ++r) {
    for (const double value : dense_replicate(c.model, point, r)) expected.push_back(value);
  }
  // A signed value can be near zero by chance, so errors are measured against the cell's typical size.
  const std::size_t cells = point.problem->cells();
  std::vector<double> scale(cells, 1e-4);
  for (std::size_t i = 0; i < expected.size(); ++i)
    scale[i % cells] = std::max(scale[i % cells], std::abs(expected[i]));
  for (const Problem& problem : each_way_to_run(*point.problem)) {
    if (!by_definition && !device().has_stepper_for(problem)) continue;
    const Precision precision = problem.precision;
    const std::vector<double> actual = each_replicate(problem, first, replicates);
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      ASSERT_NEAR(actual[i], expected[i], (precision == Precision::kDouble ? 1e-8 : 2e-3) * scale[i % cells])
          << name_of(problem.metrics[i % problem.metrics.size()]) << " of replicate " << i / cells
          << " at t = " << problem.checkpoints[i % cells / problem.metrics.size()] << ", precision "
          << int(precision) << (problem.tuned ? "" : ", by the definition");
    }
  }
}

inline void expect_same_paths(const PathCase& c, u64 first, u64 replicates) {
  expect_same_paths(c, point_of(c.experiment), first, replicates);
}

}  // namespace twinsgd::test
