// Joins GCC's coverage calls to libFuzzer. GCC announces each basic block with a call that
// libFuzzer refuses, so the linker sends it here, to counters that libFuzzer does read.

#include <bit>
#include <cstddef>
#include <cstdint>

namespace {

constexpr int kCounterBits = 16;

[[gnu::section("__libfuzzer_extra_counters"), gnu::used,
  gnu::aligned(64)]] std::uint8_t counters[std::size_t{1} << kCounterBits];

}  // namespace

extern "C" {

void __wrap___sanitizer_cov_trace_pc() {
  // A distance within the program is the same wherever that is loaded.
  const std::uint64_t block = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)) -
                              reinterpret_cast<std::uintptr_t>(counters);
  std::uint8_t& counter = counters[block * 0x9E37'79B9'7F4A'7C15 >> (64 - kCounterBits)];
  counter += counter != UINT8_MAX ? 1 : 0;
}

void __sanitizer_cov_trace_cmp4(std::uint32_t left, std::uint32_t right);
void __sanitizer_cov_trace_cmp8(std::uint64_t left, std::uint64_t right);

// Only GCC has these two.
void __sanitizer_cov_trace_cmpf(float left, float right) {
  __sanitizer_cov_trace_cmp4(std::bit_cast<std::uint32_t>(left),
                             std::bit_cast<std::uint32_t>(right));
}

void __sanitizer_cov_trace_cmpd(double left, double right) {
  __sanitizer_cov_trace_cmp8(std::bit_cast<std::uint64_t>(left),
                             std::bit_cast<std::uint64_t>(right));
}
}
