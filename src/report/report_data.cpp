#include "report/report_data.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <unordered_map>

#include "report/sweep_view.hpp"
#include "report/text.hpp"
#include "support/contains.hpp"
#include "support/format.hpp"

namespace twinsgd::report {
namespace {

using IndexByName = std::unordered_map<std::string, std::size_t>;
using IndexById = std::unordered_map<std::size_t, std::size_t>;  // A shard's ids have gaps.

std::size_t word_in(const CsvReader& csv, std::size_t column, std::span<const char* const> words) {
  const std::size_t found = std::find(words.begin(), words.end(), csv.text(column)) - words.begin();
  if (found == words.size()) {
    csv.reject(formatted("'{}' is not {} or {}", shortened(csv.text(column), 40),
                         joined(words.first(words.size() - 1), ", "), words.back()));
  }
  return found;
}

std::size_t point_id(const CsvReader& csv, std::size_t column) {
  const double id = csv.value(column);
  if (!(id >= 0 && id < 1e15 && id == std::floor(id))) csv.reject("'point' should be a whole number from 0");
  return static_cast<std::size_t>(id);
}

/// Finds each row's point. A point's rows come together, so the last answer is usually the next.
class PointFinder {
 public:
  PointFinder(const CsvReader& csv, const IndexById& indices)
      : csv_(csv), indices_(indices), column_(csv.column(column::kPoint)) {}

  std::size_t index() {
    if (id_.empty() || csv_.text(column_) != id_) {
      id_ = csv_.text(column_);
      const auto found = indices_.find(point_id(csv_, column_));
      if (found == indices_.end()) csv_.reject(formatted("point {} is not in points.csv", id_));
      index_ = found->second;
    }
    return index_;
  }

