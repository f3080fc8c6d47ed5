// Schedules that give each update its own step: from a list, a file or a formula.
#pragma once

#include "schedules/schedules.hpp"

namespace twinsgd {

ScheduleEntry list_schedule();
ScheduleEntry formula_schedule();

}  // namespace twinsgd
