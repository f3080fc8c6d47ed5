// What a row of a comparison could gain from other values of its tuned keys.
#include <set>

#include "compare/winners.hpp"
#include "kernels/core/interruption.hpp"
#include "problem/sweep_point.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

struct GridPoint {
  double position, mean;
};

/// The key itself; or, of swept tables that differ in just one entry, that entry's.
std::string varied_key(const std::string& key, const Value::List& values) {
  std::set<std::string> varied;
  for (const Value& value : values) {
    if (value.table() == nullptr) return key;
    for (const auto& [name, entry] : *value.table()) {
      const Value* first = values[0].find(name);
      if (first == nullptr || first->toml() != entry.toml()) varied.insert(name);
    }
  }
  return varied.size() == 1 ? key + '.' + *varied.begin() : key;
}

bool is_whole_schedule(const std::string& key) {
  return key == "schedule" || key == "schedule.formula" || key.starts_with("schedule.values");
}

double mean_step(const Sweep& sweep, std::size_t point, Inputs& inputs) try {
  const Settings settings = sweep.settings_at(point, inputs);
  const Schedule schedule =
      settings.schedule.kind->make(settings.schedule, *inputs.geometry(settings.load_model(inputs)));
  return schedule.total(0, settings.steps()) / double(settings.steps());
} catch (const InputError&) {
  return kNoValue;
}

/// Whether nothing lies below this value of the key.
bool is_least_possible(const std::string& key, double value) {
  return holds_counts(key) ? value <= 1 : value == 0 && key.starts_with("optimizer.");
}

/// How far a curve through three points, least at the middle one, can dip between them. Over an even grid, a
/// V dips by at most half of the larger rise, and a parabola by an eighth. Risks are nearer to these in
/// logarithms, and near to a parabola within a factor of 2.
double most_dip(GridPoint below, GridPoint best, GridPoint above) {
  if (std::isnan(below.mean + above.mean)) return HUGE_VAL;
  const auto gap = [&](double low, double high) {
    return below.position > 0 ? std::log(high / low) : high - low;
  };
  const auto rise = [&](double mean) {
    return best.mean > 0 ? std::log(mean / best.mean) : mean - best.mean;
  };
  const double left = gap(below.position, best.position);
  const double right = gap(best.position, above.position);
  const bool fine = below.position > 0 && std::max(left, right) <= std::log(2);
  const double dip =
      std::max(rise(below.mean) / left, rise(above.mean) / right) * std::max(left, right) / (fine ? 4 : 2);
  return best.mean > 0 ? -best.mean * std::expm1(-dip) : dip;
}

double between(double a, double b) { return a > 0 ? std::sqrt(a * b) : (a + b) / 2; }

/// `line` has the points that differ from the best in this key alone.
void review_key(const std::string& key, const std::vector<GridPoint>& line, GridPoint best,
                GridReview& review) {
  // A key that this row's method does not take.
  if (line.size() > 1 && std::ranges::all_of(line, [&](GridPoint point) { return point.mean == best.mean; }))
    return;
  GridPoint below{-HUGE_VAL, kNoValue};
  GridPoint above{HUGE_VAL, kNoValue};
  for (const GridPoint& point : line) {
    if (point.position < best.position && point.position > below.position) below = point;
    if (point.position > best.position && point.position < above.position) above = point;
  }
  const bool least = std::isinf(below.position);
  const bool largest = std::isinf(above.position);
  const std::string name = is_whole_schedule(key) ? "mean step" : key;
  if (least || largest) {
    review.at_edge = true;
    // The bottom can then only lie towards the next value, which is taken to rise as steeply.
    if (!largest && is_least_possible(key, best.position)) {
      review.gain += std::isnan(above.mean) ? HUGE_VAL : (above.mean - best.mean) / 2;
      return;
    }
    review.gain = HUGE_VAL;
    const char* end = least && largest ? "only one" : least ? "smallest" : "largest";
    const char* way = least && largest ? "both ways" : least ? "downwards" : "upwards";
    review.edge_notes.push_back(
        formatted("Its best {} is the {} tried; extend that range {}.", name, end, way));
    return;
  }
  if (holds_counts(key) && above.position - below.position <= 2) return;
  review.gain += most_dip(below, best, above);
  const auto shown = [&](double value) {
    return holds_counts(key) ? formatted("{}", std::round(value)) : formatted("{:.3g}", value);
  };
  review.to_add.push_back(formatted("{} = {} and {}", name, shown(between(below.position, best.position)),
                                    shown(between(best.position, above.position))));
}

}  // namespace

GridReview Winners::review_grid(const Winner& row, Inputs& inputs) const {
  GridReview review;
  for (std::size_t axis = 0; axis < spec_.tuned.size(); ++axis) {
    if (!spec_.tuned[axis]) continue;
    const Value::List& values = sweep_.values_of(axis);
    const std::string key = varied_key(sweep_.keys()[axis], values);
    std::vector<GridPoint> line;
    for (std::size_t place = 0; place < values.size(); ++place) {
      stop_if_asked();
      const std::size_t point = sweep_.neighbour(row.point, axis, place);
      const double position =
          is_whole_schedule(key) ? mean_step(sweep_, point, inputs) : sweep_.number_at(point, key, inputs);
      line.push_back({position, means_[point]});
    }
    // Names have no order, and nothing lies between them.
    const GridPoint best = line[sweep_.places_at(row.point)[axis]];
    if (!std::isnan(best.position)) review_key(key, line, best, review);
  }
  return review;
}

}  // namespace twinsgd
