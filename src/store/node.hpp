// The moments of a run of replicates: the unit in which work is merged and stored.
#pragma once

#include <memory>
#include <vector>

#include "kernels/core/moments.hpp"

namespace twinsgd {

/// A power of two of whole chunks, starting at a multiple of its own size; or a last, partial chunk.
struct Node {
  u64 first = 0;
  u64 count = 0;
  std::shared_ptr<const std::vector<Moments>> cells;

  u64 end() const { return first + count; }
};

}  // namespace twinsgd
