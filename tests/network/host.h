#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "driver/skerry.h"
#include "sim/fabric.h"
#include "tests/support/tapped_bus.h"

namespace skerry::network_tests {

using cosim::TappedBus;

// The GID table of each NIC of Plan. NIC n has n+1 in place of the x.
enum Local : std::uint32_t {
  kLinkLocal,
  kIpv4,      // 10.0.0.x/24
  kVlanIpv4,  // 10.7.0.x/24, on kVlan
  kIpv6,      // fd00::x/64
  kVlanIpv6,  // fd07::x/64, on kVlan
};
inline constexpr std::uint32_t kVlan = 0x707;

IpAddress Ip(const std::string& text);
sim::FabricOptions Plan(int nics);

// An open NIC with memory that allows everything. A failure throws.
class Host {
 public:
  static constexpr std::size_t kMemoryBytes = 128 << 10;
  static constexpr std::uint64_t kMemoryAddress = 0x1122'3344'0000;

  Host(sim::Fabric& fabric, int nic);

  TappedBus& bus() { return bus_; }
  Device& device() { return device_; }
  ProtectionDomain& domain() { return domain_; }
  MemoryRegion& memory() { return memory_; }

  IpAddress ip(Local local) const { return device_.addresses().at(local).ip; }
  std::uint64_t Count(const char* counter) const;
  QueuePair NewQueuePair(Service service = Service::kReliable);
  // The next completion, which must be a success.
  Completion Await();

 private:
  TappedBus bus_;
  Device device_;
  ProtectionDomain domain_;
  MemoryRegion memory_;
  CompletionQueue completions_;
};

// Device::Resolve, while `other` answers. In one thread, the two have to take turns.
Result<MacAddress> Resolve(Host& asker, Local local, const IpAddress& peer, Host& other);

struct Connection {
  QueuePair from;
  QueuePair to;
};

// Each end is told the other's IP address, and has to find its MAC address.
Connection ConnectByIp(Host& from, Host& to, Local local, ConnectionOptions options = {},
                       Service service = Service::kReliable);

}  // namespace skerry::network_tests
