// The tuned stepper for dense networks, as operations on a back end. A linear model is a network of one
// layer.
//
// It takes a stretch of updates at a time, with SGD, momentum or an adaptive rule. The definition draws the
// slots for it, and measures its iterates.
#pragma once

#include "kernels/core/batched.hpp"
#include "kernels/core/method.hpp"

namespace twinsgd {

struct DenseNetwork {
  static constexpr int kMostLayers = 17;
  /// The squared loss is Huber's, with an infinite delta.
  enum Loss { kSoftmax, kLogistic, kHinge, kHuber };

  Loss loss = kSoftmax;
  double delta = HUGE_VAL;
  bool biases = false;
  bool tanh = false;  ///< Or else ReLU.
  int depth = 0;
  u32 widths[kMostLayers + 1] = {};  ///< The features, and then each layer's outputs.
};

/// A row of the stepper's table has a point's features, a 1, its target, and then zeros. The table ends with
/// a row of zeros, which stands for no point.
TWINSGD_HD u32 table_stride(u32 features) { return round_up(features + 2, 4U); }

/// Where a run's numbers lie while it is stepped: its parameters, their gradient, and each layer's inputs for
/// a block of points. All padding is zero.
struct NetworkLayout : DenseNetwork {
  struct Matrix {
    u32 first, stride;
  };

  /// The parameters, what rounding took from them, and the rule's two numbers for each.
  static constexpr u32 kStateArrays = 4;

  Matrix weights[kMostLayers] = {};
  Matrix values[kMostLayers + 1] = {};  ///< A row for each point. The last are the outputs.
  Matrix spare = {};
  u32 parameters = 0, block = 0, size = 0;

  /// Sides are padded to a multiple of `pad`.
  NetworkLayout(const DenseNetwork& network, u32 pad, u32 points) : DenseNetwork(network), block(points) {
    for (int l = 0; l < depth; ++l) {
      weights[l] = {parameters, round_up(inputs(l), pad)};
      parameters += weights[l].stride * round_up(widths[l + 1], pad);
    }
    size = 2 * parameters;
    for (int l = 0; l <= depth; ++l) {
      values[l] = {size, l == 0      ? table_stride(widths[0])
                         : l < depth ? weights[l].stride
                                     : round_up(widths[l], pad)};
      size += block * values[l].stride;
      if (l > 0 && l < depth) spare.stride = max_of(spare.stride, values[l].stride);
    }
    spare.first = size;
    size += block * spare.stride;
  }

  TWINSGD_HD u32 inputs(int l) const { return widths[l] + (biases ? 1 : 0); }
  /// Of the numbers that `size` counts, those of one point.
  u32 size_of_point() const { return (size - 2 * parameters) / block; }
};

/// The fewest equal blocks of at most `most` points, which is a multiple of 4.
inline u32 even_block(u32 points, u32 most) { return round_up(ceil_div(points, ceil_div(points, most)), 4U); }

/// [replicate][run][array][parameter], in f32 or f64.
struct NetworkState {
  void* numbers;
  bool single;
  u32 runs, parameters;

  TWINSGD_HD std::size_t length() const { return std::size_t(NetworkLayout::kStateArrays) * parameters; }
  template <class Real>
  TWINSGD_HD Real* of(u32 replicate, u32 run) const {
    return static_cast<Real*>(numbers) + (std::size_t(replicate) * runs + run) * length();
  }
};

/// Copies one layer's matrix into the state, or out of it.
struct CopyLayer {
  batched::Shape shape;
  batched::View matrix;
  NetworkState state;
  NetworkLayout::Matrix place;
  bool into_state;

  TWINSGD_HD void operator()(const batched::Index& i) const {
    state.single ? copy<float>(i) : copy<double>(i);
  }

  template <class Real>
  TWINSGD_HD void copy(const batched::Index& i) const {
    Real* x = state.of<Real>(i[batched::kReplicates], i[batched::kRuns]) + place.first +
              i[batched::kRows] * place.stride + i[batched::kColumns];
    if (!into_state) {
      matrix[i] = double(x[0]) + double(x[state.parameters]);
      return;
    }
    x[0] = Real(matrix[i]);
    x[state.parameters] = Real(matrix[i] - double(x[0]));
  }
};

/// A twin is not stepped until a stretch that draws its slot. Before that it is given its base's state. The
/// shape has a column for each piece of a state.
struct FollowBase {
  static constexpr u32 kWordsInAPiece = 64;

  batched::Shape shape;
  NetworkState state;
  const Twin* twins;

  TWINSGD_HD void operator()(const batched::Index& i) const {
    const u32 replicate = i[batched::kReplicates], run = i[batched::kRuns];
    if (run == 0 || twins[std::size_t(replicate) * state.runs + run].mass > 0) return;
    state.single ? copy<float>(i) : copy<double>(i);
  }

  template <class Real>
  TWINSGD_HD void copy(const batched::Index& i) const {
    const Real* from = state.of<Real>(i[batched::kReplicates], 0);
    Real* to = state.of<Real>(i[batched::kReplicates], i[batched::kRuns]);
    const u32 first = i[batched::kColumns] * kWordsInAPiece;
    for (u32 j = first; j < min_of(first + kWordsInAPiece, u32(state.length())); ++j) to[j] = from[j];
  }
};

/// Takes `count` points through each run: to train on them a batch at a time, or for a softmax's loss or
/// mistake on each.
struct NetworkPass {
  enum Kind { kTrain, kLosses, kMistakes } kind;
  batched::Shape shape;
  DenseNetwork network;
  NetworkState state;
  const void* table;
  batched::View rows;  ///< The base's rows of the table, one to a row.
  u32 count;
  u32 blank_row;
  batched::View out = {};

  // Only for training.
  batched::View slots = {};
  const Twin* twins = nullptr;
  bool removes = false;
  Method method = {};
  u64 first_update = 0;
  const double *etas = nullptr, *etas_on_host = nullptr;  ///< From that update on.
  double lambda = 0, decay = 0;

  TWINSGD_HD const Twin& twin(u32 replicate, u32 run) const {
    return twins[std::size_t(replicate) * state.runs + run];
  }
  TWINSGD_HD bool takes(u32 replicate, u32 run) const { return run == 0 || twin(replicate, run).mass > 0; }
  /// The points that go through the network between two updates.
  TWINSGD_HD u32 points_together() const { return kind == kTrain ? method.batch : count; }
};

/// The rows of the table that one run sees.
class RunPoints {
 public:
  RunPoints() = default;
  TWINSGD_HD RunPoints(const NetworkPass& pass, u32 replicate, u32 run)
      : rows_(&pass.rows[{{replicate, 0, 0, 0}}]) {
    if (run == 0) return;
    const Twin& twin = pass.twin(replicate, run);
    slots_ = &pass.slots[{{replicate, 0, 0, 0}}];
    slot_ = twin.slot;
    replacement_ = pass.removes ? pass.blank_row : twin.replacement;
  }

  TWINSGD_HD u32 operator[](u32 point) const {
    return slots_ != nullptr && slots_[point] == slot_ ? replacement_ : u32(rows_[point]);
  }

 private:
  const double *rows_ = nullptr, *slots_ = nullptr;
  double slot_ = -1;
  u32 replacement_ = 0;
};

}  // namespace twinsgd
