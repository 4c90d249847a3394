// The messages against what Linux sent, and against what nobody should.
#include "driver/cm/messages.h"

#include <cstring>
#include <fstream>
#include <iterator>
#include <random>

#include "driver/cm/testing/link.h"
#include "driver/cm/timing.h"

namespace skerry::cm {
namespace {

using namespace std::chrono_literals;

// Those of `rping` between two soft-RoCE hosts: REQ, REP, RTU, DREQ and DREP.
std::vector<Mad> CapturedMads() {
  constexpr std::size_t kFileHeader = 24;
  constexpr std::size_t kRecordHeader = 16;
  constexpr std::size_t kOpcode = 14 + 20 + 8;
  constexpr std::size_t kPayload = kOpcode + 12 + 8;
  constexpr std::uint8_t kDatagramSend = 0x64;
  std::ifstream file("tests/captures/softroce/rping.pcap", std::ios::binary);
  const std::vector<std::uint8_t> bytes{std::istreambuf_iterator<char>(file), {}};
  std::vector<Mad> mads;
  std::uint32_t length = 0;
  for (std::size_t at = kFileHeader + kRecordHeader; at < bytes.size();
       at += length + kRecordHeader) {
    std::memcpy(&length, &bytes[at - 8], sizeof length);
    if (length == kPayload + kMadBytes + 4 && bytes[at + kOpcode] == kDatagramSend) {
      std::memcpy(mads.emplace_back().data(), &bytes[at + kPayload], kMadBytes);
    }
  }
  return mads;
}

// The numbers are those that tshark shows, but for the flow label, which it cuts short.
TEST(MessagesTest, BuildsWhatSoftRoceSentByteForByte) {
  constexpr std::uint32_t kClient = 0xA9D3'63BB;
  constexpr std::uint32_t kServer = 0xFE8E'9893;
  constexpr std::uint64_t kTransaction = 0x2'BB63'D3A9;
  const IpAddress client = Ip("192.0.2.2");
  const IpAddress server = Ip("192.0.2.1");
  const Req req{.local_id = kClient,
                .service_id = ServiceId(PortSpace::kTcp, 7174),
                .guid = 0xFF'FE00'0002,
                .qpn = 0x1A,
                .responder_resources = 1,
                .initiator_depth = 1,
                .remote_response_time = 20,
                .psn = 0x6A'1B40,
                .local_response_time = 20,
                .retry_count = 7,
                .mtu = 3,
                .rnr_retry_count = 7,
                .max_retries = 15,
                .local_gid = client.gid(),
                .remote_gid = server.gid(),
                .flow_label = 0x3'D773,
                .hop_limit = 64,
                .ack_timeout = 19,
                .ip_header = Encode(IpHeader{0xA2F3, client, server})};
  const Rep rep{.local_id = kServer,
                .remote_id = kClient,
                .qpn = 0x1A,
                .psn = 0x82'DB47,
                .responder_resources = 1,
                .initiator_depth = 1,
                .ack_delay = 15,
                .rnr_retry_count = 7,
                .guid = 0xFF'FE00'0001};

  EXPECT_EQ(CapturedMads(), (std::vector{Encode({kTransaction, req}), Encode({kTransaction, rep}),
                                         Encode({kTransaction, Rtu{kClient, kServer}}),
                                         Encode({kTransaction, Dreq{kClient, kServer, 0x1A}}),
                                         Encode({kTransaction, Drep{kServer, kClient}})}));
  for (const Mad& mad : CapturedMads()) {
    EXPECT_EQ(Encode(Decode(mad).value()), mad);
  }
}

TEST(MessagesTest, TakesSoftRocesRequestAsSoftRoceDid) {
  const MacAddress mac({2, 0, 0, 0, 0, 1});
  Manager manager({mac, {{Ip("192.0.2.1")}}, Mtu::k4096, 128, [&](auto...) { return mac; }}, 0);
  const Owner owner = manager.AddOwner();
  Record& listener =
      *manager.Find(owner, *manager.Create(owner, PortSpace::kTcp, Service::kReliable)).value();
  ASSERT_TRUE(manager.Bind(listener, {.port = 7174}) && manager.Listen(listener, 1));

  manager.Receive(0, Ip("192.0.2.2"), CapturedMads().at(0));
  manager.Advance({});

  const Event event = manager.TakeEvent(owner).value();
  EXPECT_EQ(event.route.peer, (SocketAddress{Ip("192.0.2.2"), 0xA2F3}));
  const QueuePairAttributes attributes =
      *manager.QpAttributes(**manager.Find(owner, event.id), QpState::kReadyToSend);
  EXPECT_EQ(attributes.send_psn, Psn{6'953'792});  // Of the server's first request in the capture.
  EXPECT_EQ(attributes.peer.qpn, QpNumber{0x1A});
  EXPECT_EQ(attributes.connection.mtu, Mtu::k1024);
  EXPECT_EQ(attributes.connection.timeout, 19U);
}

// No capture has these. The offsets are those of the specification, behind the header's 24 bytes.
TEST(MessagesTest, PutsEceWhereLinuxDoesAndIgnoresAnotherVendors) {
  const Ece ece = EceOf({.slot = 3, .probes = true});
  const auto at = [](const Mad& mad, std::initializer_list<std::size_t> offsets) {
    std::vector<std::uint8_t> bytes;
    for (const std::size_t offset : offsets) {
      bytes.push_back(mad.at(offset));
    }
    return AsNumber(bytes);
  };
  EXPECT_EQ(at(Encode({0, Req{.ece = ece}}), {20, 21, 22, 23, 29, 30, 31}), 0x534B0103'02534BU);
  EXPECT_EQ(at(Encode({0, Rep{.ece = ece}}), {20, 21, 22, 23, 39, 43, 47}), 0x534B0103'02534BU);

  EXPECT_EQ(TermsOf({0x0002C9, ece.options}), CongestionTerms{});
  EXPECT_EQ(TermsOf({kVendor, 0x0103}), CongestionTerms{}) << "A stranger echoes the vendor.";
  EXPECT_EQ(TermsOf({kVendor, ece.options + 8}), CongestionTerms{}) << "There is no slot 11.";
}

TEST(MessagesTest, PutsTheOtherMessagesFieldsInTheirPlaces) {
  const auto with = [](std::uint8_t attribute, const std::map<std::size_t, std::uint8_t>& body) {
    Mad mad{1, 7, 2, 3};
    mad[17] = attribute;
    for (const auto& [offset, byte] : body) {
      mad[24 + offset] = byte;
    }
    return mad;
  };

  EXPECT_EQ(Encode({0, Mra{1, 2, Subject::kReply, 24}}),
            with(0x11, {{3, 1}, {7, 2}, {8, 0x40}, {9, 24 << 3}}));
  EXPECT_EQ(Encode({0, Rej{1, 2, Subject::kOther, 8, Reason::kTimeout, 5, {6}}}),
            with(0x12, {{3, 1}, {7, 2}, {8, 0x80}, {9, 8 << 1}, {11, 4}, {19, 5}, {84, 6}}));
  EXPECT_EQ(Encode({0, SidrReq{1, 2, 3, {4}, {5}}}),
            with(0x17, {{3, 1}, {5, 2}, {15, 3}, {16, 4}, {52, 5}}));
  EXPECT_EQ(Encode({0, SidrRep{1, SidrRep::Status::kRejected, 3, 4, 5, {6}}}),
            with(0x18, {{3, 1}, {4, 2}, {10, 3}, {19, 4}, {23, 5}, {96, 6}}));
}

class StrangerTest : public LinkTest {
 protected:
  Req ValidRequest() {
    return {.local_id = 7,
            .service_id = ServiceId(PortSpace::kTcp, kPort),
            .mtu = 5,
            .local_gid = client_.ip.gid(),
            .remote_gid = server_.ip.gid(),
            .ip_header = Encode(IpHeader{1, client_.ip, server_.ip})};
  }
};

TEST_F(StrangerTest, CountsAndDropsWhatIsMalformed) {
  server_.Listen();
  server_.Listen(Service::kDatagram);
  const Mad valid = Encode({1, ValidRequest()});
  std::vector<std::vector<std::uint8_t>> bad;
  for (const std::size_t size : {0, 24, 255, 257, 4096}) {
    bad.emplace_back(valid.begin(), valid.end()).resize(size);
  }
  // The versions, the class, the method, the attribute, and the IP header's two versions.
  for (const std::size_t offset : {0, 1, 2, 3, 16, 17, 164, 165}) {
    bad.emplace_back(valid.begin(), valid.end())[offset] ^= 0x80;
  }

  for (const auto& bytes : bad) {
    server_.manager.Receive(0, client_.ip, bytes);
  }
  server_.manager.Receive(0, Ip("224.0.0.1"), valid);
  server_.manager.Receive(2, client_.ip, valid);
  Inject(server_, {1, SidrReq{.service_id = ServiceId(PortSpace::kUdp, kPort)}});

  EXPECT_EQ(Wire(), "");
  EXPECT_EQ(server_.TakeAll(), Kinds());
  EXPECT_EQ(server_.manager.counters().malformed, bad.size() + 3);
  Inject(server_, {1, ValidRequest()});
  EXPECT_EQ(server_.TakeAll(), Kinds{EventKind::kConnectRequest});
}

TEST_F(StrangerTest, RejectsARequestThatItCannotServeAndSaysWhy) {
  server_.Listen();
  const auto reason_for = [this](const std::function<void(Req&)>& change) {
    Req req = ValidRequest();
    change(req);
    Inject(server_, {1, req});
    return Wire() == "REJ" ? std::get<Rej>(sent_.back().body).reason : Reason{};
  };

  EXPECT_EQ(reason_for([](Req& req) { req.service_id ^= 1ULL << 60; }), Reason::kInvalidServiceId);
  EXPECT_EQ(reason_for([](Req& req) { req.transport = Transport{3}; }), Reason::kInvalidTransport);
  EXPECT_EQ(reason_for([](Req& req) { ++req.local_gid[15]; }), Reason::kInvalidGid);
  EXPECT_EQ(reason_for([](Req& req) { ++req.remote_gid[15]; }), Reason::kInvalidGid);
  EXPECT_EQ(reason_for([](Req& req) { req.mtu = 0; }), Reason::kInvalidMtu);
  EXPECT_EQ(reason_for([](Req& req) { req.mtu = 6; }), Reason::kInvalidMtu);
  EXPECT_EQ(server_.TakeAll(), Kinds());
}

TEST_F(StrangerTest, EndsAConnectionOnlyOnItsPeersWordWithTheRightNumbers) {
  server_.Listen();
  const Ends ends = Connect();
  const Dreq dreq{ends.client.local_id, ends.server.local_id, Raw(ends.server.qpn)};
  copies_ = [](const Message& /*message*/) { return 0; };

  server_.manager.Receive(0, Ip("10.0.0.9"), Encode({1, dreq}));
  server_.manager.Receive(1, client_.ip, Encode({1, dreq}));
  Inject(server_, {1, Dreq{dreq.local_id + 1, dreq.remote_id, dreq.remote_qpn}});
  Inject(server_, {1, Dreq{dreq.local_id, dreq.remote_id, dreq.remote_qpn + 1}});
  Inject(server_, {1, Rej{dreq.local_id + 1, dreq.remote_id}});
  Inject(server_, {1, Drep{dreq.local_id, dreq.remote_id}});
  EXPECT_EQ(server_.TakeAll(), Kinds());

  Inject(server_, {1, dreq});
  EXPECT_EQ(server_.TakeAll(), Kinds{EventKind::kDisconnected});
}

TEST_F(StrangerTest, HoldsOnlySoManyMessagesOfSendersThatItCannotFind) {
  server_.Listen();
  server_.neighbours = Host::Neighbours::kSought;
  for (std::size_t i = 0; i < Manager::kMaxArrivals + 5; ++i) {
    server_.manager.Receive(0, client_.ip, Encode({1, Rtu{}}));
  }
  Settle();
  EXPECT_EQ(server_.manager.counters().dropped, 5U);

  server_.neighbours = Host::Neighbours::kSilent;
  Settle();
  EXPECT_EQ(server_.manager.counters().dropped, Manager::kMaxArrivals + 5);
}

TEST_F(StrangerTest, StillConnectsAfterDamagedCopiesOfRealMessages) {
  server_.Listen();
  const Ends ends = Connect();
  ASSERT_TRUE(client_.manager.Disconnect(ends.client));
  Settle();
  const std::vector<Message> real = sent_;
  std::mt19937 random(1);

  for (int round = 0; round < 1000; ++round) {
    Mad mad = Encode(real[random() % real.size()]);
    mad[17] = Req::kAttribute + random() % 9;
    for (int flips = 0; flips < 3; ++flips) {
      mad[random() % 96] ^= 1 << random() % 8;
    }
    server_.manager.Receive(0, client_.ip, mad);
    client_.manager.Receive(0, server_.ip, mad);
    RunFor(10ms);
  }
  RunFor(2 * kPatience);
  client_.TakeAll();
  server_.TakeAll();

  EXPECT_EQ(Connect(QpNumber{0xABCDEF}).server.state, State::kEstablished);
}

TEST(PacedClockTest, FollowsTheBusOrAQuarterOfTheWallClockButNoSuspension) {
  PacedClock clock;
  const PacedClock::Wall::time_point wall{};

  EXPECT_EQ(clock.Now(3s, wall + 3s), 3s);
  EXPECT_EQ(clock.Now(3s + 1us, wall + 3s + 400ms), 3s + 100ms);
  EXPECT_EQ(clock.Now(3s + 2us, wall + 1h), 3s + 350ms);
}

}  // namespace
}  // namespace skerry::cm
