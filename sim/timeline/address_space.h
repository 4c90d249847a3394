#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

#include "hw/abi/abi.h"
#include "sim/nic/pins.h"
#include "sim/timeline/records.h"

namespace skerry::sim::timeline {

// What lies at a NIC's device addresses, as its commands have said.
class AddressSpace {
 public:
  struct Ring {
    DeviceAddress start = 0;
    std::uint64_t bytes = 0;
    Burst::Purpose purpose{};
    std::uint32_t queue = 0;
  };

  void Add(const Ring& ring) {
    if (ring.start != 0) {
      rings_[ring.start] = ring;
    }
  }
  void RemoveRing(DeviceAddress start) { rings_.erase(start); }
  const Ring* RingAt(DeviceAddress address) const {
    auto ring = rings_.upper_bound(address);
    return ring != rings_.begin() && address - (--ring)->first < ring->second.bytes ? &ring->second
                                                                                    : nullptr;
  }

  void Add(const abi::KeyConfig& key) {
    shifts_[key.key() >> abi::kKeyTagBits] = key.device_address() - key.start();
  }
  // The line that holds the entry's first byte.
  std::optional<DeviceAddress> LineOf(const abi::Sge& sge) const {
    const auto shift = shifts_.find(sge.key() >> abi::kKeyTagBits);
    if (shift == shifts_.end()) {
      return std::nullopt;
    }
    return (sge.address() + shift->second) / kBeatBytes * kBeatBytes;
  }

  // Payloads are read in the order in which their frames leave. So a frame claims the oldest read
  // of its line, and those before it were for other frames.
  void NoteDataRead(const Burst& burst) {
    if (reads_.size() == kReadsKept) {
      reads_.pop_front();
    }
    reads_.push_back({burst.address / kBeatBytes * kBeatBytes, burst.when});
  }
  std::optional<Interval> ClaimRead(DeviceAddress line, Time not_before) {
    const auto read = std::ranges::find_if(reads_, [&](const Read& candidate) {
      return candidate.line == line && candidate.when.begin >= not_before;
    });
    if (read == reads_.end()) {
      return std::nullopt;
    }
    const Interval when = read->when;
    reads_.erase(reads_.begin(), read + 1);
    return when;
  }

 private:
  struct Read {
    DeviceAddress line;
    Interval when;
  };

  // More than can be read ahead of the wire.
  static constexpr std::size_t kReadsKept = 512;

  std::map<DeviceAddress, Ring> rings_;
  std::unordered_map<std::uint32_t, std::uint64_t> shifts_;  // By a key's index.
  std::deque<Read> reads_;
};

}  // namespace skerry::sim::timeline
