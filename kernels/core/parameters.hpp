// The numbers that a rule or an average takes from the experiment file.
#pragma once

namespace twinsgd {

struct Parameters {
  double at[4];
};

/// A key of the experiment file, and which of the Parameters it sets.
struct ParameterKey {
  enum Range { kFromZeroBelowOne, kPositive, kTrueOrFalse };

  const char* name;
  int index;
  Range range;
};

}  // namespace twinsgd
