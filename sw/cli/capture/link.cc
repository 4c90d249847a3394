#include "sw/cli/capture/link.h"

#include <fmt/core.h>
#include <pcap/pcap.h>
#include <zlib.h>

#include <algorithm>
#include <optional>

#include "sw/cli/capture/headers.h"

namespace skerry::capture {
namespace {

constexpr int kLinkTypeRaw = 101;  // libpcap translates it to DLT_RAW, and pcapng does not.
constexpr std::size_t kAddressBytes = 12;

struct LinkHeader {
  std::size_t size;
  std::optional<std::size_t> ether_type_at{};  // Without one, the IP version tells.
};

std::optional<LinkHeader> HeaderOf(int link_type) {
  switch (link_type) {
    case DLT_EN10MB:
      return LinkHeader{.size = 14, .ether_type_at = 12};
    case DLT_LINUX_SLL:
      return LinkHeader{.size = 16, .ether_type_at = 14};
    case DLT_LINUX_SLL2:
      return LinkHeader{.size = 20, .ether_type_at = 0};
    case DLT_NULL:
    case DLT_LOOP:
      return LinkHeader{.size = 4};
    case DLT_RAW:
    case kLinkTypeRaw:
    case DLT_IPV4:
    case DLT_IPV6:
      return LinkHeader{.size = 0};
    default:
      return std::nullopt;
  }
}

void Reframe(std::span<const std::byte> bytes, LinkHeader header, std::vector<std::byte>& frame) {
  frame.assign(kAddressBytes, std::byte{0});
  if (bytes.size() <= header.size) {
    return;
  }
  const auto payload = bytes.subspan(header.size);
  if (header.ether_type_at) {
    frame.push_back(bytes[*header.ether_type_at]);
    frame.push_back(bytes[*header.ether_type_at + 1]);
  } else {
    const unsigned type = payload[0] >> 4 == std::byte{6} ? kEtherTypeIpv6 : kEtherTypeIpv4;
    frame.push_back(static_cast<std::byte>(type >> 8));
    frame.push_back(static_cast<std::byte>(type));
  }
  frame.insert(frame.end(), payload.begin(), payload.end());
}

bool EndsInRightFcs(std::span<const std::byte> frame) {
  constexpr uLong kResidue = 0x2144DF1C;
  return crc32_z(0, reinterpret_cast<const Bytef*>(frame.data()), frame.size()) == kResidue;
}

}  // namespace

bool IsKnownLink(int link_type) { return HeaderOf(link_type).has_value(); }

std::string LinkName(int link_type) {
  const char* description = pcap_datalink_val_to_description(link_type);
  return description == nullptr ? fmt::format("link type {}", link_type)
                                : fmt::format("link type {} ({})", link_type, description);
}

std::string UnknownLinkMessage(const std::string& link_name) {
  return link_name + " is not supported: only Ethernet, Linux cooked, loopback and raw IP are";
}

Record ToEthernet(const Packet& packet, std::vector<std::byte>& storage) {
  const auto header = HeaderOf(packet.link_type);
  if (!header) {
    return {.unknown_link = LinkName(packet.link_type)};
  }
  const bool ethernet = packet.link_type == DLT_EN10MB;
  if (ethernet) {
    storage.assign(packet.bytes.begin(), packet.bytes.end());
  } else {
    Reframe(packet.bytes, *header, storage);
  }
  const std::size_t missing = std::max(packet.wire_size, packet.bytes.size()) - packet.bytes.size();
  return {.frame = storage,
          .missing_bytes = missing,
          .wrong_fcs = packet.has_fcs && ethernet && missing == 0 && !EndsInRightFcs(storage)};
}

}  // namespace skerry::capture
