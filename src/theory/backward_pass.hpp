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

/// Whether the passes for all checkpoints would take under about a minute, and little memory.
bool backward_passes_fit(const Problem& problem, bool coupled);

/// `coupling` may be empty.
ModeMoments backward_pass(const Problem& problem, u64 t, const Matrix& coupling);

}  // namespace twinsgd
