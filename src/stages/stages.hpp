// The stages of an update, as the keys of an experiment choose them.
#pragma once

#include "document/field.hpp"
#include "training/training.hpp"

namespace twinsgd {

struct StageSpec {
  training::Stage stage;   ///< Empty if the experiment does not ask for it.
  std::string store_text;  ///< Its part of the store's keys.
  /// Whether the tuned steppers have it, and it has entered itself in their Method.
  bool tuned = false;
};

struct StageEntry {
  Names keys;  ///< At the top of the experiment.
  /// `kind_varies` says that a sweep changes the optimiser, which excuses the keys of other ones.
  StageSpec (*read)(const Field& root, bool kind_varies, Method& method);
};

/// In the order in which they act.
const std::vector<StageEntry>& stage_table();

/// The stages that the experiment asks for.
std::vector<StageSpec> read_stages(const Field& root, bool kind_varies, Method& method);

}  // namespace twinsgd