 private:
  const CsvReader& csv_;
  const IndexById& indices_;
  std::size_t column_, index_ = 0;
  std::string id_;
};

void add_swept_value(SweptKey& key, std::string_view text) {
  const double value = key.is_case() ? kNoValue : parsed_number(text);
  if (std::isfinite(value) && key.numbers.size() == key.labels.size()) {
    key.numbers.push_back(value);
  } else {
    key.numbers.clear();
  }
  if (std::isfinite(value)) {
    key.labels.push_back(number(value));
  } else if (shortened(text, key.is_case() ? 120 : 32) == text) {
    key.labels.emplace_back(text);
  } else {
    // Long values often begin alike, so give the place in the list, and of a path only the end.
    const std::size_t slash = text.rfind('/');
    const std::string end = slash == text.npos ? std::string(text) : "…" + std::string(text.substr(slash));
    key.labels.push_back(formatted("#{} {}", key.labels.size() + 1, shortened(end, 32)));
  }
}

IndexById read_points(CsvReader csv, ReportData& run) {
  const std::size_t id = csv.column(column::kPoint), status = csv.column(column::kStatus),
                    reason = csv.column(column::kReason),
                    model = csv.optional_column(column_of(&Facts::model)),
                    precision = csv.optional_column(column_of(&Facts::precision)),
                    input = csv.optional_column(column_of(&Facts::input));
  std::array<std::size_t, quantities.size()> geometry{};
  for (std::size_t q = 0; q < geometry.size(); ++q)
    geometry[q] = csv.optional_column(column_of(quantities[q].member));

  IndexById indices;
  std::vector<IndexByName> values(run.keys.size());
  while (csv.next()) {
    Point& point = run.points.emplace_back();
    point.id = point_id(csv, id);
    if (!indices.emplace(point.id, indices.size()).second) {
      csv.reject(formatted("point {} is listed twice", point.id));
    }
    for (std::size_t k = 0; k < run.keys.size(); ++k) {
      const auto [entry, is_new] = values[k].try_emplace(std::string(csv.text(k + 1)), values[k].size());
      if (is_new) add_swept_value(run.keys[k], entry->first);
      point.values.push_back(entry->second);
    }
    point.status = static_cast<Status>(word_in(csv, status, kStatusNames));
    point.reason = csv.text(reason);
    point.facts.model = csv.text(model);
    point.facts.precision = csv.text(precision);
    point.facts.input = csv.text(input);
    for (std::size_t q = 0; q < geometry.size(); ++q)
      point.facts.*quantities[q].member = csv.value(geometry[q]);
  }
  return indices;
}

void read_ranking(CsvReader csv, const IndexById& indices, ReportData& run) {
  PointFinder finder(csv, indices);
  const std::size_t rank = csv.column("rank"), mean = csv.column(column::kMean),
                    low = csv.column(column::kLow), high = csv.column(column::kHigh),
                    note = csv.column("note"), steps = csv.optional_column("steps");
  while (csv.next()) {
    run.ranking.push_back({finder.index(),
                           csv.text(rank).empty() ? 0 : run.ranking.size() + 1,
                           {kNoValue, csv.value(mean), csv.value(low), csv.value(high)},
                           std::string(csv.text(note)),
                           csv.value(steps)});
  }
}

/// The indices of the points along one key, through the view's reference.
std::vector<std::size_t> indices_along(const ReportData& run, const SweepView& view, std::size_t key) {
  std::vector<std::size_t> indices;
  for (const Point* point : view.line(key, view.shown(key), view.reference()))
    indices.push_back(point - run.points.data());
  return indices;
}

/// All the points of a small sweep. Of a large one, those along one key, and the first to diverge.
std::vector<std::size_t> choose_featured(const ReportData& run, const SweepView& view) {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < run.points.size(); ++i) {
    if (run.points[i].status != Status::kInvalid) chosen.push_back(i);
  }
  if (chosen.size() <= 9) return chosen;
  chosen = view.varied().empty() ? std::vector<std::size_t>{chosen[0]}
                                 : indices_along(run, view, view.varied()[0]);
  const auto diverged = [](const Point& point) { return ends_early(point.status); };
  const auto first = std::ranges::find_if(run.points, diverged);
  if (first != run.points.end() &&
      std::ranges::none_of(chosen, [&](std::size_t i) { return diverged(run.points[i]); }))
    chosen.push_back(first - run.points.begin());
  return chosen;
}

bool is_tighter(double ratio, const ClaimSummary& summary) {
  if (!std::isfinite(ratio)) return false;
  if (std::isnan(summary.ratio)) return true;
  if (summary.side == "equal") return std::abs(ratio - 1) > std::abs(summary.ratio - 1);
  return summary.side == "lower" ? ratio < summary.ratio : ratio > summary.ratio;
}

void read_claims(CsvReader csv, const IndexById& indices, ReportData& run) {
  PointFinder finder(csv, indices);
  const std::size_t t = csv.column(column::kT), claim = csv.column(column::kClaim),
                    form = csv.column(column::kForm), metric = csv.column(column::kMetric),
                    bound = csv.column(column::kBound), mean = csv.column(column::kMean),
                    verdict = csv.column(column::kVerdict), reason = csv.column(column::kReason),
                    side = csv.optional_column(column::kSide);
  IndexByName claims;
  std::string key;
  // The first point to violate a claim is featured too. Its earlier rows have gone by when that is
  // known, so each point's bounds are held until the next point begins.
  std::size_t current = CsvReader::absent;
  bool seen_violation = false;
  while (csv.next()) {
    const std::size_t index = finder.index();
    if (index != current && current != CsvReader::absent && !contains(run.featured, current)) {
      std::vector<BoundRow>().swap(run.points[current].bounds);
    }
    current = index;

    key.clear();
    for (const std::size_t part : {claim, form, metric}) key.append(csv.text(part)) += '\0';
    const auto [entry, is_new] = claims.try_emplace(key, claims.size());
    ClaimSummary& summary = is_new ? run.claims.emplace_back() : run.claims[entry->second];
    if (is_new) {
      summary.claim = csv.text(claim);
      summary.form = csv.text(form);
      summary.metric = csv.text(metric);
    }
    const Verdict found = verdict_in(csv, verdict);
    const BoundRow row{entry->second, csv.value(t), csv.value(bound), found == Verdict::kViolated};
    const double measured = csv.value(mean);
    ++summary.counts[static_cast<std::size_t>(found)];
    if (found == Verdict::kNotApplicable) {
      if (summary.reason.empty()) summary.reason = csv.text(reason);
      continue;
    }
    if (summary.side.empty()) summary.side = csv.text(side);
    if (row.bound > 0 && is_tighter(measured / row.bound, summary)) {
      summary.ratio = measured / row.bound;
      summary.ratio_t = row.t;
      summary.ratio_point = index;
    }
    if (!std::isfinite(row.t) || !std::isfinite(row.bound)) continue;
    run.points[index].bounds.push_back(row);
    if (row.violated && !seen_violation) {
      seen_violation = true;
      if (!contains(run.featured, index)) run.featured.push_back(index);
    }
  }
}

void read_results(CsvReader csv, const IndexById& indices, const std::set<std::size_t>& drawn,
                  ReportData& run) {
  PointFinder finder(csv, indices);
  const std::size_t t = csv.column(column::kT), metric = csv.column(column::kMetric),
                    mean = csv.column(column::kMean), low = csv.column(column::kLow),
                    high = csv.column(column::kHigh), exact = csv.column(column::kExact);
  while (csv.next()) {
    const std::size_t index = finder.index();
    const std::size_t m = std::ranges::find(run.metrics, csv.text(metric)) - run.metrics.begin();
    if (m == 64) csv.reject("the column 'metric' holds more than 64 different names");
    if (m == run.metrics.size()) run.metrics.emplace_back(csv.text(metric));
    const Estimate row{csv.value(t), csv.value(mean), csv.value(low), csv.value(high), csv.value(exact)};
    if (!(std::isfinite(row.t) && row.t >= 0)) csv.reject("'t' should be a count of updates");

    Point& point = run.points[index];
    if (point.last.size() <= m) point.last.resize(run.metrics.size());
    if (!(row.t < point.last[m].t)) point.last[m] = row;
    if (!drawn.contains(index)) continue;
    if (point.curves.size() <= m) point.curves.resize(m + 1);
    point.curves[m].push_back(row);
  }
}

}  // namespace

