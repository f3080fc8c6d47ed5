// Ranks the winners of a sweep, from a second run of them on fresh streams.
#pragma once

#include "compare/winners.hpp"
#include "engine/backends.hpp"
#include "store/store.hpp"

namespace twinsgd {

class Inputs;

/// Adds its work to `summary`. Nothing if it was stopped.
std::optional<Comparison> compare_winners(const CompareSpec& spec, const Sweep& sweep, const Winners& winners,
                                          Inputs& inputs, const OpenBackend& backend, Store& store,
                                          const RunOptions& options, RunSummary& summary);

}  // namespace twinsgd
