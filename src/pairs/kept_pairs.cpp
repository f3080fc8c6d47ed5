// The whole paths of the first few plain pairs.
#include "geometry/pool.hpp"
#include "pairs/pair_work.hpp"
#include "store/csv.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"

namespace twinsgd {
namespace {

/// A record of the store must stay under a gigabyte.
constexpr double kMostBytesOfAPair = 1 << 29, kMostKeptRows = 1 << 22;
constexpr u64 kUsualRecordBytes = 1 << 20, kMostPairsInARecord = 64;

u64 bytes_of_pair(const Settings& settings, std::size_t parameters) {
  return settings.checkpoints.size() * 2 * parameters * sizeof(double);
}

/// Version 1.0 of NumPy's format.
std::string npy_header(u64 pairs, std::size_t checkpoints, std::size_t parameters) {
  constexpr char kOpening[] = "\x93NUMPY\x01\x00\x76\x00";
  return std::string(kOpening, sizeof kOpening - 1) +
         formatted("{:<117}\n",
                   formatted("{{'descr': '<f8', 'fortran_order': False, 'shape': ({}, {}, 2, {}), }}", pairs,
                             checkpoints, parameters));
}

void add_kept_rows(const SweepPoint& point, u64 first, const std::vector<double>& values, std::string& rows) {
  const Problem& problem = *point.problem;
  const Sampler sampler = sampler_on_host(problem);
  const std::size_t cells = problem.cells(), metrics = problem.metrics.size();
  for (u64 pair = first; (pair - first) * cells < values.size(); ++pair) {
    const Pool* pool = point.geometry->pool.get();
    const double row =
        pool == nullptr ? kNoValue : double(pool->number_of(sampler.make_twin(pair, 0).original));
    for (std::size_t cell = 0; cell < cells; ++cell) {
      add_count(rows, pair);
      add_number(rows, row);
      add_count(rows, problem.checkpoints[cell / metrics]);
      add_text(rows, name_of(problem.metrics[cell % metrics]));
      add_number(rows, values[(pair - first) * cells + cell]);
      end_row(rows);
    }
  }
}

}  // namespace

double kept_bytes(const Settings& settings, Inputs& inputs) {
  constexpr double kBytesOfARow = 64;
  const auto each = double(bytes_of_pair(settings, settings.load_model(inputs).parameters));
  const double rows =
      double(settings.pairs.kept) * double(settings.checkpoints.size() * settings.metrics.size());
  if (settings.pairs.kept > 0 && each > kMostBytesOfAPair)
    throw InputError(
        formatted("keep_pairs would take {:.3g} GB for one pair, and the limit is {:.3g}; lower checkpoints",
                  1e-9 * each, 1e-9 * kMostBytesOfAPair));
  if (rows > kMostKeptRows)
    throw InputError(formatted(
        "keep_pairs would write {:.0f} rows for one point, and the limit is {:.0f}; lower it, or checkpoints",
        rows, kMostKeptRows));
  return 2 * each * double(settings.pairs.kept) + kBytesOfARow * rows;
}

PairRows keep_pairs(const Settings& settings, Inputs& inputs, PairWork& work) {
  Settings plain = of_plain_pairs(settings);
  plain.untuned = true;
  const std::string key = key_of(plain, inputs).text + " kept";
  SweepPoint point = make_point(plain, inputs);
  const auto problem = std::make_shared<Problem>(*point.problem);
  // The twin is kept even where no metric needs it.
  problem->twins = problem->chunk = 1;
  point.problem = problem;

  const u64 pairs = settings.pairs.kept;
  const u64 each =
      std::clamp<u64>(kUsualRecordBytes / bytes_of_pair(settings, problem->space->d), 1, kMostPairsInARecord);
  const auto key_from = [&](u64 first) {
    return formatted("{} {} {}", key, first, std::min(each, pairs - first));
  };
  Job like{problem, 0, 0, {}, Job::kIterates};
  while (like.first < pairs && work.load(key_from(like.first) + " values")) like.first += each;
  work.simulate(
      like, pairs, each,
      [&](const Job& job) {
        work.save(key_from(job.first), bytes_of(job.iterates));
        work.save(key_from(job.first) + " values", bytes_of(job.values));
      },
      [] {});

  const std::string header = npy_header(pairs, problem->checkpoints.size(), problem->space->d);
  work.save(header, header);
  PairRows kept{{}, {}, {work.record_of(header)}};
  for (u64 first = 0; first < pairs; first += each) {
    add_kept_rows(point, first, work.load_array<double>(key_from(first) + " values"), kept.rows);
    kept.array.push_back(work.record_of(key_from(first)));
  }
  return kept;
}

}  // namespace twinsgd
