#include "schedules/paper.hpp"

#include "document/store_text.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

void require_strong_convexity(const ScheduleSpec& spec, const Geometry& geometry) {
  if (geometry.alpha == 0)
    throw InputError(spec.where + " needs a strongly convex loss; use \"constant\" or \"harmonic\"");
}

Schedule make_for_risk_bound(const ScheduleSpec& spec, const Geometry& geometry) {
  require_strong_convexity(spec, geometry);
  if (!(geometry.alignment(spec.theta) > 0)) {
    throw InputError(
        formatted("{} needs an alignment constant C > 0, but C = {:.4g}; bring P nearer to the inverse "
                  "Hessian, or use \"prop-4.6\"",
                  spec.where, geometry.alignment(spec.theta)));
  }
  return risk_bound_schedule(geometry, spec.theta);
}

}  // namespace

Schedule risk_bound_schedule(const Geometry& g, double theta) {
  return Schedule::harmonic(g.alignment(theta) / (g.beta * g.lmax * std::pow(g.kappa(), 1 - theta)),
                            8 / g.contraction_rate(theta));
}

Schedule lower_bound_schedule(const Geometry& g) {
  return Schedule::harmonic(1 / (g.lmax * g.alpha), 2 / (g.lmin * g.alpha));
}

ScheduleEntry lemma_5_2_schedule() {
  return {"lemma-5.2",
          {},
          [](const Field&, ScheduleSpec&) {},
          [](const ScheduleSpec&) { return std::string(" schedule=2"); },
          [](const ScheduleSpec& spec, const Geometry& geometry) {
            require_strong_convexity(spec, geometry);
            return lower_bound_schedule(geometry);
          }};
}

ScheduleEntry prop_4_6_schedule() {
  return {"prop-4.6",
          {},
          [](const Field&, ScheduleSpec& spec) { spec.theta = 1; },
          [](const ScheduleSpec&) { return std::string(" schedule=3 theta=1"); },
          make_for_risk_bound};
}

ScheduleEntry prop_4_8_schedule() {
  return {"prop-4.8",
          {},
          [](const Field&, ScheduleSpec& spec) { spec.theta = 0; },
          [](const ScheduleSpec&) { return std::string(" schedule=4 theta=0"); },
          make_for_risk_bound};
}

ScheduleEntry lemma_e_1_schedule() {
  return {
      "lemma-e.1",
      {"theta"},
      [](const Field& table, ScheduleSpec& spec) { spec.theta = table["theta"].between(0, 1, spec.theta); },
      [](const ScheduleSpec& spec) { return " schedule=5" + setting_text("theta", spec.theta, 0.5); },
      make_for_risk_bound};
}

}  // namespace twinsgd
