// Sums the losses over the pool at checkpoints.
//
// Iterates wait in a queue, since a product that reads the whole pool for only a few is bound by memory.
#pragma once

#include "kernels/core/measure.hpp"
#include "kernels/cpu/sample_counts.hpp"
#include "kernels/cpu/simd/pack_pair.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Real>
class PoolRisks {
  using V = PackPair<Pack<Real>>;
  static constexpr size_t kQueue = kIteratesAtOnce;

 public:
  PoolRisks(const Ensemble<Real>& ensemble, SampleCounts& counts)
      : ensemble_(ensemble),
        counts_(counts),
        pitch_(ensemble.stride + kCacheLine / sizeof(Real)),
        offsets_(kQueue * pitch_),
        shifts_(kQueue * kPoolTile) {}

  /// By the next flush(), the pool's part of replicate r's risks is added to `values`, the checkpoint's
  /// cells.
  void add(int r, int checkpoint, bool carries, double* values) {
    Real* offset = &offsets_[queue_.size() * pitch_];
    for (int j = 0; j < ensemble_.view.d; ++j) {
      const size_t at = r * ensemble_.stride + j;
      offset[j] = Real(ensemble_.w[at] - ensemble_.view.optimum[j] + (carries ? ensemble_.w_carry[at] : 0));
    }
    queue_.push_back({r, checkpoint, values, {}, true});
    if (queue_.size() == kQueue) flush();
  }

  HWY_NOINLINE void flush() {
    const size_t rows = ensemble_.problem.pool_rows();
    const bool of_sample = ensemble_.problem.asks_of_sample();
    if (queue_.empty()) return;
    const SparseRows<Real>& sparse = ensemble_.tables.sparse_rows;
    const Buffer<Real> columns =
        sparse.empty() ? Buffer<Real>() : sparse.columns_of(offsets_.data(), pitch_, queue_.size());
    for (size_t first = 0; first < rows; first += kPoolTile) {
      const size_t count = std::min(kPoolTile, rows - first);
      const size_t padded = round_up<size_t>(count, V::kLanes);
      if (sparse.empty()) {
        ensemble_.tables.pool_columns.multiply(offsets_.data(), pitch_, queue_.size(), shifts_.data(),
                                               kPoolTile, padded, first);
      } else {
        sparse.multiply(columns.data(), first, padded, shifts_.data(), kPoolTile);
      }
      for (size_t i = 0; i < queue_.size(); ++i) {
        Entry& entry = queue_[i];
        const Tile tile{first, count, &shifts_[i * kPoolTile]};
        with_loss(ensemble_.problem.space->model, [&]<class Loss>(Loss) {
          entry.quick =
              entry.quick && std::is_same_v<Loss, Logistic> && !of_sample && sum_quickly(entry, tile);
          if (of_sample) sum_by_rows<Loss, true>(entry, tile);
          if (!of_sample && !entry.quick) sum_by_rows<Loss, false>(entry, tile);
        });
      }
    }
    for (const Entry& entry : queue_) {
      double value[kTunedMetrics] = {};
      measure_pool_sums(ensemble_.view, entry.sums, value);
      for (const Metric metric : ensemble_.problem.metrics)
        entry.values[ensemble_.view.column[metric]] += value[metric];
    }
    queue_.clear();
  }

 private:
  struct Entry {
    int replicate, checkpoint;
    double* values;
    PoolSums<double> sums;
    bool quick;  ///< Whether sum_quickly() has served for every tile so far.
  };
  struct Tile {
    size_t first, count;
    const Real* shifts;
  };

  HWY_INLINE Anchor<V> anchor(size_t row) const {
    const Real* at = &ensemble_.tables.anchors[row];
    const size_t spacing = ensemble_.tables.pool_stride;
    return {V::load(at), {V::load(at + spacing), V::load(at + 2 * spacing), V::load(at + 3 * spacing)}};
  }

  /// A short cut for the logistic loss: one logarithm of the product of each lane's 1 + p (e^x - 1) serves
  /// for all of its rows. That is good only to a rounding for each row, so where the sum is small, as well as
  /// where it overflows, this adds nothing and returns false.
  HWY_NOINLINE HWY_FLATTEN bool sum_quickly(Entry& entry, const Tile& tile) const {
    constexpr double kLeastMean = 1e-3;
    V product(Real(1));
    V linear(Real(0));
    V largest(Real(0));
    for (size_t i = 0; i < tile.count; i += V::kLanes) {
      const Anchor<V> at = anchor(tile.first + i);
      const V& p = at.saved[Logistic::kTail];
      const V x = at.saved[Logistic::kSign] * V::load(tile.shifts + i);
      largest = max_of(largest, abs_of(x));
      product = mul_add(product, p * exponential(x).minus_one(), product);
      linear = mul_add(p, x, linear);
    }
    if (any_lane(constant<V>(kMarginLimit<V>) < largest) || !(product.total() < Real(1e37))) return false;
    const double sum = (logarithm(product) - linear).total();
    if (!(sum >= kLeastMean * double(tile.count))) return false;
    entry.sums.remainder += sum;
    return true;
  }

  template <class Loss, bool OfSample>
  HWY_NOINLINE HWY_FLATTEN void sum_by_rows(Entry& entry, const Tile& tile) const {
    const size_t rows = ensemble_.problem.pool_rows();
    const V zero(Real(0));
    const V pool_share(Real(1.0 / double(rows)));
    const V per_point(Real(1.0 / ensemble_.problem.n));
    Real control[OfSample ? kPoolTile : 1] = {};
    if (OfSample && ensemble_.view.gap_baseline != nullptr)
      std::copy_n(ensemble_.view.gap_baseline + entry.checkpoint * rows + tile.first, tile.count, control);
    const u32* counts = OfSample ? counts_.tile(entry.replicate, tile.first, tile.count) : nullptr;
    PoolSums<V> sums{zero, zero, zero};
    for (size_t i = 0; i < tile.count; i += V::kLanes) {
      const V shift = V::load(tile.shifts + i);
      if constexpr (OfSample) {
        const V share = per_point * V::load_integers(counts + i);
        sums.template add_all<Loss>(anchor(tile.first + i), shift, pool_share, share, V::load(control + i));
      } else {
        sums.template add_risk<Loss>(anchor(tile.first + i), shift);
      }
    }
    entry.sums.remainder += sums.remainder.total();
    entry.sums.sample += sums.sample.total();
    entry.sums.difference += sums.difference.total();
  }

  const Ensemble<Real>& ensemble_;
  SampleCounts& counts_;
  const size_t pitch_;
  std::vector<Entry> queue_;
  Buffer<Real> offsets_, shifts_;
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
