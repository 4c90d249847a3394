#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "driver/cm/connections.h"
#include "driver/skerry.h"
#include "tests/support/must.h"

namespace skerry::connection_tests {

using cosim::Must;

inline constexpr std::uint16_t kPort = 7174;

// A program that uses the connection manager as librdmacm's do, with one queue pair.
struct Peer {
  Peer(Device opened, std::shared_ptr<cm::Connections> manager, Service kind = Service::kReliable);

  // The next event, which must be of this kind.
  cm::Event Await(cm::EventKind kind);
  void Listen();
  // Resolves the address and the route, and asks.
  void Connect(const IpAddress& server);
  // Takes the queue pair to `last`, step by step, as the connection manager says.
  void Advance(QpState last);
  // Whether a SEND brings fresh bytes to `other`.
  bool Reaches(Peer& other, const Destination& to = {});

  Device device;
  std::shared_ptr<cm::Connections> connections;
  const Service service;
  ProtectionDomain domain = Must(ProtectionDomain::Create(device));
  MemoryRegion memory = Must(MemoryRegion::Allocate(domain, 4096));
  CompletionQueue completions = Must(CompletionQueue::Create(device));
  QueuePair qp = Must(QueuePair::Create(domain, completions, {.service = service}));
  cm::Id id{};

  // A wait goes in steps, and calls `meanwhile` between them.
  std::chrono::nanoseconds patience = std::chrono::seconds{100};
  std::function<void()> meanwhile = [] {};
};

// All the way to the server's kEstablished.
void Connect(Peer& client, Peer& server, const IpAddress& address);

}  // namespace skerry::connection_tests
