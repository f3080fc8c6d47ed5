// The paper's schedules, whose steps follow from the geometry.
#pragma once

#include "schedules/schedules.hpp"

namespace twinsgd {

/// min{C / (beta lmax kappa^(1 - theta)), 8 / (r (k + 1))}, as in Lemma E.1.
Schedule risk_bound_schedule(const Geometry& geometry, double theta);
/// min{1 / lmax, 2 / (lmin (k + 1))} / alpha, as in Lemma 5.2.
Schedule lower_bound_schedule(const Geometry& geometry);

ScheduleEntry lemma_5_2_schedule();
ScheduleEntry prop_4_6_schedule();
ScheduleEntry prop_4_8_schedule();
ScheduleEntry lemma_e_1_schedule();

}  // namespace twinsgd