std::string ReportData::settings(const Point& point, const std::vector<std::size_t>& omitted) const {
  std::string text;
  for (std::size_t k = 0; k < keys.size(); ++k) {
    if (!contains(omitted, k)) append_item(text, keys[k].setting(point.values[k]));
  }
  return text;
}

std::vector<std::size_t> spread(std::size_t count, std::size_t most) {
  std::vector<std::size_t> indices(std::min(count, most));
  for (std::size_t i = 1; i < indices.size(); ++i) {
    indices[i] = (i * (count - 1) + (indices.size() - 1) / 2) / (indices.size() - 1);
  }
  return indices;
}

Verdict verdict_in(const CsvReader& csv, std::size_t column) {
  return static_cast<Verdict>(word_in(csv, column, kVerdictNames));
}

ReportData read_run(const std::filesystem::path& folder, const Manifest& manifest) {
  const std::vector<std::string>& swept_keys = manifest.swept_keys;
  ReportData run;
  for (const std::string& name : swept_keys) run.keys.push_back({name, {}, {}});
  const IndexById indices = read_points(CsvReader(folder / "points.csv", swept_keys), run);
  run.compared_metric = manifest.compared_metric;
  run.tuned_keys = manifest.tuned_keys;
  run.reach = manifest.reach;
  if (!run.compared_metric.empty()) read_ranking(CsvReader(folder / "ranking.csv", swept_keys), indices, run);
  const SweepView view(run);
  run.featured = choose_featured(run, view);
  read_claims(CsvReader(folder / "claims.csv", swept_keys), indices, run);
  std::set<std::size_t> drawn(run.featured.begin(), run.featured.end());
  for (const std::size_t key : view.varied()) {
    for (const std::size_t index : indices_along(run, view, key)) drawn.insert(index);
  }
  read_results(CsvReader(folder / "results.csv", swept_keys), indices, drawn, run);

  std::erase_if(run.featured, [&](std::size_t index) { return run.points[index].curves.empty(); });
  std::ranges::sort(run.featured);
  for (const std::size_t index : drawn) {
    Point& point = run.points[index];
    point.curves.resize(run.metrics.size());
    for (std::vector<Estimate>& curve : point.curves) std::ranges::sort(curve, {}, &Estimate::t);
    std::ranges::sort(point.bounds, {}, &BoundRow::t);
  }
  return run;
}

}  // namespace twinsgd::report
