#include "experiment/point_context.hpp"

#include "geometry/pool.hpp"
#include "models/inputs.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

const Names& names_for(const Field& field) {
  static const Names of_keys = {"n", "steps", "batch", "d", "lambda", "momentum", "eta"};
  static const Names with_geometry = [] {
    Names all = of_keys;
    all.insert(all.end(), {"alpha", "beta", "lmin", "lmax", "kappa", "tau", "tr_PSigma", "tr_PHPSigma",
                           "initial_risk", "tau_star", "rows", "row_norm"});
    return all;
  }();
  return field.key().starts_with("schedule.") || field.key().starts_with("conjecture.") ? with_geometry
                                                                                        : of_keys;
}

}  // namespace

std::unique_ptr<Formula> PointContext::bound_formula(const Field& field, const Names& left_free) {
  if (const auto first = std::find(open_keys_.begin(), open_keys_.end(), field.key());
      first != open_keys_.end()) {
    field.fail(formatted("depends on itself, in the cycle {} -> {}; give one of them as a number",
                         joined(std::span(first, open_keys_.end()), " -> "), field.key()));
  }
  Names names = names_for(field);
  names.insert(names.end(), left_free.begin(), left_free.end());
  auto formula = std::make_unique<Formula>(*field->text(), field.where(), names);
  open_keys_.push_back(field.key());
  for (auto& [name, value] : formula->variables()) {
    if (contains(left_free, name)) continue;
    if (!known_.contains(name)) known_[name] = value_of(name, field);
    value = known_[name];
  }
  open_keys_.pop_back();
  return formula;
}

double PointContext::evaluate(const Field& field) {
  // No other number changes d, and lambda = "1/d" is not a cycle.
  if (sizing_ && !field.key().ends_with(".d")) return 1;
  return (*bound_formula(field, {}))();
}

std::map<std::string, double> PointContext::bind(const Field& field, const Names& left_free) {
  return bound_formula(field, left_free)->variables();
}

std::shared_ptr<const Attachment> PointContext::read_array(const std::filesystem::path& path) {
  return inputs_.array_in(path);
}

double PointContext::value_of(const std::string& name, const Field& asker) {
  if (name == "n") return double(read_sample_size(root_));
  if (name == "steps") return double(read_steps(root_));
  if (name == "batch") return read_batch(root_);
  if (name == "momentum") return root_["optimizer"]["momentum"].real(0);
  if (name == "d") return dimension();
  if (name != "lambda" && name != "eta") return of_geometry(name, asker);
  const Field key = name == "eta" ? root_["schedule"]["eta"] : root_["model"]["lambda"];
  if (!key) asker.fail(formatted("uses {}, but {} is not set; set it, or write the number", name, key.key()));
  return key.real();
}

LoadedModel PointContext::sized_model() {
  const bool was_sizing = std::exchange(sizing_, true);
  LoadedModel model = load_model();
  sizing_ = was_sizing;
  return model;
}

LoadedModel PointContext::load_model() {
  const ModelSpec model = read_model(root_["model"], varying_.model);
  return inputs_.load(model, read_preconditioner(root_, varying_.estimate));
}

double PointContext::of_geometry(const std::string& name, const Field& asker) {
  const LoadedModel model = load_model();
  if (name == "rows" || name == "row_norm") {
    if (!model.pool)
      asker.fail(
          formatted("uses {}, but the {} model has no rows; write a number", name, model.spec.kind->name));
    return name == "rows" ? double(model.rows) : view_of(model.pool->rows).rowwise().norm().maxCoeff();
  }
  const std::shared_ptr<const Geometry> g = inputs_.geometry(model);
  if (!g->lacks_H.empty()) asker.fail(formatted("uses {}, but {}; write a number", name, g->lacks_H));
  if (model.preconditioner.is_from_sample() &&
      !contains(Names{"alpha", "beta", "tau", "tau_star", "initial_risk"}, name))
    asker.fail(
        formatted("uses {}, which needs a fixed P, but each run estimates its own; write a number", name));
  if (name == "initial_risk") return inputs_.start(read_start(root_["start"]), model, *g)->excess_risk;
  const std::map<std::string, double> values = {{"alpha", g->alpha},
                                                {"beta", g->beta},
                                                {"lmin", g->lmin},
                                                {"lmax", g->lmax},
                                                {"kappa", g->kappa()},
                                                {"tau", g->tau()},
                                                {"tau_star", g->facts.effective_dimension_at_optimum},
                                                {"tr_PSigma", g->trace_PMPSigma(1)},
                                                {"tr_PHPSigma", g->trace_PMPSigma(0)}};
  return values.at(name);
}

}  // namespace twinsgd
