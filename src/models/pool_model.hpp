// What all models on a pool of rows have in common.
#pragma once

#include "models/models.hpp"

namespace twinsgd {

/// With the pool's keys and their defaults.
ModelEntry pool_entry(const char* name, bool classes, Geometry (*build)(const LoadedModel&));

/// It lacks only the model.
training::Objective pool_objective(const std::shared_ptr<const Pool>& pool, double lambda);

/// Adds the pool's facts and warnings.
void describe_pool(const LoadedModel& loaded, Geometry& geometry);

/// For a model that has only a loss: no H, no known optimum and no tuned stepper.
Geometry geometry_of_loss(const LoadedModel& loaded, int parameters,
                          decltype(training::Objective::model) model);

}  // namespace twinsgd
