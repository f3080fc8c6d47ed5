#include "geometry/frame.hpp"

#include <numbers>
#include <numeric>

#include "geometry/modes.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

/// Entry (i, j) may be off by this times the root of entries (i, i) and (j, j), as after work in f32.
constexpr double kEntryRounding = 1e-5;

DiagonalOrDense symmetric_entries(const Array& array, const std::string& where) {
  if (!view_of(array).allFinite())
    throw InputError(where + " holds NaN or infinity; every entry must be finite");
  if (array.rows == 1 || array.columns == 1) return DiagonalOrDense::diagonal(view_of(array.values));
  if (array.rows != array.columns) {
    throw InputError(formatted("{} is {} x {}; it must be square, or one list for a diagonal", where,
                               array.rows, array.columns));
  }
  const auto matrix = view_of(array);
  for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
    for (Eigen::Index j = 0; j < i; ++j) {
      if (std::abs(matrix(i, j) - matrix(j, i)) <=
          kEntryRounding * std::sqrt(std::abs(matrix(i, i) * matrix(j, j))))
        continue;
      throw InputError(
          formatted("{} is not symmetric: entry ({}, {}) is {}, but ({}, {}) is {}; make them equal", where,
                    i + 1, j + 1, matrix(i, j), j + 1, i + 1, matrix(j, i)));
    }
  }
  return DiagonalOrDense::dense((matrix + matrix.transpose()) / 2);
}

bool is_semidefinite(const Spectrum& spectrum) {
  return spectrum.values.minCoeff() >=
         (spectrum.vectors.is_diagonal() ? 0 : -1e-10 * spectrum.values.maxCoeff());
}

bool is_semidefinite_but_for_rounding(const DiagonalOrDense& entries) {
  Matrix raised = entries.matrix();
  raised.diagonal() *= 1 + kEntryRounding;
  return is_semidefinite(decompose(DiagonalOrDense::dense(std::move(raised))));
}

/// Turns axis j towards axis d - 1 - j, so that 90 degrees reverses their order.
DiagonalOrDense turned_axes(Eigen::Index d, double degrees) {
  Matrix turn = Matrix::Identity(d, d);
  const double angle = degrees * std::numbers::pi / 180;
  for (Eigen::Index j = 0, k = d - 1; j < k; ++j, --k) {
    turn(j, j) = turn(k, k) = std::cos(angle);
    turn(k, j) = std::sin(angle);
    turn(j, k) = -std::sin(angle);
  }
  return DiagonalOrDense::dense(std::move(turn));
}

/// P's eigenvalues on H's eigenvectors, for the kinds that are defined there; otherwise empty.
Vector along_hessian(const Frame& frame, bool commute, const PreconditionerSpec& spec) {
  using Kind = PreconditionerSpec::Kind;
  const Vector& h = frame.H.values;
  const Eigen::Index d = h.size();
  Vector p = Vector::Ones(d);
  if (spec.kind == Kind::kIdentity) return p;
  if (spec.kind == Kind::kInverseHessian) return h.cwiseInverse();
  if (spec.kind == Kind::kInverseCovariance && commute) return frame.Sigma.values.cwiseInverse();
  if (spec.kind == Kind::kPower) return h.array().pow(-spec.parameter);
  if (spec.kind == Kind::kInexact) {
    std::vector<Eigen::Index> order(d);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return h[a] > h[b]; });
    for (Eigen::Index i = 0; d > 1 && i < d; ++i)
      p[order[i]] = std::pow(spec.parameter, 2.0 * double(i) / double(d - 1) - 1);
    return p.cwiseQuotient(h);
  }
  if (spec.kind != Kind::kEpsilon) return {};
  Eigen::Index quietest = 0;
  (frame.H.factor().transposed() * frame.Sigma.factor()).row_squares().minCoeff(&quietest);
  p[quietest] = spec.parameter;
  return p;
}

Spectrum on_own_axes(const Frame& frame, const PreconditionerSpec& spec) {
  using Kind = PreconditionerSpec::Kind;
  if (spec.kind == Kind::kInverseCovariance) return {frame.Sigma.values.cwiseInverse(), frame.Sigma.vectors};
  if (spec.kind == Kind::kJacobi)
    return decompose(DiagonalOrDense::diagonal(frame.H.factor().row_squares().cwiseInverse()));
  return make_matrix(spec.matrix, frame.H.values.size());
}

class ModalPath : public Path {
 public:
  ModalPath(std::shared_ptr<const Space> space, Vector start, Vector rates, DiagonalOrDense back, Vector mean)
      : space_(std::move(space)),
        start_(std::move(start)),
        rates_(std::move(rates)),
        mean_(std::move(mean)),
        back_(std::move(back)) {}

  std::vector<double> position(double time) const override {
    return to_std(Vector(mean_ + back_ * Vector(start_.array() * (-time * rates_).array().exp())));
  }

