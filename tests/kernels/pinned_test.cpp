// Results and store keys that a release has given, and that must stay as they are.
#include "tests/support/harness.hpp"
#include "tests/support/reference.hpp"
#include "theory/interval.hpp"

namespace twinsgd::test {
namespace {

TEST(PinnedKeys, AreWhatTheReleaseStored) {
  for (const PinnedCase& pinned : pinned_cases()) {
    Inputs inputs;
    EXPECT_EQ(stored_key(point_of(pinned.experiment), inputs), pinned.key) << pinned.name;
  }
}

TEST(DevicePinned, MomentsAreTheReleasesToRounding) {
  for (const PinnedCase& pinned : pinned_cases()) {
    const SweepPoint point = point_of(pinned.experiment);
    const std::vector<Moments> cells = simulate(point.problem, point.settings.replicates, device());
    ASSERT_EQ(cells.size(), pinned.means.size()) << pinned.name;
    const double rounding = point.problem->precision == Precision::kDouble ? 1e-9 : 1e-4;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const double size = std::abs(pinned.means[i]) + pinned.standard_errors[i];
      EXPECT_NEAR(cells[i].mean, pinned.means[i], rounding * size) << pinned.name << ", cell " << i;
      EXPECT_NEAR(standard_error(cells[i]), pinned.standard_errors[i], rounding * size) << pinned.name;
    }
  }
}

}  // namespace
}  // namespace twinsgd::test
