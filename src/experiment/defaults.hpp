// The defaults that run.json records. Settings are read after these are filled in, so each stands once.
#pragma once

#include <functional>

#include "document/value.hpp"

namespace twinsgd {

/// Adds each default that the document lacks, but for those that are swept or depend on a key that is.
Value with_defaults(Value document, const std::function<bool(const std::string&)>& is_swept = {});

}  // namespace twinsgd
