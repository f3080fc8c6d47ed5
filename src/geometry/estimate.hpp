// The keys of an estimated preconditioner, and its value on the population.
#pragma once

#include "document/field.hpp"
#include "training/curvature.hpp"

namespace twinsgd {

struct EstimateSpec {
  /// Their numbers are in the store's keys.
  enum class Shape { kFull, kDiagonal, kNystrom, kKronecker };

  training::CurvatureKind of{};
  bool from_sample = true;
  Shape shape = Shape::kFull;
  double power = 1, damping = 0;
  u32 rank = 0;
  u32 points = 0;            ///< 0 for all.
  std::optional<u64> every;  ///< An epoch if not given.
  std::string where;

  /// Refuses a shape that a model with so many parameters cannot take.
  void check_shape(std::size_t parameters, bool has_pool) const;
  [[noreturn]] void refuse_singular() const;
};

/// Nothing if the field is another kind of preconditioner. `form_varies` excuses the keys of other shapes and
/// sources.
std::optional<EstimateSpec> read_estimate(const Field& field, bool form_varies);

/// The keys that such a field has, and that have no effect on its shape or source.
Names unused_keys(const Field& field, const EstimateSpec& spec);

}  // namespace twinsgd
