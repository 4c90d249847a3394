#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "driver/address.h"
#include "driver/types.h"
#include "tests/support/packet.h"
#include "tests/support/random.h"

// Numbers, frames and descriptors that are nearly right. Near misses find more than noise does.
namespace skerry::cosim {

// For a key of one NIC, the keys of forbidden regions at the same virtual addresses.
using DecoyKeys = std::map<std::uint32_t, std::vector<std::uint32_t>>;

std::uint64_t Skew(Random& random, std::uint64_t value);

// The packet's frame with something wrong. `decoys` and `window` are those of its receiver.
Bytes Mutant(Random& random, Packet packet, const DecoyKeys& decoys, RemoteKey window);

// A CNP, a probe, its reply, or a marked packet, on this packet's connection.
Bytes WildSignal(Random& random, Packet packet);

// Every priority has the same time.
Bytes PauseFrame(std::uint8_t priorities, std::uint16_t quanta);
Bytes WildPause(Random& random);

// UDP to these addresses, with headers that are nearly right.
Bytes WildRawFrame(Random& random, const MacAddress& mac, const IpAddress& ip);

// Spoils one unit of the ring.
void Scribble(Random& random, std::span<std::byte> ring, const DecoyKeys& decoys);

}  // namespace skerry::cosim
