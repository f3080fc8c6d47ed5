// A claim's right side at one checkpoint, with the hypotheses that it rests on.
#pragma once

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "kernels/core/problem.hpp"
#include "twinsgd/results.hpp"

namespace twinsgd {

/// coefficient * metric^power, where the right side is measured too. Both numbers are positive.
struct Term {
  Metric metric;
  double coefficient, power;

  double at(double value) const {
    return coefficient * (power == 1 ? value : std::pow(std::max(value, 0.0), power));
  }
};

/// A conjecture's right side, where that has the means of metrics in it.
struct MeasuredFormula {
  std::string text;
  std::map<std::string, double> names;
  std::vector<Metric> metrics;  ///< Empty if there is no such formula.

  /// Its value at the first of each metric's `choices`, and the most that any mix of them moves it. That is
  /// not finite if any of its values is not.
  std::pair<double, double> value_and_reach(const std::vector<std::vector<double>>& choices) const;
};

struct Limit {
  const char* relation;
  double value;
  bool met_by(double actual) const;
};
inline Limit at_least(double value) { return {">=", value}; }
inline Limit at_most(double value) { return {"<=", value}; }
inline Limit above(double value) { return {">", value}; }

struct Bound {
  Side side = Side::kUpper;
  double value = kNoValue;
  std::vector<Term> terms;
  std::string unmet;  ///< The first hypothesis that fails; empty if the claim applies.

  MeasuredFormula formula = {};  ///< In the place of `value` and `terms`.

  Bound&& plus(double coefficient, Metric metric, double power = 1) &&;
  Bound&& provided(const char* what, double actual, Limit limit) &&;
};

inline Bound upper(double value) { return {Side::kUpper, value, {}, {}}; }
inline Bound lower(double value) { return {Side::kLower, value, {}, {}}; }
inline Bound inapplicable(std::string reason, Side side = Side::kUpper) {
  return {side, kNoValue, {}, std::move(reason)};
}

/// A row of claims.csv before it is measured.
struct ClaimRow {
  std::string claim, form;
  Metric metric;
  std::size_t checkpoint;
  Bound bound;
};

}  // namespace twinsgd
