// What a model and a preconditioner fix: the constants of the paper, and the simulation basis.
#pragma once

#include <functional>
#include <string>

#include "kernels/core/problem.hpp"
#include "training/objective.hpp"
#include "twinsgd/results.hpp"

namespace twinsgd {

/// The dynamics near the optimum, one eigenmode at a time. Exact for the quadratic.
struct Modes {
  std::vector<double> rate;  ///< An update multiplies the mode by 1 - eta * rate.
  /// What a unit step of noise adds to each squared norm, and to a loss.
  std::array<std::vector<double>, kNorms> distance;
  std::vector<double> loss;
};

struct Linearisation;

/// The noise-free path from one start, which tilts the twins and steadies the gap.
class Path {
 public:
  virtual ~Path() = default;
  /// In the user's coordinates. Time is the sum of the steps taken.
  virtual std::vector<double> position(double /*time*/) const { return {}; }
  /// The same iterate as Problem::gap_baseline.
  virtual std::vector<double> gap_baseline(double /*time*/) const { return {}; }

  // Only a pool has these.

  /// See Sampler::influence.
  virtual std::shared_ptr<const std::vector<u64>> influence(const std::vector<double>& /*times*/) const {
    return {};
  }
  /// With no blocks to take yet. With `single`, its centre is a vector of f32.
  virtual SampledCheckpoint sampled_at(double /*time*/, bool /*single*/) const { return {}; }
  virtual std::shared_ptr<const Linearisation> linearised(double) const { return {}; }
  virtual std::shared_ptr<const Linearisation> linearised_for_adaptive() const { return {}; }
  /// Of the risk, in the user's coordinates.
  virtual std::vector<double> gradient(double) const { return {}; }
  /// The time in which a typical mode forgets a step.
  virtual double typical_memory() const { return 0; }
};

struct Start {
  std::vector<double> w;  ///< In the simulation basis.
  double excess_risk = 0;
  std::shared_ptr<const Path> path;
  std::size_t path_bytes = 0;
  std::vector<double> x = {};  ///< In the user's coordinates.

  std::size_t bytes() const { return path_bytes + w.size() * sizeof(double); }
};

/// How unequal the updates of a pool's rows are.
struct RareRows {
  /// The squared skewness of their squared lengths, about zero. Where some rows dwarf the rest, it is how
  /// many draws it takes to meet one.
  double one_in = 1;
  std::size_t largest = 0;
  double feature_rarity = 1;  ///< The same as one_in, by the rows' features alone.
  /// The same two for the updates near the optimum, where the rows of a rare class stand out.
  double one_in_near_optimum = 1;
  std::size_t largest_near_optimum = 0;
};

/// From the squared length of each row's largest update.
RareRows find_rare_rows(const std::vector<double>& update_squares);

/// Rows that act alike along one direction: an update multiplies the squared distance from the optimum by
/// 1 - 2 eta first + eta^2 second.
struct CurvatureBin {
  double rows = 0, first = 0, second = 0;
};
struct RowCurvatures {
  std::vector<CurvatureBin> bins;  ///< Of all rows of a pool, the steepest first.
  double spread = 1;               ///< How much more an update's factor varies than its bin says.
};

struct Pool;

struct Geometry {
  std::function<const training::Objective&()> objective;
  std::shared_ptr<const Space> space;
  std::shared_ptr<const Pool> pool;  ///< Null without one.
  Facts facts;
  std::vector<std::string> warnings;
  /// Why there is no H and no optimum, in which case none of the constants below is set; or empty.
  std::string lacks_H;
  std::string meaning_of_P;  ///< Where its name could mean several matrices.

  double alpha = 0;  ///< 0 if the loss is not strongly convex.
  double beta = 0;
  double mu = 0;  ///< The PL constant of every sample's risk.
  double P_max = 0;
  std::vector<double> s;      ///< The eigenvalues of H^1/2 P H^1/2.
  std::vector<double> noise;  ///< sigma_j^2, the diagonal of W P Sigma P W^T.
  double lmin = 0, lmax = 0;
  double gradient_size = 0;  ///< The root mean square of a gradient's coordinates, at the optimum.
  bool noise_is_leading_vector = false;  ///< Sigma is a multiple of q_1 q_1^T, as Corollary 5.4 prints it.

  std::function<ProblemMatrices()> matrices;  ///< Without the optimum.

  // These can cost O(d^3), so they are worked out on first use.

  std::function<double()> least_relative_noise;  ///< The least eigenvalue of H^-1 Sigma.
  std::function<double()> trace_H_Sigma;         ///< Only for the quadratic.
  std::function<const Modes&()> modes, adaptive_modes;
  std::function<const RareRows&()> rare_rows;                    ///< Empty without a pool.
  std::function<std::shared_ptr<const RowBlocks>()> row_blocks;  ///< The same.
  /// Empty unless the noise grows with the iterate: the largest curvature of any row, and every row's along
  /// the directions that a large step is likeliest to make unstable.
  std::function<double()> steepest_row;
  std::function<const std::vector<RowCurvatures>&()> row_curvatures;
  /// Takes a start in the user's coordinates, or an empty one for the optimum.
  std::function<Start(const std::vector<double>&)> start_at;
  /// From the simulation basis to a difference in the user's coordinates.
  std::function<std::vector<double>(const std::vector<double>&)> to_original;
  std::size_t held_bytes = 0;

  std::size_t bytes() const { return held_bytes; }
  double kappa() const { return lmax / lmin; }
  /// The sum of sigma_j^2 s_j^power.
  double noise_moment(double power) const;
  double trace_PMPSigma(double theta) const { return noise_moment(-theta); }
  double trace_Minv_Sigma(double theta) const { return noise_moment(theta - 2); }
  double tau() const { return noise_moment(-2); }

  /// Lemma B.2's constants in the norm M_theta.
  double alignment(double theta) const;
  double contraction_rate(double theta) const;
  double largest_step(double theta) const;
};

}  // namespace twinsgd
