// Ids, ports and address resolution.
#include <cerrno>
#include <set>

#include "driver/cm/testing/link.h"

namespace skerry::cm {
namespace {

using namespace std::chrono_literals;
using enum EventKind;

template <typename T>
std::optional<ErrorCode> CodeOf(const Result<T>& outcome) {
  return outcome ? std::nullopt : std::optional(outcome.error().code());
}

class AddressesTest : public LinkTest {
 protected:
  Record& With(Option option) {
    Record& record = server_.Create();
    manager_.SetOption(record, option, 1).value();
    return record;
  }
  bool Binds(Record& record, const char* ip) { return manager_.Bind(record, {Ip(ip), kPort}).ok(); }
  bool Binds(const char* ip) { return Binds(server_.Create(), ip); }

  Manager& manager_ = server_.manager;
};

TEST_F(AddressesTest, GivesAPortOfAnAddressOnceInEachSpace) {
  Record& first = server_.Create();
  ASSERT_TRUE(Binds(first, "10.0.0.2"));

  EXPECT_EQ(CodeOf(manager_.Bind(server_.Create(), {server_.ip, kPort})), ErrorCode::kBusy);
  EXPECT_FALSE(Binds("0.0.0.0"));
  EXPECT_FALSE(Binds("::"));
  EXPECT_TRUE(Binds(server_.Create(Service::kDatagram), "10.0.0.2"));
  EXPECT_TRUE(Binds(With(Option::kOneFamily), "::"));
  EXPECT_FALSE(Binds("fd00::2"));
  EXPECT_EQ(CodeOf(manager_.Bind(server_.Create(), {client_.ip})), ErrorCode::kInvalidArgument);
  ASSERT_TRUE(manager_.Destroy(first));
  EXPECT_TRUE(Binds("0.0.0.0"));
}

TEST_F(AddressesTest, SharesAPortAmongThoseThatAskUntilOneWouldListen) {
  Record& first = With(Option::kReuseAddress);
  Record& second = With(Option::kReuseAddress);
  ASSERT_TRUE(Binds(first, "0.0.0.0") && Binds(second, "10.0.0.2"));

  EXPECT_FALSE(Binds("10.0.0.2"));
  EXPECT_EQ(CodeOf(manager_.Listen(first, 0)), ErrorCode::kBusy);
  ASSERT_TRUE(manager_.Destroy(second));
  EXPECT_TRUE(manager_.Listen(first, 0));
  EXPECT_FALSE(Binds(With(Option::kReuseAddress), "10.0.0.2"));
}

TEST_F(AddressesTest, SkipsATakenPortWhenItChoosesOne) {
  const std::uint16_t first = *manager_.Bind(server_.Create(), {});
  ASSERT_TRUE(manager_.Bind(server_.Create(), {.port = static_cast<std::uint16_t>(first + 1)}));

  EXPECT_GE(first, 32768);
  EXPECT_EQ(*manager_.Bind(server_.Create(), {server_.ip}), first + 2);
}

TEST_F(AddressesTest, FreesAListenersPortWhileItsConnectionsLive) {
  Record& listener = server_.Listen();
  Connect();

  ASSERT_TRUE(manager_.Destroy(listener));

  EXPECT_EQ(Wire(), "");
  EXPECT_TRUE(Binds("::"));
}

TEST_F(AddressesTest, ResolvesOnceTheNeighbourAnswersAndMayTryAgainIfItDoesNot) {
  Record& record = server_.Create();
  server_.neighbours = Host::Neighbours::kSought;
  ASSERT_TRUE(manager_.ResolveAddress(record, {client_.ipv6, 9}, 500ms));
  RunFor(499ms);
  EXPECT_EQ(server_.TakeAll(), Kinds());
  RunFor(1ms);
  EXPECT_EQ(server_.Take(kAddressError).status, -ETIMEDOUT);

  server_.neighbours = Host::Neighbours::kSilent;
  for (int tries = 0; tries < 3; ++tries) {
    ASSERT_TRUE(manager_.ResolveAddress(record, {client_.ipv6, 9}, 500ms));
  }
  EXPECT_EQ(server_.Take(kAddressError).status, -EHOSTUNREACH);

  server_.neighbours = Host::Neighbours::kSought;
  ASSERT_TRUE(manager_.ResolveAddress(record, {client_.ipv6, 9}, 500ms));
  server_.neighbours = Host::Neighbours::kKnown;
  RunFor(1s);
  const Route route = server_.Take(kAddressResolved).route;
  EXPECT_EQ(route.next_hop, client_.mac);
  EXPECT_EQ(route.local.ip, server_.ipv6);
  EXPECT_EQ(route.local_address, 1U);
  EXPECT_EQ(server_.TakeAll(), Kinds());
}

TEST_F(AddressesTest, TakesAWildcardOrLoopbackPeerForItself) {
  EXPECT_EQ(server_.RouteTo(Ip("0.0.0.0")).route.peer.ip, server_.ip);
  EXPECT_EQ(server_.RouteTo(Ip("127.0.0.1")).route.peer.ip, server_.ip);
  EXPECT_EQ(server_.RouteTo(Ip("::1")).route.peer.ip, server_.ipv6);
}

TEST_F(AddressesTest, ResolvesAGroupAtOnceAndDoesNotConnectToIt) {
  server_.neighbours = Host::Neighbours::kSilent;
  Record& record = server_.RouteTo(Ip("ff0e::102"), Service::kDatagram);

  EXPECT_EQ(record.route.next_hop.ToString(), "33:33:00:00:01:02");
  EXPECT_EQ(CodeOf(manager_.Connect(record, {})), ErrorCode::kInvalidArgument);
}

TEST_F(AddressesTest, RefusesBadArgumentsAndCallsOutOfTurn) {
  using enum ErrorCode;
  Record& idle = server_.Create();
  Record& routed = server_.RouteTo(client_.ip);

  EXPECT_EQ(CodeOf(manager_.Find(manager_.AddOwner(), idle.id)), kNotFound);
  EXPECT_EQ(CodeOf(manager_.Create(server_.owner, PortSpace::kTcp, Service::kDatagram)),
            kInvalidArgument);
  EXPECT_EQ(CodeOf(manager_.Create(server_.owner, PortSpace::kIb, Service::kRaw)),
            kInvalidArgument);
  EXPECT_EQ(CodeOf(manager_.SetOption(idle, Option::kAckTimeout, 32)), kInvalidArgument);
  EXPECT_EQ(CodeOf(manager_.SetOption(idle, Option{9}, 0)), kInvalidArgument);
  EXPECT_EQ(CodeOf(manager_.Connect(routed, {.initiator_depth = 129})), kInvalidArgument);
  EXPECT_EQ(CodeOf(manager_.Connect(routed, {.private_data = Data(kConnectDataBytes + 1)})),
            kInvalidArgument);
  for (const Result<void>& outcome :
       {manager_.ResolveRoute(idle), manager_.Connect(idle, {}), manager_.Accept(routed, {}),
        manager_.Establish(routed), manager_.Reject(routed, Reason::kConsumer, {}),
        manager_.Notify(routed), manager_.Disconnect(routed), manager_.Listen(routed, 0)}) {
    EXPECT_EQ(CodeOf(outcome), kWrongState);
  }
  EXPECT_EQ(CodeOf(manager_.QpAttributes(routed, QpState::kReadyToReceive)), kWrongState);
  EXPECT_EQ(Wire(), "");
}

TEST_F(AddressesTest, LetsNoOwnerTakeAllIds) {
  std::set<Id> ids;
  while (const Result<Id> id =
             manager_.Create(server_.owner, PortSpace::kTcp, Service::kReliable)) {
    ids.insert(*id);
  }

  EXPECT_EQ(ids.size(), Manager::kMaxIdsOfAnOwner);
  EXPECT_TRUE(manager_.Create(manager_.AddOwner(), PortSpace::kTcp, Service::kReliable));
}

}  // namespace
}  // namespace skerry::cm
