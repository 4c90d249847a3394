#include "driver/work.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <vector>

#include "driver/testing/fixture.h"

namespace skerry {
namespace {

using Doorbells = std::vector<MockBus::Doorbell>;
using Words = std::vector<std::uint64_t>;
using PostTest = DriverTest;

constexpr Sge kSge{0x1122'3344'5566'7788, 100, LocalKey{0xA1A2'A3A4}};

Words WordsOf(std::span<const std::byte> bytes, std::size_t count) {
  Words words(count);
  std::memcpy(words.data(), bytes.data(), 8 * count);
  return words;
}

abi::SendHeader HeaderOf(std::span<const std::byte> bytes) {
  abi::SendHeader header;
  std::memcpy(header.words, bytes.data(), sizeof(header));
  return header;
}

TEST_F(PostTest, AWriteWithTwoSgesIsOneUnit) {
  QueuePair qp = ConnectedQp();
  const std::array sges{kSge, Sge{0x99, 28, LocalKey{0x101}}};
  qp.PostSend({.opcode = Opcode::kWriteWithImmediate,
               .local = sges,
               .remote = {0x0102'0304'0506'0708, RemoteKey{0xB1B2'B3B4}},
               .immediate = 0xC1C2'C3C4,
               .fence = true})
      .value();
  EXPECT_EQ(WordsOf(bus_.SendUnits(0, 0), 8),
            (Words{0x0000'0080'0302'0105, 0x0102'0304'0506'0708, 0xC1C2'C3C4'B1B2'B3B4, 0,
                   0x1122'3344'5566'7788, 0xA1A2'A3A4'0000'0064, 0x99, 0x0000'0101'0000'001C}));
  EXPECT_EQ(bus_.doorbells, (Doorbells{{abi::Doorbell::kSend, 0, 1}}));
}

TEST_F(PostTest, AnAtomicIsOneUnitWhoseSgeIsCutToEightBytes) {
  QueuePair qp = ConnectedQp();
  SendRequest request{.opcode = Opcode::kCompareSwap,
                      .local = kSge,
                      .remote = {0x40, RemoteKey{0xB1}},
                      .compare = 5,
                      .swap_or_add = 6};
  qp.PostSend(request).value();
  EXPECT_EQ(WordsOf(bus_.SendUnits(0, 0), 8), (Words{0x0000'0008'0101'0108, 0x40, 0xB1, 0,
                                                     kSge.address, 0xA1A2'A3A4'0000'0008, 6, 5}));

  request.local = Sge{.length = 7};
  EXPECT_EQ(qp.PostSend(request).status, PostStatus::kMessageTooShort);
  const std::array two{kSge, kSge};
  request.local = two;
  EXPECT_EQ(qp.PostSend(request).status, PostStatus::kTooManySges);
}

TEST_F(PostTest, BindsAndInvalidationsCarryTheirKeys) {
  QueuePair qp = ConnectedQp();
  const Binding binding{
      RemoteKey{0x207}, LocalKey{0x101}, 0x5000, 96, {.remote_read = true, .zero_based = true}};
  const std::array<SendRequest, 3> chain{
      {{.opcode = Opcode::kBind, .binding = binding},
       {.opcode = Opcode::kInvalidate, .invalidate = binding.key},
       {.opcode = Opcode::kSendWithInvalidate, .immediate = 1, .invalidate = RemoteKey{0x309}}}};
  qp.PostSend(chain).value();
  EXPECT_EQ(WordsOf(bus_.SendUnits(0, 0), 6),
            (Words{0x0100'010B, 0x5000, 0x207, 0, 96, 0xA'0000'0101}));
  EXPECT_EQ(WordsOf(bus_.SendUnits(0, 1), 3), (Words{0x0100'010C, 0, 0x207}));
  EXPECT_EQ(WordsOf(bus_.SendUnits(0, 2), 3), (Words{0x0100'010A, 0, 0x309'0000'0000}));
}

TEST_F(PostTest, EachServiceTakesItsOwnOpcodes) {
  const AddressHandle peer = AddressHandle::Create(device_, {kPeer.mac, kPeer.ip}).value();
  for (const auto& [service, allowed] : {std::pair{Service::kReliable, "XXXXXXXXXX---"},
                                         {Service::kUnreliable, "XXXX----XX---"},
                                         {Service::kDatagram, "XX-----------"},
                                         {Service::kRaw, "X---------X--"}}) {
    QueuePair qp = NewQp({.service = service});
    const bool has_peer = service == Service::kReliable || service == Service::kUnreliable;
    (has_peer ? qp.Connect(kPeer) : qp.Activate()).value();
    for (int opcode = 0; allowed[opcode] != 0; ++opcode) {
      EXPECT_EQ(
          qp.PostSend({.opcode = static_cast<Opcode>(opcode), .local = kSge, .to = {&peer}}).status,
          allowed[opcode] == 'X' ? PostStatus::kOk : PostStatus::kBadOpcode)
          << service << ", " << static_cast<Opcode>(opcode);
    }
  }
}

TEST_F(PostTest, ADatagramCarriesItsPathAndFitsOnePacket) {
  QueuePair qp = NewQp({.service = Service::kDatagram});
  qp.Activate({.mtu = Mtu::k256, .qkey = 0x77}).value();
  EXPECT_EQ(bus_.qps.at(0).qkey(), 0x77U);
  const AddressHandle peer = AddressHandle::Create(device_, {.mac = kPeer.mac,
                                                             .ip = Ip("fe80::2"),
                                                             .traffic_class = 0xB8,
                                                             .hop_limit = 9,
                                                             .flow_label = 0xABCDE,
                                                             .vlan_priority = 5})
                                 .value();
  const Destination to{&peer, QpNumber{0x123456}, 0x1111'2222};
  EXPECT_EQ(qp.PostSend({.local = Sge{.length = 257}, .to = to}).status,
            PostStatus::kMessageTooLong);
  EXPECT_EQ(qp.PostSend({.local = kSge}).status, PostStatus::kBadDestination);
  EXPECT_EQ(qp.PostSend({.to = {&peer, QpNumber{1 << 24}}}).status, PostStatus::kBadDestination);
  qp.PostSend({.local = kSge, .to = to}).value();

  Words words = WordsOf(bus_.SendUnits(0, 0), 10);
  EXPECT_GE(words[4] >> 48, 0xC000U);
  words[4] &= 0xFFFF'FFFF'FFFF;
  EXPECT_EQ(words, (Words{0x0000'0064'0101'0202, 0x123456, 0x1111'2222, 0, 0x0253'4B00'0002,
                          0xFE80'0000'0000'0000, 2, 0x09B8'050A'BCDE, kSge.address,
                          0xA1A2'A3A4'0000'0064}));
}

TEST_F(PostTest, InlineDataIsCopiedUpToTheLimitAndRefusedBeyond) {
  QueuePair qp = ConnectedQp({.max_inline_bytes = 224});
  std::vector<std::byte> data(225, std::byte{0x5A});
  EXPECT_EQ(qp.PostSend({.inline_data = data}).status, PostStatus::kInlineTooLong);
  data.pop_back();
  qp.PostSend({.inline_data = data, .signalled = false, .solicited = true}).value();
  std::ranges::fill(data, std::byte{0});

  EXPECT_EQ(WordsOf(bus_.SendUnits(0, 0), 1), Words{0x0000'00E0'0C00'0402});
  EXPECT_EQ(WordsOf(bus_.SendUnits(0, 0).subspan(32), 28), Words(28, 0x5A5A'5A5A'5A5A'5A5A));
}

TEST_F(PostTest, AParameterMessageIs64InlineBytesWhoseUnusedWordsAreZero) {
  QueuePair qp = ConnectedQp();
  qp.PostParameters(ParameterMessage({1, 2, 3, 4, 5, 6, 7, 8})).value();
  qp.Modify(QpState::kReset).value();
  qp.Connect(kPeer).value();
  qp.PostParameters(ParameterMessage({9, 10, 11})).value();

  EXPECT_EQ(WordsOf(bus_.SendUnits(0, 0), 12),
            (Words{0x0000'0040'0900'0202, 0, 0, 0, 9, 10, 11, 0, 0, 0, 0, 0}));
}

TEST(ParameterMessageTest, HasThreeSevenOrEightWords) {
  for (std::size_t count = 0; count < 10; ++count) {
    EXPECT_EQ(ParameterMessage::FromWords(Words(count)).ok(),
              count == 3 || count == 7 || count == 8);
  }
  const ParameterMessage message({1, 2, 3, 4, 5, 6, 7});
  EXPECT_EQ(ParameterMessage::FromBytes(message.bytes())->words(),
            (std::array<std::uint64_t, 8>{1, 2, 3, 4, 5, 6, 7, 0}));
  EXPECT_FALSE(ParameterMessage::FromBytes(message.bytes().first(56)).ok());
}

TEST_F(PostTest, AChainRingsOnceAfterItsLastDescriptorIsWritten) {
  QueuePair qp = ConnectedQp();
  abi::WorkOpcode last_when_rung{};
  bus_.on_doorbell = [&] { last_when_rung = HeaderOf(bus_.SendUnits(0, 31)).opcode(); };
  const std::vector chain(32, SendRequest{.opcode = Opcode::kRead, .local = kSge});
  EXPECT_EQ(qp.PostSend(chain).posted, 32U);
  EXPECT_EQ(last_when_rung, abi::WorkOpcode::kRead);

  qp.PostReceive(std::vector<ReceiveRequest>(5)).value();
  qp.PostSend(std::vector<SendRequest>()).value();
  EXPECT_EQ(bus_.doorbells,
            (Doorbells{{abi::Doorbell::kSend, 0, 32}, {abi::Doorbell::kReceive, 0, 5}}));
}

TEST_F(PostTest, AChainStopsAtTheFailingRequestAndNamesIt) {
  const std::array<std::byte, 65> data{};
  const std::span<const std::byte> few = std::span(data).first(4);
  const std::vector too_many(5, kSge);
  const std::vector too_long{Sge{.length = 1U << 31}, Sge{.length = 1U << 31}};
  for (const auto& [request, status] : std::vector<std::pair<SendRequest, PostStatus>>{
           {{.id = 9, .opcode = Opcode::kReceive}, PostStatus::kBadOpcode},
           {{.id = 9, .local = too_many}, PostStatus::kTooManySges},
           {{.id = 9, .local = too_long}, PostStatus::kMessageTooLong},
           {{.id = 9, .local = Sge{.length = (1U << 31) + 1}}, PostStatus::kMessageTooLong},
           {{.id = 9, .inline_data = data}, PostStatus::kInlineTooLong},
           {{.id = 9, .opcode = Opcode::kRead, .inline_data = few}, PostStatus::kBadInline},
           {{.id = 9, .local = kSge, .inline_data = few}, PostStatus::kBadInline}}) {
    QueuePair qp = ConnectedQp();
    bus_.doorbells.clear();
    const std::array<SendRequest, 4> chain{{{.local = too_long[0]}, {}, request, {}}};
    const PostResult result = qp.PostSend(chain);
    EXPECT_EQ(result.status, status);
    EXPECT_TRUE(FailsWith(result, ErrorCode::kInvalidArgument, "request 2 of the chain (id 9)"));
    EXPECT_EQ(bus_.doorbells, (Doorbells{{abi::Doorbell::kSend, IndexOf(qp), 2}}));
  }
}

TEST_F(PostTest, EachQueueTakesWorkOnlyInItsStates) {
  QueuePair qp = NewQp();
  const auto takes = [&qp] {
    return std::pair(qp.PostSend({.id = 1}).ok(), qp.PostReceive({.id = 1}).ok());
  };
  EXPECT_TRUE(FailsWith(qp.PostReceive({.id = 4}), ErrorCode::kWrongState, "(id 4)"));
  EXPECT_EQ(takes(), std::pair(false, false));
  EXPECT_TRUE(bus_.doorbells.empty());
  for (const QpState state :
       {QpState::kInit, QpState::kReadyToReceive, QpState::kReadyToSend, QpState::kError}) {
    qp.Modify(state, {.peer = kPeer}).value();
    EXPECT_EQ(takes(), std::pair(state >= QpState::kReadyToSend, true)) << state;
  }
}

TEST_F(PostTest, UnsignalledRequestsKeepTheirRoomUntilALaterCompletionIsPolled) {
  QueuePair qp = ConnectedQp({.send_depth = 3});
  const std::array<SendRequest, 4> chain{
      {{.id = 1, .signalled = false}, {.id = 2}, {.id = 3}, {.id = 4}}};
  EXPECT_TRUE(FailsWith(qp.PostSend(chain), ErrorCode::kTableFull, "(id 4)"));

  bus_.Complete(0, SendDone(qp, 1));
  EXPECT_EQ(qp.send_room(), 0U);
  EXPECT_EQ(cq_.Poll().value().id, 2U);
  EXPECT_EQ(qp.send_room(), 2U);
}

TEST_F(PostTest, AReceiveClearsTheSgesThatItDoesNotUse) {
  QueuePair qp = ConnectedQp({.receive_depth = 1, .max_receive_sges = 5, .first_index = 0xFFFF});
  EXPECT_EQ(qp.PostReceive({.local = std::vector(6, kSge)}).status, PostStatus::kTooManySges);
  qp.PostReceive({.local = std::vector(5, kSge)}).value();
  EXPECT_EQ(qp.PostReceive({.id = 1}).status, PostStatus::kQueueFull);
  bus_.Complete(0, ReceiveDone(qp, 0xFFFF));
  ASSERT_TRUE(cq_.Poll());

  qp.PostReceive({.local = kSge}).value();
  EXPECT_EQ(WordsOf(bus_.ReceiveDescriptor(0, 0), 10),
            (Words{kSge.address, 0xA1A2'A3A4'0000'0064, 0, 0, 0, 0, 0, 0, 0, 0}));
  EXPECT_EQ(bus_.doorbells.back(), (MockBus::Doorbell{abi::Doorbell::kReceive, 0, 1}));
}

// Keeps a queue full, and reads each descriptor only just before it completes, as a retry might.
class FullRingTest : public DriverTest {
 protected:
  void Churn(std::uint32_t depth, std::uint32_t max_units, bool mixed) {
    const std::vector<std::byte> data(64 * max_units - 32);
    std::uint16_t oldest = 0xFFF3;
    QueuePair qp = ConnectedQp({.send_depth = depth,
                                .max_send_sges = 0,
                                .max_inline_bytes = static_cast<std::uint32_t>(data.size()),
                                .first_index = oldest});
    const std::uint32_t ring_units = 1U << bus_.qps.at(IndexOf(qp)).send_ring_log2();
    for (std::uint32_t posted = 0, completed = 0; completed < 100; ++completed) {
      for (; posted < completed + depth; ++posted) {
        const std::uint32_t units =
            mixed && random_() % 4 == 0 ? 1 + random_() % max_units : max_units;
        ASSERT_TRUE(qp.PostSend({.id = posted,
                                 .inline_data = std::span(data).first(64 * units - 32),
                                 .immediate = posted}));
      }
      ASSERT_LE(static_cast<std::uint16_t>(bus_.doorbells.back().index - oldest), ring_units);

      abi::SendHeader header = HeaderOf(bus_.SendUnits(IndexOf(qp), oldest));
      if (header.opcode() == abi::WorkOpcode::kPad) {
        oldest += header.units();
        ASSERT_EQ(oldest % abi::kBlockUnits, 0U);
        header = HeaderOf(bus_.SendUnits(IndexOf(qp), oldest));
      }
      ASSERT_EQ(header.immediate(), completed);
      ASSERT_LE(oldest % abi::kBlockUnits + header.units(), abi::kBlockUnits);
      bus_.Complete(0, SendDone(qp, oldest));
      ASSERT_EQ(cq_.Poll().value().id, completed);
      oldest += header.units();
    }
  }

  std::minstd_rand random_;
};

TEST_F(FullRingTest, HoldsItsDepthOfAnyMixAndNoDescriptorCrossesABlock) {
  for (std::uint32_t max_units = 1; max_units <= abi::kMaxDescriptorUnits; ++max_units) {
    for (std::uint32_t depth = 1; depth <= 33; ++depth) {
      SCOPED_TRACE(testing::Message() << "depth " << depth << ", units " << max_units);
      ASSERT_NO_FATAL_FAILURE(Churn(depth, max_units, /*mixed=*/false));
      ASSERT_NO_FATAL_FAILURE(Churn(depth, max_units, /*mixed=*/true));
    }
  }
}

}  // namespace
}  // namespace skerry
