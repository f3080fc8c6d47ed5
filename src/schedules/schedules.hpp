// The table of schedules that `schedule.kind` can name.
#pragma once

#include <span>

#include "experiment/field.hpp"
#include "geometry/geometry.hpp"

namespace twinsgd {

struct ScheduleEntry;

struct ScheduleSpec {
  const ScheduleEntry* kind = nullptr;
  u64 steps = 0;
  double eta = 0, c = 0;
  double theta = 0.5;  ///< Of the norm M_theta in the paper's schedules.
  std::vector<double> values;
  std::string formula;
  std::map<std::string, double> variables;  ///< Of the formula.
  std::string where;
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

/// Where the kind is swept, the keys of other kinds are excused. Otherwise they get a warning.
ScheduleSpec read_schedule(const Field& table, u64 steps, bool kind_varies,
                           std::vector<std::string>& warnings);

}  // namespace twinsgd
