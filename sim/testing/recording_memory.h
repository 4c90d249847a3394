#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "sim/foreign_memory.h"

namespace skerry::sim {

// Foreign memory from address 0, which notes each call.
struct RecordingMemory final : ForeignMemory {
  using Call = std::pair<std::uint64_t, std::size_t>;  // Address and size.

  explicit RecordingMemory(std::size_t size) : bytes(size) {}

  bool Read(std::uint64_t address, std::span<std::byte> data) override {
    reads.emplace_back(address, data.size());
    std::copy_n(&bytes.at(address), works ? data.size() : 0, data.begin());
    return works;
  }

  bool Write(std::uint64_t address, std::span<const std::byte> data) override {
    before_write();
    writes.emplace_back(address, data.size());
    std::copy_n(data.begin(), works ? data.size() : 0, &bytes.at(address));
    return works;
  }

  std::vector<std::byte> bytes;
  bool works = true;
  std::function<void()> before_write = [] {};
  std::vector<Call> reads;
  std::vector<Call> writes;
};

}  // namespace skerry::sim
