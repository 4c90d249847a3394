// Two managers against each other, on a link that loses and duplicates.
#include <cerrno>
#include <map>
#include <random>

#include "driver/cm/testing/link.h"
#include "driver/cm/timing.h"

namespace skerry::cm {
namespace {

using namespace std::chrono_literals;
using enum EventKind;

struct Story {
  Service service = Service::kReliable;
  bool accepts = true;
  BusTime thinking{};  // Before each program answers an event.
  Kinds client;
  Kinds server;
};

std::vector<Story> Stories() {
  const Kinds client{kConnectResponse, kDisconnected, kTimeWaitExit};
  const Kinds server{kConnectRequest, kEstablished, kDisconnected, kTimeWaitExit};
  return {{Service::kReliable, true, 0s, client, server},
          {Service::kReliable, true, 600ms, client, server},  // With MRAs.
          {Service::kReliable, false, 0s, {kRejected}, {kConnectRequest}},
          {Service::kDatagram, true, 0s, {kEstablished}, {kConnectRequest}},
          {Service::kDatagram, false, 600ms, {kUnreachable}, {kConnectRequest}}};
}

// Two programs that connect, disconnect at once, and note their events.
class Play : public LinkTest {
 public:
  // `copies` hears each message's place among those sent. Gives how many there were.
  std::size_t Run(const Story& story, const std::function<int(std::size_t)>& copies) {
    copies_ = [&](const Message& /*message*/) { return copies(sent_.size() - 1); };
    server_.Listen(story.service);
    client_.manager.Connect(client_.RouteTo(server_.ip, story.service), {}).value();
    std::map<Host*, Kinds> seen;
    while (now_ < 20s) {
      RunFor(100ms);
      for (Host* host : {&client_, &server_}) {
        while (const std::optional<Event> event = host->manager.TakeEvent(host->owner)) {
          seen[host].push_back(event->kind);
          EXPECT_GE(event->status, 0);
          RunFor(story.thinking);
          Answer(story, host->manager, host->Of(event->id), event->kind);
        }
      }
    }
    EXPECT_EQ(seen[&client_], story.client) << Wire();
    EXPECT_EQ(seen[&server_], story.server);
    return sent_.size();
  }

 private:
  void TestBody() override {}

  static void Answer(const Story& story, Manager& manager, Record& record, EventKind kind) {
    if (kind == kConnectRequest) {
      EXPECT_TRUE(story.accepts ? manager.Accept(record, {.qpn = QpNumber{5}})
                                : manager.Reject(record, Reason::kConsumer, {}));
    } else if (kind == kConnectResponse) {
      EXPECT_TRUE(manager.Establish(record) && manager.Disconnect(record));
    } else if (kind == kDisconnected) {
      EXPECT_TRUE(manager.Disconnect(record));
    }
  }
};

TEST(LossTest, GivesTheSameEventsWithEachMessageLostOrDuplicatedInTurn) {
  for (const Story& story : Stories()) {
    const std::size_t messages = Play().Run(story, [](std::size_t /*place*/) { return 1; });
    ASSERT_GE(messages, 2U);
    for (std::size_t victim = 0; victim < messages; ++victim) {
      for (const int copies : {0, 2}) {
        SCOPED_TRACE(testing::Message() << copies << " copies of message " << victim);
        Play().Run(story, [&](std::size_t place) { return place == victim ? copies : 1; });
      }
    }
  }
}

TEST(LossTest, GivesTheSameEventsWhenAFifthIsLostAndAFifthDuplicated) {
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    for (const Story& story : Stories()) {
      Play().Run(story, [&](std::size_t /*place*/) { return (random() % 5 + 2) / 3; });
    }
  }
}

class SilenceTest : public LinkTest {
 protected:
  template <typename Body>
  void Lose() {
    copies_ = [](const Message& message) {
      return std::holds_alternative<Body>(message.body) ? 0 : 1;
    };
  }

