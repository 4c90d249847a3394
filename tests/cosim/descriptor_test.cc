// Descriptors that the driver would never write, on each service.

#include <functional>

#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using abi::WorkOpcode;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using Header = abi::SendHeader;

struct Flaw {
  std::function<void(Header&)> spoil;
  CompletionStatus status = kLocalOperationError;
};

Flaw Becomes(WorkOpcode opcode, std::uint32_t length = 100) {
  return {[=](Header& header) { header.set_opcode(opcode).set_length(length); }};
}

// Of a SEND of 100 bytes in one entry.
std::vector<Flaw> FlawsOnEveryService() {
  return {Becomes(WorkOpcode{0}),
          Becomes(WorkOpcode{14}),
          Becomes(WorkOpcode{0x84}),
          Becomes(WorkOpcode::kReadResponse),
          Becomes(WorkOpcode::kAtomicResponse, 0),
          Becomes(WorkOpcode::kFetchAdd),
          Becomes(WorkOpcode::kCompareSwap, 8),
          Becomes(WorkOpcode::kBind),
          Becomes(WorkOpcode::kInvalidate),
          Becomes(WorkOpcode::kSend, 0x8000'0001),
          {[](Header& header) { header.set_units(0); }},
          {[](Header& header) { header.set_units(5); }},
          {[](Header& header) { header.set_sge_count(5); }},
          {[](Header& header) { header.set_sge_count(0); }},
          {[](Header& header) { header.set_sge_count(0).set_is_inline(true); }},
          {[](Header& header) { header.set_length(101); }, kLocalLengthError}};
}

class DescriptorTest : public TwoNicsTest {
 protected:
  static constexpr SideOptions kSmall = {.depth = 8, .memory_bytes = 4096};

  // The driver keeps raw queue pairs to itself, so this one is changed behind its back.
  static void MakeRaw(Side& side) {
    TappedBus& bus = side.nic().bus();
    abi::QpConfig config = bus.qp_config(side.qp().number());
    config.set_service(abi::Service::kRaw);
    using enum abi::QpState;
    for (const abi::QpState state : {kReset, kInit, kReadyToReceive, kReadyToSend}) {
      ASSERT_EQ(bus.Modify(config.set_state(state), {}), abi::CommandResult::kOk);
    }
  }

  void ExpectEachFailsInItsTurn(Service service, std::vector<Flaw> flaws) {
    std::ranges::copy(FlawsOnEveryService(), back_inserter(flaws));
    for (std::size_t i = 0; i < flaws.size(); ++i) {
      SCOPED_TRACE(testing::Message() << "flaw " << i);
      SideOptions options = kSmall;
      options.service = service == Service::kRaw ? Service::kUnreliable : service;
      auto [alice, bob] = Connect(options);
      if (service == Service::kRaw) {
        MakeRaw(alice);
      }
      bob.PostReceive(200);
      Settle();
      const auto frames = nic(0).Count("tx_frames");
      const std::size_t units = service == Service::kDatagram ? 2 : 1;
      const std::span ring = nic(0).bus().Memory(
          nic(0).bus().qp_config(alice.qp().number()).send_ring(), 2 * units * abi::kUnitBytes);
      alice.PostSend(Bytes(100));
      alice.PostSend(Bytes(100));

      // The doorbell is still on its way.
      flaws[i].spoil(reinterpret_cast<Header&>(ring[units * abi::kUnitBytes]));

      EXPECT_THAT(alice.TakeCompletions(2),
                  ElementsAre(CompletedOk({.id = 1}), CompletedWith(flaws[i].status, 2)));
      EXPECT_EQ(nic(0).Count("tx_frames"), frames + 1);
    }
    EXPECT_EQ(nic(0).Count("window_binds"), 0U);
  }
};

TEST_F(DescriptorTest, AMalformedOneFailsInItsTurnAndSendsNothing) {
  ExpectEachFailsInItsTurn(
      Service::kReliable,
      {{[](Header& header) { header.set_sge_count(3); }},
       {[](Header& header) {
         header.set_opcode(WorkOpcode::kFetchAdd)
             .set_length(8)
             .set_sge_count(0)
             .set_is_inline(true);
       }},
       {[](Header& header) {
         header.set_opcode(WorkOpcode::kRead).set_length(8).set_sge_count(0).set_is_inline(true);
       }}});
}

TEST_F(DescriptorTest, AnUnreliableConnectionRefusesWhatNeedsAnAnswer) {
  ExpectEachFailsInItsTurn(Service::kUnreliable,
                           {Becomes(WorkOpcode::kRead), Becomes(WorkOpcode::kSendWithInvalidate)});
}

TEST_F(DescriptorTest, ADatagramMustBeASendOfOnePacketWithRoomForItsPath) {
  ExpectEachFailsInItsTurn(
      Service::kDatagram,
      {Becomes(WorkOpcode::kWrite),
       Becomes(WorkOpcode::kWriteWithImmediate),
       Becomes(WorkOpcode::kRead),
       Becomes(WorkOpcode::kSendWithInvalidate),
       Becomes(WorkOpcode::kBind, 0),
       Becomes(WorkOpcode::kSend, 1025),
       {[](Header& header) { header.set_units(1); }},
       {[](Header& header) { header.set_length(65).set_sge_count(0).set_is_inline(true); }}});
}

TEST_F(DescriptorTest, ARawFrameMustBeAPlainSendOfAtLeastItsHeader) {
  wire().AllowOtherFrames();
  ExpectEachFailsInItsTurn(Service::kRaw,
                           {Becomes(WorkOpcode::kSendWithImmediate), Becomes(WorkOpcode::kWrite),
                            Becomes(WorkOpcode::kRead), Becomes(WorkOpcode::kSend, 0),
                            Becomes(WorkOpcode::kSend, 13), Becomes(WorkOpcode::kSend, 4097)});
  EXPECT_THAT(wire().other_frames(),
              testing::AllOf(SizeIs(testing::Gt(0U)), testing::Each(Bytes(100))));
  EXPECT_THAT(wire().log(), IsEmpty());
}

}  // namespace
}  // namespace skerry::cosim
