#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "report/page.hpp"
#include "report/text.hpp"

namespace twinsgd::report {
namespace {

constexpr std::size_t most_listed_points = 40;

std::string point_name(const Run& run, const Point& point) {
  std::string name = fmt::format("point {}", point.id);
  return run.keys.empty() ? name : name + " (" + run.settings(point) + ")";
}

/// One line for each status but `ok`, with its first point as the example.
std::vector<std::string> status_notes(const Run& run) {
  std::vector<std::string> notes;
  for (const Status status : {Status::diverged, Status::invalid, Status::partial}) {
    const auto matches = [&](const Point& point) { return point.status == status; };
    const auto first = std::find_if(run.points.begin(), run.points.end(), matches);
    if (first == run.points.end()) continue;
    const std::size_t count = std::count_if(first, run.points.end(), matches);
    const std::string_view word = status_names[static_cast<std::size_t>(status)];
    std::string note =
        run.points.size() == 1
            ? fmt::format("Status {}", word)
            : fmt::format("{} of {} {}; {}{}", grouped(count), counted(run.points.size(), "point"), word,
                          count > 1 ? "the first is " : "", point_name(run, *first));
    append_item(note, first->reason, ": ");
    notes.push_back(std::move(note));
  }
  return notes;
}

void add_verdicts(Page& page, const Run& run) {
  Table judged{{"claim", "form", "metric", "verdicts, by row", "tightest ratio", "where"}};
  Table skipped{{"claim", "form", "reason"}};
  std::vector<const Tally*> tallies;
  tallies.reserve(run.tallies.size());
  for (const Tally& tally : run.tallies) tallies.push_back(&tally);
  std::stable_partition(tallies.begin(), tallies.end(),
                        [](const Tally* tally) { return tally->count(Verdict::violated) > 0; });
  for (const Tally* tally : tallies) {
    if (tally->count(Verdict::violated) + tally->count(Verdict::holds) +
            tally->count(Verdict::inconclusive) ==
        0) {
      skipped.rows.push_back(
          {unbroken(tally->claim) + small_print(tally->metric), unbroken(tally->form), plain(tally->reason)});
      continue;
    }
    Markup verdicts;
    for (std::size_t v = 0; v < tally->counts.size(); ++v) {
      if (tally->counts[v] == 0) continue;
      verdicts = verdicts + badge(static_cast<Verdict>(v), " × " + grouped(tally->counts[v]));
    }
    std::string where, ratio = number(tally->ratio, 3);
    if (!ratio.empty()) {
      where = run.settings(run.points[tally->ratio_point]);
      if (!std::isnan(tally->ratio_t)) append_item(where, "t = " + number(tally->ratio_t));
      append_item(ratio, tally->side.empty() ? "" : "(" + tally->side + ")", " ");
    }
    judged.rows.push_back({unbroken(tally->claim), unbroken(tally->form),
                           tally->metric.size() < 25 ? unbroken(tally->metric) : plain(tally->metric),
                           verdicts + small_print(tally->reason), unbroken(ratio), plain(where)});
  }
  page.heading("Verdicts");
  if (judged.rows.empty()) {
    page.paragraph("No claim of the paper was judged in this run.");
  } else {
    page.paragraph(
        "Each row of claims.csv is judged alone. The ratio is measurement over bound: an upper bound asks "
        "for "
        "at most 1, a lower bound for at least 1.");
    page.table(judged);
  }
  if (skipped.rows.empty()) return;
  page.begin_details(fmt::format("Not applicable: {}", counted(skipped.rows.size(), "statement")));
  page.table(skipped);
  page.end_details();
}

Extent extent_of_quantity(const Run& run, std::size_t quantity) {
  Extent extent;
  for (const Point& point : run.points) extent.add(point.geometry[quantity]);
  return extent;
}

void add_geometry(Page& page, const Run& run) {
  page.heading("Geometry");
  std::vector<Markup> tiles;
  for (std::size_t q = 0; q < quantities.size(); ++q) {
    const Extent extent = extent_of_quantity(run, q);
    if (extent.empty()) continue;
    const std::string low = number(extent.low), high = number(extent.high);
    tiles.push_back(small_print(fmt::format("{}, {}", quantities[q].symbol, quantities[q].meaning)) +
                    plain(low == high ? low : fmt::format("{} to {}", low, high)));
  }
  if (tiles.empty()) page.paragraph("No point has a geometry.");
  page.tiles(tiles);

  Facts facts;
  for (const auto& [name, member] :
       {std::pair{"model", &Point::model}, {"precision", &Point::precision}, {"data", &Point::input}}) {
    std::set<std::string_view> seen;
    std::string list;
    for (const Point& point : run.points) {
      const std::string& text = point.*member;
      if (!text.empty() && seen.insert(text).second && seen.size() <= 4) append_item(list, text, "; ");
    }
    if (seen.size() > 4) list += fmt::format("; and {} more in points.csv", grouped(seen.size() - 4));
    if (!list.empty()) facts.emplace_back(name, list);
  }
  page.facts(facts);
}

void add_final_values(Page& page, const Run& run) {
  if (run.points.empty()) return;
  std::vector<std::size_t> varying;
  for (std::size_t q = 0; q < quantities.size(); ++q) {
    const Extent extent = extent_of_quantity(run, q);
    const auto is_swept = [&](const SweptKey& key) { return key.name == quantities[q].symbol; };
    if (!extent.empty() && number(extent.low) != number(extent.high) &&
        std::none_of(run.keys.begin(), run.keys.end(), is_swept)) {
      varying.push_back(q);
    }
  }
  Table table{{"point", "status"}};
  for (const std::string& metric : run.metrics) table.header.push_back(metric_title(metric));
  for (const std::size_t index : spread(run.points.size(), most_listed_points)) {
    const Point& point = run.points[index];
    std::string name = std::to_string(point.id), geometry;
    append_item(name, run.settings(point), ": ");
    for (const std::size_t q : varying) {
      if (std::isnan(point.geometry[q])) continue;
      append_item(geometry, fmt::format("{} = {}", quantities[q].symbol, number(point.geometry[q])));
    }
    std::vector<Markup> row{
        plain(name) + small_print(geometry),
        unbroken(status_names[static_cast<std::size_t>(point.status)]) + small_print(point.reason)};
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
    note += fmt::format(" Shows an even spread of {} of {}; points.csv and results.csv have them all.",
                        table.rows.size(), counted(run.points.size(), "point"));
  }
  page.paragraph(note);
  page.table(table);
}

}  // namespace

Page run_page(const Manifest& manifest, const Run& run) {
  Page page(manifest.name.empty() ? "twinsgd run" : manifest.name);
  std::string keys;
  for (const SweptKey& key : run.keys) {
    append_item(keys, fmt::format("{} ({})", key.name, counted(key.labels.size(), "value")), " × ");
  }
  page.paragraph(fmt::format("A twinsgd run of {}{}{}.", counted(run.points.size(), "point"),
                             keys.empty() ? "" : ": ", keys));
  std::vector<std::string> warnings = status_notes(run);
  // The notes on status already give each point's reason.
  std::copy_if(manifest.warnings.begin(), manifest.warnings.end(), std::back_inserter(warnings),
               [&](const std::string& text) {
                 return std::none_of(run.points.begin(), run.points.end(), [&](const Point& point) {
                   return point.status != Status::ok && !point.reason.empty() &&
                          text.find(point.reason) != std::string::npos;
                 });
               });
  page.warnings(warnings);
  add_verdicts(page, run);
  add_geometry(page, run);

  page.heading("Against time");
  std::vector<Figure> figures = time_figures(run);
  if (figures.empty()) page.paragraph("There are no curves to draw.");
  page.figures(std::move(figures));
  figures = sweep_figures(run);
  if (!figures.empty()) {
    page.heading("Across the sweep");
    page.figures(std::move(figures));
  }
  add_final_values(page, run);

  page.heading("How it was run");
  page.facts(manifest.provenance);
  page.begin_details("The experiment, with its defaults filled in");
  page.facts(manifest.config);
  page.end_details();
  return page;
}

}  // namespace twinsgd::report
