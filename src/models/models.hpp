// The table of models that `model.kind` can name.
#pragma once

#include <any>
#include <span>

#include "geometry/geometry.hpp"
#include "geometry/matrix_spec.hpp"
#include "models/pool_spec.hpp"

namespace twinsgd {

struct ModelEntry;
struct PoolFit;

/// A model as its keys describe it.
struct ModelSpec {
  const ModelEntry* kind = nullptr;
  PointKind points{};

  std::size_t d = 0;  ///< 0 if not given.
  std::string d_where;
  PoolSpec pool;
  /// These are loaded for the model, and must agree with d.
  std::vector<MatrixSpec> matrices;
  Numbers mean;
  std::any own;  ///< The values of any other keys, in a type of the model's file.

  bool has_classes() const {
    return points == PointKind::kRowsWithSigns || points == PointKind::kRowsWithClasses;
  }
};

/// A model and a preconditioner whose files have been read.
struct LoadedModel {
  ModelSpec spec;
  PreconditionerSpec preconditioner;
  std::size_t d = 0, rows = 0;  ///< The features, and the pool's rows.
  std::vector<training::Layer> layers = {};
  std::size_t parameters = 0;
  bool user_coordinates = false;  ///< Whether the rule must see gradients in the user's coordinates.
  bool skips_H = false;           ///< Whether nothing needs H, and it would cost more than the run.
  std::shared_ptr<const Pool> pool = {};
  /// Makes the pool's fit, unless a point with another preconditioner has. Only `build` is given this.
  std::function<std::shared_ptr<const PoolFit>(const std::function<PoolFit()>& make)> shared_fit = {};
};

struct ModelEntry {
  const char* name;
  PointKind points;  ///< Unless `read` changes it.
  Names keys;        ///< Of [model], beside kind and d.
  /// Dotted keys, each with its text as after `--set key=`.
  std::vector<std::pair<const char*, const char*>> defaults;
  Geometry (*build)(const LoadedModel& model);
  /// The same model in the tuned steppers, if they have it.
  std::optional<ModelKind> tuned = {};
  /// For keys of its own, and their part of the store's keys.
  void (*read)(const Field& table, ModelSpec& spec) = nullptr;
  std::string (*store_text)(const ModelSpec& loaded) = nullptr;

  /// If its parameters are not one vector of d numbers.
  std::vector<training::Layer> (*layers)(const LoadedModel& model) = nullptr;
  /// As Geometry::lacks_H, where that is known with no set-up.
  std::string (*lacks_H)(const LoadedModel& model) = nullptr;
  /// Its loss and activation, if the network stepper has them.
  DenseNetwork (*as_network)(const ModelSpec& spec) = nullptr;
  bool has_hessian = true;  ///< False where it is 0 almost everywhere.
  bool draws_start = false;

  bool has_pool() const { return points != PointKind::kDrawn; }
};

/// The first is the default.
std::span<const ModelEntry> model_table();

/// Where the kind is swept, the keys of other kinds are excused.
ModelSpec read_model(const Field& model, bool kind_varies);

/// Its part of the store's keys, the preconditioner aside.
std::string store_text(const ModelSpec& loaded);

}  // namespace twinsgd
