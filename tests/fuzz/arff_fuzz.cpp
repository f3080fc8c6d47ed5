// Fuzzes the ARFF reader.
#include "harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace twinsgd::fuzz;
  std::string_view bytes = as_text(data, size);
  const twinsgd::DataOptions options = take_options(bytes);
  check_data_set("@relation fuzzed\n" + std::string(bytes), options);
  return 0;
}
