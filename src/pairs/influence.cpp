// Each twin metric, given the row that the twin replaces. Many twins share a base. They are aimed without
// regard to the rows, so a twin's weighted value is unbiased for its own row.
#include "geometry/pool.hpp"
#include "pairs/pair_work.hpp"
#include "store/csv.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"

namespace twinsgd {
namespace {

constexpr u64 kMostSharingTwins = 64, kUsualTwinsOfARow = 64, kFewTwinsOfARow = 32, kFewestBases = 1024;
constexpr double kMostBytesOfABase = 1 << 28;

/// Sums over the replicates in which one row has twins, of their number c and their total value s. Twins of
/// one replicate are not independent, so the error comes from these.
struct RowSums {
  double replicates = 0, c = 0, s = 0, cc = 0, cs = 0, ss = 0;

  void add(double count, double total) {
    *this = {replicates + 1,     c + count,          s + total,
             cc + count * count, cs + count * total, ss + total * total};
  }
  double mean() const { return s / c; }
  double standard_error() const {
    return replicates < 2 ? kNoValue
                          : std::sqrt(std::max(ss - 2 * mean() * cs + mean() * mean() * cc, 0.0) *
                                      replicates / (replicates - 1)) /
                                c;
  }
};

SweepPoint point_for_influence(Settings settings, Inputs& inputs) {
  settings = of_plain_pairs(std::move(settings));
  settings.untuned = settings.weighted = true;
  settings.checkpoints = {settings.steps()};
  std::erase_if(settings.metrics, std::not_fn(needs_twins));
  const SweepPoint pair = make_point(settings, inputs);
  settings.twins =
      int(std::clamp(2 * kMostBytesOfABase / double(pair.problem->definition->bytes_each(*pair.problem)), 1.0,
                     double(std::min(settings.n, kMostSharingTwins))));
  SweepPoint point = make_point(std::move(settings), inputs);
  const auto problem = std::make_shared<Problem>(*point.problem);
  problem->influence = {};
  point.problem = problem;
  return point;
}

/// `sums` is [row][metric].
void add_twins(const Job& job, std::vector<RowSums>& sums) {
  const Problem& problem = *job.problem;
  const Sampler sampler = sampler_on_host(problem);
  const std::size_t metrics = problem.metrics.size();
  std::vector<std::pair<u32, int>> by_row(problem.twins);
  for (u64 r = 0; r < job.count; ++r) {
    for (int j = 0; j < problem.twins; ++j) by_row[j] = {sampler.make_twin(job.first + r, j).original, j};
    std::ranges::sort(by_row);
    for (std::size_t metric = 0; metric < metrics; ++metric) {
      double count = 0, total = 0;
      for (std::size_t i = 0; i < by_row.size(); ++i) {
        const double share = job.values[(r * (1 + problem.twins) + 1 + by_row[i].second) * metrics + metric];
        ++count;
        total += std::abs(share) <= problem.divergence_limit ? share * problem.twins : kNoValue;
        if (i + 1 == by_row.size() || by_row[i + 1].first != by_row[i].first)
          sums[by_row[i].first * metrics + metric].add(std::exchange(count, 0), std::exchange(total, 0));
      }
    }
  }
}

/// Whether, for each metric, half of the rows have this relative error.
bool median_error_is_within(const std::vector<RowSums>& sums, std::size_t metrics, double target) {
  std::vector<std::size_t> missed(metrics);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const bool diverged = std::isnan(sums[i].s);
    missed[i % metrics] += diverged || sums[i].standard_error() <= target * std::abs(sums[i].mean()) ? 0 : 1;
  }
  return 2 * std::ranges::max(missed) * metrics < sums.size();
}

}  // namespace

PairRows find_influence(const Settings& settings, Inputs& inputs, PairWork& work) {
  const SweepPoint point = point_for_influence(settings, inputs);
  const Problem& problem = *point.problem;
  const std::size_t metrics = problem.metrics.size();
  const double target = settings.target_error;
  const auto whole = [&](u64 replicates) { return round_up<u64>(replicates, problem.chunk); };
  const auto bases_for = [&](u64 each) {
    return whole(ceil_div<u64>(each * problem.pool_rows(), problem.twins));
  };
  const u64 most = settings.chooses_replicates && target == 0
                       ? std::max(kFewestBases, bases_for(kUsualTwinsOfARow))
                       : settings.replicates;
  const std::string key = formatted("{} influence {}", key_of(point.settings, inputs).text, target);

  Job like{point.problem, 0, 0, {}, Job::kValuesOfTwins};
  std::vector<RowSums> sums(problem.pool_rows() * metrics);
  if (const auto done = work.load_array<u64>(key + " done"); !done.empty() && done[0] <= most) {
    like.first = done[0];
    sums = work.load_array<RowSums>(key);
  }
  const auto save = [&] {
    work.save(key, bytes_of(sums));
    work.save(key + " done", bytes_of(std::vector{like.first}));
  };
  bool met = false;
  for (u64 rung = target > 0 ? bases_for(kFewTwinsOfARow) : most; !met; rung = whole(rung + rung / 4)) {
    if (rung < like.first) continue;
    work.simulate(
        like, std::min(rung, most), work.job_size(problem, metrics * (1 + problem.twins)),
        [&](const Job& job) { add_twins(job, sums); }, save);
    met = median_error_is_within(sums, metrics, target);
    if (rung >= most) break;
  }
  save();

  PairRows found;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    add_count(found.rows, point.geometry->pool->number_of(i / metrics));
    add_text(found.rows, name_of(problem.metrics[i % metrics]));
    add_number(found.rows, sums[i].mean());
    add_number(found.rows, sums[i].standard_error());
    end_row(found.rows);
    if (std::isnan(sums[i].s))
      found.warning = {"diverged influence",
                       "some rows have no influence, since a run diverged; lower the step size"};
  }
  if (like.first * problem.twins < kFewTwinsOfARow * problem.pool_rows()) {
    found.warning = {"few twins", formatted("each row's influence rests on too few twins for its error to be "
                                            "trusted; raise replicates to {} or more",
                                            bases_for(kFewTwinsOfARow))};
  } else if (target > 0 && !met) {
    found.warning = {"influence ceiling", formatted("the ceiling of {} replicates came before the rows' "
                                                    "median influence met target_error; raise replicates",
                                                    most)};
  }
  return found;
}

}  // namespace twinsgd
