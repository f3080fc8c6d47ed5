// Finds what muparser would read otherwise than a person does, or refuse for an obscure reason.
#pragma once

#include "document/names.hpp"

namespace twinsgd {

/// The fault and its remedy, worded to follow "which"; or empty.
std::string likely_misreading(std::string_view formula, const Names& functions);

}  // namespace twinsgd