  std::vector<double> gap_baseline(double time) const override {
    std::vector<double> features(start_.size());
    space_->model.visit([&]<class Model>(Model) {
      if constexpr (!Model::kPool) {
        for (int j = 0; j < space_->d; ++j)
          features[j] = Model::feature(start_[j] * std::exp(-rates_[j] * time), space_->warp);
      }
    });
    return features;
  }

 private:
  std::shared_ptr<const Space> space_;
  Vector start_, rates_, mean_;
  DiagonalOrDense back_;
};

}  // namespace

Spectrum make_matrix(const MatrixSpec& spec, Eigen::Index d) {
  Spectrum spectrum{Vector::Ones(d), DiagonalOrDense::identity(d)};
  TWINSGD_EXPECT(spec.file.empty() || spec.given);
  if (spec.given) spectrum = decompose(symmetric_entries(spec.given->array, spec.where));
  if (spec.kind == MatrixSpec::Kind::kDecay) {
    spectrum.values = Vector::LinSpaced(d, 1, double(d)).array().pow(-spec.decay);
    if (spec.turn != 0) spectrum.vectors = turned_axes(d, spec.turn);
    if (spec.rotate) spectrum.vectors = random_rotation(d, *spec.rotate) * spectrum.vectors;
    return spectrum;
  }
  const double least = spectrum.values.minCoeff();
  const auto semidefinite = [&] {
    return is_semidefinite(spectrum) ||
           (!spectrum.vectors.is_diagonal() &&
            is_semidefinite_but_for_rounding(symmetric_entries(spec.given->array, spec.where)));
  };
  if (spec.may_be_singular ? !semidefinite() : spectrum.is_singular()) {
    throw InputError(formatted(
        "{} is not positive {}definite: its eigenvalues run from {:.6g} to {:.6g}; correct it, or add "
        "to its diagonal",
        spec.where, spec.may_be_singular ? "semi" : "", least, spectrum.values.maxCoeff()));
  }
  spectrum.values = spectrum.values.cwiseMax(0);
  return spectrum;
}

Frame make_frame(Spectrum H, Spectrum Sigma, bool commute, const PreconditionerSpec& spec,
                 const PopulationCurvature& population) {
  Frame frame;
  frame.P_stands_in = spec.is_from_sample();
  frame.H = std::move(H);
  frame.Sigma = std::move(Sigma);
  if (spec.kind == PreconditionerSpec::Kind::kInverseCovariance && frame.Sigma.is_singular()) {
    throw InputError(spec.where +
                     " cannot be \"inverse-covariance\", since Sigma is singular; choose another");
  }
  const Vector p = along_hessian(frame, commute, spec);
  frame.P_on_axes_of_H = p.size() > 0;
  frame.P = p.size() > 0    ? Spectrum{p, frame.H.vectors}
            : spec.estimate ? estimated_on(population, spec)
                            : on_own_axes(frame, spec);
  const DiagonalOrDense root = frame.H.factor();
  Spectrum modes = decompose(p.size() > 0 ? DiagonalOrDense::diagonal(p.cwiseProduct(frame.H.values))
                                          : (root.transposed() * frame.P.factor()).times_transpose());
  if (modes.is_singular() || !modes.values.allFinite()) {
    throw InputError(spec.where +
                     " makes P H singular in double precision; choose a better-conditioned P or H");
  }
  if (spec.normalize && !frame.P_stands_in) {
    frame.P.values /= modes.values.maxCoeff();
    modes.values /= modes.values.maxCoeff();
  }
  frame.s = modes.values;

  const DiagonalOrDense inverse_root = frame.H.factor(-0.5);
  DiagonalOrDense whitened =
      commute ? DiagonalOrDense::diagonal(frame.Sigma.values.cwiseQuotient(frame.H.values).cwiseSqrt())
              : inverse_root.transposed() * frame.Sigma.factor();
  // Where P is a multiple of H^-1 every basis serves, so take the one that makes the noise diagonal.
  if (!whitened.is_diagonal() && frame.s.maxCoeff() <= frame.s.minCoeff() * (1 + 1e-13)) {
    const Spectrum noise = decompose(whitened.times_transpose());
    modes.vectors = noise.vectors;
    whitened = DiagonalOrDense::diagonal(noise.values.cwiseMax(0).cwiseSqrt());
  } else {
    whitened = modes.vectors.transposed() * whitened;
  }
  frame.W_on_axes_of_H = modes.vectors.is_diagonal();
  frame.W = (root * modes.vectors).transposed();
  frame.W_inverse = inverse_root * modes.vectors;
  frame.noise_factor = DiagonalOrDense::diagonal(frame.s) * whitened;
  frame.N = frame.noise_factor.times_transpose();
  return frame;
}

