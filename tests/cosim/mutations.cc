#include "tests/cosim/mutations.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "hw/abi/abi.h"
#include "tests/support/big_endian.h"
#include "tests/support/frame.h"

namespace skerry::cosim {
namespace {

// The key of a decoy at the same addresses, if there is one.
std::uint32_t DecoyFor(Random& random, std::uint32_t key, const DecoyKeys& decoys) {
  const auto found = decoys.find(key);
  return found == decoys.end() ? key : random.Pick(found->second);
}

// Of an SGE, whose key is an aligned word.
void AimAtDecoy(Random& random, std::span<std::byte> unit, const DecoyKeys& decoys) {
  for (std::size_t at = 0; at < unit.size(); at += sizeof(std::uint32_t)) {
    std::uint32_t word = 0;
    std::memcpy(&word, &unit[at], sizeof word);
    word = DecoyFor(random, word, decoys);
    std::memcpy(&unit[at], &word, sizeof word);
  }
}

Bytes Mangled(Random& random, Bytes frame) {
  if (random.OneIn(8)) {
    frame.resize(random.Between(1, frame.size() + 100));
    return frame;
  }
  const std::size_t bth = FrameLayout(frame).bth;
  if (random.OneIn(2)) {
    frame.resize(random.Between(bth + 9, random.Pick({bth + 44, frame.size() + 9})));
    SealLengths(frame);
  }
  const std::size_t at = random.Between(0, std::min<std::size_t>(frame.size() - 1, bth + 40));
  frame[at] ^= std::byte{1} << random.Between(0, 7);
  SealIpChecksum(frame);
  SealIcrc(frame);
  return frame;
}

}  // namespace

std::uint64_t Skew(Random& random, std::uint64_t value) {
  return random.Pick<std::uint64_t>({value + 1, value - 1, value + random.Between(0, 2048),
                                     value ^ std::uint64_t{1} << random.Between(0, 31), 0,
                                     ~std::uint64_t{0}, random.Next()});
}

Bytes Mutant(Random& random, Packet packet, const DecoyKeys& decoys, RemoteKey window) {
  switch (random.Between(0, 11)) {
    case 0:
      packet.opcode = static_cast<WireOpcode>(random.Between(0, random.Pick({0x17, 0xFF})));
      break;
    case 1:
      packet.psn = Psn{0} + Skew(random, Raw(packet.psn)) % (1 << 24);
      break;
    case 2:
      packet.payload = random.Bytes(Skew(random, packet.payload.size()) % 4200);
      break;
    case 3:
      packet.length = Skew(random, packet.length);
      packet.syndrome = random.Next();
      break;
    case 4:
      packet.address = Skew(random, packet.address);
      packet.psn = packet.psn + random.Between(0, 1);
      break;
    case 5:
      packet.rkey = DecoyFor(random, packet.rkey, decoys);
      break;
    case 6:
      packet.psn = packet.psn + -static_cast<int>(random.Between(0, 6));
      packet.length = random.Between(0, 9000);
      break;
    case 7:
      packet.opcode = random.Pick({kCompareSwap, kFetchAdd, kAtomicAcknowledge});
      packet.psn = packet.psn + -static_cast<int>(random.Between(0, 3));
      packet.address &= ~std::uint64_t{7};
      packet.payload.clear();
      break;
    case 8:
      packet.opcode = random.Pick({kSendLastInvalidate, kSendOnlyInvalidate});
      packet.rkey = random.Pick({Raw(window), DecoyFor(random, packet.rkey, decoys)});
      break;
    default:
      return Mangled(random, Encode(packet));
  }
  return Encode(packet);
}

Bytes WildSignal(Random& random, Packet packet) {
  if (random.OneIn(4)) {
    packet.route.traffic_class |= 0b11;
    return Encode(packet);
  }
  const auto [opcode, size] =
      random.Pick<std::pair<int, int>>({{0x81, 16}, {0xC0, 28}, {0xC1, 28}});
  packet.service = static_cast<WireService>(opcode & 0xE0);
  packet.opcode = static_cast<WireOpcode>(opcode & 0x1F);
  packet.payload = random.Bytes(random.OneIn(4) ? Skew(random, size) % 4200 : size);
  return random.OneIn(4) ? Mangled(random, Encode(packet)) : Encode(packet);
}

Bytes PauseFrame(std::uint8_t priorities, std::uint16_t quanta) {
  Bytes frame;
  big_endian::Append(frame, 6, 0x0180'C200'0001);
  big_endian::Append(frame, 6, 0x0200'0000'0009);
  big_endian::Append(frame, 4, 0x8808'0101);
  big_endian::Append(frame, 2, priorities);
  for (int priority = 0; priority < 8; ++priority) {
    big_endian::Append(frame, 2, quanta);
  }
  frame.resize(60);
  return frame;
}

Bytes WildPause(Random& random) {
  Bytes frame = PauseFrame(random.Next(), Skew(random, 100));
  if (random.OneIn(2)) {
    frame[random.Between(0, 33)] ^= std::byte{1} << random.Between(0, 7);
    frame.resize(random.Pick<std::size_t>({60, random.Between(1, 200)}));
  }
  return frame;
}

Bytes WildRawFrame(Random& random, const MacAddress& mac, const IpAddress& ip) {
  Bytes frame = Encode({.payload = random.Bytes(random.Between(0, random.Pick({100, 3900}))),
                        .route = {.source_mac = {2, 0, 0, 0, 0, 9},
                                  .destination_mac = mac.bytes(),
                                  .source_ip = ip,
                                  .destination_ip = ip}});
  frame[FrameLayout(frame).udp + 2] = std::byte{0};  // Another port than RoCEv2's.
  frame[random.Between(12, 60 - 3)] ^= std::byte{1} << random.Between(0, 7);
  frame.resize(random.OneIn(4) ? random.Between(14, frame.size()) : frame.size());
  return frame;
}

void Scribble(Random& random, std::span<std::byte> ring, const DecoyKeys& decoys) {
  const std::size_t unit = random.Between(0, ring.size() / abi::kUnitBytes - 1);
  const std::span bytes = ring.subspan(unit * abi::kUnitBytes, abi::kUnitBytes);
  if (random.OneIn(6)) {
    random.Fill(bytes);
  } else if (random.OneIn(5)) {
    AimAtDecoy(random, bytes, decoys);
  } else if (random.OneIn(6)) {
    const std::size_t other = random.Between(0, ring.size() / abi::kUnitBytes - 1);
    std::memmove(bytes.data(), &ring[other * abi::kUnitBytes], bytes.size());
  } else if (random.OneIn(4)) {
    bytes[0] = static_cast<std::byte>(random.Between(1, 14));  // Another opcode.
  } else {
    bytes[random.Between(0, random.Pick({7, 63}))] ^= std::byte{1} << random.Between(0, 7);
  }
}

}  // namespace skerry::cosim
