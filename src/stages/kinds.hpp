// A stage that comes in several kinds, each with some numbers as its keys.
#pragma once

#include "stages/stages.hpp"

namespace twinsgd {

struct ParameterKey {
  enum Range { kFromZeroBelowOne, kFromZero, kPositive, kTrueOrFalse };

  const char* name;
  int index;  ///< Among the Parameters.
  Range range;
};

struct StageKind {
  const char* name;
  training::Stage (*make)(const Parameters& given);
  std::vector<ParameterKey> keys = {};
  Parameters defaults = {};
  /// Enters it in the tuned steppers' Method.
  void (*tune)(const Parameters& given, Method& method) = nullptr;
  /// For one that they lack. `tune` may then enter one that is like it, by which the twins are aimed.
  StageCost (*cost)(const Sizes&) = nullptr;
  /// For a rule that is the one that `tune` enters, but for a weight decay: where that is among the
  /// Parameters.
  std::optional<int> only_adds_decay = {};
};
using StageKinds = std::vector<StageKind>;

/// "kind" and the keys of every kind; or those of the one that is named.
Names keys_of(const StageKinds& kinds, std::string_view only = {});

/// The field is a kind's name, or a table of its kind and keys.
const StageKind& kind_in(const Field& field, const StageKinds& kinds, std::size_t usual = 0);
StageSpec read_kind(const Field& field, const StageKind& kind, bool kind_varies, Method& method);

const StageKinds& average_table();

StageSpec read_average(const Field& root, bool kind_varies, Method& method);

/// A rule turns the gradient into the direction D.
const StageKinds& optimizer_table();

StageSpec read_optimizer(const Field& root, bool kind_varies, Method& method);

}  // namespace twinsgd
