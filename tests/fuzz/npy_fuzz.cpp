// Fuzzes the .npy reader, as a data set and as a matrix.
#include "harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace twinsgd::fuzz;
  std::string_view bytes = as_text(data, size);
  const twinsgd::DataOptions options = take_options(bytes);
  const std::string file = "\x93NUMPY" + std::string(bytes);
  check_data_set(file, options);
  check_matrix(file);
  return 0;
}
