#include "experiment/pair_spec.hpp"
#include <algorithm>
#include <set>
#include "support/format.hpp"

namespace twinsgd {

PairSpec read_pair_spec(const Field& root, bool has_pool, const std::vector<Metric>& metrics) {
  constexpr std::size_t kMostLevels = 1000, kMostKept = 1'000'000;
  std::set<double> levels;
  for (const Field& item : root["quantiles"] ? root["quantiles"].items() : std::vector<Field>()) {
    const double level = item.real();
    if (!(level > 0 && level < 1)) item.expected("a level above 0 and below 1, such as 0.99", level);
    levels.insert(level);
    if (levels.size() > kMostLevels) item.fail(formatted("may list at most {} levels", kMostLevels));
  }
  const Field influence = root["influence"];
  if (influence.flag() && !has_pool)
    influence.fail("needs a model with rows, such as logistic; remove it, or set model.kind and model.data");
  if (influence.flag() && std::ranges::none_of(metrics, needs_twins))
    influence.fail("needs a metric of the twins; add one to metrics, such as distance or loss_stability");
  return {{levels.begin(), levels.end()}, influence.flag(), root["keep_pairs"].count(0, kMostKept, 0)};
}

}  // namespace twinsgd
