// The map, and handshakes with sound peers and with others.

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <string>
#include <tuple>
#include <vector>

#include "sw/meeting/tcp.h"
#include "tests/connect/fixture.h"

namespace skerry::conn {
namespace {

using namespace std::string_literals;
using remote::Descriptor;
using enum ErrorCode;

// The encoding as docs/connect.md gives it.
const std::string kPreamble = "SKCONN\0\1"s;
enum Kind {
  kPulse,
  kFailure,
  kRequest,
  kAnswer,
  kUnknownId,
  kIdInUse,
  kReady,
  kWord,
  kWordTaken,
  kBarrier
};

std::string BigEndian(std::uint64_t number, int bytes) {
  return bytes == 0 ? "" : BigEndian(number >> 8, bytes - 1) + static_cast<char>(number);
}

std::string Message(int kind, const std::vector<std::uint64_t>& numbers = {},
                    const std::string& text = "") {
  std::string bytes = BigEndian(kind, 1) + BigEndian(text.size(), 4);
  for (const std::uint64_t number : numbers) {
    bytes += BigEndian(number, 8);
  }
  return bytes + text;
}

std::string Encoded(const Endpoint& endpoint) {
  const std::vector<std::byte> bytes = endpoint.Encode();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// No NIC of the fabric has this address.
Endpoint Stranger() {
  return {.mac = MacAddress{{2, 0, 0, 0, 0, 9}},
          .ip = IpAddress{{127, 77, 0, 9}},
          .qpn = QpNumber{9},
          .buffer = {.length = 100}};
}

std::string Offer(int kind, std::uint64_t id = 7, std::uint64_t mtu = 4096,
                  const std::string& endpoint = Encoded(Stranger())) {
  return kPreamble + Message(kind, {id, mtu, 16, 64, 1, 0}, endpoint);
}

void Say(const Descriptor& socket, const std::string& bytes) {
  (void)send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

// Until the other end closes.
std::string Hear(const Descriptor& socket) {
  std::string heard;
  std::array<char, 256> bytes{};
  for (pollfd wanted{socket.get(), POLLIN}; poll(&wanted, 1, 30'000) > 0;) {
    const ssize_t count = recv(socket.get(), bytes.data(), bytes.size(), 0);
    if (count <= 0) {
      break;
    }
    heard.append(bytes.data(), count);
  }
  return heard;
}

class HandshakeTest : public TwoMapsTest {
 protected:
  // Both maps have the id 7.
  void StartAndAdd() {
    Start();
    alice_ = Must(alices_->Add(7, 100));
    bob_ = Must(bobs_->Add(7, 100));
  }

  Descriptor CallBob(const std::string& opening) {
    Descriptor socket = Must(meeting::Call(*meeting::TcpAddress::Parse(address_, 0), {30s}, {}));
    Say(socket, opening);
    return socket;
  }

  // What Alice makes of a listener that says this and closes.
  Result<Connection*> ConnectToOneThatSays(const std::string& stream) {
    const auto listener = Must(meeting::Listener::Open({"127.0.0.1", 0}));
    auto outcome = Meanwhile([&] { return alices_->Connect(7, listener.address().ToString()); });
    const Descriptor socket = Must(listener.Accept({30s}));
    Say(socket, stream);
    shutdown(socket.get(), SHUT_WR);
    return outcome.get();
  }

  void ExpectThatTheyStillMeet() {
    EXPECT_FALSE(alice_->connected() || bob_->connected());
    EXPECT_EQ(bob_->remote(), Endpoint{});
    Meet(7);
    Must(alice_->PostSend(0, 8));
    Must(bob_->PostWrite({0, 0, 8}));
    Barrier(*alice_, *bob_);
    EXPECT_EQ(alice_->counters(), (Counters{1, 1, 1}));
    EXPECT_EQ(bob_->counters(), (Counters{1, 1, 1}));
  }

  Connection* alice_ = nullptr;
  Connection* bob_ = nullptr;
};

TEST_F(HandshakeTest, TheMapRefusesUnknownAndDuplicateIdsAndReusesItsPool) {
  StartAndAdd();
  EXPECT_TRUE(FailsWith(alices_->Add(7, 1), kInvalidArgument, "connection 7 exists already"));
  EXPECT_TRUE(FailsWith(alices_->Add(8, 0), kInvalidArgument, "buffer_bytes is 0"));
  EXPECT_FALSE(alices_->Add(8, SIZE_MAX).ok());
  EXPECT_TRUE(FailsWith(alices_->Find(8), kNotFound, "no connection 8"));
  EXPECT_TRUE(FailsWith(alices_->Remove(8), kNotFound, "no connection 8"));
  EXPECT_TRUE(FailsWith(alices_->Connect(8, address_), kNotFound, "no connection 8"));
  Must(alices_->Add(UINT32_MAX, 1));
  Must(alices_->Add(0, 1));
  EXPECT_TRUE(FailsWith(alices_->Add(1, 1), kTableFull, "capacity of 3"));

  Must(alices_->Remove(0));
  Must(alices_->Add(1, 1));

  EXPECT_THAT(alices_->ids(), testing::ElementsAre(1, 7, UINT32_MAX));
  EXPECT_EQ(Must(alices_->Find(7)), alice_);
  EXPECT_EQ(alice_->buffer().size(), 100);
}

TEST_F(HandshakeTest, BadOptionsAndAddressesAndCallsOutOfOrderAreNamed) {
  for (const auto& [options, words] : std::vector<std::pair<MapOptions, std::string>>{
           {{.capacity = 0}, "capacity is 0"},
           {{.send_depth = 1U << 31}, "send_depth is 2147483648"},
           {{.inbox_depth = 0}, "inbox_depth is 0"},
           {{.max_send_bytes = 63}, "max_send_bytes is 63"},
           {{.timeout = 0s}, "timeout"},
           {{.peer_timeout = 999ms}, "peer_timeout"},
           {{.transport = {.max_reads_in = 0}}, "max_reads_in is 0"},
           {{.transport = {.remote_write = false}}, "remote_write"}}) {
    EXPECT_TRUE(FailsWith(ConnectionMap::Create(alices_nic_, options), kInvalidArgument, words));
  }
  StartAndAdd();
  EXPECT_TRUE(FailsWith(alice_->PostWrite({0, 0, 1}), kWrongState, "it has no peer"));
  EXPECT_TRUE(FailsWith(alice_->Poll(), kWrongState, "it has no peer"));
  EXPECT_TRUE(FailsWith(alice_->Barrier(), kWrongState, "it has no peer"));
  EXPECT_TRUE(FailsWith(alices_->Accept(), kWrongState, "call Listen first"));
  EXPECT_TRUE(FailsWith(bobs_->Listen("127.0.0.1:0"), kWrongState, address_));
  EXPECT_TRUE(FailsWith(alices_->Listen(address_), kInvalidArgument, "already in use"));
  EXPECT_TRUE(FailsWith(alices_->Listen(":0"), kInvalidArgument, "not ':0'"));
  EXPECT_TRUE(FailsWith(alices_->Connect(7, "127.0.0.1:65536"), kInvalidArgument, "HOST:PORT"));
  ExpectThatTheyStillMeet();
  EXPECT_TRUE(FailsWith(alices_->Connect(7, address_), kWrongState, "has had its handshake"));
}

TEST_F(HandshakeTest, TheDefaultAddressIsLoopback) {
  Start();
  // Whether another program has the port or not, one of the two calls names it.
  const Result<std::uint16_t> first = alices_->Listen();
  const Result<std::uint16_t> refused = first ? alices_->Listen() : first;
  EXPECT_THAT(refused.error().message(), testing::HasSubstr("127.0.0.1:18488"));
}

TEST_F(HandshakeTest, BothEndsMayBeOnOneNic) {
  Start();
  alices_.emplace(Must(ConnectionMap::Create(bobs_nic_)));
  auto [alice, bob] = Connect();
  bob.buffer()[1] = std::byte{42};

  Must(alice.PostRead({.local_offset = 0, .remote_offset = 1, .length = 1}));
  Barrier(alice, bob);

  EXPECT_EQ(alice.buffer()[0], std::byte{42});
  EXPECT_EQ(bob.counters(), (Counters{.sent = 1}));
}

TEST_F(HandshakeTest, ConnectionsPairUpByIdInAnyOrder) {
  Start();
  for (const std::uint32_t id : {1, 2, 3}) {
    Must(alices_->Add(id, id));
    Must(bobs_->Add(id, 10 * id));
  }
  auto accepted = Meanwhile([this] { return bobs_->AcceptAll(); });

  Must(alices_->Connect(3, address_));
  Must(alices_->ConnectAll(address_));
  Must(accepted.get());

  for (const std::uint32_t id : {1, 2, 3}) {
    const Connection* alice = Must(alices_->Find(id));
    const Connection* bob = Must(bobs_->Find(id));
    EXPECT_TRUE(alice->connected() && bob->connected());
    EXPECT_EQ(alice->remote(), bob->local());
    EXPECT_EQ(bob->remote(), alice->local());
    EXPECT_EQ(alice->remote().buffer.length, 10 * id);
  }
}

TEST_F(HandshakeTest, AnIdThatTheListenerLacksOrHasGivenAwayFailsAtBothEnds) {
  StartAndAdd();
  Must(alices_->Add(8, 1));
  auto accepted = Meanwhile([this] { return bobs_->Accept(); });
  EXPECT_TRUE(FailsWith(alices_->Connect(8, address_), kNotFound, "the listener has no such id"));
  EXPECT_TRUE(FailsWith(accepted.get(), kNotFound, "connection 8, which does not exist"));
  Must(bobs_->Add(8, 1));
  auto [alice, bob] = Meet(8);

  ConnectionMap carols = Must(ConnectionMap::Create(alices_nic_));
  Must(carols.Add(8, 1));
  accepted = Meanwhile([this] { return bobs_->Accept(); });
  EXPECT_TRUE(FailsWith(carols.Connect(8, address_), kBusy, "another peer"));
  EXPECT_TRUE(FailsWith(accepted.get(), kBusy, "connection 8"));

  Must(alice.PostWrite({0, 0, 1}));
  Must(bob.Await({.landed = 1}));
}

TEST_F(HandshakeTest, APeerThatClosesOrTalksNonsenseIsNamedAndLeavesNoTrace) {
  StartAndAdd();
  for (const int kind : {kRequest, kAnswer}) {
    Endpoint nowhere = Stranger();
    nowhere.ip = {};
    const std::string whole = Offer(kind);
    std::vector<std::tuple<std::string, ErrorCode, std::string>> cases{
        {"", kIo, "the peer closed the connection"},
        {whole.substr(0, whole.size() - 1), kIo, "the peer closed the connection"},
        {"GET /\r\n", kUnsupported, "not a Skerry connection: it began with 'GET /?"},
        {"SKERRY\0\1"s, kUnsupported, "not a Skerry connection"},
        {"SKCONN\0\2"s, kUnsupported, "speaks version 2"},
        {kPreamble + Message(200), kIo, "a message of kind 200"},
        {kPreamble + Message(kWord, {1}), kIo, "kind 7 came out of turn"},
        {kPreamble + Message(kFailure, {}, "\x1b[2Jno"), kIo, "the peer failed: ?[2Jno"},
        {Offer(kind, (1UL << 32) + 7), kIo, "more than 32 bits"},
        {Offer(kind, 7, 1500), kIo, "its MTU is 1500"},
        {Offer(kind, 7, 4096, "junk"), kIo, "not an encoded endpoint"},
        {Offer(kind, 7, 4096, Encoded(nowhere)), kInvalidArgument, "the peer's ip is not set"}};
    if (kind == kRequest) {
      cases.emplace_back(whole, kIo, "connection 7: the handshake failed: the peer closed");
      cases.emplace_back(whole + Message(kWord, {1}), kIo, "out of turn");
    } else {
      cases.emplace_back(Offer(kind, 8), kIo, "it answered for the id 8");
    }
    for (const auto& [stream, code, words] : cases) {
      SCOPED_TRACE(words);
      if (kind == kRequest) {
        const Descriptor caller = CallBob(stream);
        shutdown(caller.get(), SHUT_WR);
        EXPECT_TRUE(FailsWith(bobs_->Accept(), code, words));
      } else {
        EXPECT_TRUE(FailsWith(ConnectToOneThatSays(stream), code, words));
      }
    }
  }
  ExpectThatTheyStillMeet();
}

TEST_F(HandshakeTest, NeitherEndWaitsForEverForOneThatIsAbsentOrStalls) {
  alices_options_.peer_timeout = bobs_options_.peer_timeout = 1s;
  StartAndAdd();
  EXPECT_TRUE(FailsWith(bobs_->Accept(10ms), kTimeout, "no peer came to " + address_));

  auto alices_tries = Meanwhile([this] {
    const auto mute = Must(meeting::Listener::Open({"127.0.0.1", 0}));
    const std::string address = mute.address().ToString();
    EXPECT_TRUE(FailsWith(alices_->Connect(7, address), kTimeout, "the peer stalled for 1 s"));
    // A port that is ours, and refuses callers.
    const Descriptor bound(socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in place{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof place;
    ASSERT_EQ(bind(bound.get(), reinterpret_cast<sockaddr*>(&place), size), 0);
    getsockname(bound.get(), reinterpret_cast<sockaddr*>(&place), &size);
    EXPECT_TRUE(FailsWith(alices_->Connect(7, "127.0.0.1:" + std::to_string(ntohs(place.sin_port))),
                          kIo, "Connection refused"));
  });
  const Descriptor mute = CallBob("SKC");
  EXPECT_TRUE(FailsWith(bobs_->Accept(), kTimeout, "the peer stalled for 1 s"));

  const Descriptor alive = CallBob(Offer(kRequest));
  auto accepted = Meanwhile([this] { return bobs_->Accept(); });
  for (int pulses = 0; pulses < 600 && accepted.wait_for(50ms) != std::future_status::ready;
       ++pulses) {
    Say(alive, Message(kPulse));
  }
  EXPECT_EQ(accepted.wait_for(0s), std::future_status::ready);
  EXPECT_TRUE(FailsWith(accepted.get(), kTimeout, "the peer stalled for 1 s"));
  alices_tries.get();
}

TEST_F(HandshakeTest, APeerThatFallsSilentFailsAWaitButABusyOneDoesNot) {
  bobs_options_.peer_timeout = 2s;
  auto [alice, bob] = Connect();
  Connection* other = Must(bobs_->Add(8, 1));
  const Descriptor frozen = CallBob(Offer(kRequest, 8) + Message(kReady));
  Must(bobs_->Accept());

  EXPECT_TRUE(FailsWith(other->Barrier(), kTimeout, "the peer has been silent for 2 s"));

  EXPECT_FALSE(other->connected());
  Barrier(alice, bob);
}

TEST_F(HandshakeTest, TheStreamIsAsDocumentedAndNonsenseEndsItLaterToo) {
  StartAndAdd();
  const Descriptor caller = CallBob(Offer(kRequest) + Message(kReady) +
                                    Message(kWord, {0x01020304}) + Message(kBarrier, {0}));
  Must(bobs_->Accept());
  EXPECT_EQ(bob_->remote(), Stranger());
  EXPECT_EQ(Must(bob_->ReceiveWord()), 0x01020304);
  Must(bob_->Barrier());
  const std::string endpoint = Encoded(bob_->local());

  Say(caller, Message(kWordTaken));
  EXPECT_TRUE(FailsWith(bob_->ReceiveWord(), kIo, "kind 8 came out of turn"));

  shutdown(caller.get(), SHUT_WR);
  const std::string heard = Hear(caller);
  const std::string answer = Message(kAnswer, {7, 4096, 16, 4096, 0, 0}, endpoint);
  EXPECT_THAT(heard, testing::StartsWith(kPreamble));
  EXPECT_THAT(heard, testing::HasSubstr(answer.substr(0, 5 + 4 * 8)));
  EXPECT_THAT(heard, testing::HasSubstr(BigEndian(0, 8) + endpoint));
  EXPECT_THAT(heard, testing::HasSubstr(Message(kBarrier, {0})));
}

}  // namespace
}  // namespace skerry::conn
