// Each draw is uniform on the sample, and independent of the others.
#pragma once

#include "kernels/core/orders/index_stream.hpp"

namespace twinsgd {

struct WithReplacement {
  static constexpr const char* kName = "with-replacement";
  static constexpr bool kRevisits = true, kEpochs = false;

  static TWINSGD_HD u32 slot(const IndexStream& stream, u64 at) {
    return draw(stream.random, at, stream.shape.slots);
  }

  template <int Count>
  static TWINSGD_HD void slots(const IndexStream& stream, u64 first, u32 (&out)[Count]) {
    TWINSGD_UNROLL
    for (int i = 0; i < Count; i += 4) {
      const Words words = stream.random((first + i) / 4, 0);
      TWINSGD_UNROLL
      for (int j = 0; j < 4; ++j)
        out[i + j] = finish_draw(stream.random, first + i + j, words.word[j], stream.shape.slots);
    }
  }

  static TWINSGD_HD double mass_to_come(const SampleShape&, const Twin&, const DrawsToCome& later) {
    return double(later.total);
  }
};

}  // namespace twinsgd
