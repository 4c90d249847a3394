#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "driver/bus.h"
#include "hw/abi/abi.h"
#include "sim/nic/pins.h"

namespace skerry::sim {

// Follows one NIC's control and memory ports, far enough to know where its rings are.
class HostWatcher {
 public:
  struct Modification {
    abi::QpConfig config;
    abi::Path path;
  };

  // What the last cycle brought.
  struct News {
    std::optional<Modification> modified{};
    std::vector<abi::Completion> completions{};
    std::optional<abi::EventWord> event{};
  };

  const News& Step(const Inputs& in, const Outputs& out);

  // Nothing if its queue is unknown.
  std::optional<DeviceAddress> DescriptorOf(const WorkNote& note) const;

 private:
  template <typename Layout>
  Layout Arguments(std::size_t first_byte = 0) const;
  void FollowControl(const Inputs::Control& in, const Outputs::Control& out);
  void Write(std::uint32_t offset, std::uint32_t value);
  void ForgetCq(std::uint32_t index);
  void FollowWrites(const Inputs& in, const Outputs& out);

  News news_;
  std::optional<std::uint32_t> write_offset_;
  std::optional<std::uint32_t> write_value_;
  std::uint32_t read_offset_ = 0;
  std::array<std::uint32_t, abi::kRegCommandArgumentsWords> arguments_{};
  std::map<std::uint32_t, abi::QpConfig> qps_;  // By index.
  std::map<std::uint32_t, DeviceAddress> cq_ends_;
  std::map<DeviceAddress, DeviceAddress> cq_begins_;  // By the ring's end.
  std::deque<DeviceAddress> next_beats_;              // Of the write bursts that await data.
};

}  // namespace skerry::sim
