#pragma once

#include <cstdint>
#include <optional>

#include "driver/address_handle.h"
#include "driver/device.h"
#include "driver/queue_pair.h"
#include "hw/abi/abi.h"

// Between the driver's types and the device's codes. A code without a meaning gives nothing.
namespace skerry::internal {

std::optional<QpState> FromCode(abi::QpState state);
std::optional<EventKind> FromCode(abi::EventKind kind, bool of_srq);

abi::Service ToCode(Service service);
// Without its index.
abi::AddressConfig ToCode(const LocalAddress& address);
// For a path that is complete, but without a source port.
abi::MemberConfig MemberOf(const IpAddress& group, QpNumber qpn);
abi::Path ToCode(const Path& path);

// A link that is too slow for the device's clock counts as the slowest that it knows.
abi::PortConfig ToCode(const PortOptions& port, double link_gbps);

// `config` with all that Modify sets, but for the path.
abi::QpConfig WithAttributes(abi::QpConfig config, QpState state,
                             const QueuePairAttributes& attributes);

}  // namespace skerry::internal
