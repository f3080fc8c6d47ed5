// twinsgd exact
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "store/csv.hpp"

namespace twinsgd::cli {
namespace {

std::string exact_header(const std::vector<std::string>& swept_keys) {
  std::string row;
  add_text(row, column::kPoint);
  for (const std::string& key : swept_keys) add_text(row, key);
  for (const std::string_view name : {column::kT, column::kMetric, column::kExact}) add_text(row, name);
  end_row(row);
  return row;
}

std::string exact_row(const PointResult& point, const Estimate& estimate) {
  std::string row;
  add_count(row, point.point);
  for (const std::string& value : point.swept) add_text(row, value);
  add_count(row, estimate.t);
  add_text(row, estimate.metric);
  add_number(row, estimate.exact);
  end_row(row);
  return row;
}

}  // namespace

int exact_command(const Arguments& arguments) {
  bool some_empty = false;
  const Inspection inspection =
      *inspect_each(arguments.experiment(), [&](const auto& swept_keys, const PointResult& point) {
        if (point.point == 0) std::fputs(exact_header(swept_keys).c_str(), stdout);
        for (const Estimate& estimate : point.estimates) {
          std::fputs(exact_row(point, estimate).c_str(), stdout);
          some_empty |= !std::isfinite(estimate.exact);
        }
      });
  for (const std::string& warning : inspection.warnings) say("warning: " + warning);
  if (some_empty) {
    say("warning: some cells are empty. Exact values need the quadratic model, SGD with or without momentum, "
        "a stable run that is not huge, and a metric other than distance; `twinsgd run` estimates the rest");
  }
  return 0;
}

}  // namespace twinsgd::cli
