#include "driver/address_handle.h"

#include <algorithm>
#include <cstring>

#include "driver/internal/codes.h"
#include "driver/internal/common.h"
#include "driver/internal/paths.h"

namespace skerry {

Result<Path> Path::BackTo(const DatagramSource& source, std::span<const std::byte> received) {
  constexpr std::size_t kIpv4HeaderBytes = 20;
  std::array<std::uint8_t, kGrhBytes> grh{};
  if (received.size() >= grh.size()) {
    std::memcpy(grh.data(), received.data(), grh.size());
  }
  const auto header =
      std::span<const std::uint8_t>(grh).last(source.ipv4 ? kIpv4HeaderBytes : kGrhBytes);
  if (header[0] >> 4 != (source.ipv4 ? 4 : 6)) {
    return Error(ErrorCode::kInvalidArgument,
                 "received does not start with a datagram's IP header");
  }
  Path path{.local_address = source.local_address};
  if (source.ipv4) {
    path.ip = IpAddress({header[12], header[13], header[14], header[15]});
    path.traffic_class = header[1];
    return path;
  }
  Gid sender{};
  std::ranges::copy(header.subspan(8, sender.size()), sender.begin());
  path.ip = IpAddress::FromGid(sender);
  const auto first_word = static_cast<std::uint32_t>(AsNumber(header.first(4)));
  path.traffic_class = first_word >> 20 & 0xFF;
  path.flow_label = first_word & 0xF'FFFF;
  return path;
}

Result<AddressHandle> AddressHandle::Create(const Device& device, const Path& path) {
  if (!device.control_) {
    return internal::Gone("device");
  }
  AddressHandle handle;
  SKERRY_ASSIGN_OR_RETURN(handle.path_, internal::CompletePath(device.addresses(), path));
  static_assert(sizeof(handle.words_) == sizeof(abi::Path));
  std::ranges::copy(internal::ToCode(handle.path_).words, handle.words_.begin());
  return handle;
}

}  // namespace skerry
