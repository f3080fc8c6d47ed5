// The quadratic's exact moments under any linear rule, order, batch, average and schedule.
#pragma once

#include "geometry/linear.hpp"
#include "kernels/core/problem.hpp"

namespace twinsgd {

/// Of the measured iterate at one checkpoint, by mode. docs/methods.md defines them.
struct ModeMoments {
  Eigen::ArrayXd decay;   ///< a_j
  Eigen::ArrayXd drift;   ///< m_j
  Eigen::ArrayXd spread;  ///< C_jj / N_jj
  double coupled = 0;     ///< The sum of coupling_jl C_jl / N_jl, if a coupling is given.
};

/// Some updates of one mode, as they act on (X, V), with the sums of h and h^2 as forms in those.
struct Updates {
  Eigen::Matrix2d map = Eigen::Matrix2d::Identity();
  Eigen::RowVector2d sum = Eigen::RowVector2d::Zero();
  Eigen::Matrix2d squares = Eigen::Matrix2d::Zero();

  Updates then(const Updates& next) const {
    Updates both{next.map * map, sum + next.sum * map,
                 squares + map.transpose().lazyProduct(next.squares.lazyProduct(map).eval())};
    // Denormals are slow.
    if (both.map.cwiseAbs().sum() < 1e-100) both.map.setZero();
    return both;
  }
};

/// Whether every update acts alike, so that a pass is a power of one 2 x 2 matrix.
bool repeats_one_update(const Problem& problem, bool coupled);
Updates one_update(const Problem& problem, double rate);

/// Whether the passes for all checkpoints would take under about a minute, and little memory.
bool backward_passes_fit(const Problem& problem, bool coupled);

/// `coupling` may be empty.
ModeMoments backward_pass(const Problem& problem, u64 t, const Matrix& coupling);

}  // namespace twinsgd
