// Ranks the winners of a sweep, from a second run of them on fresh streams.
#pragma once

#include "compare/winners.hpp"
#include "engine/backends.hpp"
#include "engine/plan.hpp"
#include "store/store.hpp"

namespace twinsgd {

/// Adds its work to `summary`. Nothing if it was stopped.
std::optional<Comparison> compare_winners(Plan& plan, const Winners& winners, const OpenBackend& backend,
                                          Store& store, const RunOptions& options, RunSummary& summary);

}  // namespace twinsgd
