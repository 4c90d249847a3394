#include "tests/network/host.h"

#include <chrono>
#include <stdexcept>

#include "sim/open.h"
#include "tests/support/must.h"

namespace skerry::network_tests {
namespace {

using cosim::Must;
using namespace std::chrono_literals;

constexpr MemoryOptions kOpenMemory{.remote_write = true,
                                    .remote_read = true,
                                    .remote_atomic = true,
                                    .bindable = true,
                                    .virtual_address = Host::kMemoryAddress};

void ConnectEnd(Host& host, QueuePair& qp, Host& peer_host, Endpoint peer, Local local,
                const ConnectionOptions& options) {
  peer.mac = Must(Resolve(host, local, peer.ip, peer_host));
  Must(qp.Connect(peer, options));
}

}  // namespace

IpAddress Ip(const std::string& text) { return Must(IpAddress::Parse(text)); }

sim::FabricOptions Plan(int nics) {
  sim::FabricOptions plan{.nics = nics};
  for (int nic = 0; nic < nics; ++nic) {
    const std::string x = std::to_string(nic + 1);
    plan.setups.push_back({.addresses = {{Ip("fd00::" + x), 64},
                                         {Ip("10.0.0." + x), 24},
                                         {Ip("fd07::" + x), 64, kVlan},
                                         {Ip("10.7.0." + x), 24, kVlan}}});
  }
  return plan;
}

Host::Host(sim::Fabric& fabric, int nic)
    : bus_(fabric.bus(nic)),
      device_(Must(Device::Open(bus_, sim::DeviceOptionsOf(fabric, nic)))),
      domain_(Must(ProtectionDomain::Create(device_))),
      memory_(Must(MemoryRegion::Allocate(domain_, kMemoryBytes, kOpenMemory))),
      completions_(Must(CompletionQueue::Create(device_))) {}

std::uint64_t Host::Count(const char* counter) const { return Must(device_.ReadCounter(counter)); }

QueuePair Host::NewQueuePair(Service service) {
  return Must(QueuePair::Create(domain_, completions_, {.service = service}));
}

Completion Host::Await() {
  const std::optional<Completion> completion = completions_.Wait(10ms);
  if (!completion || !completion->ok()) {
    throw std::runtime_error(completion ? ToString(completion->status) : "no completion came");
  }
  return *completion;
}

Result<MacAddress> Resolve(Host& asker, Local local, const IpAddress& peer, Host& other) {
  const BusTime start = asker.bus().Now();
  while (true) {
    const BusTime waited = asker.bus().Now() - start;
    Result<MacAddress> mac = asker.device().Resolve(peer, local, 5us + waited / 16);
    if (mac.ok() || mac.error().code() != ErrorCode::kTimeout || waited > 10s) {
      return mac;
    }
    Must(other.device().AnswerNeighbours());
  }
}

Connection ConnectByIp(Host& from, Host& to, Local local, ConnectionOptions options,
                       Service service) {
  options.local_address = local;
  Connection ends{from.NewQueuePair(service), to.NewQueuePair(service)};
  ConnectEnd(from, ends.from, to, Must(ends.to.EndpointAt(local)), local, options);
  ConnectEnd(to, ends.to, from, Must(ends.from.EndpointAt(local)), local, options);
  return ends;
}

}  // namespace skerry::network_tests
