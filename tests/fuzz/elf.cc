// An input is an ELF file, read as a program for the cores and as a congestion control algorithm.

#include "driver/congestion/image.h"
#include "driver/congestion/shipped.h"
#include "tests/fuzz/fuzzer.h"

namespace skerry::fuzz {
namespace {

bool Within(const internal::ElfSegment& segment, std::uint64_t start, std::uint64_t size) {
  return segment.address >= start && segment.address + segment.bytes.size() <= start + size;
}

void CheckProgram(const internal::Elf& elf) {
  for (const internal::ElfSegment& segment : elf.segments) {
    Require(Within(segment, abi::kCoreCode, elf.code_bytes) ||
                Within(segment, abi::kCoreMemory, elf.data_bytes),
            "a program stays within the room that it asks for");
  }
  (void)elf.Find("main", /*function=*/true);
  (void)elf.FunctionAt(abi::kCoreCode + 64);
}

void CheckAlgorithm(const internal::AlgorithmImage& image) {
  for (const internal::ElfSegment& segment : image.elf.segments) {
    Require(Within(segment, abi::kCoreCode, abi::kCongestionCodeBytes) ||
                Within(segment, abi::kCoreMemory, abi::kPageBytes),
            "an algorithm stays within its slot");
  }
  for (const auto* variables : {&image.parameters, &image.counters}) {
    for (const internal::CoreAddress address : *variables) {
      Require(address - abi::kCoreMemory <= abi::kPageBytes - sizeof(std::uint32_t),
              "parameters and counters lie within the slot");
    }
  }
}

}  // namespace

std::vector<Bytes> Seeds() {
  std::vector<Bytes> seeds;
  for (const internal::ShippedAlgorithm& algorithm : internal::ShippedAlgorithms()) {
    seeds.emplace_back(algorithm.elf.begin(), algorithm.elf.end());
  }
  return seeds;
}

void Try(View input) {
  if (const auto image = internal::AlgorithmImage::Parse(input)) {
    CheckAlgorithm(*image);
  } else if (const auto elf = internal::Elf::Parse(input)) {
    CheckProgram(*elf);
  }
}

}  // namespace skerry::fuzz
