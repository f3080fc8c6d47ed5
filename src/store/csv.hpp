// The rows of a run's CSV files.
#pragma once

#include "store/schema.hpp"

namespace twinsgd {

/// Each appends a cell and a comma; end_row turns the last comma into a line end.
void add_number(std::string& row, double number);
void add_count(std::string& row, std::uint64_t count);
/// Quoted where CSV needs it, and behind an apostrophe where a spreadsheet would run it as a formula.
void add_text(std::string& row, std::string_view text);
inline void end_row(std::string& row) { row.back() = '\n'; }

/// The cells that open a header, or a point's rows.
std::string header_lead(const std::vector<std::string>& swept_keys);
std::string row_lead(std::size_t point, const std::vector<std::string>& swept);

struct CsvRows {
  std::string results, claims, points;
};

CsvRows csv_headers(const std::vector<std::string>& swept_keys);
CsvRows csv_rows(const PointResult& point);

std::string best_csv(const std::vector<std::string>& swept_keys, const Comparison& comparison);
std::string ranking_csv(const std::vector<std::string>& swept_keys, const Comparison& comparison);

}  // namespace twinsgd
