#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "driver/address.h"
#include "sim/options.h"

namespace skerry::sim {

// A NIC's NicSetup with the defaults filled in. See sim/open.h for opening it.
struct NicIdentity {
  std::string name;
  MacAddress mac;
  IpAddress ip;  // The first of `addresses`.
  std::vector<LocalAddress> addresses;
  std::uint32_t mtu = 0;
  LinkOptions link;             // As agreed with the far end.
  LinkFaults faults;            // At the start.
  std::string switch_name{};    // Empty without a switch.
  std::uint8_t pause_sent = 0;  // A bit for each priority that it pauses when its buffer fills.
};

// In captures and statistics. No NIC's name has a colon.
inline std::string OutsidePortName(int port) { return "port:" + std::to_string(port); }

}  // namespace skerry::sim
