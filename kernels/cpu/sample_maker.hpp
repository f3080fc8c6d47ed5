// Makes the points of a model without a pool: variates, coloured.
#pragma once

#include "kernels/core/device.hpp"
#include "kernels/cpu/ensemble.hpp"
#include "kernels/cpu/random/variates.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Real>
class SampleMaker {
  using V = Pack<Real>;

 public:
  explicit SampleMaker(const Ensemble<Real>& ensemble)
      : tables_(ensemble.tables),
        layout_(ensemble.layout),
        stride_(ensemble.stride),
        blocks_(Blocks::covering(ensemble.view.d)),
        width_(4 * size_t(blocks_.size)),
        white_(ensemble.problem.pool_rows() > 0 ? 0 : kTile * width_ + kWordGroup + stride_),
        rows_(layout_.in_strips() && is_dense() ? kTile * stride_ : 0) {
    ensemble.problem.space->model.visit([this]<class Model>(Model) {
      if constexpr (!Model::kPool) transform_ = transform_words<Model, Real>;
    });
  }

  /// The listed points, as rows. The list needs kPointSlack.
  HWY_NOINLINE void make_rows(const Philox& philox, const Stream& stream, const u32* indices, size_t count,
                              Real* out) {
    for (size_t done = 0; done < count; done += kTile) {
      const size_t size = std::min(kTile, count - done);
      fill_variates(transform_, philox, stream, indices + done, size, blocks_, white_.data());
      colour(size, out + done * stride_);
    }
  }

  /// The same as the table's points from `first` on, in the ensemble's layout.
  HWY_NOINLINE void fill_table(const Philox& philox, const Stream& stream, const u32* indices, size_t count,
                               size_t first, Real* table) {
    const size_t width = layout_.width;
    Real* out = table + first * width;
    if (!layout_.in_strips()) return make_rows(philox, stream, indices, count, out);
    for (size_t strip = 0; !is_dense() && strip < layout_.strips; ++strip) {
      fill_variates(transform_, philox, stream, indices, count, {u32(strip * width / 4), u32(width / 4)},
                    out + strip * layout_.pitch);
    }
    for (size_t done = 0; is_dense() && done < count; done += kTile) {
      const size_t size = std::min(kTile, count - done);
      make_rows(philox, stream, indices + done, size, rows_.data());
      cut_into_strips(size, out + done * width);
    }
  }

  /// The mean of the first n points of a table.
  void mean_of_table(const Real* table, size_t n, Real* out) {
    const size_t width = layout_.width;
    const bool white = layout_.in_strips() && !is_dense();
    for (size_t strip = 0; strip < layout_.strips; ++strip) {
      sum_.assign(width, 0);
      add_rows(table + strip * layout_.pitch, n);
      for (size_t j = 0, at = strip * width; j < width && at < stride_; ++j, ++at)
        out[at] = Real(sum_[j] / double(n)) * (white ? tables_.noise_stddev[at] : 1);
    }
  }

  /// The mean of a sample of which no point is kept. If its `drawn` slots are listed, point n stands for the
  /// rest.
  void mean_of_stream(const Philox& philox, const Stream& stream, const Problem& problem,
                      const std::vector<u32>& drawn, JobSignals& signals, Real* out) {
    const size_t n = problem.n;
    u32 indices[kTile + kPointSlack] = {u32(n)};
    const auto add = [&](size_t count) {
      fill_variates(transform_, philox, stream, indices, count, blocks_, white_.data());
      add_rows(white_.data(), count);
    };
    sum_.assign(width_, 0);
    if (!drawn.empty()) add(1);
    for (double& sum : sum_) sum *= std::sqrt(double(n - drawn.size()));
    const bool is_long = problem.sample_work() > 0;
    for (size_t first = 0, end = drawn.empty() ? n : drawn.size(); first < end && !signals.stop;
         first += kTile) {
      const size_t size = std::min(kTile, end - first);
      for (size_t i = 0; i < size; ++i) indices[i] = drawn.empty() ? u32(first + i) : drawn[first + i];
      add(size);
      if (is_long) signals.pair_steps += size;
    }
    for (size_t j = 0; j < width_; ++j) white_[j] = Real(sum_[j] / double(n));
    colour(1, out);
  }

 private:
  static constexpr size_t kTile = 48;

  bool is_dense() const { return !tables_.noise_cholesky.empty(); }

  void add_rows(const Real* rows, size_t count) {
    for (size_t i = 0, width = sum_.size(); i < count; ++i) {
      for (size_t j = 0; j < width; ++j) sum_[j] += rows[i * width + j];
    }
  }

  HWY_NOINLINE void colour(size_t count, Real* out) const {
    const Real* white = white_.data();
    if (is_dense()) return tables_.noise_cholesky.multiply(white, width_, count, out, stride_, stride_);
    // Lanes past d read other variates, which the spread's zeros erase.
    const Real* spread = tables_.noise_stddev.data();
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = 0; j < stride_; j += V::kLanes)
        (V::load(white + i * width_ + j) * V::load(spread + j)).store(out + i * stride_ + j);
    }
  }

  void cut_into_strips(size_t count, Real* out) const {
    using Piece = Pack<Real, 32>;
    const size_t width = layout_.width;
    for (size_t j = 0; j < std::min(stride_, layout_.strips * width); j += Piece::kLanes) {
      Real* to = out + j / width * layout_.pitch + j % width;
      for (size_t i = 0; i < count; ++i) Piece::load(&rows_[i * stride_ + j]).store(to + i * width);
    }
  }

  const Tables<Real>& tables_;
  const TableLayout layout_;
  const size_t stride_;
  const Blocks blocks_;
  const size_t width_;  ///< Of a row of variates.
  WordTransform<Real> transform_ = nullptr;
  Buffer<Real> white_, rows_;
  std::vector<double> sum_;
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
