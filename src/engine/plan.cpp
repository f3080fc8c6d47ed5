#include "engine/plan.hpp"

#include "engine/pilot.hpp"
#include "kernels/core/interruption.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"
#include "theory/claims.hpp"

namespace twinsgd {
namespace {

/// With this many, shards are even enough without cutting any.
constexpr u64 kWholePointsInAShard = 4;

/// A point as `count` equal parts that shards may divide.
struct Parts {
  u64 count = 1;
  u64 replicates_each = ~u64(0);
  __uint128_t cost_each = 1;
  /// Only a shard that has all of the point can tell whether it needs more replicates.
  bool may_grow = false;
};

/// A ceiling that the user has named counts in full.
u64 replicates_to_share(const Settings& settings) {
  return settings.chooses_replicates ? settings.planned_replicates() : settings.replicates;
}

}  // namespace

SweepPoint Plan::make(std::size_t point) {
  Settings settings = sweep_.settings_at(point, inputs_);
  settings.is_simulated = to_run_;
  return make_point(std::move(settings), inputs_);
}

PreparedPoint Plan::prepare(std::size_t point) {
  PreparedPoint prepared;
  try {
    SweepPoint made = make(point);
    if (needs_pilot(made) && to_run_) apply_pilot(made, *pilot_cpu_[0]);
    prepared = {describe(made, inputs_), {made.problem}};
    if (needs_pilot(made) && !to_run_) prepared.description.facts.estimator = "chosen by a pilot";
    if (prepared.description.stops_apart && to_run_) prepared.problems = base_and_twins_apart(made);
  } catch (const InputError& error) {
    prepared.description.fault = error.what();
  }
  prepared.description.point = point;
  prepared.description.swept = sweep_.values_at(point);
  return prepared;
}

void Plan::require_a_valid_point() {
  std::string first_fault;
  for (std::size_t point = 0; point < sweep_.size(); ++point) {
    stop_if_asked();
    try {
      const SweepPoint made = make(point);
      for (const Conjecture& conjecture : made.settings.conjectures) conjectured_bounds(made, conjecture);
      return;
    } catch (const InputError& error) {
      if (point == 0) first_fault = error.what();
    }
  }
  throw InputError(first_fault);
}

void Plan::split(Shard shard) {
  // Costs are whole numbers, so that shards on different machines cut at the same places.
  std::vector<Parts> all(sweep_.size());
  __uint128_t total = 0;
  identity_ = joined(sweep_.keys(), " ");
  for (std::size_t point = 0; point < all.size(); ++point) {
    stop_if_asked();
    identity_ += formatted(" {}", joined(sweep_.values_at(point), " "));
    try {
      const Settings settings = sweep_.settings_at(point, inputs_);
      const PointKey key = key_of(settings, inputs_);
      const u64 planned = replicates_to_share(settings);
      const u64 each =
          settings.target_error > 0 || settings.pairs.any() ? planned : std::min<u64>(key.chunk, planned);
      all[point] = {ceil_div(planned, each), each, each * __uint128_t(key.cost_each),
                    settings.chooses_replicates};
      identity_ += formatted(" {} {} {}", key.text, settings.replicates, settings.target_error);
      if (const PairSpec& pairs = settings.pairs; pairs.any())
        identity_ += formatted(" {} {} {}", joined(pairs.levels, ","), pairs.influence, pairs.kept);
      for (const Conjecture& conjecture : settings.conjectures) {
        identity_ += formatted(" {} {} {} {} {}", conjecture.name, name_of(conjecture.metric),
                               name_of(conjecture.side), conjecture.bound.text,
                               conjecture.provided ? conjecture.provided->text : "");
      }
    } catch (const InputError&) {
      identity_ += " invalid";
    }
    identity_ = hash_of(identity_);
    total += all[point].count * all[point].cost_each;
  }

  for (Parts& parts : all) {
    if (parts.may_grow && kWholePointsInAShard * shard.count * parts.count * parts.cost_each <= total)
      parts = {1, ~u64(0), parts.count * parts.cost_each};
  }

  // A part belongs to the shard whose stretch of the total cost holds its middle.
  const auto cut = [&](std::size_t index) {
    return total / shard.count * index + total % shard.count * index / shard.count;
  };
  const __uint128_t low = cut(shard.index);
  const __uint128_t high = cut(shard.index + 1);
  stretch_.first_point = stretch_.end_point = 0;
  __uint128_t before = 0;
  for (std::size_t point = 0; point < all.size(); ++point) {
    const Parts& parts = all[point];
    const auto parts_below = [&](__uint128_t cost) {
      const __uint128_t middle = before + parts.cost_each / 2;
      return cost <= middle
                 ? 0
                 : u64(std::min<__uint128_t>(parts.count, ceil_div(cost - middle, parts.cost_each)));
    };
    if (parts_below(low) < parts_below(high)) {
      if (stretch_.end_point == 0) {
        stretch_.first_point = point;
        stretch_.first_replicate = parts_below(low) * parts.replicates_each;
      }
      stretch_.end_point = point + 1;
      stretch_.end_replicate = parts.may_grow && parts_below(high) == parts.count
                                   ? ~u64(0)
                                   : parts_below(high) * parts.replicates_each;
    }
    before += parts.count * parts.cost_each;
  }
}

std::string Plan::key_at(std::size_t point) {
  try {
    return key_of(sweep_.settings_at(point, inputs_), inputs_).text;
  } catch (const InputError&) {
    return {};
  }
}

double Plan::pair_steps_of(std::size_t point) {
  try {
    const Settings settings = sweep_.settings_at(point, inputs_);
    return double(stretch_.share_of(point, replicates_to_share(settings)).size()) *
           settings.pair_steps_each();
  } catch (const InputError&) {
    return 0;
  }
}

}  // namespace twinsgd
