// The table of schedules that `schedule.kind` can name.
#pragma once

#include <span>

#include "document/field.hpp"
#include "geometry/geometry.hpp"

namespace twinsgd {

struct ScheduleEntry;

struct ScheduleSpec {
  const ScheduleEntry* kind = nullptr;
  u64 steps = 0;
  bool steps_vary = false;  ///< Within the sweep, which lets a list be longer than one run.
  double eta = 0, c = 0;
  double theta = 0.5;  ///< Of the norm M_theta in the paper's schedules.
  std::vector<double> values;
  std::string formula;
  std::map<std::string, double> variables;  ///< Of the formula.
  std::string where;

  /// Whether it is one of the paper's, whose steps come from the constants.
  bool uses_geometry() const { return eta == 0 && values.empty() && formula.empty(); }
  /// Whether its steps come from the key `eta`.
  bool takes_eta() const { return eta > 0 || variables.contains("eta"); }
};

struct ScheduleEntry {
  const char* name;
  Names keys;
  void (*read)(const Field& table, ScheduleSpec& spec);
  /// Its part of the store's keys, which must never change.
  std::string (*store_text)(const ScheduleSpec& spec);
  Schedule (*make)(const ScheduleSpec& spec, const Geometry& geometry);
};

std::span<const ScheduleEntry> schedule_table();

/// Refuses the keys of other kinds, unless the kind is swept. `eta` is left to the caller, since any formula
/// may use it.
ScheduleSpec read_schedule(const Field& table, u64 steps, bool kind_varies, bool steps_vary);

/// min{C / (beta lmax kappa^(1 - theta)), 8 / (r (k + 1))}, as in Lemma E.1.
Schedule risk_bound_schedule(const Geometry& geometry, double theta);
/// min{1 / lmax, 2 / (lmin (k + 1))} / alpha, as in Lemma 5.2.
Schedule lower_bound_schedule(const Geometry& geometry);

}  // namespace twinsgd
