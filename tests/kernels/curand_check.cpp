// Built only with the CUDA toolkit, so that Stream is cuRAND's Philox, compiled for the host.
#include <gtest/gtest.h>

#include "kernels/core/random.hpp"

namespace twinsgd {

TEST(Curand, GivesTheSameWordsAsTheHostsPhilox) {
  for (u64 i = 0; i < 1000; ++i) {
    const Stream stream{key_of(i, Purpose::kIndex), scramble(i) >> 24};
    const u64 index = scramble(~i);
    const Words expected = philox_on_host(
        {{u32(index), u32(index >> 32), u32(stream.replicate), stream.tag(u32(i))}}, stream.key);
    for (int word = 0; word < 4; ++word) ASSERT_EQ(stream(index, u32(i)).word[word], expected.word[word]);
  }
}

}  // namespace twinsgd
