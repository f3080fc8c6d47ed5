// Fuzzes the Matrix Market reader.
#include "harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace twinsgd::fuzz;
  check_matrix("%%MatrixMarket matrix " + std::string(as_text(data, size)));
  return 0;
}
