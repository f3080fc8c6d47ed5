// Turns UTF-16, UTF-32 and Windows-1252 text into UTF-8.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "data/input.hpp"

namespace twinsgd::data {

/// Recodes UTF-16 and UTF-32, and passes anything else through. A byte order mark stays, as UTF-8.
Input narrow_text(Input input);

class Converter;

/// Tells UTF-8 from Windows-1252 one line at a time, so that the file need not be read twice.
class LineDecoder {
 public:
  /// Leaves `line` as UTF-8; false if it is in neither encoding.
  bool decode(std::string& line);

 private:
  std::shared_ptr<Converter> from_utf8_;
  std::shared_ptr<Converter> from_windows_;
};

}  // namespace twinsgd::data