  // The client has the REP, and has sent its RTU.
  Ends ConnectAsFarAsTheLinkAllows() {
    server_.Listen();
    Record& client = client_.RouteTo(server_.ip);
    client_.manager.Connect(client, {}).value();
    Settle();
    Record& server = server_.TakeRequest();
    server_.manager.Accept(server, {.qpn = QpNumber{5}}).value();
    Settle();
    client_.Take(kConnectResponse);
    client_.manager.Establish(client).value();
    Settle();
    return {client, server};
  }
};

TEST_F(SilenceTest, GivesUpOnASilentPeerAfterSixteenTries) {
  copies_ = [](const Message& /*message*/) { return 0; };
  for (const Service service : {Service::kReliable, Service::kDatagram}) {
    ASSERT_TRUE(client_.manager.Connect(client_.RouteTo(server_.ip, service), {}));
    RunFor(8500ms);
    EXPECT_EQ(client_.TakeAll(), Kinds());
    RunFor(100ms);
    EXPECT_EQ(client_.Take(kUnreachable).status, -ETIMEDOUT);
  }
  EXPECT_EQ(client_.manager.counters().resent, 2 * 15U);
}

TEST_F(SilenceTest, DisconnectsFromAPeerThatHasVanished) {
  const Ends ends = ConnectAsFarAsTheLinkAllows();
  Lose<Dreq>();

  ASSERT_TRUE(client_.manager.Disconnect(ends.client));
  RunFor(kPatience);

  EXPECT_EQ(client_.Take(kDisconnected).status, -ETIMEDOUT);
}

TEST_F(SilenceTest, TakesTrafficForTheRtu) {
  Lose<Rtu>();
  const Ends ends = ConnectAsFarAsTheLinkAllows();
  server_.manager.NoticeTraffic(QpNumber{6});
  EXPECT_EQ(server_.TakeAll(), Kinds());

  server_.manager.NoticeTraffic(QpNumber{5});
  RunFor(2 * kPatience);

  EXPECT_EQ(server_.TakeAll(), Kinds{kEstablished});
  EXPECT_EQ(Wire(), "REQ REP RTU");
  EXPECT_EQ(server_.manager.Notify(ends.server).error().code(), ErrorCode::kBusy);
}

TEST_F(SilenceTest, TellsBothEndsWhenNoRtuEverArrives) {
  Lose<Rtu>();
  ConnectAsFarAsTheLinkAllows();

  RunFor(kPatience);

  EXPECT_EQ(server_.TakeAll(), Kinds{kUnreachable});
  EXPECT_EQ(client_.TakeAll(), Kinds{kRejected});
}

TEST_F(SilenceTest, RepeatsTheDreqOfAnOwnerThatIsGone) {
  ConnectAsFarAsTheLinkAllows();
  Lose<Dreq>();
  client_.manager.RemoveOwner(client_.owner);
  Settle();

  Lose<Req>();
  RunFor(kResendInterval);

  EXPECT_EQ(server_.TakeAll(), (Kinds{kEstablished, kDisconnected}));
}

TEST_F(SilenceTest, LetsNoLateCopyOfAnyMessageRaiseAnEvent) {
  const Ends ends = ConnectAsFarAsTheLinkAllows();
  ASSERT_TRUE(client_.manager.Disconnect(ends.client));
  ASSERT_EQ(Wire(), "REQ REP RTU DREQ DREP");
  ASSERT_TRUE(server_.manager.Destroy(ends.server));
  client_.TakeAll();

  for (const Message& message : std::vector(sent_)) {
    const bool servers =
        std::holds_alternative<Rep>(message.body) || std::holds_alternative<Drep>(message.body);
    Inject(servers ? client_ : server_, message);
  }

  EXPECT_EQ(client_.TakeAll(), Kinds());
  EXPECT_EQ(server_.TakeAll(), Kinds());
}

}  // namespace
}  // namespace skerry::cm
