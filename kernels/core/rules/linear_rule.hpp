// A rule as a linear filter of the gradient. It aims the twins, so a rough one costs only variance.
#pragma once

namespace twinsgd {

/// v <- momentum * v + g, and the direction is gain * v, or gain * (g + momentum * v) for Nesterov.
struct LinearRule {
  double momentum = 0;
  bool nesterov = false;
  double gain = 1;
  // An adaptive rule also divides each coordinate by size * (the gradient's root mean square) + epsilon.
  bool adaptive = false;
  double size = 1;
  double epsilon = 0;
  double memory = 0;  ///< For how many updates its sum of squares remembers one.
};

}  // namespace twinsgd
