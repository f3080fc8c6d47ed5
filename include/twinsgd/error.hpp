// The exceptions that the library throws.
#pragma once

#include <stdexcept>

namespace twinsgd {

/// The user's input is at fault. The message names the file, line or key, and the remedy.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Anything else went wrong: a full disk, a failed device.
class RuntimeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace twinsgd
