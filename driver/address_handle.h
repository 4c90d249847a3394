#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "driver/address.h"
#include "driver/device.h"
#include "driver/result.h"
#include "driver/work.h"

namespace skerry {

namespace internal {
class SendQueue;
}

// The way to another port. The last five are as in ConnectionOptions.
struct Path {
  MacAddress mac{};  // Of the next hop: from an Endpoint, or from Device::Resolve.
  IpAddress ip{};
  std::optional<std::uint32_t> local_address{};
  std::uint32_t traffic_class = 0;
  std::uint32_t hop_limit = 64;
  std::uint32_t flow_label = 0;
  std::uint32_t vlan_priority = 0;

  // The way back to the sender of a datagram, but for `mac`. `received` starts with the receive's
  // first kGrhBytes. Fails with kInvalidArgument if they hold no IP header.
  static Result<Path> BackTo(const DatagramSource& source, std::span<const std::byte> received);

  bool operator==(const Path&) const = default;
};

// A checked path, ready to go into datagrams of any queue pair of its device. It is a plain value
// that takes nothing in the device.
class AddressHandle {
 public:
  static Result<AddressHandle> Create(const Device& device, const Path& path);

  // With `local_address` filled in.
  const Path& path() const { return path_; }

 private:
  friend class internal::SendQueue;

  AddressHandle() = default;

  Path path_;
  std::array<std::uint64_t, 4> words_{};  // As the device reads it.
};

}  // namespace skerry
