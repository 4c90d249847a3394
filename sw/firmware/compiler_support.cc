// What GCC calls in a freestanding program. Each is weak, so that a program may bring its own.
#include "sw/firmware/core.h"

#define SKERRY_WEAK __attribute__((weak))

using namespace skerry::firmware;

extern "C" {

SKERRY_WEAK void* memcpy(void* to, const void* from, size_t size) {
  CopyBytes(to, from, size);
  return to;
}

SKERRY_WEAK void* memmove(void* to, const void* from, size_t size) {
  if (to <= from) {
    CopyBytes(to, from, size);
    return to;
  }
  while (size-- > 0) {
    static_cast<char*>(to)[size] = static_cast<const char*>(from)[size];
  }
  return to;
}

SKERRY_WEAK void* memset(void* to, int value, size_t size) {
  const auto byte = static_cast<uint8_t>(value);
  uint32_t target = AddressOf(to);
  const uint32_t end = target + static_cast<uint32_t>(size);
  for (; target % sizeof(Word) == 0 && end - target >= sizeof(Word); target += sizeof(Word)) {
    At<Word>(target) = byte * 0x0101'0101U;
  }
  while (target != end) {
    At<uint8_t>(target++) = byte;
  }
  return to;
}

SKERRY_WEAK int memcmp(const void* one, const void* other, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    const int difference =
        static_cast<const uint8_t*>(one)[i] - static_cast<const uint8_t*>(other)[i];
    if (difference != 0) {
      return difference;
    }
  }
  return 0;
}

// A program never exits, so its static objects are never destroyed.
SKERRY_WEAK void* __dso_handle;
SKERRY_WEAK int __cxa_atexit(void (*)(void*), void*, void*) { return 0; }
SKERRY_WEAK void __cxa_pure_virtual() { __builtin_trap(); }

}  // extern "C"

// Every virtual destructor refers to one of these. There is no heap, so none may be called.
SKERRY_WEAK void operator delete(void*) noexcept { __builtin_trap(); }
SKERRY_WEAK void operator delete(void*, size_t) noexcept { __builtin_trap(); }
