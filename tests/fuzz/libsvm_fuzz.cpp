// Fuzzes the LIBSVM reader, and the decompressors and text decoding beneath it.
#include "harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace twinsgd::fuzz;
  std::string_view bytes = as_text(data, size);
  const twinsgd::DataOptions options = take_options(bytes);
  check_data_set(bytes, options);
  allow_refusal(bytes, [](twinsgd::data::Input input) {
    const std::string text = twinsgd::data::text_from(std::move(input), 1000);
    require(text.size() <= 1000 && text.find('\r') == text.npos);
  });
  return 0;
}
