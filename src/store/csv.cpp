#include "store/csv.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace twinsgd {
namespace {

template <class T>
void add_digits(std::string& row, T value) {
  char digits[32];
  char* end = std::to_chars(digits, digits + sizeof digits - 1, value).ptr;
  *end++ = ',';
  row.append(digits, end - digits);
}

}  // namespace

void add_count(std::string& row, std::uint64_t count) { add_digits(row, count); }

void add_number(std::string& row, double number) {
  if (!std::isfinite(number)) {
    row += ',';
  } else if (std::abs(number) < 1e15 && number == double(std::int64_t(number))) {
    add_digits(row, std::int64_t(number));  // 1000000, not 1e+06.
  } else {
    add_digits(row, number);
  }
}

void add_text(std::string& row, std::string_view text) {
  bool quoted = false;
  for (const char c : text) quoted |= c == ',' || c == '"' || c == '\n' || c == '\r' || c == ';' || c == '\t';
  if (quoted) row += '"';
  if (reads_as_formula(text)) row += '\'';
  for (std::size_t quote = 0; (quote = text.find('"')) != std::string_view::npos;
       text.remove_prefix(quote + 1)) {
    row.append(text.substr(0, quote + 1)) += '"';
  }
  row.append(text).append(quoted ? "\"," : ",");
}

std::string header_lead(const std::vector<std::string>& swept_keys) {
  std::string lead;
  add_text(lead, column::kPoint);
  for (const std::string& key : swept_keys) add_text(lead, key);
  return lead;
}

std::string row_lead(std::size_t point, const std::vector<std::string>& swept) {
  std::string lead;
  add_count(lead, point);
  for (const std::string& value : swept) add_text(lead, value);
  return lead;
}

CsvRows csv_headers(const std::vector<std::string>& swept_keys) {
  const std::string lead = header_lead(swept_keys);
  CsvRows headers{lead, lead, lead};
  for (const std::string_view name : column::kOfResults) add_text(headers.results, name);
  for (const std::string_view name : column::kOfClaims) add_text(headers.claims, name);
  for (const std::string_view name : column::kOfPoints) add_text(headers.points, name);
  const Facts none;
  visit_facts(none, [&](const char* column, const auto&) { add_text(headers.points, column); });
  for (std::string* header : {&headers.results, &headers.claims, &headers.points}) end_row(*header);
  return headers;
}

CsvRows csv_rows(const PointResult& point) {
  const std::string lead = row_lead(point.point, point.swept);
  CsvRows rows;
  rows.results.reserve(point.estimates.size() * (lead.size() + 160));
  for (const Estimate& estimate : point.estimates) {
    std::string& row = rows.results += lead;
    add_count(row, estimate.t);
    add_text(row, estimate.metric);
    for (const double number : {estimate.mean, estimate.standard_error, estimate.ci_low, estimate.ci_high})
      add_number(row, number);
    add_count(row, estimate.replicates);
    add_number(row, estimate.effective_replicates);
    add_number(row, estimate.exact);
    end_row(row);
  }
  rows.claims.reserve(point.claims.size() * (lead.size() + 120));
  for (const Judgement& claim : point.claims) {
    std::string& row = rows.claims += lead;
    add_number(row, claim.t == 0 ? kNoValue : double(claim.t));
    for (const std::string* text : {&claim.claim, &claim.form, &claim.metric}) add_text(row, *text);
    add_number(row, claim.bound);
    add_number(row, claim.mean);
    add_text(row, name_of(claim.verdict));
    add_text(row, claim.reason);
    add_text(row, name_of(claim.side));
    end_row(row);
  }
  std::string& row = rows.points = lead;
  add_text(row, name_of(point.status));
  add_text(row, point.reason);
  visit_facts(point.facts, [&]<class T>(const char*, const T& value) {
    if constexpr (std::is_same_v<T, double>) {
      add_number(row, value);
    } else {
      add_text(row, value);
    }
  });
  end_row(row);
  return rows;
}

std::vector<const ComparedRow*> Comparison::by_rank() const {
  std::vector<const ComparedRow*> ranked;
  ranked.reserve(rows.size());
  for (const ComparedRow& row : rows) ranked.push_back(&row);
  std::ranges::stable_sort(ranked, {},
                           [](const ComparedRow* row) { return std::pair(row->rank == 0, row->rank); });
  return ranked;
}

std::string best_csv(const std::vector<std::string>& swept_keys, const Comparison& comparison) {
  std::string csv;
  for (const std::string& key : swept_keys) add_text(csv, key);
  csv += "mean,stderr,difference,difference_stderr,difference_low,difference_high,at_edge,";
  if (comparison.has_reach()) csv += "steps,";
  end_row(csv);
  for (const ComparedRow& row : comparison.rows) {
    for (const std::string& value : row.swept) add_text(csv, value);
    const MeanWithError& difference = row.difference;
    for (const double number : {row.value.mean, row.value.standard_error, difference.mean,
                                difference.standard_error, difference.low, difference.high})
      add_number(csv, number);
    csv += row.at_edge ? "true," : "false,";
    if (comparison.has_reach()) add_number(csv, row.steps);
    end_row(csv);
  }
  return csv;
}

std::string ranking_csv(const std::vector<std::string>& swept_keys, const Comparison& comparison) {
  std::string csv = header_lead(swept_keys);
  csv += "rank,mean,ci_low,ci_high,lead,lead_low,lead_high,note,resolved,";
  if (comparison.has_reach()) csv += "steps,";
  end_row(csv);
  for (const ComparedRow* row : comparison.by_rank()) {
    csv += row_lead(row->point, row->swept);
    for (const double number : {row->rank > 0 ? double(row->rank) : kNoValue, row->value.mean, row->value.low,
                                row->value.high, row->lead.mean, row->lead.low, row->lead.high})
      add_number(csv, number);
    add_text(csv, row->note);
    csv += row->resolved ? "true," : "false,";
    if (comparison.has_reach()) add_number(csv, row->steps);
    end_row(csv);
  }
  return csv;
}

}  // namespace twinsgd
