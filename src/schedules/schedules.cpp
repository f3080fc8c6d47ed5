#include "schedules/schedules.hpp"

#include "data/data.hpp"
#include "document/formula.hpp"
#include "document/store_text.hpp"
#include "kernels/core/interruption.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"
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

void require_room(const Field& field, const ScheduleSpec& spec) {
  if (spec.steps > kLongestList) {
    field.fail(
        formatted("serves at most {} steps, not {}, since each is held in memory; lower steps, or use "
                  "kind = \"harmonic\"",
                  kLongestList, spec.steps));
  }
}

Schedule checked_list(std::vector<double> steps, const std::string& where) {
  // A decay that ends at 0 can round to just below it.
  const double rounding = 1e-12 * *std::ranges::max_element(steps);
  for (double& eta : steps) eta = eta < 0 && eta > -rounding ? 0 : eta;
  const auto bad = std::ranges::find_if(steps, [](double eta) { return !(eta >= 0 && std::isfinite(eta)); });
  if (bad != steps.end()) {
    throw InputError(formatted("{} gives the step {} at k = {}; every step must be finite and at least 0",
                               where, *bad, bad - steps.begin()));
  }
  if (*std::ranges::max_element(steps) == 0)
    throw InputError(where + " gives only steps of 0; make some positive");
  return Schedule::listed(std::move(steps));
}

std::vector<double> listed_steps(const Field& values) {
  if (values && values->list() != nullptr) return values.reals();
  if (!values || values->table() == nullptr)
    values.expected("a list with a step for each update, or { file = ... }");
  values.expect_keys("array");
  const auto given = values["array"] ? values["array"].attachment() : values["file"].file_contents();
  if (given->array.rows != 1 && given->array.columns != 1)
    values.fail(formatted("is {} x {}; give one row or column", given->array.rows, given->array.columns));
  return given->array.values;
}

void read_list(const Field& table, ScheduleSpec& spec) {
  const Field values = table["values"];
  require_room(values, spec);
  spec.where = values.where();
  spec.values = listed_steps(values);
  if (spec.steps_vary && spec.values.size() > spec.steps) spec.values.resize(spec.steps);
  if (spec.values.size() != spec.steps) {
    values.fail(formatted("has {} steps, but the run makes {} updates; give one for each, or change steps",
                          spec.values.size(), spec.steps));
  }
}

void read_formula(const Field& table, ScheduleSpec& spec) {
  const Field formula = table["formula"];
  if (!formula || formula->text() == nullptr)
    formula.expected("a formula of k in quotes, such as \"eta/sqrt(k + 1)\"");
  require_room(formula, spec);
  spec.where = formula.where();
  spec.formula = *formula->text();
  spec.variables = formula.bind({"k"});
}

std::string formula_text(const ScheduleSpec& spec) {
  std::string text = " schedule=formula formula=" + hash_of(spec.formula);
  for (const auto& [name, value] : spec.variables)
    text += name == "k" ? "" : formatted(" formula.{}={}", name, value);
  return text;
}

Schedule make_from_formula(const ScheduleSpec& spec, const Geometry&) {
  Names names;
  for (const auto& variable : spec.variables) names.push_back(variable.first);
  Formula formula(spec.formula, spec.where, names);
  for (auto& [name, value] : formula.variables()) value = spec.variables.at(name);
  double unused = 0;
  double& k = spec.variables.contains("k") ? formula.variables().at("k") : unused;
  std::vector<double> steps(spec.steps);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (i % 65536 == 0) stop_if_asked();
    k = double(i);
    steps[i] = formula();
  }
  return checked_list(std::move(steps), spec.where);
}

}  // namespace

Schedule risk_bound_schedule(const Geometry& g, double theta) {
  return Schedule::harmonic(g.alignment(theta) / (g.beta * g.lmax * std::pow(g.kappa(), 1 - theta)),
                            8 / g.contraction_rate(theta));
}

Schedule lower_bound_schedule(const Geometry& g) {
  return Schedule::harmonic(1 / (g.lmax * g.alpha), 2 / (g.lmin * g.alpha));
}

std::span<const ScheduleEntry> schedule_table() {
  static const std::vector<ScheduleEntry> table = {
      {"constant",
       {"eta"},
       [](const Field& keys, ScheduleSpec& spec) { spec.eta = keys["eta"].positive(); },
       [](const ScheduleSpec& spec) { return formatted(" eta={}", spec.eta); },
       [](const ScheduleSpec& spec, const Geometry&) { return Schedule::constant(spec.eta); }},
      {"harmonic",
       {"eta", "c"},
       [](const Field& keys, ScheduleSpec& spec) {
         spec.eta = keys["eta"].positive();
         spec.c = keys["c"].positive();
       },
       [](const ScheduleSpec& spec) { return formatted(" schedule=1 eta={} c={}", spec.eta, spec.c); },
       [](const ScheduleSpec& spec, const Geometry&) { return Schedule::harmonic(spec.eta, spec.c); }},
      {"lemma-5.2",
       {},
       [](const Field&, ScheduleSpec&) {},
       [](const ScheduleSpec&) { return std::string(" schedule=2"); },
       [](const ScheduleSpec& spec, const Geometry& geometry) {
         require_strong_convexity(spec, geometry);
         return lower_bound_schedule(geometry);
       }},
      {"prop-4.6",
       {},
       [](const Field&, ScheduleSpec& spec) { spec.theta = 1; },
       [](const ScheduleSpec&) { return std::string(" schedule=3 theta=1"); },
       make_for_risk_bound},
      {"prop-4.8",
       {},
       [](const Field&, ScheduleSpec& spec) { spec.theta = 0; },
       [](const ScheduleSpec&) { return std::string(" schedule=4 theta=0"); },
       make_for_risk_bound},
      {"lemma-e.1",
       {"theta"},
       [](const Field& keys, ScheduleSpec& spec) { spec.theta = keys["theta"].between(0, 1, spec.theta); },
       [](const ScheduleSpec& spec) { return " schedule=5" + setting_text("theta", spec.theta, 0.5); },
       make_for_risk_bound},
      {"list",
       {"values"},
       read_list,
       [](const ScheduleSpec& spec) { return " schedule=list" + setting_text("values", spec.values); },
       [](const ScheduleSpec& spec, const Geometry&) { return checked_list(spec.values, spec.where); }},
      {"formula", {"formula", "eta"}, read_formula, formula_text, make_from_formula}};
  return table;
}

ScheduleSpec read_schedule(const Field& table, u64 steps, bool kind_varies, bool steps_vary) {
  ScheduleSpec spec;
  spec.steps = steps;
  spec.steps_vary = steps_vary;
  spec.kind = &table["kind"].entry_of(schedule_table());
  spec.where = table["kind"].where();
  for (const std::string_view key : table.keys_of("schedule")) {
    if (key == "kind" || table->find(key) == nullptr || contains(spec.kind->keys, key)) continue;
    if (key != "values" && key != "formula") table[key].real();
    if (kind_varies || key == "eta") continue;
    const auto owner = std::find_if(schedule_table().begin(), schedule_table().end(),
                                    [&](const ScheduleEntry& entry) { return contains(entry.keys, key); });
    table[key].fail(formatted(R"(needs schedule.kind = "{}", but it is "{}"; change one of them)",
                              owner->name, spec.kind->name));
  }
  spec.kind->read(table, spec);
  return spec;
}

}  // namespace twinsgd
