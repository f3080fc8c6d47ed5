// Built only with the CUDA toolkit: cuRAND's Philox, compiled for the host, equals Random123's.
// Both libraries define this name.
#define mulhilo32 random123_mulhilo32
#include <Random123/philox.h>
#undef mulhilo32
#include <gtest/gtest.h>

#include "kernels/core/random.hpp"

namespace twinsgd {

TEST(Curand, GivesTheSameWordsAsRandom123) {
  for (u64 i = 0; i < 1000; ++i) {
    const Stream stream{key_of(i, Purpose::kIndex), scramble(i) >> 24};
    const u64 index = scramble(~i);
    const auto expected =
        r123::Philox4x32()({{u32(index), u32(index >> 32), u32(stream.replicate), stream.tag(u32(i))}},
                           {{stream.key.low, stream.key.high}});
    for (int word = 0; word < 4; ++word) ASSERT_EQ(stream(index, u32(i)).word[word], expected[word]);
  }
}

}  // namespace twinsgd
