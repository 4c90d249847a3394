// Conversations between two Linux soft-RoCE hosts, with the NIC in the place of one of them.

#include <algorithm>
#include <string>

#include "sw/cli/capture/reader.h"
#include "tests/support/matchers.h"
#include "tests/support/scripted_peer.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr IpAddress kClient{{192, 0, 2, 2}};
constexpr IpAddress kServer{{192, 0, 2, 1}};

// One host's requests, and the other's answers.
struct Conversation {
  std::vector<Bytes> frames;
  Packets requests;
  Packets answers;
};

Conversation Load(const std::string& name, const IpAddress& requester) {
  Conversation conversation;
  auto reader = Must(capture::Reader::Open("tests/captures/softroce/" + name + ".pcap"));
  while (const auto record = Must(reader.Next())) {
    const Result<Packet> packet = Decode(record->frame);
    if (!packet || packet->is_request() != (packet->route.source_ip == requester)) {
      continue;
    }
    if (packet->is_request()) {
      conversation.frames.emplace_back(record->frame.begin(), record->frame.end());
    }
    (packet->is_request() ? conversation.requests : conversation.answers).push_back(*packet);
  }
  return conversation;
}

// Concatenates the payloads of each message. Duplicates count once.
std::vector<Bytes> Messages(const Packets& packets) {
  std::vector<Bytes> messages;
  Psn expected = packets.at(0).psn;
  bool open = false;
  for (const Packet& packet : packets) {
    if (packet.psn == expected) {
      Bytes& message = open ? messages.back() : messages.emplace_back();
      message.insert(message.end(), packet.payload.begin(), packet.payload.end());
      open =
          packet.payload.size() == Raw(Mtu::k1024);  // No captured message ends in a full packet.
      expected = expected + 1;
    }
  }
  return messages;
}

// The frames go in byte for byte. So the NIC has the captured host's addresses, and a QP and a key
// of the driver's are created again under the captured numbers.
class ReplayTest : public ScriptedPeerTest {
 protected:
  void Run(abi::Command command, std::span<const std::uint64_t> arguments) {
    ASSERT_EQ(nic().bus().Run(command, arguments), abi::CommandResult::kOk);
  }

  // Returns a side whose rings, memory and completion queue serve the matching QP.
  Side Impersonate(const Conversation& conversation, Service service = Service::kReliable) {
    const Packet& first = conversation.requests.at(0);
    const Route& route = first.route;
    platform().setups = {{.mac = route.destination_mac, .addresses = {{route.destination_ip}}}};
    TappedBus& bus = nic().bus();
    Side alice(nic(), {.service = service, .timeout = 0, .qkey = first.qkey});
    const Packets& answers = conversation.answers;
    alice.ConnectTo({route.source_mac, route.source_ip,
                     QpNumber{answers.empty() ? route.qpn : answers[0].route.qpn}, first.psn});

    qp_ = bus.qp_config(alice.qp().number());
    qp_.set_qpn(route.qpn).set_receive_queue(route.qpn);
    Run(abi::Command::kCreateQp, qp_.words);
    for (const auto state : {abi::QpState::kInit, abi::QpState::kReadyToReceive}) {
      EXPECT_EQ(bus.Modify(qp_.set_state(state), bus.path(alice.qp().number())),
                abi::CommandResult::kOk);
    }
    if (HasReth(first.opcode) || HasAtomicEth(first.opcode)) {
      abi::KeyConfig key = bus.key_config(alice.region().lkey());
      key.set_key(first.rkey).set_start(first.address).set_length(std::max(first.length, 8U));
      Run(abi::Command::kCreateKey, key.words);
    }
    return alice;
  }

  // Each frame is answered before the next goes in, so that no ACK is coalesced.
  Packets Play(std::span<const Bytes> frames) {
    const std::size_t before = wire().log().size();
    for (const Bytes& frame : frames) {
      Must(fabric().Inject(0, frame));
      Settle();
    }
    Packets answers;
    for (const Wire::Entry& entry : std::span(wire().log()).subspan(before)) {
      if (entry.sender == 0) {
        answers.push_back(entry.packet);
      }
    }
    return answers;
  }

  static void ExpectSameAnswers(const Packets& actual, const Packets& captured) {
    ASSERT_THAT(actual, SamePackets(captured));
    for (std::size_t i = 0; i < actual.size(); ++i) {
      EXPECT_EQ(actual[i].syndrome, captured[i].syndrome) << actual[i];
      EXPECT_EQ(actual[i].msn, captured[i].msn) << actual[i];
      EXPECT_EQ(actual[i].route.qpn, captured[i].route.qpn);
      EXPECT_EQ(actual[i].route.source_mac, captured[i].route.source_mac);
      EXPECT_EQ(actual[i].route.destination_mac, captured[i].route.destination_mac);
      EXPECT_EQ(actual[i].route.source_ip, captured[i].route.source_ip);
      EXPECT_EQ(actual[i].route.destination_ip, captured[i].route.destination_ip);
    }
  }

  void ReplayWrites(const std::string& name) {
    const Conversation conversation = Load(name, kClient);
    Side alice = Impersonate(conversation);
    const std::vector<Bytes> messages = Messages(conversation.requests);
    ASSERT_THAT(messages, SizeIs(5));
    const std::size_t packets_each = conversation.frames.size() / messages.size();

    for (std::size_t i = 0; i < messages.size(); ++i) {
      std::ranges::fill(alice.memory(), kPoison);
      const Packets answers =
          Play(std::span(conversation.frames).subspan(i * packets_each, packets_each));
      ExpectSameAnswers(answers, {conversation.answers.at(i)});
      EXPECT_THAT(alice.memory(), HoldsOnly(messages[i]));
    }
  }

