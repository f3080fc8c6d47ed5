#include "schedules/listed.hpp"

#include "data/data.hpp"
#include "document/formula.hpp"
#include "document/store_text.hpp"
#include "kernels/cpu/interruption.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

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
  const double rounding = 1e-12 * *std::max_element(steps.begin(), steps.end());
  for (double& eta : steps) eta = eta < 0 && eta > -rounding ? 0 : eta;
  const auto bad =
      std::find_if(steps.begin(), steps.end(), [](double eta) { return !(eta >= 0 && std::isfinite(eta)); });
  if (bad != steps.end()) {
    throw InputError(formatted("{} gives the step {} at k = {}; every step must be finite and at least 0",
                               where, *bad, bad - steps.begin()));
  }
  if (*std::max_element(steps.begin(), steps.end()) == 0)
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

ScheduleEntry list_schedule() {
  return {"list",
          {"values"},
          read_list,
          [](const ScheduleSpec& spec) { return " schedule=list" + setting_text("values", spec.values); },
          [](const ScheduleSpec& spec, const Geometry&) { return checked_list(spec.values, spec.where); }};
}

ScheduleEntry formula_schedule() {
  return {"formula", {"formula", "eta"}, read_formula, formula_text, make_from_formula};
}

}  // namespace twinsgd
