// Takes the definition's updates through the tuned stepper of kernels/core/network.hpp.
#pragma once

#include "training/objective.hpp"

namespace twinsgd::training {

class NetworkStepper {
 public:
  /// The first two must outlive this. `decay` is AdamW's.
  NetworkStepper(const Objective& objective, const Draws& draws, double decay, const Tensor& start);

  /// Takes updates [first, end), and then writes each run's iterate to `x`.
  void advance(u64 first, u64 end, const Tensor& x) const;
  bool measures() const { return layout_.loss == DenseNetwork::kSoftmax; }
  /// As Model::losses() or Model::mistakes(), for the bases.
  Tensor of_bases(NetworkPass::Kind kind, const Points& points) const;

 private:
  NetworkPass pass(NetworkPass::Kind kind, const Shape& runs, const Tensor& rows) const;
  void copy(const Tensor& x, bool into_state) const;

  const Objective& objective_;
  const Draws& draws_;
  const double decay_;
  const NetworkLayout layout_;
  NetworkState state_;
  Tensor memory_;
  std::shared_ptr<const void> table_;
};

/// The table of kernels/core/network.hpp.
template <class Real>
std::vector<Real> network_table(const Array& rows, const std::vector<double>& targets) {
  const std::size_t d = rows.columns, stride = table_stride(u32(d));
  std::vector<Real> table = padded<Real>(rows.values, d, rows.rows + 1, stride);
  for (std::size_t i = 0; i < rows.rows; ++i) {
    table[i * stride + d] = 1;
    table[i * stride + d + 1] = Real(targets[i]);
  }
  return table;
}

}  // namespace twinsgd::training
