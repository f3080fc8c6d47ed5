// All that the definition of training asks of a back end: the arithmetic of batched.hpp, the random draws of
// sampler.hpp as arrays, and the reducer. Slots and rows are held as doubles, which are exact for them.
#pragma once

#include <map>
#include <memory>
#include <variant>

#include "kernels/core/batched.hpp"
#include "kernels/core/histogram.hpp"
#include "kernels/core/matrix_product.hpp"
#include "kernels/core/models.hpp"
#include "kernels/core/moments.hpp"
#include "kernels/core/network.hpp"
#include "kernels/core/sampler.hpp"

namespace twinsgd::batched {

/// One kind of draw, for the replicates from `first`.
struct Draw {
  enum Kind {
    kTwins,     ///< Chooses each twin. Its columns are its slot, or -1 for the base; its replacement; and its
                ///< original.
    kSlots,     ///< The slots of `count` draws from `start`, four to a place.
    kAnySlots,  ///< The same for independent, uniform slots on the stream with this `key`.
    kHits,      ///< Notes which of `count` such slots, `in`, each twin replaces.
    kShares,    ///< Each twin's share of its replicate's value, after `start` draws.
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
  Key key;

  TWINSGD_HD void operator()(const Index& i) const {
    const u64 replicate = first + i[kReplicates];
    Twin& twin = twins[u64(i[kReplicates]) * (1 + sampler.twins) + i[kRuns]];
    if (kind == kTwins) {
      twin = i[kRuns] == 0 ? Twin() : sampler.make_twin(replicate, int(i[kRuns]) - 1);
      out[i] = i[kRuns] == 0 ? -1 : double(twin.slot);
      out[i.with(kColumns, 1)] = twin.replacement;
      out[i.with(kColumns, 2)] = twin.original;
    }
    if (kind == kAnySlots || (kind == kSlots && sampler.order.is<WithReplacement>()))
      return four_uniform_slots(i);
    for (u32 j = 4 * i[kRows]; kind == kSlots && j < min_of(4 * i[kRows] + 4, count); ++j)
      out[i.with(kRows, j)] = sampler.slot_at(replicate, start + j);
    for (u32 j = 0; kind == kHits && j < count; ++j) {
      if (in[i.with(kRows, j)] == twin.slot) sampler.record_hit(twin, start + j);
    }
    if (kind == kShares) {
      const bool counts = i[kRuns] > 0 && (twin.mass + sampler.unaimed > 0 || !sampler.weighted());
      out[i] = counts ? sampler.share(twin, sampler.draws_from(start)) : 0;
    }
    if (kind == kPoolRows) out[i] = sampler.row_at(replicate, u32(in[i]));
    for (u32 j = 0; kind == kCounts && j < count; ++j)
      out[i.with(kColumns, sampler.row_at(replicate, u32(start + j)))] += 1;
  }

  TWINSGD_HD void four_uniform_slots(const Index& i) const {
    const Stream stream{kind == kSlots ? sampler.index_key : key, first + i[kReplicates]};
    Words words{};
    for (u32 j = 4 * i[kRows]; j < min_of(4 * i[kRows] + 4, count); ++j) {
      if (j % 4 == 0 || (start + j) % 4 == 0) words = stream((start + j) / 4, 0);
      out[i.with(kRows, j)] = finish_draw(stream, start + j, word_at(words, start + j), sampler.shape.slots);
    }
  }
};

/// A row of independent variates for each of the numbers in `points`. Its shape has a column for each four.
struct Variates {
  enum Law { kNormal, kUniform } law;  ///< The second is on (-1, 1).
  Shape shape;
  Stream stream;  ///< Of the first replicate.
  View points, out;
  u32 columns;

  TWINSGD_HD void operator()(const Index& i) const {
    const Stream own{stream.key, stream.replicate + i[kReplicates]};
    double four[4];
    law == kNormal ? four_variates<Quadratic>(own, u64(points[i]), i[kColumns], four)
                   : four_variates<Warped>(own, u64(points[i]), i[kColumns], four);
    TWINSGD_UNROLL
    for (u32 j = 0; j < 4; ++j) {
      if (4 * i[kColumns] + j < columns) out[i.with(kColumns, 4 * i[kColumns] + j)] = four[j];
    }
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

/// It waits, since the bins are on the host.
struct CountValues {
  Observations observations;
  std::span<const int> shifts;
  std::vector<ValueBin>* bins;
};

using Operation =
    std::variant<Map, Reduce, Product, Invert, Diagonalise, Count, Gather, MatrixProduct<double>, Draw,
                 Variates, Summarize, CountValues, CopyLayer, FollowBase, NetworkPass>;

/// Operations take effect in order. Any of them throws if the job is to stop. All memory must be let go
/// first.
class Operations {
 public:
  u64 first_replicate = 0;  ///< Of those in hand.

  virtual ~Operations() = default;

  virtual void run(const Operation& operation) = 0;
  /// The same bytes in the back end's memory.
  virtual std::shared_ptr<const void> share(std::shared_ptr<const void> on_host, std::size_t bytes) = 0;
  virtual void download(void* on_host, const void* from, std::size_t bytes) = 0;
  /// How many replicates to step together, if each uses so many bytes at every update, and needs so many in
  /// all. The first is 0 for the network stepper, which takes a few runs at a time through many updates.
  virtual u64 replicates_at_once(std::size_t bytes_in_use, std::size_t bytes_each) const = 0;
  /// How many replicates a MatrixProduct should take, if each has so many rows and multiply-adds to a row; or
  /// 0 if a Product serves as well.
  virtual u32 product_tile(std::size_t rows, std::size_t multiply_adds) const = 0;
  /// See NetworkLayout.
  virtual u32 network_padding() const = 0;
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
