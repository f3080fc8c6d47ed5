// Quantiles of plain pairs, from a histogram of each cell. Its bins are as fine as a fixed number of them
// allows.
#include "pairs/pair_work.hpp"
#include "store/csv.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"
#include "theory/interval.hpp"

namespace twinsgd {
namespace {

constexpr std::size_t kMostBinsInAll = 1 << 20, kMostBins = 1 << 14, kFewestBins = 1 << 9;
/// Finished histograms let a later run add replicates or levels. A sweep stores about this much of them.
constexpr std::size_t kMostStoredBins = 1 << 23;

class Histograms {
 public:
  explicit Histograms(std::size_t cells)
      : shifts(cells),
        bins_(cells),
        unsorted_(cells),
        most_(std::clamp(kMostBinsInAll / cells, kFewestBins, kMostBins)) {}

  std::vector<int> shifts;

  void add(const std::vector<ValueBin>& bins) {
    for (const ValueBin& bin : bins) {
      bins_[bin.cell].push_back(bin);
      if (++unsorted_[bin.cell] > most_ / 2) settle(bin.cell);
    }
  }

  /// In rising order.
  const std::vector<ValueBin>& of(std::size_t cell) {
    settle(cell);
    return bins_[cell];
  }

  std::vector<ValueBin> all() {
    std::vector<ValueBin> bins;
    for (std::size_t cell = 0; cell < bins_.size(); ++cell)
      std::ranges::copy(of(cell), std::back_inserter(bins));
    return bins;
  }

 private:
  /// The least shift that leaves few enough bins depends only on the values, and not on their order.
  void settle(std::size_t cell) {
    std::vector<ValueBin>& bins = bins_[cell];
    const auto by_key = [](const ValueBin& a, const ValueBin& b) { return a.least < b.least; };
    const auto fresh = bins.end() - std::ptrdiff_t(std::exchange(unsorted_[cell], 0));
    std::sort(fresh, bins.end(), by_key);
    std::inplace_merge(bins.begin(), fresh, bins.end(), by_key);
    for (join_bins(bins, shifts[cell]); bins.size() > most_;) join_bins(bins, ++shifts[cell]);
  }

  std::vector<std::vector<ValueBin>> bins_;
  std::vector<std::size_t> unsorted_;
  const std::size_t most_;
};

struct OrderStatistic {
  double value = kNoValue;
  double least = kNoValue, largest = kNoValue;  ///< That it can be.
};

/// `rank` counts from 1.
OrderStatistic order_statistic(const std::vector<ValueBin>& bins, u64 rank) {
  for (std::size_t i = 0; rank > 0 && i < bins.size(); rank -= bins[i++].count) {
    const u64 count = bins[i].count;
    if (rank > count) continue;
    const double least = value_of_key(bins[i].least), largest = value_of_key(bins[i].largest);
    if (rank == 1 || rank == count)
      return rank == 1 ? OrderStatistic{least, least, least} : OrderStatistic{largest, largest, largest};
    return {least + (largest - least) * double(rank - 1) / double(count - 1), least, largest};
  }
  return {};
}

/// Unless the user has named them: enough for 40 values beyond each level.
u64 replicates_for_quantiles(const Settings& settings) {
  if (!settings.chooses_replicates && settings.target_error == 0) return settings.replicates;
  const double rarest = std::min(settings.pairs.levels.front(), 1 - settings.pairs.levels.back());
  return std::min(settings.replicates,
                  round_up<u64>(std::max({kUsualReplicates, settings.planned_replicates(),
                                          u64(std::min(40 / rarest, 0x1p18))}),
                                256));
}

std::string quantile_rows(const Problem& problem, const std::vector<double>& levels, u64 replicates,
                          Histograms& histograms) {
  std::vector<Ranks> ranks;
  ranks.reserve(levels.size());
  for (const double level : levels) ranks.push_back(ranks_of_quantile(level, replicates));
  std::string rows;
  for (std::size_t cell = 0; cell < problem.cells(); ++cell) {
    const Metric metric = problem.metrics[cell % problem.metrics.size()];
    const std::vector<ValueBin>& bins = histograms.of(cell);
    // A run that has diverged lies above all others, unless its value could have either sign.
    if (has_either_sign(metric) && bins.back().largest == kLastKey) continue;
    for (std::size_t i = 0; i < levels.size(); ++i) {
      add_count(rows, problem.checkpoints[cell / problem.metrics.size()]);
      add_text(rows, name_of(metric));
      for (const double number :
           {levels[i], order_statistic(bins, ranks[i].middle).value,
            order_statistic(bins, ranks[i].low).least, order_statistic(bins, ranks[i].high).largest})
        add_number(rows, number);
      end_row(rows);
    }
  }
  return rows;
}

}  // namespace

PairRows find_quantiles(const Settings& settings, Inputs& inputs, PairWork& work) {
  const Settings plain = of_plain_pairs(settings);
  const std::vector<double>& levels = settings.pairs.levels;
  const u64 replicates = replicates_for_quantiles(settings);
  const std::string key = key_of(plain, inputs).text + " quantiles";
  const std::string finished = formatted("{} {} {}", key, replicates, joined(levels, ","));
  Warning warning;
  for (const double level : levels) {
    if (const Ranks ranks = ranks_of_quantile(level, replicates); ranks.low == 0 || ranks.high > replicates)
      warning = {"open quantile", formatted("quantiles has {}, which {} replicates cannot bound, so its "
                                            "interval is open; raise replicates to {:.0f} or more",
                                            level, replicates, std::ceil(4 / std::min(level, 1 - level)))};
  }
  if (const auto rows = work.load(finished)) return {*rows, warning};

  Job like{make_point(plain, inputs).problem, 0, 0, {}, Job::kHistogram};
  const Problem& problem = *like.problem;
  Histograms histograms(problem.cells());
  if (const auto done = work.load_array<u64>(key + " done");
      !done.empty() && (done[0] == replicates || (done[0] < replicates && done[0] % problem.chunk == 0))) {
    like.first = done[0];
    histograms.shifts = work.load_array<int>(key + " shifts");
    histograms.add(work.load_array<ValueBin>(key + " bins"));
  }
  const auto save = [&] {
    work.save(key + " bins", bytes_of(histograms.all()));
    work.save(key + " shifts", bytes_of(histograms.shifts));
    work.save(key + " done", bytes_of(std::vector{like.first}));
  };
  like.shifts = histograms.shifts;
  work.simulate(
      like, replicates, work.job_size(problem, problem.cells()),
      [&](const Job& job) {
        histograms.add(job.bins);
        like.shifts = histograms.shifts;
      },
      save);

  const std::string rows = quantile_rows(problem, levels, replicates, histograms);
  work.save(finished, rows);
  if (histograms.all().size() * work.points <= kMostStoredBins) {
    save();
  } else {
    for (const char* part : {" bins", " shifts", " done"}) work.forget(key + part);
  }
  return {rows, warning};
}

}  // namespace twinsgd
