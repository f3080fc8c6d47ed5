// The stages of an update, as the keys of an experiment choose them.
#pragma once

#include "document/field.hpp"
#include "training/training.hpp"

namespace twinsgd {

/// What a stage may need to know of a point, once its files are read.
struct Sizes {
  std::vector<training::Layer> layers;
  double parameters, n, batch, lambda;
  bool has_pool, has_hessian;
};

struct StageCost {
  double work = 0;  ///< Of one run's update, in units of one coordinate's share of a gradient.
  training::Footprint footprint = {};
  std::string remedy = {};  ///< If that is too much memory.
};

/// The numbers that a run needs for a block of points.
inline double points_footprint(const Sizes& sizes) {
  double units = 2;
  for (const training::Layer& layer : sizes.layers) units += 4.0 * layer.outputs;
  return units * training::block_size(sizes.layers[0].inputs);
}

struct StageSpec {
  training::Stage stage;   ///< Empty if the experiment does not ask for it.
  std::string store_text;  ///< Its part of the store's keys.
  /// Whether the tuned steppers have it, and it has entered itself in their Method.
  bool tuned = false;
  /// It throws an InputError if the stage cannot serve a point of these sizes.
  std::function<StageCost(const Sizes&)> cost = {};
  /// Above 0 if it lets a twin differ from its base before the twin's slot is drawn: see SampleDesign.
  double unaimed_share = 0;
  /// What a claim about SGD would need instead.
  const char* outside_theory = "needs plain SGD";
  /// Set if it is a tuned rule but for this weight decay, which the network stepper has too.
  std::optional<double> weight_decay = {};
};

struct StageEntry {
  Names keys;  ///< At the top of the experiment.
  /// `kind_varies` says that a sweep changes the optimiser, which excuses the keys of other ones.
  StageSpec (*read)(const Field& root, bool kind_varies, Method& method);
};

StageSpec read_clip(const Field& root, bool, Method&);
StageSpec read_svrg(const Field& root, bool, Method&);
StageSpec read_estimated_preconditioner(const Field& root, bool, Method&);
StageSpec read_radius(const Field& root, bool, Method&);

/// In the order in which they act.
const std::vector<StageEntry>& stage_table();

/// The stages that the experiment asks for.
std::vector<StageSpec> read_stages(const Field& root, bool kind_varies, Method& method);

}  // namespace twinsgd
