// What all models on a pool of rows have in common.
#pragma once

#include "geometry/frame.hpp"
#include "geometry/pool.hpp"
#include "models/models.hpp"

namespace twinsgd {

using MakeModel = decltype(training::Objective::model);

/// With the pool's keys and their defaults.
ModelEntry pool_entry(const char* name, PointKind points, Geometry (*build)(const LoadedModel&));

/// For a model that has only a loss, for the reason that it `lacks_H`.
Geometry geometry_of_loss(const LoadedModel& loaded, const std::string& lacks_H, MakeModel model);

/// Why a point that LoadedModel::skips_H has none.
inline constexpr const char* kSkipsH = "H is not worked out unless a metric needs it";

/// For one with an H and an optimum. It has no tuned stepper yet, and no `start_at`. `bound` names H, if that
/// bounds the Hessian.
Geometry fitted_geometry(const LoadedModel& loaded, const std::shared_ptr<const PoolFit>& fit,
                         const std::shared_ptr<const Frame>& frame, std::string_view bound,
                         const training::Objective& losses);

}  // namespace twinsgd
