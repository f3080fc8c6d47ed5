// A dense network with biases.
#include "models/pool_model.hpp"
#include "support/format.hpp"
#include "training/losses.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

constexpr std::size_t kMostHiddenLayers = DenseNetwork::kMostLayers - 1, kMostParameters = 1 << 22;

struct MlpKeys {
  std::vector<u32> hidden;
  bool tanh;
  std::string where;
};

void read_mlp(const Field& table, ModelSpec& spec) {
  const Field hidden = table["hidden"];
  MlpKeys keys{{}, table["activation"].choice({"relu", "tanh"}) == 1, hidden.where()};
  for (const Field& width : hidden.items()) keys.hidden.push_back(u32(width.count(1, kMaxDimension)));
  if (keys.hidden.empty() || keys.hidden.size() > kMostHiddenLayers)
    hidden.expected(formatted("a list of 1 to {} widths, such as [32]", kMostHiddenLayers));
  if (table["loss"].choice({"softmax", "least-squares"}) == 1) spec.points = PointKind::kRowsWithTargets;
  spec.own = keys;
}

std::string mlp_text(const ModelSpec& spec) {
  const auto& keys = std::any_cast<const MlpKeys&>(spec.own);
  return formatted(" hidden={} {}", joined(keys.hidden, ","), keys.tanh ? "tanh" : "relu");
}

std::vector<training::Layer> mlp_layers(const LoadedModel& loaded) {
  const auto& keys = std::any_cast<const MlpKeys&>(loaded.spec.own);
  std::vector<u32> widths = keys.hidden;
  widths.push_back(std::max(1U, u32(loaded.pool->classes)));
  std::vector<training::Layer> layers;
  std::size_t parameters = 0;
  for (const u32 width : widths) {
    layers.push_back({width, (layers.empty() ? u32(loaded.d) : layers.back().outputs) + 1});
    parameters += layers.back().size();
  }
  if (parameters > kMostParameters)
    throw InputError(formatted("{} gives {} parameters, and the limit is {}; narrow the layers", keys.where,
                               parameters, kMostParameters));
  return layers;
}

std::string mlp_lacks_H(const LoadedModel&) { return "a network has neither H nor one optimum"; }

Geometry build_mlp(const LoadedModel& loaded) {
  const training::NetworkShape shape{loaded.layers, true, std::any_cast<const MlpKeys&>(loaded.spec.own).tanh,
                                     loaded.spec.has_classes()};
  return geometry_of_loss(loaded, mlp_lacks_H(loaded), [shape](training::Operations& operations) {
    return training::network(shape, operations);
  });
}

}  // namespace

ModelEntry mlp_entry() {
  ModelEntry entry = pool_entry("mlp", PointKind::kRowsWithClasses, build_mlp);
  entry.keys.insert(entry.keys.end(), {"hidden", "activation", "loss", "center_target"});
  entry.defaults.insert(entry.defaults.end(), {{"model.hidden", "[32]"},
                                               {"model.activation", "relu"},
                                               {"model.loss", "softmax"},
                                               {"start", "random"}});
  entry.read = read_mlp;
  entry.store_text = mlp_text;
  entry.layers = mlp_layers;
  entry.lacks_H = mlp_lacks_H;
  entry.draws_start = true;
  entry.as_network = [](const ModelSpec& spec) {
    return DenseNetwork{spec.has_classes() ? DenseNetwork::kSoftmax : DenseNetwork::kHuber, HUGE_VAL, true,
                        std::any_cast<const MlpKeys&>(spec.own).tanh};
  };
  return entry;
}

}  // namespace twinsgd
