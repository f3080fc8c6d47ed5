// Preconditions, which the tests' build checks on the host. Bad input is an InputError instead.
#pragma once

#if defined(TWINSGD_ASSERTIONS) && !defined(__CUDA_ARCH__)

#include <stdexcept>
#include <string>

namespace twinsgd {

[[noreturn]] __attribute__((noinline)) inline void fail_precondition(const char* file, int line,
                                                                     const char* text) {
  throw std::logic_error(std::string(file) + ':' + std::to_string(line) + ": expected " + text);
}

}  // namespace twinsgd

#define TWINSGD_EXPECT(condition) \
  ((condition) ? void() : twinsgd::fail_precondition(__FILE__, __LINE__, #condition))
#else
#define TWINSGD_EXPECT(condition) static_cast<void>(sizeof(bool(condition)))
#endif
