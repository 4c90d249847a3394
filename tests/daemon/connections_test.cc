// The connection manager, as a daemon's clients reach it.

#include <map>
#include <thread>

#include "tests/connections/peer.h"
#include "tests/daemon/clients.h"

namespace skerry::daemon_test {
namespace {

using namespace std::chrono_literals;
using connection_tests::Peer;
using enum cm::EventKind;

Peer PeerOn(std::string_view name) {
  return {Must(Device::Open(name)), Must(cm::Connections::Open(name))};
}

TEST_F(DaemonTest, ConnectsByAddressAndCountsItsDatagrams) {
  Peer client = PeerOn("skerry0");
  Peer server = PeerOn("skerry1");
  server.Listen();

  Connect(client, server, server.device.ip());

  EXPECT_TRUE(client.Reaches(server) && server.Reaches(client));
  EXPECT_EQ(Must(server.connections->Query(server.id)).peer,
            Must(client.connections->Query(client.id)).local);
  std::map<std::string_view, std::uint64_t> counters;
  for (const Counter& counter : Must(server.device.ReadCounters())) {
    counters[counter.name] = counter.value;
  }
  EXPECT_GE(counters.at("cm_received"), 2U);
  EXPECT_EQ(counters.at("cm_malformed"), 0U);
}

TEST_F(DaemonTest, MakesTheConnectionEventsDescriptorReadableWhileOneWaits) {
  Peer peer = PeerOn("skerry0");
  cm::Connections& connections = *peer.connections;
  const int descriptor = connections.event_fd().value();
  const cm::Id id = Must(connections.Create(cm::PortSpace::kTcp, Service::kReliable));
  EXPECT_FALSE(IsReadable(descriptor));

  Must(connections.ResolveAddress(id, {peer.device.ip(), 1}, 1s));
  Must(connections.ResolveRoute(id));

  for (const cm::EventKind kind : {kAddressResolved, kRouteResolved}) {
    EXPECT_TRUE(IsReadable(descriptor));
    EXPECT_EQ(Must(connections.WaitForEvent(0s)).value().kind, kind);
  }
  EXPECT_FALSE(IsReadable(descriptor));
  daemon_.process().Kill();
  EXPECT_TRUE(IsReadable(descriptor, kPatience));
  EXPECT_EQ(connections.WaitForEvent(0s).error().code(), ErrorCode::kDeviceFailure);
}

TEST_F(DaemonTest, DisconnectsForAKilledProcessOfTheSameNicAndFreesItsPort) {
  Child victim([](const Line& line) {
    Peer server = PeerOn("skerry0");
    server.Listen();
    line.Say(true);
    Must(server.connections->Accept(server.Await(kConnectRequest).id, {}));
    server.Await(kEstablished);
    line.Say(true);
    std::this_thread::sleep_for(kPatience);
  });
  Peer client = PeerOn("skerry0");
  victim->Hear<bool>();
  client.Connect(client.device.ip());
  client.Await(kConnectResponse);
  Must(client.connections->Establish(client.id));
  victim->Hear<bool>();
  EXPECT_THROW(client.Listen(), std::runtime_error);

  victim.Kill();

  EXPECT_EQ(client.Await(kDisconnected).status, 0);
  EXPECT_NO_THROW(client.Listen());
}

TEST_F(DaemonTest, KeepsConnectionIdsFromOtherOwnersAndFromForkedChildren) {
  const auto mine = Must(cm::Connections::Open("skerry0"));
  const cm::Id id = Must(mine->Create(cm::PortSpace::kTcp, Service::kReliable));

  Child child([&](const Line& /*line*/) {
    EXPECT_EQ(mine->Destroy(id).error().code(), ErrorCode::kDeviceFailure);
    EXPECT_EQ(Must(cm::Connections::Open("skerry0"))->Destroy(id).error().code(),
              ErrorCode::kNotFound);
  });

  EXPECT_TRUE(child.Succeeded());
  EXPECT_EQ(mine->Connect(id, {.private_data = std::vector<std::uint8_t>(1 << 20)}).error().code(),
            ErrorCode::kInvalidArgument);
  EXPECT_TRUE(mine->Destroy(id));
  EXPECT_EQ(cm::Connections::Open("mlx5_0").error().code(), ErrorCode::kNotFound);
}

}  // namespace
}  // namespace skerry::daemon_test
