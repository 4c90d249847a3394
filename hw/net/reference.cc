#include "hw/net/reference.h"

#include <pcap/pcap.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <random>
#include <set>
#include <stdexcept>

namespace skerry::reference {
namespace {

constexpr std::uint16_t kEthertypeIpv4 = 0x0800;
constexpr std::uint16_t kEthertypeVlan = 0x8100;
constexpr std::uint16_t kEthertypeIpv6 = 0x86DD;
constexpr std::uint8_t kProtocolUdp = 17;
constexpr std::uint16_t kPortRocev2 = 4791;

void Append(Bytes& bytes, std::size_t size, std::uint64_t value) {
  bytes.resize(bytes.size() + size);
  Store(bytes, bytes.size() - size, size, value);
}

bool IsIpv6(const Bytes& bytes) { return Load(bytes, IpOffset(bytes) - 2, 2) == kEthertypeIpv6; }

std::size_t IcrcOffset(const Bytes& bytes) {
  const std::size_t ip = IpOffset(bytes);
  return (IsIpv6(bytes) ? ip + 40 + Load(bytes, ip + 4, 2) : ip + Load(bytes, ip + 2, 2)) - 4;
}

bool IsRocev2(const Bytes& bytes) {
  const std::size_t ip = IpOffset(bytes);
  if (!IsIpv6(bytes) && Load(bytes, ip - 2, 2) != kEthertypeIpv4) return false;
  return bytes.at(ip + (IsIpv6(bytes) ? 6 : 9)) == kProtocolUdp &&
         Load(bytes, UdpOffset(bytes) + 2, 2) == kPortRocev2;
}

// Calls visit(field, bytes) in the order of the wire.
void ForEachExtensionField(auto& frame, auto visit) {
  const Headers headers = HeadersOf(frame.opcode);
  if (headers.deth) {
    visit(frame.qkey, 4);
    visit(frame.source_qpn, 4);
  }
  if (headers.reth || headers.atomic_eth) {
    visit(frame.address, 8);
    visit(frame.rkey, 4);
  }
  if (headers.reth) visit(frame.dma_length, 4);
  if (headers.atomic_eth || headers.reserved) {
    visit(frame.swap_or_add, 8);
    visit(frame.compare, 8);
  }
  if (headers.aeth) {
    visit(frame.syndrome, 1);
    visit(frame.msn, 3);
  }
  if (headers.atomic_ack_eth) visit(frame.original, 8);
  if (headers.immediate) visit(frame.immediate, 4);
}

// From the BTH to the place of the ICRC.
Bytes BuildTransport(const Frame& frame) {
  const std::size_t pad = frame.padded ? -frame.payload.size() % 4 : 0;
  constexpr std::uint8_t kMigrated = 0x40;
  constexpr std::uint8_t kBecn = 0x40;
  const bool is_cnp = frame.opcode == kCnp;
  Bytes bytes;
  Append(bytes, 1, frame.opcode);
  Append(bytes, 1, (frame.solicited ? 0x80 : 0) | (is_cnp ? 0 : kMigrated) | pad << 4);
  Append(bytes, 2, frame.pkey);
  Append(bytes, 1, is_cnp ? kBecn : 0);
  Append(bytes, 3, frame.qpn);
  Append(bytes, 1, frame.ack_request ? 0x80 : 0);
  Append(bytes, 3, frame.psn);
  ForEachExtensionField(frame,
                        [&](std::uint64_t field, std::size_t size) { Append(bytes, size, field); });
  bytes.insert(bytes.end(), frame.payload.begin(), frame.payload.end());
  bytes.resize(bytes.size() + pad + 4);
  return bytes;
}

void AppendIp(Bytes& bytes, const Frame& frame, std::size_t udp_length) {
  if (frame.ipv6) {
    Append(bytes, 2, kEthertypeIpv6);
    Append(bytes, 4, 6U << 28 | frame.traffic_class << 20 | frame.flow_label);
    Append(bytes, 2, udp_length);
    Append(bytes, 1, kProtocolUdp);
    Append(bytes, 1, frame.hop_limit);
    for (const Ip& ip : {frame.source_ip, frame.destination_ip}) {
      Append(bytes, 8, ip.high);
      Append(bytes, 8, ip.low);
    }
    return;
  }
  constexpr std::uint16_t kDontFragment = 0x4000;
  Append(bytes, 2, kEthertypeIpv4);
  Append(bytes, 1, 0x45);
  Append(bytes, 1, frame.traffic_class);
  Append(bytes, 2, 20 + udp_length);
  Append(bytes, 2, frame.ip_id);
  Append(bytes, 2, kDontFragment);
  Append(bytes, 1, frame.hop_limit);
  Append(bytes, 1, kProtocolUdp);
  Append(bytes, 2, 0);
  Append(bytes, 4, frame.source_ip.low);
  Append(bytes, 4, frame.destination_ip.low);
}

void ReadCapture(const std::filesystem::path& path, std::vector<Bytes>& frames) {
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  const std::unique_ptr<pcap_t, decltype(&pcap_close)> capture(
      pcap_open_offline(path.c_str(), error.data()), pcap_close);
  if (!capture) throw std::runtime_error(error.data());
  pcap_pkthdr header{};
  while (const std::uint8_t* data = pcap_next(capture.get(), &header)) {
    Bytes bytes(data, data + header.caplen);
    if (IsRocev2(bytes)) frames.push_back(std::move(bytes));
  }
}

}  // namespace

const std::vector<std::uint8_t>& KnownOpcodes() {
  static const std::vector<std::uint8_t> kOpcodes = [] {
    std::vector<std::uint8_t> opcodes = {0x16, 0x17, 0x64, 0x65};
    for (std::uint8_t opcode = 0x00; opcode <= 0x14; ++opcode) opcodes.push_back(opcode);
    for (std::uint8_t opcode = 0x20; opcode <= 0x2B; ++opcode) opcodes.push_back(opcode);
    return opcodes;
  }();
  return kOpcodes;
}

Headers HeadersOf(std::uint8_t opcode) {
  const auto in = [opcode](std::initializer_list<std::uint8_t> opcodes) {
    return std::ranges::count(opcodes, opcode) != 0;
  };
  return {.deth = in({0x64, 0x65}),
          .reth = in({0x06, 0x0A, 0x0B, 0x0C, 0x26, 0x2A, 0x2B}),
          .atomic_eth = in({0x13, 0x14, kProbe, kProbeReply}),
          .aeth = in({0x0D, 0x0F, 0x10, 0x11, 0x12}),
          .atomic_ack_eth = in({0x12}),
          .immediate = in({0x03, 0x05, 0x09, 0x0B, 0x16, 0x17, 0x23, 0x25, 0x29, 0x2B, 0x65}),
          .reserved = opcode == kCnp};
}

Frame RandomFrame(std::uint64_t seed, std::uint8_t opcode, std::size_t payload_length) {
  std::mt19937_64 generator(seed);
  const auto draw = [&]<class T>(T& field, int bits = 8 * sizeof(T)) {
    field = static_cast<T>(generator() >> (64 - bits));
  };
  Frame frame{.opcode = opcode, .payload = Bytes(payload_length)};
  draw(frame.destination_mac, 48);
  draw(frame.source_mac, 48);
  draw(frame.traffic_class);
  draw(frame.hop_limit);
  draw(frame.ip_id);
  draw(frame.flow_label, 20);
  frame.source_ip = Ipv4(generator());
  frame.destination_ip = Ipv4(generator());
  draw(frame.source_port);
  draw(frame.solicited, 1);
  draw(frame.pkey);
  draw(frame.qpn, 24);
  draw(frame.ack_request, 1);
  draw(frame.psn, 24);
  draw(frame.address);
  draw(frame.rkey);
  draw(frame.dma_length);
  draw(frame.immediate);
  draw(frame.qkey);
  draw(frame.source_qpn, 24);
  draw(frame.swap_or_add);
  draw(frame.compare);
  draw(frame.original);
  draw(frame.syndrome);
  draw(frame.msn, 24);
  for (std::uint8_t& byte : frame.payload) draw(byte);
  return frame;
}

Bytes Build(const Frame& frame) {
  const Bytes transport = BuildTransport(frame);
  Bytes bytes;
  Append(bytes, 6, frame.destination_mac);
  Append(bytes, 6, frame.source_mac);
  if (frame.vlan_tag) {
    Append(bytes, 2, kEthertypeVlan);
    Append(bytes, 2, *frame.vlan_tag);
  }
  AppendIp(bytes, frame, 8 + transport.size());
  Append(bytes, 2, frame.source_port);
  Append(bytes, 2, kPortRocev2);
  Append(bytes, 2, 8 + transport.size());
  Append(bytes, 2, 0);
  bytes.insert(bytes.end(), transport.begin(), transport.end());
  Seal(bytes);
  return bytes;
}

Frame Parse(const Bytes& bytes) {
  std::size_t offset = 0;
  const auto take = [&]<class T>(T& field, std::size_t size) {
    field = static_cast<T>(Load(bytes, offset, size));
    offset += size;
  };
  Frame frame{.ipv6 = IsIpv6(bytes)};
  take(frame.destination_mac, 6);
  take(frame.source_mac, 6);
  const std::size_t ip = IpOffset(bytes);
  if (ip > 14) frame.vlan_tag = Load(bytes, 14, 2);
  if (frame.ipv6) {
    frame.traffic_class = Load(bytes, ip, 2) >> 4;
    frame.flow_label = Load(bytes, ip, 4) & 0xF'FFFF;
    frame.hop_limit = bytes.at(ip + 7);
    frame.source_ip = {Load(bytes, ip + 8, 8), Load(bytes, ip + 16, 8)};
    frame.destination_ip = {Load(bytes, ip + 24, 8), Load(bytes, ip + 32, 8)};
  } else {
    frame.traffic_class = bytes.at(ip + 1);
    frame.ip_id = Load(bytes, ip + 4, 2);
    frame.hop_limit = bytes.at(ip + 8);
    frame.source_ip = Ipv4(Load(bytes, ip + 12, 4));
    frame.destination_ip = Ipv4(Load(bytes, ip + 16, 4));
  }
  frame.source_port = Load(bytes, UdpOffset(bytes), 2);

  const std::size_t bth = UdpOffset(bytes) + 8;
  frame.opcode = bytes.at(bth);
  frame.solicited = bytes.at(bth + 1) >= 0x80;
  frame.pkey = Load(bytes, bth + 2, 2);
  frame.qpn = Load(bytes, bth + 5, 3);
  frame.ack_request = bytes.at(bth + 8) >= 0x80;
  offset = bth + 9;
  take(frame.psn, 3);
  ForEachExtensionField(frame, take);
  frame.source_qpn &= 0xFF'FFFF;  // The byte above it is reserved.
  const std::size_t pad = bytes.at(bth + 1) >> 4 & 3;
  frame.payload.assign(bytes.data() + offset, bytes.data() + IcrcOffset(bytes) - pad);
  return frame;
}

void Seal(Bytes& bytes) {
  const std::size_t ip = IpOffset(bytes);
  const std::size_t udp = UdpOffset(bytes);
  const std::size_t icrc = IcrcOffset(bytes);
  if (!IsIpv6(bytes)) {
    Store(bytes, ip + 10, 2, 0);
    std::uint64_t sum = 0;
    for (std::size_t i = ip; i < udp; i += 2) sum += Load(bytes, i, 2);
    while (sum > 0xFFFF) sum = (sum & 0xFFFF) + (sum >> 16);
    Store(bytes, ip + 10, 2, ~sum);
  }

  // Eight bytes of ones stand for InfiniBand's local route header.
  Bytes masked = bytes;
  const auto mask = [&](std::size_t offset, std::size_t size) {
    Store(masked, offset, size, ~0UL);
  };
  mask(ip - 8, 8);
  if (IsIpv6(bytes)) {
    masked.at(ip) |= 0x0F;
    mask(ip + 1, 3);
    mask(ip + 7, 1);
  } else {
    mask(ip + 1, 1);
    mask(ip + 8, 1);
    mask(ip + 10, 2);
  }
  mask(udp + 6, 2);
  mask(udp + 8 + 4, 1);
  const std::uint64_t crc = crc32_z(0, &masked.at(ip - 8), icrc - (ip - 8));
  for (std::size_t i = 0; i < 4; ++i) Store(bytes, icrc + i, 1, crc >> 8 * i);
}

Bytes BuildPause(std::uint64_t source_mac, const PauseQuanta& quanta) {
  Bytes bytes;
  Append(bytes, 6, 0x0180'C200'0001);
  Append(bytes, 6, source_mac);
  Append(bytes, 2, 0x8808);
  Append(bytes, 2, 0x0101);
  Append(bytes, 2, 0);
  for (std::size_t priority = 0; priority < quanta.size(); ++priority) {
    if (quanta[priority]) bytes.at(17) |= 1 << priority;
    Append(bytes, 2, quanta[priority].value_or(0));
  }
  bytes.resize(60);
  return bytes;
}

std::size_t IpOffset(const Bytes& bytes) { return Load(bytes, 12, 2) == kEthertypeVlan ? 18 : 14; }

std::size_t UdpOffset(const Bytes& bytes) { return IpOffset(bytes) + (IsIpv6(bytes) ? 40 : 20); }

std::uint64_t Load(const Bytes& bytes, std::size_t offset, std::size_t size) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < size; ++i) value = value << 8 | bytes.at(offset + i);
  return value;
}

void Store(Bytes& bytes, std::size_t offset, std::size_t size, std::uint64_t value) {
  for (std::size_t i = size; i-- > 0; value >>= 8) {
    bytes.at(offset + i) = static_cast<std::uint8_t>(value);
  }
}

std::vector<Bytes> ReadCaptures(const std::string& folder) {
  std::set<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".pcap") paths.insert(entry.path());
  }
  std::vector<Bytes> frames;
  for (const auto& path : paths) ReadCapture(path, frames);
  if (frames.empty()) throw std::runtime_error("no RoCEv2 frame in " + folder);
  return frames;
}

}  // namespace skerry::reference
