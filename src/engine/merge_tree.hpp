// Merges chunks in one fixed binary tree, so that the total does not depend on the order in which they
// arrive, or on how the work was split.
#pragma once

#include <map>

#include "kernels/core/device.hpp"
#include "store/node.hpp"

namespace twinsgd {

/// The step from `position` to the ladder's next rung: rungs lie at 1 to 16 chunks, and then at eight
/// even steps to each doubling. Each step is one node of the tree.
u64 ladder_step(u64 position, u64 chunk);

class MergeTree {
 public:
  /// With `on_ladder`, no node straddles a rung. Nor does any straddle `first_look`, or a doubling of it.
  MergeTree(u64 chunk, bool on_ladder, u64 first_look = 0)
      : chunk_(chunk), on_ladder_(on_ladder), first_look_(first_look) {}

  /// A node that overlaps one already held is ignored, so nothing counts twice.
  void add(Node node);
  void add(const Job& job);
  /// A job for these replicates, whose rows of output are the largest nodes that this tree would form.
  Job job_for(std::shared_ptr<const Problem> problem, u64 first, u64 count) const;

  const std::map<u64, Node>& nodes() const { return nodes_; }
  std::vector<Node> list() const;
  u64 replicates() const { return replicates_; }
  /// Empty if there is no node.
  std::vector<Moments> total() const;

 private:
  bool allows(u64 first, u64 count) const {
    return on_ladder_ ? count <= ladder_step(first, chunk_)
                      : first > 0 || first_look_ == 0 || count <= first_look_;
  }

  u64 chunk_;
  bool on_ladder_;
  u64 first_look_;
  u64 replicates_ = 0;
  std::map<u64, Node> nodes_;
};

}  // namespace twinsgd
