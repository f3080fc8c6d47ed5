// The page of one experiment or sweep.
#include <algorithm>
#include <set>

#include "report/page.hpp"
#include "report/text.hpp"
#include "support/format.hpp"

namespace twinsgd::report {
namespace {

constexpr std::size_t most_listed_points = 40;

std::string point_name(const ReportData& run, const Point& point) {
  std::string name = formatted("point {}", point.id);
  return run.keys.empty() ? name : name + " (" + run.settings(point) + ")";
}

/// One line for each status but `ok`, with its first point as the example.
std::vector<std::string> status_notes(const ReportData& run) {
  std::vector<std::string> notes;
  for (const Status status : {Status::kDiverged, Status::kUnreliable, Status::kInvalid, Status::kPartial}) {
    const auto matches = [&](const Point& point) { return point.status == status; };
    const auto first = std::ranges::find_if(run.points, matches);
    if (first == run.points.end()) continue;
    const std::size_t count = std::count_if(first, run.points.end(), matches);
    const std::string_view word = name_of(status);
    std::string note =
        run.points.size() == 1
            ? formatted("Status {}", word)
            : formatted("{} of {} {}; {}{}", grouped(count), counted(run.points.size(), "point"), word,
                        count > 1 ? "the first is " : "", point_name(run, *first));
    append_item(note, first->reason, ": ");
    notes.push_back(std::move(note));
  }
  return notes;
}

/// A conjecture's name can be long.
Markup name_cell(const std::string& name) { return name.size() < 25 ? unbroken(name) : plain(name); }

void add_verdicts(Page& page, const ReportData& run) {
  Table judged{{"claim", "form", "metric", "verdicts, by row", "tightest ratio", "where"}};
  Table skipped{{"claim", "form", "reason"}};
  std::vector<ClaimSummary> claims = run.claims;
  std::stable_partition(claims.begin(), claims.end(),
                        [](const ClaimSummary& summary) { return summary.count(Verdict::kViolated) > 0; });
  for (const ClaimSummary& summary : claims) {
    Markup verdicts;
    bool applies = false;
    for (const Verdict verdict : verdicts_worst_first) {
      if (summary.count(verdict) == 0) continue;
      verdicts = verdicts + badge(verdict, " × " + grouped(summary.count(verdict)));
      applies |= verdict != Verdict::kNotApplicable;
    }
    if (!applies) {
      skipped.rows.push_back({name_cell(summary.claim) + small_print(summary.metric), unbroken(summary.form),
                              plain(summary.reason)});
      continue;
    }
    std::string where, ratio = number(summary.ratio, 3);
    if (!ratio.empty()) {
      where = run.settings(run.points[summary.ratio_point]);
      if (!std::isnan(summary.ratio_t)) append_item(where, "t = " + number(summary.ratio_t));
      append_item(ratio, summary.side.empty() ? "" : "(" + summary.side + ")", " ");
    }
    judged.rows.push_back({name_cell(summary.claim), unbroken(summary.form), name_cell(summary.metric),
                           verdicts + small_print(summary.reason), unbroken(ratio), plain(where)});
  }
  page.heading("Verdicts");
  if (judged.rows.empty()) {
    page.paragraph("No claim was judged in this run.");
  } else {
    page.paragraph(
        "Each row of claims.csv is judged alone. The ratio is measurement over bound: an upper bound asks "
        "for at most 1, a lower bound for at least 1.");
    page.table(judged);
  }
  if (skipped.rows.empty()) return;
  page.begin_details(formatted("Not applicable: {}", counted(skipped.rows.size(), "statement")));
  page.table(skipped);
  page.end_details();
}

Extent extent_of(const ReportData& run, const Quantity& quantity) {
  Extent extent;
  for (const Point& point : run.points) extent.add(point.facts.*quantity.member);
  return extent;
}

void add_geometry(Page& page, const ReportData& run) {
  page.heading("Geometry");
  std::vector<Markup> tiles;
  for (const Quantity& quantity : quantities) {
    const Extent extent = extent_of(run, quantity);
    if (extent.empty()) continue;
    const std::string low = number(extent.low), high = number(extent.high);
    tiles.push_back(small_print(formatted("{}, {}", quantity.symbol, quantity.meaning)) +
                    plain(low == high ? low : formatted("{} to {}", low, high)));
  }
  if (tiles.empty()) page.paragraph("No point has a geometry.");
  page.tiles(tiles);

  LabelledTexts facts;
  for (const auto& [name, member] :
       {std::pair{"model", &Facts::model}, {"precision", &Facts::precision}, {"data", &Facts::input}}) {
    std::set<std::string_view> seen;
    std::string list;
    for (const Point& point : run.points) {
      const std::string& text = point.facts.*member;
      if (!text.empty() && seen.insert(text).second && seen.size() <= 4) append_item(list, text, "; ");
    }
    if (seen.size() > 4) list += formatted("; and {} more in points.csv", grouped(seen.size() - 4));
    if (!list.empty()) facts.emplace_back(name, list);
  }
  page.facts(facts);
}

void add_final_values(Page& page, const ReportData& run) {
  if (run.points.empty()) return;
  std::vector<Quantity> varying;
  for (const Quantity& quantity : quantities) {
    const Extent extent = extent_of(run, quantity);
    const bool swept = std::ranges::count(run.keys, quantity.symbol, &SweptKey::name) > 0;
    if (!swept && !extent.empty() && number(extent.low) != number(extent.high)) varying.push_back(quantity);
  }
  Table table{{"point", "status"}};
  for (const std::string& metric : run.metrics) table.header.push_back(metric_title(metric));
  for (const std::size_t index : spread(run.points.size(), most_listed_points)) {
    const Point& point = run.points[index];
    std::string name = std::to_string(point.id), geometry;
    append_item(name, run.settings(point), ": ");
    for (const Quantity& quantity : varying) {
      const double value = point.facts.*quantity.member;
      if (!std::isnan(value)) append_item(geometry, formatted("{} = {}", quantity.symbol, number(value)));
    }
    std::vector<Markup> row{plain(name) + small_print(geometry),
                            unbroken(name_of(point.status)) + small_print(point.reason)};
    for (std::size_t metric = 0; metric < run.metrics.size(); ++metric) {
      const Estimate e = point.final_estimate(metric);
      const bool has_interval = !std::isnan(e.low) && !std::isnan(e.high);
      row.push_back(unbroken(number(e.mean)) +
                    small_print(has_interval ? number(e.low, 3) + " to " + number(e.high, 3) : ""));
    }
    table.rows.push_back(std::move(row));
  }
  page.heading("Values at the last checkpoint");
  std::string note = "Means, with 95% intervals.";
  if (table.rows.size() < run.points.size()) {
    note += formatted(" Shows an even spread of {} of {}; points.csv and results.csv have them all.",
                      table.rows.size(), counted(run.points.size(), "point"));
  }
  page.paragraph(note);
  page.table(table);
}

}  // namespace

Page run_page(const Manifest& manifest, const std::filesystem::path& folder) {
  const ReportData run = read_run(folder, manifest);
  Page page(manifest.name.empty() ? "twinsgd run" : manifest.name);
  std::string keys;
  for (const SweptKey& key : run.keys) {
    append_item(keys, formatted("{} ({})", key.name, counted(key.labels.size(), "value")), " × ");
  }
  page.paragraph(formatted("A twinsgd run of {}{}{}.", counted(run.points.size(), "point"),
                           keys.empty() ? "" : ": ", keys));
  std::vector<std::string> warnings = status_notes(run);
  for (const std::string& text : manifest.warnings) {
    // The notes on status already give each point's reason.
    const auto gives_reason = [&](const Point& point) {
      return point.status != Status::kOk && !point.reason.empty() && text.find(point.reason) != text.npos;
    };
    if (std::ranges::none_of(run.points, gives_reason)) warnings.push_back(text);
  }
  add_ranking(page, run);
  page.warnings(warnings);
  add_verdicts(page, run);
  add_geometry(page, run);

  const auto add_section = [&](const char* heading, std::vector<Figure> figures) {
    if (figures.empty()) return;
    page.heading(heading);
    page.figures(std::move(figures));
  };
  add_section("Against time", time_figures(run));
  add_section("Across the sweep", sweep_figures(run));
  add_section("Single pairs", pair_figures(run, folder, manifest.tables));
  add_final_values(page, run);

  page.heading("How it was run");
  page.facts(manifest.provenance);
  page.begin_details("The experiment, with its defaults filled in");
  page.facts(manifest.config);
  page.end_details();
  return page;
}

}  // namespace twinsgd::report
