#include "experiment/defaults.hpp"

#include "experiment/settings.hpp"

namespace twinsgd {
namespace {

struct Default {
  /// `text` is as after `--set key=`.
  Default(std::string dotted_key, const std::string& text)
      : key(std::move(dotted_key)),
        path(split(key, '.')),
        value(parse_setting(text, experiment_source("defaults"))) {}

  std::string key;
  std::vector<std::string> path;
  Value value;
};

/// In the order of model_table().
const std::vector<std::vector<Default>>& defaults_of_models() {
  static const auto all = [] {
    std::vector<std::vector<Default>> parsed(model_table().size());
    for (std::size_t i = 0; i < parsed.size(); ++i) {
      for (const auto& [key, text] : model_table()[i].defaults) parsed[i].emplace_back(key, text);
    }
    return parsed;
  }();
  return all;
}

}  // namespace

Value with_defaults(Value document, const std::function<bool(const std::string&)>& is_swept) {
  static const std::vector<Default> always = {{"seed", "0"},
                                              {"replicates", "auto"},
                                              {"estimator", "auto"},
                                              {"checkpoints", "20"},
                                              {"sampling", OrderKind().name()},
                                              {"precision", "auto"},
                                              {"start", "zero"},
                                              {"preconditioner", "identity"},
                                              {"normalize_preconditioner", "false"},
                                              {"schedule.kind", "constant"},
                                              {"model.kind", model_table()[0].name}};
  static const Default usual_metrics("metrics", "[stability_H, stability_Pinv, excess_risk]");
  static const Default chosen_twins("twins", "auto");
  static const Default plain_twins("twins", "1");
  static const Default weighted_twins("twins", std::to_string(kUsualTwins));

  const auto swept = [&](const std::string& key) { return is_swept && is_swept(key); };
  const auto fill = [&](const Default& usual) {
    const Value* table = usual.path.size() == 1 ? &document : document.find(usual.path[0]);
    // What should be a table and is not stays as it is, to be refused by its reader.
    if (table != nullptr && (table->table() == nullptr || table->find(usual.path.back()) != nullptr)) return;
    if (swept(usual.key)) return;
    const Value value = usual.value.from((table == nullptr ? document : *table).origin());
    document = document.with(usual.path, &value);
  };
  const auto is = [](const Value* value, std::string_view word) {
    return value != nullptr && value->text() != nullptr &&
           same_name(split(*value->text(), '\n').front(), word);
  };

  for (const Default& usual : always) fill(usual);
  if (const Value* estimator = document.find("estimator"); !swept("estimator"))
    fill(is(estimator, "auto") ? chosen_twins : is(estimator, "plain") ? plain_twins : weighted_twins);
  for (std::size_t i = 0; i < model_table().size(); ++i) {
    if (swept("model.kind") || !is(document.find("model")->find("kind"), model_table()[i].name)) continue;
    for (const Default& usual : defaults_of_models()[i]) fill(usual);
  }
  fill(usual_metrics);
  return document;
}

}  // namespace twinsgd
