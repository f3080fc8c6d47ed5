// Sums the losses over the pool at checkpoints.
//
// Iterates wait in a queue, since a product that reads the whole pool for only a few is bound by memory.
#pragma once

#include "kernels/core/measure.hpp"
#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/twice.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Real>
class PoolRisks {
  using V = Twice<Pack<Real>>;
  static constexpr size_t kTile = 256;
  static constexpr size_t kQueue = 48;

 public:
  explicit PoolRisks(const Batch<Real>& batch)
      : batch_(batch),
        pitch_(batch.stride + kCacheLine / sizeof(Real)),
        offsets_(kQueue * pitch_),
        shifts_(kQueue * kTile) {}

  /// By the next flush(), the pool's part of replicate r's risks is added to `values`, the checkpoint's
  /// cells. `counts` says how often its sample holds each row.
  void add(int r, int checkpoint, bool carries, const u32* counts, double* values) {
    Real* offset = &offsets_[queue_.size() * pitch_];
    for (int j = 0; j < batch_.view.d; ++j) {
      const size_t at = r * batch_.stride + j;
      offset[j] = Real(batch_.w[at] - batch_.view.optimum[j] + (carries ? batch_.w_carry[at] : 0));
    }
    queue_.push_back({checkpoint, counts, values, {}, true});
    if (queue_.size() == kQueue) flush();
  }

  void flush() {
    const size_t rows = batch_.problem.pool_rows();
    const bool of_sample = batch_.problem.asks_of_sample();
    for (size_t first = 0; first < rows && !queue_.empty(); first += kTile) {
      const size_t count = std::min(kTile, rows - first);
      batch_.tables.pool_columns.multiply(offsets_.data(), pitch_, queue_.size(), shifts_.data(), kTile,
                                          round_up<size_t>(count, V::kLanes), first);
      for (size_t i = 0; i < queue_.size(); ++i) {
        Entry& entry = queue_[i];
        const Tile tile{first, count, &shifts_[i * kTile]};
        entry.far = entry.far && !of_sample && sum_by_products(entry, tile);
        if (of_sample) sum_by_rows<true>(entry, tile);
        if (!of_sample && !entry.far) sum_by_rows<false>(entry, tile);
      }
    }
    for (const Entry& entry : queue_) {
      double value[kMetrics] = {};
      measure_pool_sums(batch_.view, entry.sums, value);
      for (const Metric metric : batch_.problem.metrics)
        entry.values[batch_.view.column[metric]] += value[metric];
    }
    queue_.clear();
  }

 private:
  struct Entry {
    int checkpoint;
    const u32* counts;
    double* values;
    PoolSums<double> sums;
    bool far;  ///< Whether sum_by_products() has served for every tile so far.
  };
  struct Tile {
    size_t first, count;
    const Real* shifts;
  };

  HWY_INLINE Logistic::Anchor<V> anchor(size_t row) const {
    const Real* at = &batch_.tables.anchors[row];
    const size_t spacing = batch_.tables.pool_stride;
    return {V::load(at), V::load(at + spacing), V::load(at + 2 * spacing), V::load(at + 3 * spacing)};
  }

  /// One logarithm of the product of each lane's 1 + p (e^x - 1) serves for all of its rows. That is good
  /// only to a rounding for each row, so it is refused where the sum is small, as well as where it overflows.
  HWY_NOINLINE HWY_FLATTEN bool sum_by_products(Entry& entry, const Tile& tile) const {
    constexpr double kLeastMean = 1e-3;
    V product(Real(1));
    V linear(Real(0));
    V largest(Real(0));
    for (size_t i = 0; i < tile.count; i += V::kLanes) {
      const Logistic::Anchor<V> at = anchor(tile.first + i);
      const V x = at.fold * V::load(tile.shifts + i);
      largest = max_of(largest, abs_of(x));
      product = mul_add(product, at.tail * exponential(x).minus_one(), product);
      linear = mul_add(at.tail, x, linear);
    }
    if (any_lane(constant<V>(kMarginLimit<V>) < largest) || !(product.total() < Real(1e37))) return false;
    const double sum = (logarithm(product) - linear).total();
    if (!(sum >= kLeastMean * double(tile.count))) return false;
    entry.sums.remainder += sum;
    return true;
  }

  template <bool OfSample>
  HWY_NOINLINE HWY_FLATTEN void sum_by_rows(Entry& entry, const Tile& tile) const {
    const size_t rows = batch_.problem.pool_rows();
    const V zero(Real(0));
    const V pool_share(Real(1.0 / double(rows)));
    const V per_point(Real(1.0 / batch_.problem.n));
    Real control[OfSample ? kTile : 1] = {};
    if (OfSample && batch_.view.control != nullptr)
      std::copy_n(batch_.view.control + entry.checkpoint * rows + tile.first, tile.count, control);
    PoolSums<V> sums{zero, zero, zero};
    for (size_t i = 0; i < tile.count; i += V::kLanes) {
      const V shift = V::load(tile.shifts + i);
      if constexpr (OfSample) {
        const V share = per_point * V::load_integers(entry.counts + tile.first + i);
        sums.add_all(anchor(tile.first + i), shift, pool_share, share, V::load(control + i));
      } else {
        sums.add_risk(anchor(tile.first + i), shift);
      }
    }
    entry.sums.remainder += sums.remainder.total();
    entry.sums.sample += sums.sample.total();
    entry.sums.difference += sums.difference.total();
  }

  const Batch<Real>& batch_;
  const size_t pitch_;
  std::vector<Entry> queue_;
  Buffer<Real> offsets_, shifts_;
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
