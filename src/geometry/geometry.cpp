#include "geometry/geometry.hpp"

#include <cmath>

namespace twinsgd {

RareRows find_rare_rows(const std::vector<double>& update_squares) {
  const auto largest = std::max_element(update_squares.begin(), update_squares.end());
  if (!(*largest > 0 && std::isfinite(*largest))) return {};
  double second = 0;
  double third = 0;
  for (const double square : update_squares) {
    const double share = square / *largest;
    second += share * share;
    third += share * share * share;
  }
  return {double(update_squares.size()) * third * third / (second * second * second),
          std::size_t(largest - update_squares.begin())};
}

double Geometry::noise_moment(double power) const {
  double sum = 0;
  for (std::size_t j = 0; j < s.size(); ++j) sum += noise[j] * (power == 0 ? 1 : std::pow(s[j], power));
  return sum;
}

double Geometry::alignment(double theta) const {
  const double root_condition = std::sqrt(beta / alpha);
  return 1 - (std::pow(kappa(), 1 - theta) - 1) * (root_condition - 1) * (root_condition - 1) /
                 (4 * root_condition);
}

double Geometry::contraction_rate(double theta) const {
  return 2 * lmin * alignment(theta) * alpha * beta / (alpha + beta);
}

double Geometry::largest_step(double theta) const {
  return 2 * alignment(theta) / (lmax * std::pow(kappa(), 1 - theta) * (alpha + beta));
}

}  // namespace twinsgd
