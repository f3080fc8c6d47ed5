// Each draw takes the next slot, and none is seen twice.
#pragma once

#include "kernels/core/orders/index_stream.hpp"

namespace twinsgd {

struct SinglePass {
  static constexpr const char* kName = "single-pass";
  static constexpr bool kRevisits = false, kEpochs = true;

  static TWINSGD_HD u32 slot(const IndexStream&, u64 at) { return u32(at); }

  template <int Count>
  static TWINSGD_HD void slots(const IndexStream&, u64 first, u32 (&out)[Count]) {
    for (int i = 0; i < Count; ++i) out[i] = u32(first + i);
  }

  static TWINSGD_HD double mass_to_come(const SampleShape&, const Twin&, const DrawsToCome&) { return 0; }
};

}  // namespace twinsgd
