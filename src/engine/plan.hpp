// The points of a run, and this process's share of each.
#pragma once

#include <optional>

#include "engine/point_progress.hpp"
#include "experiment/compare_spec.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "twinsgd/twinsgd.hpp"

namespace twinsgd {

struct PreparedPoint {
  Description description;
  /// One for each of its parts; none if it is invalid.
  std::vector<std::shared_ptr<const Problem>> problems;
};

/// Safe to use from many threads, once split() has returned.
class Plan {
 public:
  /// Without `to_run`, no point takes a pilot.
  explicit Plan(const Experiment& experiment, bool to_run = true)
      : sweep_(experiment), compare_(read_compare(sweep_)), to_run_(to_run) {}

  const Sweep& sweep() const { return sweep_; }
  const std::optional<CompareSpec>& compare() const { return compare_; }
  Inputs& inputs() { return inputs_; }

  /// A fault in the point's own settings goes into its description.
  PreparedPoint prepare(std::size_t point);
  /// Throws the first point's fault if every point has one.
  void require_a_valid_point();

  /// Keeps only this shard's stretch of the sweep's chunks, laid end to end and cut by cost.
  void split(Shard shard);
  /// A hash of every point's key and size, which all shards of one experiment agree on.
  const std::string& identity() const { return identity_; }

  /// What this process is to simulate.
  const Stretch& stretch() const { return stretch_; }
  std::size_t first_point() const { return stretch_.first_point; }
  std::size_t end_point() const { return stretch_.end_point; }
  /// Empty for an invalid point.
  std::string key_at(std::size_t point);
  /// As planned; 0 for a point whose settings cannot be read.
  double pair_steps_of(std::size_t point);

 private:
  SweepPoint make(std::size_t point);

  Sweep sweep_;
  std::optional<CompareSpec> compare_;
  bool to_run_;
  Inputs inputs_;
  Devices pilot_cpu_ = open_cpu_devices(1, chosen_simd_target());
  std::string identity_;
  Stretch stretch_{0, sweep_.size()};
};

}  // namespace twinsgd
