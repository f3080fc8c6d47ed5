// The variates of kernels/core/random.hpp, in bulk.
#pragma once

#include <bit>

#include "kernels/cpu/random/philox.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// Blocks [first, first + size) of a point. The size is a power of two, or at least kCounters.
struct Blocks {
  u32 first, size;

  /// The fewest that hold d coordinates.
  static Blocks covering(int d) {
    const u32 least = ceil_div(d, 4);
    return {0, least < kCounters ? std::bit_ceil(least) : least};
  }
};

/// A list of points is read this far past its end.
inline constexpr size_t kPointSlack = kWordGroup;

/// Yields counters for rows so short that a vector holds whole points.
class ShortRows {
 public:
  ShortRows(const Stream& stream, const u32* points, Blocks blocks)
      : points_(points),
        step_(kCounters / blocks.size),
        replicate_(hn::Set(WideTag(), stream.replicate)),
        tag_(hn::Add(hn::Set(WideTag(), stream.tag(blocks.first)),
                     hn::ShiftLeft<8>(hn::And(hn::Iota(WideTag(), 0), hn::Set(WideTag(), blocks.size - 1))))),
        spread_(hn::IndicesFromVec(
            WordTag(), hn::ShiftRightSame(hn::Iota(WordTag(), 0), 1 + std::countr_zero(blocks.size)))) {}

  HWY_INLINE Counter next() {
    const WordVector index = hn::TableLookupLanes(hn::LoadU(WordTag(), points_), spread_);
    points_ += step_;
    return {{hn::BitCast(WideTag(), index), hn::Zero(WideTag()), replicate_, tag_}};
  }

 private:
  const u32* points_;
  size_t step_;
  Wide replicate_, tag_;
  decltype(hn::IndicesFromVec(WordTag(), WordVector())) spread_;
};

/// Yields counters for rows so long that a vector spans at most two points.
class LongRows {
 public:
  LongRows(const Stream& stream, const u32* points, Blocks blocks)
      : stream_(stream), points_(points), block_(blocks.first), size_(blocks.size), end_(block_ + size_) {}

  HWY_INLINE Counter next() {
    WordVector index = hn::Set(WordTag(), points_[0]);
    WordVector tag = hn::Add(hn::Set(WordTag(), stream_.tag(block_)), hn::ShiftLeft<8>(lane()));
    if (block_ + kCounters > end_) {
      const auto own = hn::FirstN(WordTag(), 2 * size_t(end_ - block_));
      index = hn::IfThenElse(own, index, hn::Set(WordTag(), points_[1]));
      tag = hn::IfThenElse(own, tag, hn::Sub(tag, hn::Set(WordTag(), size_ << 8)));
    }
    if ((block_ += kCounters) >= end_) {
      block_ -= size_;
      ++points_;
    }
    return {{hn::BitCast(WideTag(), index), hn::Zero(WideTag()), hn::Set(WideTag(), stream_.replicate),
             hn::BitCast(WideTag(), tag)}};
  }

 private:
  static WordVector lane() { return hn::ShiftRight<1>(hn::Iota(WordTag(), 0)); }

  Stream stream_;
  const u32* points_;
  u32 block_, size_, end_;
};

/// The words of the next `count` counters: words 0 and 2 go to `even`, 1 and 3 to `odd`.
template <class Rows>
HWY_NOINLINE void fill_words(const Philox& philox, Rows& position, size_t count, u32* __restrict even,
                             u32* __restrict odd) {
  Rows rows = position;
  for (size_t done = 0; done < count; done += kCounters * kInFlight) {
    Counter counters[kInFlight];
    TWINSGD_UNROLL
    for (size_t i = 0; i < kInFlight; ++i) counters[i] = rows.next();
    philox.encrypt(counters);
    TWINSGD_UNROLL
    for (size_t i = 0; i < kInFlight; ++i) {
      const Wide* c = counters[i].word;
      hn::StoreU(zip_low(c[0], c[2]), WordTag(), even + 2 * (done + i * kCounters));
      hn::StoreU(zip_low(c[1], c[3]), WordTag(), odd + 2 * (done + i * kCounters));
    }
  }
  position = rows;
}

template <class Model, class Real>
HWY_NOINLINE HWY_FLATTEN void transform_words(const u32* even, const u32* odd, size_t count, Real* out) {
  using V = Interleaved<Real>;
  for (size_t i = 0; i < 2 * count; i += V::kLanes) {
    V first;
    V second;
    Model::variates(
        WordPair<V>{V::load_magnitudes(even + i), V::load_signs(even + i), V::load_integers(odd + i)}, first,
        second);
    first.store_alternating(second, out + 2 * i);
  }
}

template <class Real>
using WordTransform = void (*)(const u32* even, const u32* odd, size_t count, Real* out);

/// four_variates() for the blocks of each listed point, back to back. The numbers written are rounded up to
/// a multiple of kWordGroup.
template <class Real>
HWY_NOINLINE void fill_variates(WordTransform<Real> transform, const Philox& philox, const Stream& stream,
                                const u32* points, size_t count, Blocks blocks, Real* out) {
  const auto fill = [&](auto rows) {
    constexpr size_t kTile = 512;
    alignas(64) u32 even[2 * kTile];
    alignas(64) u32 odd[2 * kTile];
    for (size_t done = 0; done < count * blocks.size; done += kTile) {
      const size_t size = std::min(kTile, count * blocks.size - done);
      fill_words(philox, rows, size, even, odd);
      transform(even, odd, size, out + 4 * done);
    }
  };
  if (blocks.size <= kCounters) return fill(ShortRows(stream, points, blocks));
  fill(LongRows(stream, points, blocks));
}

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
