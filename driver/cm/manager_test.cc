// Two managers against each other, on a link that works.
#include <algorithm>

#include "driver/cm/testing/link.h"
#include "driver/cm/timing.h"

namespace skerry::cm {
namespace {

using namespace std::chrono_literals;
using enum EventKind;

constexpr int StatusOf(Reason reason) { return static_cast<int>(reason); }

class ManagerTest : public LinkTest {
 protected:
  Record& Request(Service service = Service::kReliable, QpNumber qpn = QpNumber{0x111}) {
    Record& record = client_.RouteTo(server_.ip, service);
    client_.manager.Connect(record, {.qpn = qpn}).value();
    Settle();
    return record;
  }
};

TEST_F(ManagerTest, CarriesCongestionTermsAndKeepsThemFromAStranger) {
  const auto heard = [](Host& host, Record& record) {
    return host.manager.QpAttributes(record, QpState::kReadyToSend)->peer.congestion;
  };
  server_.Listen();
  server_.proposal = {.slot = 2, .probes = false};
  client_.proposal = {.slot = 5, .probes = true};
  const Ends skerries = Connect();
  EXPECT_EQ(heard(client_, skerries.client), server_.proposal);
  EXPECT_EQ(heard(server_, skerries.server), client_.proposal);

  server_.TakeAll();
  client_.proposal = {};  // Which puts no options on the wire, as soft-RoCE does.
  const Ends strangers = Connect(QpNumber{0x112});
  EXPECT_EQ(heard(client_, strangers.client), CongestionTerms{});
  EXPECT_EQ(heard(server_, strangers.server), CongestionTerms{});
}

TEST_F(ManagerTest, TellsEachEndAllThatTheOtherSaid) {
  Record& listener = server_.Listen();
  ASSERT_TRUE(server_.manager.SetOption(listener, Option::kAckTimeout, 9));
  Record& client = client_.RouteTo(server_.ipv6);
  ASSERT_TRUE(client_.manager.SetOption(client, Option::kTypeOfService, 0xB8));

  ASSERT_TRUE(client_.manager.Connect(
      client, {QpNumber{0x111}, 0, 2, 3, 4, 5, true, false, Data(kConnectDataBytes)}));
  Settle();
  const Event request = server_.Take(kConnectRequest);
  Record& server = server_.Of(request.id);
  ASSERT_TRUE(server_.manager.Accept(
      server, {QpNumber{0x222}, 0, 3, 1, 0, 6, false, true, Data(kAcceptDataBytes, 9)}));
  Settle();
  const Event response = client_.Take(kConnectResponse);
  ASSERT_TRUE(client_.manager.Establish(client));

  EXPECT_EQ(Wire(), "REQ REP RTU");
  EXPECT_EQ(server_.Take(kEstablished).id, server.id);
  EXPECT_EQ(request.listener, listener.id);
  EXPECT_EQ(request.parameters,
            (Parameters{QpNumber{0x111}, 0, 3, 2, 4, 5, true, false, Data(kConnectDataBytes)}));
  EXPECT_EQ(response.parameters,
            (Parameters{QpNumber{0x222}, 0, 1, 3, 0, 6, false, true, Data(kAcceptDataBytes, 9)}));
  EXPECT_EQ(request.route.peer, client.route.local);
  EXPECT_EQ(request.route.local, client.route.peer);
  const QueuePairAttributes active = *client_.manager.QpAttributes(client, QpState::kReadyToSend);
  const QueuePairAttributes passive = *server_.manager.QpAttributes(server, QpState::kReadyToSend);
  EXPECT_EQ(active.peer, (Endpoint{server_.mac, server_.ipv6, QpNumber{0x222}, passive.send_psn}));
  EXPECT_EQ(passive.peer, (Endpoint{client_.mac, client_.ipv6, QpNumber{0x111}, active.send_psn}));
  const auto numbers = [](const ConnectionOptions& c) {
    return std::vector{c.timeout,       c.retry_count,  c.rnr_retry,
                       c.max_reads_out, c.max_reads_in, c.traffic_class};
  };
  EXPECT_EQ(numbers(active.connection), (std::vector{kAckTimeoutCode, 4U, 6U, 3U, 1U, 0xB8U}));
  EXPECT_EQ(numbers(passive.connection), (std::vector{9U, 4U, 5U, 1U, 3U, 0xB8U}));
}

TEST_F(ManagerTest, DisconnectsWaitsAndThenHasNoTimer) {
  server_.Listen();
  const Ends ends = Connect();

  ASSERT_TRUE(server_.manager.Disconnect(ends.server));
  EXPECT_EQ(Wire(), "DREQ DREP");
  ASSERT_TRUE(client_.manager.Disconnect(ends.client) && client_.manager.Disconnect(ends.client));
  RunFor(1min);

  EXPECT_EQ(Wire(), "");
  for (Host* host : {&client_, &server_}) {
    EXPECT_EQ(host->TakeAll(), (Kinds{kDisconnected, kTimeWaitExit}));
    EXPECT_EQ(host->manager.NextDeadline(), BusTime::max());
  }
}

TEST_F(ManagerTest, DisconnectsOnceWhenBothEndsDoAtTheSameTime) {
  server_.Listen();
  const Ends ends = Connect();

  ASSERT_TRUE(server_.manager.Disconnect(ends.server) && client_.manager.Disconnect(ends.client));
  RunFor(1s);

  EXPECT_EQ(Wire(), "DREQ DREQ DREP DREP");
  EXPECT_EQ(client_.TakeAll(), Kinds{kDisconnected});
  EXPECT_EQ(server_.TakeAll(), Kinds{kDisconnected});
}

TEST_F(ManagerTest, RefusesWhenNobodyListens) {
  Request();
  EXPECT_EQ(client_.Take(kRejected).status, StatusOf(Reason::kInvalidServiceId));
  Request(Service::kDatagram);
  EXPECT_EQ(client_.Take(kUnreachable).status, 1);
}

TEST_F(ManagerTest, GivesAServerThatItIsConnectedToTimeToListenAgain) {
  using std::chrono::seconds;
  Record& listener = server_.Listen();
  Connect(QpNumber{0x222});
  ASSERT_TRUE(server_.manager.Destroy(listener));

  Request();
  RunFor(seconds{4});
  EXPECT_EQ(client_.TakeAll(), Kinds());
  RunFor(seconds{1});
  EXPECT_EQ(client_.Take(kRejected).status, StatusOf(Reason::kInvalidServiceId));

  Request();
  server_.Listen();
  RunFor(seconds{1});
  EXPECT_EQ(server_.TakeAll(), Kinds{kConnectRequest});
}

TEST_F(ManagerTest, CarriesARejectionsPrivateDataEitherWay) {
  server_.Listen();
  Request();
  ASSERT_TRUE(
      server_.manager.Reject(server_.TakeRequest(), Reason::kConsumer, Data(kRejectDataBytes)));
  EXPECT_EQ(Wire(), "REQ REJ");
  EXPECT_EQ(client_.Take(kRejected).parameters.private_data, Data(kRejectDataBytes));

  Record& client = Request();
  ASSERT_TRUE(server_.manager.Accept(server_.TakeRequest(), {}));
  Settle();
  ASSERT_TRUE(client_.manager.Reject(client, Reason::kVendorOption, {7}));
  EXPECT_EQ(Wire(), "REQ REP REJ");
  const Event event = server_.Take(kRejected);
  EXPECT_EQ(event.status, StatusOf(Reason::kVendorOption));
  EXPECT_EQ(event.parameters.private_data.at(0), 7);
}

TEST_F(ManagerTest, LooksUpADatagramService) {
  server_.Listen(Service::kDatagram);
  Record& client = client_.RouteTo(server_.ip, Service::kDatagram);
  ASSERT_TRUE(client_.manager.Connect(client, {.private_data = Data(kLookupDataBytes)}));
  Settle();
  const Event request = server_.Take(kConnectRequest);
  ASSERT_TRUE(server_.manager.Accept(
      server_.Of(request.id), {.qpn = QpNumber{0x222}, .private_data = Data(kAnswerDataBytes, 5)}));

  EXPECT_EQ(Wire(), "SIDR_REQ SIDR_REP");
  EXPECT_EQ(request.parameters.private_data, Data(kLookupDataBytes));
  EXPECT_EQ(client_.Take(kEstablished).parameters,
            (Parameters{.qpn = QpNumber{0x222},
                        .qkey = kDatagramQkey,
                        .private_data = Data(kAnswerDataBytes, 5)}));
  EXPECT_EQ(client_.manager.QpAttributes(client, QpState::kInit)->connection.qkey, kDatagramQkey);

  Request(Service::kDatagram);
  ASSERT_TRUE(server_.manager.Destroy(server_.TakeRequest()));
  Settle();
  EXPECT_EQ(client_.Take(kUnreachable).status, 2);
}

TEST_F(ManagerTest, ServesARequestBeyondTheBacklogWhenItIsRepeated) {
  server_.Listen(Service::kReliable, /*backlog=*/1);
  Request(Service::kReliable, QpNumber{1});
  Request(Service::kReliable, QpNumber{2});

  EXPECT_EQ(server_.TakeAll(), Kinds{kConnectRequest});
  RunFor(kResendInterval);
  EXPECT_EQ(server_.Take(kConnectRequest).parameters.qpn, QpNumber{2});
  EXPECT_EQ(client_.TakeAll(), Kinds());
}

TEST_F(ManagerTest, WaitsForASlowProgramAtEitherEndButNotForEver) {
  server_.Listen();
  Record& client = Request();
  RunFor(100s);
  ASSERT_TRUE(server_.manager.Accept(server_.TakeRequest(), {}));
  RunFor(100s);
  ASSERT_TRUE(client_.manager.Establish(client));
  Settle();
  EXPECT_EQ(client_.TakeAll(), Kinds{kConnectResponse});
  EXPECT_EQ(server_.TakeAll(), Kinds{kEstablished});

  Request(Service::kReliable, QpNumber{2});
  RunFor(kLongestWait);
  EXPECT_EQ(client_.TakeAll(), Kinds{kUnreachable});
  EXPECT_EQ(server_.TakeAll(), (Kinds{kConnectRequest, kRejected}));
}

TEST_F(ManagerTest, RejectsAndDisconnectsForAnOwnerThatGoesAway) {
  server_.Listen();
  Connect(QpNumber{1});
  Request(Service::kReliable, QpNumber{2});
  server_.TakeRequest();
  Request(Service::kReliable, QpNumber{3});  // The owner never hears of this one.

  server_.manager.RemoveOwner(server_.owner);
  Settle();

  Kinds kinds = client_.TakeAll();
  std::ranges::sort(kinds);
  EXPECT_EQ(kinds, (Kinds{kRejected, kRejected, kDisconnected}));
}

TEST_F(ManagerTest, TakesUnseenRequestsAwayWithTheirListener) {
  Record& listener = server_.Listen();
  Request();

  ASSERT_TRUE(server_.manager.Destroy(listener));
  Settle();

  EXPECT_EQ(server_.TakeAll(), Kinds());
  EXPECT_EQ(client_.Take(kRejected).status, StatusOf(Reason::kConsumer));
}

TEST_F(ManagerTest, WithdrawsTheRequestOfAnIdThatIsDestroyed) {
  server_.Listen();
  ASSERT_TRUE(client_.manager.Destroy(Request()));
  Settle();

  Record& server = server_.TakeRequest();
  EXPECT_EQ(server_.Take(kRejected).status, StatusOf(Reason::kTimeout));
  EXPECT_FALSE(server_.manager.Accept(server, {}));
}

TEST_F(ManagerTest, EndsAStaleConnectionWhoseQueuePairIsOfferedAgain) {
  server_.Listen();
  Connect(QpNumber{0x111});

  Request(Service::kReliable, QpNumber{0x111});

  EXPECT_EQ(server_.TakeAll(), Kinds{kDisconnected});
  client_.Take(kDisconnected);
  EXPECT_EQ(client_.Take(kRejected).status, StatusOf(Reason::kStaleConnection));
  EXPECT_EQ(Connect(QpNumber{0x111}).server.state, State::kEstablished);
}

TEST_F(ManagerTest, HoldsARequestUntilItsSendersMacAddressIsKnown) {
  server_.Listen();
  server_.neighbours = Host::Neighbours::kSought;
  Request();
  EXPECT_EQ(server_.TakeAll(), Kinds());

  server_.neighbours = Host::Neighbours::kKnown;
  Settle();
  EXPECT_EQ(server_.Take(kConnectRequest).route.next_hop, client_.mac);
}

class SmallMtuTest : public LinkTest {
 protected:
  SmallMtuTest() : LinkTest(Mtu::k1024) {}
};

TEST_F(SmallMtuTest, AgreesOnTheSmallerPortsMtuThoughEveryMessageComesTwice) {
  copies_ = [](const Message& /*message*/) { return 2; };
  server_.Listen();

  const Ends ends = Connect();

  EXPECT_EQ(ends.client.route.mtu, Mtu::k1024);
  EXPECT_EQ(ends.server.route.mtu, Mtu::k1024);
}

}  // namespace
}  // namespace skerry::cm
