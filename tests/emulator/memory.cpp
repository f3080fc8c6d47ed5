// Has AddressSanitizer watch the emulated device's memory.
#include <sanitizer/asan_interface.h>

#include "tools/gpu_sim/machine.hpp"

extern "C" int __sanitizer_get_ownership(const volatile void* address);

namespace gpu_sim {

const Card kCard = {"emulated GPU", 1, 1024};

void on_allocate(Region& region) {
  __asan_poison_memory_region(region.start - kRedZone, kRedZone);
  __asan_poison_memory_region(region.start + region.bytes, kRedZone);
}

void on_free(const Region& region) {
  __asan_unpoison_memory_region(region.start - kRedZone, region.bytes + 2 * kRedZone);
}

void fence(const Region&, const void* address, std::size_t bytes, bool closed) {
  (closed ? __asan_poison_memory_region : __asan_unpoison_memory_region)(address, bytes);
}

bool is_fenced(const Region&, const void* address, std::size_t bytes) {
  return __asan_region_is_poisoned(const_cast<void*>(address), bytes) != nullptr;
}

}  // namespace gpu_sim

namespace emulator {

void require_device_memory(const void* address, std::size_t bytes) {
  if (gpu_sim::region_of(address, bytes) == nullptr)
    gpu_sim::fail("a kernel's argument is not device memory");
}

// Device memory is mapped directly, so whatever the sanitizer's heap owns is the host's.
void forbid_host_pointers(const void* object, std::size_t bytes) {
  for (std::size_t at = 0; at + sizeof(void*) <= bytes; at += sizeof(void*)) {
    void* word = nullptr;
    std::memcpy(&word, static_cast<const char*>(object) + at, sizeof word);
    if (__sanitizer_get_ownership(word) != 0) gpu_sim::fail("a host pointer was passed to a kernel");
  }
}

}  // namespace emulator
