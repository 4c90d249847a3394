// Ordinary C, for cpi.py to time on a core and to count the instructions of under QEMU. Each
// workload makes its own input, and gives a checksum of its output.
#include <skerry/firmware.h>

enum { WORDS = 512, SIDE = 16 };

static uint32_t words[WORDS];

static void fill(void) {
  uint32_t state = 1;
  for (uint32_t i = 0; i < WORDS; ++i) {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    words[i] = state;
  }
}

static uint32_t crc32(void) {
  static uint32_t table[256];
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) {
      crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
    }
    table[byte] = crc;
  }
  fill();
  uint32_t crc = UINT32_MAX;
  for (uint32_t i = 0; i < sizeof words; ++i) {
    crc = crc >> 8 ^ table[(uint8_t)crc ^ ((const uint8_t*)words)[i]];
  }
  return ~crc;
}

static void sort_range(int first, int last) {
  while (first < last) {
    const uint32_t pivot = words[(first + last) / 2];
    int low = first;
    int high = last;
    while (low <= high) {
      while (words[low] < pivot) ++low;
      while (words[high] > pivot) --high;
      if (low <= high) {
        const uint32_t word = words[low];
        words[low++] = words[high];
        words[high--] = word;
      }
    }
    sort_range(first, high);
    first = low;
  }
}

static uint32_t quicksort(void) {
  fill();
  sort_range(0, WORDS - 1);
  uint32_t sum = 0;
  for (uint32_t i = 0; i < WORDS; ++i) {
    sum = sum * 33 + words[i];
  }
  return sum;
}

static uint32_t matrix_product(void) {
  fill();
  uint32_t sum = 0;
  for (uint32_t row = 0; row < SIDE; ++row) {
    for (uint32_t column = 0; column < SIDE; ++column) {
      uint32_t element = 0;
      for (uint32_t k = 0; k < SIDE; ++k) {
        element += words[row * SIDE + k] * words[(SIDE + k) * SIDE + column];
      }
      sum = sum * 33 + element;
    }
  }
  return sum;
}

static uint32_t nothing(void) { return 0; }

__attribute__((noinline)) uint32_t run_workload(uint32_t number) {
  static uint32_t (*const workloads[])(void) = {nothing, crc32, quicksort, matrix_product};
  return workloads[number]();
}

// On a core: nanoseconds in the high half, and the checksum in the low one.
uint64_t time_workload(uint64_t number) {
  const uint64_t start = skerry_time_ns();
  const uint32_t checksum = run_workload((uint32_t)number);
  return (skerry_time_ns() - start) << 32 | checksum;
}

// As a Linux process: runs the workload whose number is argc - 1, writes the checksum and exits.
__attribute__((naked)) void linux_start(void) {
  __asm__(
      "lw a0, 0(sp); addi a0, a0, -1; call run_workload; sw a0, 0(sp)\n"
      "li a0, 1; mv a1, sp; li a2, 4; li a7, 64; ecall\n"
      "li a0, 0; li a7, 93; ecall");
}
