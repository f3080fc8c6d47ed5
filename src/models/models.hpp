// The host's side of each model in kernels/core/models: its keys, and how its geometry is worked out.
#pragma once

#include "experiment/defaults.hpp"
#include "experiment/settings.hpp"

namespace twinsgd {

struct Pool;
struct PoolFit;

/// A model and a preconditioner whose files have been read.
struct LoadedModel {
  ModelSpec spec;
  PreconditionerSpec preconditioner;
  std::size_t d = 0, rows = 0;
  bool user_coordinates = false;  ///< Whether the rule must see gradients in the user's coordinates.
  std::shared_ptr<const Pool> pool;
  std::shared_ptr<const PoolFit> fit;  ///< Of the pool. Only `build` is given it.
};

struct ModelEntry {
  Names keys;  ///< Of [model], beside kind and d.
  std::vector<Default> defaults;
  void (*read)(const Field& table, ModelSpec& spec);
  /// Its part of the store's keys, which must never change.
  std::string (*store_text)(const ModelSpec& loaded);
  Geometry (*build)(const LoadedModel& model);
};

const ModelEntry& entry_for(Quadratic);
const ModelEntry& entry_for(Warped);
const ModelEntry& linear_predictor_entry(bool classes);
template <class Loss>
const ModelEntry& entry_for(LinearPredictor<Loss>) {
  return linear_predictor_entry(Loss::kClasses);
}

inline const ModelEntry& entry_of(ModelKind kind) {
  return *kind.visit([](auto model) { return &entry_for(model); });
}

}  // namespace twinsgd
