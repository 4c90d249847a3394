#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/address.h"
#include "driver/queue_pair.h"
#include "hw/abi/abi.h"

// What the device's report registers and the control plane know, of every owner's objects.
// driver/status puts it into words.
namespace skerry::internal {

struct CqInspection {
  std::uint32_t index = 0;
  std::uint32_t entries = 0;
  abi::CqReport report{};
};

struct QpInspection {
  QpNumber number{};
  Service service{};
  std::int32_t process_id = 0;  // 0 for the device's own queue pairs.
  bool shared_receives = false;
  QueuePairAttributes attributes{};  // With the local address in effect.
  QpState state{};
  abi::FailureReport failure{};
  abi::RingReport ring{};
  abi::AckReport ack{};
  abi::ReceiveReport receive{};
  CqInspection send_cq{};
  CqInspection receive_cq{};
};

// A few at a time, so that neither a message nor the wait of other owners grows with the device.
struct QpInspections {
  static constexpr std::uint32_t kMost = 16;

  std::vector<QpInspection> qps;
  std::optional<std::uint32_t> next_index;  // Empty behind the last.
};

// A neighbour that has been asked for its MAC address lately, and has not answered.
struct SilentNeighbour {
  IpAddress ip{};
  std::uint32_t vlan = 0;
  std::uint32_t questions = 0;
  bool given_up = false;
};

struct PortInspection {
  static constexpr std::uint32_t kMostNeighbours = 64;

  std::string name;
  MacAddress mac{};
  std::vector<LocalAddress> addresses;
  std::optional<bool> link_up;  // Empty if the bus cannot tell.
  // While the counters were read, the MAC held a frame up and took no other.
  bool mac_blocked = false;
  abi::DropReport last_drop{};
  std::vector<std::uint64_t> counters;  // By abi::Counter.
  std::vector<SilentNeighbour> silent_neighbours;
  std::vector<std::string> algorithm_faults;  // A sentence for each slot whose algorithm stopped.
};

}  // namespace skerry::internal
