// Which of a point's replicates are done, which come next, and when there are enough.
#pragma once

#include "engine/description.hpp"
#include "engine/merge_tree.hpp"

namespace twinsgd {

/// Replicates [first, end).
struct Share {
  u64 first = 0;
  u64 end = 0;

  u64 size() const { return end - first; }
};

/// A run of points, of which only the first and the last can be cut.
struct Stretch {
  std::size_t first_point = 0, end_point = 0;
  u64 first_replicate = 0, end_replicate = ~u64(0);

  Share share_of(std::size_t point, u64 replicates) const {
    return {point == first_point ? std::min(first_replicate, replicates) : 0,
            point + 1 == end_point ? std::min(end_replicate, replicates) : replicates};
  }
};

/// A point that may need more replicates than its first look has only that look cut into shares.
Share share_of(const Stretch& stretch, const Description& description);

/// An empty tree for the point's replicates.
MergeTree tree_for(const PointPart& description);

class PointProgress {
 public:
  /// `description` must outlive the progress. A point with a target_error is shared whole.
  PointProgress(const PointPart& description, Share share);

  /// Takes whichever of these nodes fit the share.
  void add(const std::vector<Node>& nodes);

  /// The next replicates to simulate, about `most` of them; empty if none is wanted now.
  Share claim(u64 most);
  u64 unclaimed() const { return complete() || cursor_ > horizon_ ? 0 : horizon_ - cursor_; }
  /// The best guess at how many replicates the share will have in the end.
  u64 expected() const;

  bool complete() const { return stopped_ || tree_.replicates() == share_.size(); }
  const MergeTree& tree() const { return tree_; }
  std::vector<Moments> total() const { return stopped_ ? prefix_.total() : tree_.total(); }

 private:
  /// Whether its results decide how many replicates it takes.
  bool climbs() const {
    return description_.target_error > 0 ||
           (description_.first_look > 0 && share_.size() > description_.first_look);
  }
  void climb();

  const PointPart& description_;
  Share share_;
  MergeTree tree_;
  MergeTree prefix_;  ///< The rungs that have been tested.
  u64 cursor_;
  /// Work may run ahead of the tested rungs as far as this. It affects the cost, never the result.
  u64 horizon_;
  u64 predicted_ = 0;
  bool stopped_ = false;
};

}  // namespace twinsgd
