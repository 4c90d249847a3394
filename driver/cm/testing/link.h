#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "driver/cm/manager.h"

namespace skerry::cm {

using Kinds = std::vector<EventKind>;

inline constexpr std::uint16_t kPort = 7174;

IpAddress Ip(const std::string& text);
// Bytes that differ from their neighbours, and none of which is 0.
std::vector<std::uint8_t> Data(std::size_t size, std::uint8_t first = 1);

// A manager with one owner. Host n has 10.0.0.n and fd00::n.
struct Host {
  explicit Host(std::uint8_t number, Mtu mtu = Mtu::k4096);

  Record& Create(Service service = Service::kReliable);
  Record& Listen(Service service = Service::kReliable, std::uint32_t backlog = 0);
  // Is ready to connect, and its events so far have been taken.
  Record& RouteTo(const IpAddress& peer, Service service = Service::kReliable);

  // The next event, which must be of this kind.
  Event Take(EventKind kind);
  Record& TakeRequest() { return Of(Take(EventKind::kConnectRequest).id); }
  Kinds TakeAll();
  Record& Of(Id id) { return *manager.Find(owner, id).value(); }

  const MacAddress mac;
  const IpAddress ip;
  const IpAddress ipv6;
  // What a search for a neighbour gives.
  enum class Neighbours { kKnown, kSought, kSilent } neighbours = Neighbours::kKnown;
  CongestionTerms proposal{};
  Manager manager;
  Owner owner = manager.AddOwner();
};

// Two hosts on a link without delay.
class LinkTest : public testing::Test {
 protected:
  explicit LinkTest(Mtu servers_mtu = Mtu::k4096) : server_(2, servers_mtu) {}

  // Carries datagrams until none is left.
  void Settle();
  // The same at every deadline.
  void RunFor(BusTime duration);
  // The names of the messages sent since the last call, as in "REQ REP RTU".
  std::string Wire();
  // As if the other host had sent it.
  void Inject(Host& to, const Message& message);

  struct Ends {
    Record& client;
    Record& server;
  };
  // Connects a new id of the client's to the server's listener.
  Ends Connect(QpNumber client_qpn = QpNumber{0x111});

  Host client_{1};
  Host server_;
  BusTime now_{};
  // How many copies of a message arrive.
  std::function<int(const Message&)> copies_ = [](const Message& /*message*/) { return 1; };
  std::vector<Message> sent_;

 private:
  bool Carry(Host& from);

  std::size_t named_ = 0;
};

}  // namespace skerry::cm
