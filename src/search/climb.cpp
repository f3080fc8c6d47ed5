#include "search/climb.hpp"

#include <nlopt.h>

#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

/// A start ends after this many trials for each number that it chooses, or once they would have taken about
/// this long, unless they are still too few to be of use.
constexpr double kTrialsPerDimension = 500, kSecondsPerStart = 1.5, kLeastTrialsPerDimension = 10;
constexpr double kShareAtRandom = 0.15;
/// The score that NLopt is given where there is none. All others are within 40 of 0.
constexpr double kNoScore = -1000;

}  // namespace

Climb::Climb(std::size_t dimensions, u64 seed, u64 number)
    : dimensions_(dimensions), stream_{key_of(seed, Purpose::kInstance), number} {
  best_.failure = Trial::Failure::kInvalid;
}

double Climb::uniform() { return (stream_(draws_++, 0).word[0] + 0.5) * 0x1p-32; }

double Climb::score_at(const SearchSpace::Place& place) {
  Trial trial = (*evaluate_)(place);
  const double score = trial.found() ? trial.score : kNoScore;
  const double per_dimension = double(++trials_) / double(dimensions_);
  seconds_ += trial.seconds;
  progress_ = std::max(per_dimension / kTrialsPerDimension,
                       std::min(seconds_ / kSecondsPerStart, per_dimension / kLeastTrialsPerDimension));
  if (trials_ == 1 || trial.merit() > best_.merit()) {
    best_ = std::move(trial);
    best_place_ = place;
  }
  return score;
}

/// Nelder and Mead's method needs no derivatives, and can follow the edge of a claim's hypotheses.
void Climb::refine(SearchSpace::Place place, double step) {
  struct Callback {
    Climb* climb;
    std::unique_ptr<nlopt_opt_s, void (*)(nlopt_opt)> optimiser;
    std::exception_ptr failure;
  } context{this, {nlopt_create(NLOPT_LN_NELDERMEAD, unsigned(dimensions_)), nlopt_destroy}, nullptr};
  const auto objective = [](unsigned size, const double* x, double*, void* given) {
    Callback& own = *static_cast<Callback*>(given);
    // It may step outside the cube, where it is sent back, so that its simplex does not collapse onto a face.
    SearchSpace::Place inside(x, x + size);
    double outside = 0;
    for (double& part : inside)
      outside += std::abs(std::exchange(part, std::clamp(part, 0.0, 1.0)) - std::clamp(part, 0.0, 1.0));
    double score = kNoScore;
    try {
      score = own.climb->score_at(inside) - 0.01 * outside;
    } catch (...) {
      own.failure = std::current_exception();  // It cannot pass through C.
    }
    if (own.failure || own.climb->progress_ >= 1) nlopt_force_stop(own.optimiser.get());
    return score;
  };
  std::vector<double> steps(dimensions_);
  for (double& each : steps) each = step * (uniform() < 0.5 ? -1 : 1) * (0.5 + uniform());
  nlopt_opt optimiser = context.optimiser.get();
  nlopt_set_max_objective(optimiser, objective, &context);
  nlopt_set_initial_step(optimiser, steps.data());
  nlopt_set_xtol_abs1(optimiser, 1e-6);
  nlopt_set_ftol_abs(optimiser, 1e-6);
  nlopt_set_maxeval(optimiser, int(150 * dimensions_));
  double score = 0;
  const nlopt_result result = nlopt_optimize(optimiser, place.data(), &score);
  if (context.failure) std::rethrow_exception(context.failure);
  if (result == NLOPT_INVALID_ARGS || result == NLOPT_OUT_OF_MEMORY)
    throw RuntimeError("NLopt could not start a search");
}

void Climb::run(const Evaluate& evaluate) {
  evaluate_ = &evaluate;
  SearchSpace::Place place(dimensions_);
  while (progress_ < (best_.found() ? kShareAtRandom : 1)) {
    // Tight instances often lie at the ends of their ranges, so those are drawn on purpose.
    for (double& part : place) part = std::clamp(1.2 * uniform() - 0.1, 0.0, 1.0);
    score_at(place);
  }
  // A fresh simplex gets past where the last one stalled.
  for (int fruitless = 0; progress_ < 1 && fruitless < 4;) {
    const double before = best_.score;
    refine(best_place_, std::array{0.2, 0.03, 0.5, 0.005}[fruitless]);
    fruitless = best_.score > before + 1e-4 ? 0 : fruitless + 1;
  }
  progress_ = 1;
}

}  // namespace twinsgd
