// All that the definition of training asks of a back end: the arithmetic of batched.hpp, the random draws of
// sampler.hpp as arrays, and the reducer. Slots and rows are held as doubles, which are exact for them.
#pragma once

#include <map>
#include <memory>
#include <variant>
#include "kernels/core/batched.hpp"
#include "kernels/core/matrix_product.hpp"
#include "kernels/core/models.hpp"
#include "kernels/core/moments.hpp"
#include "kernels/core/sampler.hpp"

namespace twinsgd::batched {

/// One kind of draw, for the replicates from `first`.
struct Draw {
  enum Kind {
    kTwins,   ///< Chooses each twin. Column 0 is its slot, or -1 for the base, and column 1 its replacement.
    kSlots,   ///< The slots of the draws from `start`.
    kHits,    ///< Notes which of `count` such slots, `in`, each twin replaces.
    kShares,  ///< Each twin's share of its replicate's value, after `start` draws.
    kPoolRows,  ///< The pool's rows in the slots `in`.
    kCounts,    ///< Adds 1 to the column of the row in each of `count` slots from `start`.
  } kind;
  Shape shape;
  Sampler sampler;
  u64 first;
  Twin* twins;  ///< [replicate][run]
  View in, out;
  u64 start;
  u32 count;

  TWINSGD_HD void operator()(const Index& i) const {
    const u64 replicate = first + i[kReplicates];
    Twin& twin = twins[u64(i[kReplicates]) * (1 + sampler.twins) + i[kRuns]];
    if (kind == kTwins) {
      twin = i[kRuns] == 0 ? Twin() : sampler.make_twin(replicate, int(i[kRuns]) - 1);
      out[i] = i[kRuns] == 0 ? -1 : double(twin.slot);
      out[i.with(kColumns, 1)] = twin.replacement;
    }
    if (kind == kSlots) out[i] = sampler.slot_at(replicate, start + i[kRows]);
    for (u32 j = 0; kind == kHits && j < count; ++j) {
      if (in[i.with(kRows, j)] == twin.slot) sampler.record_hit(twin, start + j);
    }
    if (kind == kShares) out[i] = twin.mass == 0 ? 0 : sampler.share(twin, sampler.draws_from(start));
    if (kind == kPoolRows) out[i] = sampler.row_at(replicate, u32(in[i]));
    for (u32 j = 0; kind == kCounts && j < count; ++j)
      out[i.with(kColumns, sampler.row_at(replicate, u32(start + j)))] += 1;
  }
};

/// A row of independent variates for each of the numbers in `points`.
struct Variates {
  enum Law { kNormal, kUniform } law;  ///< The second is on (-1, 1).
  Shape shape;
  Stream stream;  ///< Of the first replicate.
  View points, out;

  TWINSGD_HD void operator()(const Index& i) const {
    const Stream own{stream.key, stream.replicate + i[kReplicates]};
    double four[4];
    law == kNormal ? four_variates<Quadratic>(own, u64(points[i]), i[kColumns] / 4, four)
                   : four_variates<Warped>(own, u64(points[i]), i[kColumns] / 4, four);
    out[i] = four[i[kColumns] % 4];
  }
};

/// Its shape has a column for each cell of each chunk.
struct Summarize {
  Shape shape;
  MomentsReducer reducer;
  Observations observations;
  Moments* out;

  TWINSGD_HD void operator()(const Index& i) const {
    out[i[kColumns]] = reducer.summarize(observations, i[kColumns]);
  }
};

using Operation = std::variant<Map, Sum, Product, Gather, MatrixProduct<double>, Draw, Variates, Summarize>;

/// Operations take effect in order. Any of them throws if the job is to stop. All memory must be let go
/// first.
class Operations {
 public:
  u64 first_replicate = 0;  ///< Of the job.

  virtual ~Operations() = default;

  virtual void run(const Operation& operation) = 0;
  /// The same bytes in the back end's memory.
  virtual std::shared_ptr<const void> share(std::shared_ptr<const void> on_host, std::size_t bytes) = 0;
  virtual void download(void* on_host, const void* from, std::size_t bytes) = 0;
  /// How many replicates a MatrixProduct should take, if each has so many rows and multiply-adds to a row.
  virtual u32 product_tile(std::size_t rows, std::size_t multiply_adds) const = 0;
  virtual void report_progress(u64 pair_steps) = 0;

  /// Each update asks for the sizes that the last one let go of, so those are kept.
  std::shared_ptr<void> allocate(std::size_t bytes) {
    auto kept = unused_.extract(bytes);
    return {kept ? kept.mapped() : new_memory(bytes),
            [this, bytes](void* memory) { unused_.emplace(bytes, memory); }};
  }

 private:
  /// It lasts as long as this object.
  virtual void* new_memory(std::size_t bytes) = 0;

  std::multimap<std::size_t, void*> unused_;
};

}  // namespace twinsgd::batched
