// Schedules whose steps the user sets.
#pragma once

#include "schedules/schedules.hpp"

namespace twinsgd {

ScheduleEntry constant_schedule();
ScheduleEntry harmonic_schedule();

}  // namespace twinsgd
