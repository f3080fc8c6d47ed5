#include "support/hash.hpp"

#include <fstream>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "kernels/core/interruption.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

std::string hexadecimal(XXH128_hash_t hash) { return formatted("{:016x}{:016x}", hash.high64, hash.low64); }

}  // namespace

std::string hash_of(std::string_view bytes) { return hexadecimal(XXH3_128bits(bytes.data(), bytes.size())); }

std::string hash_of_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  XXH3_state_t state;
  XXH3_128bits_reset(&state);
  std::vector<char> block(1 << 16);
  while (file.read(block.data(), std::streamsize(block.size())) || file.gcount() > 0) {
    stop_if_asked();
    XXH3_128bits_update(&state, block.data(), file.gcount());
  }
  if (!file.eof()) throw InputError(path.string() + ": cannot be read; check its permissions");
  return hexadecimal(XXH3_128bits_digest(&state));
}

}  // namespace twinsgd
