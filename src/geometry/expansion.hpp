// What kernels/core/sampled_risks.hpp needs of a pool: its risk near a point, and its rows in blocks.
#pragma once

#include "geometry/pool.hpp"
#include "kernels/core/sampled_risks.hpp"

namespace twinsgd {

/// The simulation basis: x = from * w, and w = to * x.
struct Basis {
  DiagonalOrDense from, to;
};

/// `centre` is in the simulation basis.
Expansion expand_risk(const PoolFit& fit, const Basis& basis, const Vector& centre);

/// Each row is in a number of blocks that is about in proportion to its size, and at least one. So every
/// block holds the few rows that dwarf the rest, and an even spread of the others.
RowBlocks deal_rows(const Vector& sizes);

}  // namespace twinsgd
