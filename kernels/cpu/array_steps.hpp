// The loops of array_loops.hpp that are compiled with the tuned steppers.
#pragma once

#include <atomic>
#include "kernels/core/operations.hpp"
#include "kernels/cpu/simd/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

bool draw_in_bulk(const batched::Draw& draw);
void pass_through_networks(const NetworkPass& pass, const std::atomic<bool>& stop);

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
