// The rows of results.csv, claims.csv and points.csv.
#pragma once

#include "twinsgd/results.hpp"

namespace twinsgd {

/// Each appends a cell and a comma; end_row turns the last comma into a line end.
void add_number(std::string& row, double number);
void add_count(std::string& row, std::uint64_t count);
/// Quoted where CSV needs it, and behind an apostrophe where a spreadsheet would run it as a formula.
void add_text(std::string& row, std::string_view text);
inline void end_row(std::string& row) { row.back() = '\n'; }

struct CsvRows {
  std::string results, claims, points;
};

CsvRows csv_headers(const std::vector<std::string>& swept_keys);
CsvRows csv_rows(const PointResult& point);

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
}

}  // namespace twinsgd
