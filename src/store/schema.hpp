// The columns and words of results.csv, claims.csv and points.csv, for those that write them and read them.
#pragma once

#include <array>
#include <string_view>

#include "twinsgd/results.hpp"

namespace twinsgd {

namespace column {
inline constexpr std::string_view kPoint = "point", kT = "t", kMetric = "metric", kMean = "mean",
                                  kStderr = "stderr", kLow = "ci_low", kHigh = "ci_high",
                                  kReplicates = "replicates", kEffective = "effective_replicates",
                                  kExact = "exact", kClaim = "claim", kForm = "form", kBound = "bound",
                                  kVerdict = "verdict", kReason = "reason", kSide = "side",
                                  kStatus = "status";

/// Each file has kPoint, the swept keys, and then these. points.csv goes on with visit_facts().
inline constexpr std::array kOfResults = {kT,    kMetric,     kMean,      kStderr, kLow,
                                          kHigh, kReplicates, kEffective, kExact};
inline constexpr std::array kOfClaims = {kT, kClaim, kForm, kMetric, kBound, kMean, kVerdict, kReason, kSide};
inline constexpr std::array kOfPoints = {kStatus, kReason};
}  // namespace column

/// The files about single pairs. Each has `point`, the swept keys, and then these columns.
struct PairTable {
  const char *key, *file, *columns;
};
enum PairTableId { kQuantileTable, kInfluenceTable, kKeptTable };
inline constexpr std::array<PairTable, 3> kPairTables = {
    {{"quantiles", "quantiles.csv", "t,metric,level,value,ci_low,ci_high"},
     {"influence", "influence.csv", "row,metric,mean,stderr"},
     {"keep_pairs", "pairs.csv", "pair,row,t,metric,value"}}};

/// In the order of the enums.
inline constexpr std::array kStatusNames = {"ok", "diverged", "invalid", "partial", "unreliable"};
inline constexpr std::array kVerdictNames = {"holds", "violated", "inconclusive", "not-applicable"};
inline constexpr std::array kSideNames = {"upper", "lower", "equal"};

/// Calls visit(column, value) for each column of points.csv after `reason`.
template <class AnyFacts, class Visit>
void visit_facts(AnyFacts& facts, Visit&& visit) {
  visit("precision", facts.precision);
  visit("d", facts.d);
  visit("alpha", facts.alpha);
  visit("beta", facts.beta);
  visit("H_max", facts.H_max);
  visit("H_min", facts.H_min);
  visit("kappa_PH", facts.kappa_PH);
  visit("effective_dimension", facts.effective_dimension);
  visit("effective_dimension_at_optimum", facts.effective_dimension_at_optimum);
  visit("f_star", facts.f_star);
  visit("optimum_norm", facts.optimum_norm);
  visit("rows", facts.rows);
  visit("positives", facts.positives);
  visit("sample_size", facts.sample_size);
  visit("updates", facts.updates);
  visit("model", facts.model);
  visit("input", facts.input);
  visit("estimator", facts.estimator);
  visit("batch_size", facts.batch_size);
}

/// The column of a member of Facts.
template <class T>
std::string_view column_of(T Facts::*member) {
  const Facts facts;
  std::string_view found;
  visit_facts(facts, [&](const char* name, const auto& value) {
    if (static_cast<const void*>(&value) == &(facts.*member)) found = name;
  });
  return found;
}

/// Whether a spreadsheet would run this cell. It is then written behind an apostrophe.
bool reads_as_formula(std::string_view text);

}  // namespace twinsgd
