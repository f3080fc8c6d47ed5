// A bound of the user's own, from a [[conjecture]] table.
#pragma once

#include <map>
#include <optional>

#include "document/field.hpp"
#include "kernels/core/metrics.hpp"
#include "twinsgd/results.hpp"

namespace twinsgd {

/// A formula whose names all have their values, but for those of a checkpoint and of metrics.
struct CheckpointFormula {
  std::string text, where;
  std::map<std::string, double> names;
  std::vector<Metric> metrics = {};  ///< Those of its names that are measured.
};

struct Conjecture {
  std::string name;
  Metric metric;
  Side side;
  CheckpointFormula bound;
  std::optional<CheckpointFormula> provided;
};

/// The names that change from one checkpoint to the next.
const Names& checkpoint_names();
/// Every name that `run`, `validate` or `search` gives to a statement of the paper.
const Names& paper_statements();

/// The metrics that are words of a formula.
std::vector<Metric> metrics_named_in(const std::string& formula);

std::vector<Conjecture> read_conjectures(const Field& tables, const std::vector<Metric>& measured);

}  // namespace twinsgd
