// The table of models on the host side.
#pragma once

#include "model/inputs.hpp"

namespace twinsgd {

struct ModelEntry {
  std::string (*fingerprint)(const ModelSpec& model, Inputs& inputs);
  Geometry (*build)(const ModelSpec& model, const PreconditionerSpec& preconditioner, Inputs& inputs);
};

extern const ModelEntry kQuadraticEntry, kLogisticEntry, kWarpedEntry;

inline const ModelEntry& entry_of(ModelKind kind) {
  return *std::array{&kQuadraticEntry, &kLogisticEntry, &kWarpedEntry}[int(kind)];
}

}  // namespace twinsgd
