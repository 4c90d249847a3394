#pragma once

#include <cstdint>
#include <optional>

#include "driver/bus.h"
#include "driver/remote/protocol.h"

// The part of the protocol by which a client reaches a card itself. Both calls need call::kOpen.
namespace skerry::remote::card_call {

// Empty if the device is no card. Otherwise the files of its VFIO container and device come with
// the answer, which is the offset in the latter of the client's doorbell page.
inline constexpr Call<std::optional<std::uint64_t>> kOpen{48};

// VFIO pins the memory of the process that asks, so the client maps its regions. This takes a
// pointer and a length, and gives the address at which to map them before the very next request,
// which is call::kCreateKey or kReplaceKey. The daemon unmaps.
//
// An address stays the client's until the request after the one that gave it up or left it unused,
// or else until the process ends. So a client that loses the daemon can safely unmap all it knows.
inline constexpr Call<DeviceAddress, std::uint64_t, std::uint64_t> kReserve{49};

}  // namespace skerry::remote::card_call
