// Training on a pool as the docs state it, one run and one point at a time, with dense matrices. Every
// derivative is a finite difference of the loss.
#pragma once

#include "problem/sweep_point.hpp"
#include "twinsgd/experiment.hpp"

namespace twinsgd::test {

/// The replicate's value in each cell. It reads the method from the experiment's own keys. The draws and the
/// twins' weights are the product's, and are tested apart.
std::vector<double> literal_replicate(const Experiment& experiment, const SweepPoint& point, u64 replicate);

}  // namespace twinsgd::test