Geometry frame_geometry(const Frame& frame, double alpha, double beta) {
  Geometry geometry;
  geometry.alpha = geometry.mu = alpha;
  geometry.beta = beta;
  geometry.P_max = frame.P.values.maxCoeff();
  geometry.s = to_std(frame.s);
  geometry.noise = to_std(frame.N.diagonal_entries());
  geometry.lmin = frame.s.minCoeff();
  geometry.lmax = frame.s.maxCoeff();
  geometry.least_relative_noise =
      on_first_use([s = frame.s, N = frame.N, singular = frame.Sigma.is_singular()] {
        const DiagonalOrDense per_s = DiagonalOrDense::diagonal(s.cwiseInverse());
        return singular ? 0 : eigenvalues(per_s * N * per_s).minCoeff();
      });
  geometry.held_bytes = 3 * frame.bytes();
  geometry.matrices = [H = frame.H, Sigma = frame.Sigma, P = frame.P, is_fixed = !frame.P_stands_in] {
    const auto array_of = [](const Spectrum& spectrum) {
      const auto d = std::size_t(spectrum.values.size());
      return d > kMaxDimension ? Array{1, d, to_std(spectrum.matrix().diagonal_entries())}
                               : Array{d, d, to_std(spectrum.matrix().matrix())};
    };
    return ProblemMatrices{array_of(H), array_of(Sigma), is_fixed ? array_of(P) : Array(), {}};
  };

  Facts& facts = geometry.facts;
  facts.d = double(frame.s.size());
  facts.alpha = alpha > 0 ? alpha : kNoValue;
  facts.beta = beta;
  facts.H_max = frame.H.values.maxCoeff();
  facts.H_min = frame.H.values.minCoeff();
  facts.kappa_PH = frame.P_stands_in ? kNoValue : geometry.kappa();
  facts.effective_dimension = facts.effective_dimension_at_optimum = geometry.tau();
  return geometry;
}

Norm make_norm(const DiagonalOrDense& factor) {
  const DiagonalOrDense square = factor.times_transpose();
  return square.is_diagonal() ? Norm{to_std(square.diagonal_entries()), {}}
                              : Norm{{}, to_std(factor.matrix())};
}

LinearMap make_map(const DiagonalOrDense& matrix) {
  if (!matrix.is_diagonal()) return {{}, to_std(matrix.matrix())};
  const Vector entries = matrix.diagonal_entries();
  return (entries.array() == 1).all() ? LinearMap() : LinearMap{to_std(entries), {}};
}

void add_norms(training::Objective& objective, const Frame& frame) {
  objective.norm_factors[kStabilityH] = make_map(frame.H.factor());
  if (frame.P_stands_in) return;
  objective.P = make_map(frame.P.matrix());
  objective.norm_factors[kStabilityPinv] = make_map(frame.P.factor(-0.5));
}

void add_rule_maps(Space& space, const Frame& frame) {
  // The model gives W P g, and W P = diag(s) W^-T.
  space.rule_maps[kToRule] = make_map(DiagonalOrDense::diagonal(frame.s.cwiseInverse()) * frame.W);
  space.rule_maps[kFromRule] = make_map(frame.W_inverse * DiagonalOrDense::diagonal(frame.s));
}

void finish_location_model(Geometry& geometry, const Frame& frame, const Vector& mean, const Vector& rates) {
  const Vector noise = frame.N.diagonal_entries();
  Modes modes{to_std(rates), {}, to_std(Vector(noise.cwiseQuotient(frame.s)))};
  modes.distance[kStabilityH] = geometry.noise;
  modes.distance[kStabilityPinv] = modes.loss;
  modes.distance[kStabilityI] =
      to_std(Vector(noise.cwiseProduct(frame.W_inverse.transposed().row_squares())));
  geometry.modes = [modes]() -> const Modes& { return modes; };
  geometry.gradient_size = gradient_size_of(frame.Sigma.factor().row_squares());
  geometry.adaptive_modes = on_first_use([frame, bend = rates[0] / frame.s[0]] {
    return adaptive_modes_at(
        {Spectrum{bend * frame.H.values, frame.H.vectors}.matrix(), frame.Sigma.matrix()}, frame);
  });
  geometry.to_original = [back = frame.W_inverse](const std::vector<double>& w) {
    return to_std(back * view_of(w));
  };
  geometry.start_at = [space = geometry.space, W = frame.W, back = frame.W_inverse, mean,
                       rates](const std::vector<double>& x) {
    const Vector w = x.empty() ? Vector::Zero(mean.size()) : W * (view_of(x) - mean);
    const auto path = std::make_shared<ModalPath>(space, w, rates, back, mean);
    return Start{to_std(w), space->alpha / 2 * view_of(path->gap_baseline(0)).squaredNorm(), path,
                 3 * W.bytes(), x.empty() ? to_std(mean) : x};
  };
}

}  // namespace twinsgd