  void ReplaySends(const Conversation& conversation, Service service = Service::kReliable) {
    constexpr std::size_t kRoom = 4096;
    Side alice = Impersonate(conversation, service);
    std::vector<Bytes> messages = Messages(conversation.requests);
    ASSERT_THAT(messages, SizeIs(5));
    for (std::size_t i = 0; service == Service::kDatagram && i < messages.size(); ++i) {
      const auto frame = conversation.frames[i].begin();
      messages[i].insert(messages[i].begin(), frame + kIpOffset, frame + kUdpOffset);
      messages[i].insert(messages[i].begin(), kGrhBytes / 2, kPoison);
    }
    for (std::size_t i = 0; i < messages.size(); ++i) {
      alice.PostReceive(kRoom, i * kRoom);
    }
    nic().bus().Ring(qp_.owner_page(), abi::Doorbell::kReceive, qp_.qpn(), messages.size());
    Settle();

    ExpectSameAnswers(Play(conversation.frames), conversation.answers);

    const std::span ring = nic().bus().Memory(nic().bus().cq_config(qp_.receive_cq()).ring(),
                                              messages.size() * sizeof(abi::Completion));
    for (std::size_t i = 0; i < messages.size(); ++i) {
      const auto& completion = reinterpret_cast<const abi::Completion*>(ring.data())[i];
      EXPECT_EQ(completion.status(), abi::Status::kSuccess);
      EXPECT_EQ(completion.length(), messages[i].size());
      EXPECT_EQ(completion.source_qpn(), conversation.requests[0].source_qpn);
      EXPECT_THAT(alice.memory().subspan(i * kRoom, kRoom), HoldsOnly(messages[i]));
    }
  }

  void ReplayAtomics(const std::string& name) {
    const Conversation conversation = Load(name, kClient);
    ASSERT_THAT(conversation.answers, SizeIs(5));
    Side alice = Impersonate(conversation);
    alice.Store(0, conversation.answers[0].original);

    ExpectSameAnswers(Play(conversation.frames), conversation.answers);

    const Packet& last = conversation.requests.back();
    EXPECT_EQ(alice.Load(0), conversation.answers.back().original + last.swap_or_add);
    EXPECT_THAT(alice.memory().subspan(8), Untouched());
  }

  abi::QpConfig qp_;
};

TEST_F(ReplayTest, Writes) { ReplayWrites("write_bw"); }

TEST_F(ReplayTest, LongWrites) { ReplayWrites("write_bw_long"); }

TEST_F(ReplayTest, ShortSends) { ReplaySends(Load("send_lat", kClient)); }

TEST_F(ReplayTest, SendsOfThreePackets) { ReplaySends(Load("rc_pingpong", kClient)); }

TEST_F(ReplayTest, SendsWithDuplicatesAmongThem) { ReplaySends(Load("rc_pingpong", kServer)); }

TEST_F(ReplayTest, UnreliableSends) {
  ReplaySends(Load("uc_pingpong", kClient), Service::kUnreliable);
}

TEST_F(ReplayTest, Datagrams) { ReplaySends(Load("ud_pingpong", kClient), Service::kDatagram); }

TEST_F(ReplayTest, FetchAdds) { ReplayAtomics("atomic_lat_fetch_add"); }

TEST_F(ReplayTest, CompareSwaps) { ReplayAtomics("atomic_lat_cmp_swap"); }

TEST_F(ReplayTest, Reads) {
  const Conversation conversation = Load("read_lat", kClient);
  Side alice = Impersonate(conversation);
  const std::vector<Bytes> messages = Messages(conversation.answers);
  ASSERT_THAT(messages, SizeIs(5));

  Packets answers;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    std::ranges::copy(messages[i], alice.memory().begin());
    std::ranges::copy(Play({&conversation.frames.at(i), 1}), back_inserter(answers));
  }

  ExpectSameAnswers(answers, conversation.answers);
}

TEST_F(ReplayTest, ARouterMayChangeTheTtlAndEcnOfAFrameButNotItsIpId) {
  Conversation conversation = Load("write_bw", kClient);
  Side alice = Impersonate(conversation);
  const auto changed = [&](std::size_t offset, std::uint8_t bits, std::size_t first) {
    std::vector<Bytes> frames(&conversation.frames[first], &conversation.frames[first + 5]);
    for (Bytes& frame : frames) {
      frame[kIpOffset + offset] ^= std::byte{bits};
      SealIpChecksum(frame);
    }
    return frames;
  };

  EXPECT_THAT(Play(changed(5, 0x01, 0)), IsEmpty());
  EXPECT_EQ(nic().Count("rx_icrc_bad"), 5U);
  EXPECT_THAT(alice.memory(), Untouched());
  EXPECT_THAT(Play(changed(8, 0x7F, 0)), ElementsAre(AckOf(conversation.answers[0].psn)));
  // These now say that they met congestion, so a notification comes first.
  EXPECT_THAT(Play(changed(1, 0x03, 5)),
              ElementsAre(testing::_, AckOf(conversation.answers[1].psn)));
  EXPECT_EQ(nic().Count("tx_cnps"), 1U);
}

}  // namespace
}  // namespace skerry::cosim
