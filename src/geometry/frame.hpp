// H, Sigma and P, and the basis that diagonalises the preconditioned update.
#pragma once

#include <mutex>

#include "geometry/geometry.hpp"
#include "geometry/linear.hpp"
#include "geometry/matrix_spec.hpp"

namespace twinsgd {

/// Checks that the matrix is symmetric and positive definite, or semidefinite if that is allowed.
Spectrum make_matrix(const MatrixSpec& spec, Eigen::Index d);

/// With H^1/2 P H^1/2 = V diag(s) V^T, W = V^T H^1/2.
struct Frame {
  Spectrum H, Sigma, P;
  bool P_on_axes_of_H = false;  ///< If so, P.values and s are in the order of H.values.
  bool P_stands_in = false;     ///< For one that each run estimates.
  Vector s;

  DiagonalOrDense W, W_inverse;
  bool W_on_axes_of_H = false;   ///< If so, W W^T is diag(H.values).
  DiagonalOrDense noise_factor;  ///< Times its transpose, N = W P Sigma P W^T.
  DiagonalOrDense N;

  std::size_t bytes() const { return 7 * std::max(W.bytes(), noise_factor.bytes()); }
};

/// What an estimate would be on the whole population, at the optimum and without the ridge.
struct PopulationCurvature {
  std::function<DiagonalOrDense(training::CurvatureKind)> whole;
  double lambda = 0;
  /// The Kronecker factors G and A.
  std::function<DiagonalOrDense(training::CurvatureKind)> in_outputs = {};
  Spectrum inputs = {};
};

/// The estimated P. For one from the sample, this stands in for it wherever a choice cannot bias a result.
Spectrum estimated_on(const PopulationCurvature& population, const PreconditionerSpec& preconditioner);

/// So many copies along the diagonal.
Spectrum repeated(const Spectrum& block, int times);

/// `commute` says that Sigma was given on H's own eigenvectors.
Frame make_frame(Spectrum H, Spectrum Sigma, bool commute, const PreconditionerSpec& spec,
                 const PopulationCurvature& population);

/// Fills in all that depends on the frame and on alpha and beta alone.
Geometry frame_geometry(const Frame& frame, double alpha, double beta);

/// The norm |v factor|.
Norm make_norm(const DiagonalOrDense& factor);

/// A matrix that multiplies rows from the right.
LinearMap make_map(const DiagonalOrDense& matrix);

/// Gives the definition P, and the norms of H and of its inverse.
void add_norms(training::Objective& objective, const Frame& frame);

/// For a model without a pool, which keeps its basis whatever the rule.
void add_rule_maps(Space& space, const Frame& frame);

/// Makes a value when it is first asked for, once for all threads.
template <class Make>
auto on_first_use(Make make) {
  struct Shared {
    std::mutex mutex;
    std::optional<decltype(make())> value;
  };
  return [ shared = std::make_shared<Shared>(), make = std::move(make) ]() -> const auto& {
    const std::lock_guard lock(shared->mutex);
    if (!shared->value) shared->value = make();
    return *shared->value;
  };
}

/// Finishes the geometry of a model without a pool, whose `space` is complete.
void finish_location_model(Geometry& geometry, const Frame& frame, const Vector& mean, const Vector& rates);

}  // namespace twinsgd
