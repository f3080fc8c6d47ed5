#include "schedules/simple.hpp"

#include "support/format.hpp"

namespace twinsgd {

ScheduleEntry constant_schedule() {
  return {"constant",
          {"eta"},
          [](const Field& table, ScheduleSpec& spec) { spec.eta = table["eta"].positive(); },
          [](const ScheduleSpec& spec) { return formatted(" eta={}", spec.eta); },
          [](const ScheduleSpec& spec, const Geometry&) { return Schedule::constant(spec.eta); }};
}

ScheduleEntry harmonic_schedule() {
  return {"harmonic",
          {"eta", "c"},
          [](const Field& table, ScheduleSpec& spec) {
            spec.eta = table["eta"].positive();
            spec.c = table["c"].positive();
          },
          [](const ScheduleSpec& spec) { return formatted(" schedule=1 eta={} c={}", spec.eta, spec.c); },
          [](const ScheduleSpec& spec, const Geometry&) { return Schedule::harmonic(spec.eta, spec.c); }};
}

}  // namespace twinsgd
