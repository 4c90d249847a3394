// The host's side: loading, tuning and reading algorithms, and what a connection agrees on.
#include <elf.h>
#include <gmock/gmock.h>

#include <array>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "driver/congestion.h"
#include "driver/status/status.h"
#include "sw/examples/pingpong/pingpong.elf.h"
#include "sw/firmware/congestion/layout.h"
#include "sw/firmware/congestion/testing/witness.elf.h"
#include "sw/firmware/congestion/testing/witness.h"
#include "tests/status/fixture.h"
#include "tests/support/matchers.h"

namespace skerry::cosim {
namespace {

using congestion_runtime::Description;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

MATCHER_P2(Refused, code, words, std::string("is refused with: ") + words) {
  *result_listener << (arg.ok() ? "it succeeded" : arg.error().message());
  return !arg.ok() && arg.error().code() == code &&
         arg.error().message().find(words) != std::string::npos;
}

auto IsInvalid(const std::string& words) { return Refused(ErrorCode::kInvalidArgument, words); }

// The witness's file, to be spoilt.
struct Copy {
  template <typename T>
  T Read(std::size_t offset) const {
    T value{};
    std::memcpy(&value, &bytes.at(offset), sizeof value);
    return value;
  }
  template <typename T>
  void Write(std::size_t offset, const T& value) {
    std::memcpy(&bytes.at(offset), &value, sizeof value);
  }

  // Of the byte that a core would find at `address`.
  std::size_t OffsetOf(std::uint32_t address) const {
    const auto header = Read<Elf32_Ehdr>(0);
    for (std::size_t i = 0; i < header.e_phnum; ++i) {
      const auto segment = Read<Elf32_Phdr>(header.e_phoff + i * sizeof(Elf32_Phdr));
      if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
        return segment.p_offset + address - segment.p_vaddr;
      }
    }
    throw std::runtime_error("the file holds no such address");
  }

  // Changes the description of this name.
  Copy& Edit(std::string_view name, const std::function<void(Description&)>& change) {
    for (std::uint32_t address = congestion_runtime::kDescriptions;;
         address += sizeof(Description)) {
      if (auto entry = Read<Description>(OffsetOf(address)); entry.name == name) {
        change(entry);
        Write(OffsetOf(address), entry);
        return *this;
      }
    }
  }

  Copy& StartWith(std::string_view parameter, std::uint32_t value) {
    return Edit(parameter, [&](Description& entry) { Write(OffsetOf(entry.variable), value); });
  }

  std::vector<std::byte> bytes{firmware::Witness().begin(), firmware::Witness().end()};
};

class ControlTest : public StatusTest {
 protected:
  CongestionControl control(int index = 0) { return CongestionControl(nic(index).device()); }

  // Makes it the default of both NICs.
  void UseWitness(const std::vector<ParameterSetting>& settings = {}) {
    for (const int index : {0, 1}) {
      Must(control(index).SetDefault(Must(control(index).LoadElf(firmware::Witness(), kSlot))));
    }
    Must(control().SetParameters(kSlot, settings));
  }

  std::uint32_t Counted(const char* name) { return Must(control().ReadCounter(kSlot, name)); }
  std::uint32_t Get(const char* name) { return Must(control().GetParameter(kSlot, name)); }

  std::vector<std::string> Loaded() {
    std::vector<std::string> loaded;
    for (const Algorithm& algorithm : Must(control().Query()).algorithms) {
      loaded.push_back(std::to_string(algorithm.slot) + " " + algorithm.name);
    }
    return loaded;
  }

  void Write(Pair& pair, std::size_t size = 4096) {
    pair.alice.PostWrite(RandomBytes(size), pair.bob.remote_buffer());
    ASSERT_THAT(pair.alice.AwaitCompletion(), CompletedOk());
    Settle();
  }

  static constexpr std::uint32_t kSlot = 3;
};

TEST_F(ControlTest, DcqcnGovernsFromTheStart) {
  EXPECT_THAT(Loaded(), ElementsAre("15 dcqcn"));
  EXPECT_EQ(Must(control().Query()).default_slot, kBuiltInSlot);
  Pair pair = Connect();
  Write(pair);
  EXPECT_EQ(pair.alice.qp().congestion(), (CongestionTerms{kBuiltInSlot, true}));
  EXPECT_EQ(nic().Count("congestion_events"), 1U) << "The flow's start, and nothing else.";
}

TEST_F(ControlTest, AFabricMayHaveAnotherAlgorithmOrNone) {
  platform().congestion_control = "rtt";
  {
    Pair pair = Connect();
    Write(pair);
    EXPECT_GT(Must(control().ReadCounter(0, "round_trips")), 0U);
  }
  PowerDown();
  platform().congestion_control = "none";
  Pair pair = Connect();
  Write(pair);
  EXPECT_EQ(nic().Count("congestion_events"), 0U);
}

TEST_F(ControlTest, SlotsAreFilledInOrderAndByName) {
  EXPECT_EQ(Must(control().Load("timely")), 0U);
  EXPECT_EQ(Must(control().Load("rtt")), 1U);
  EXPECT_EQ(Must(control().Load("timely")), 0U);
  EXPECT_EQ(Must(control().Load("dcqcn")), kBuiltInSlot);
  for (std::uint32_t slot = 2; slot < kUserSlots; ++slot) {
    EXPECT_EQ(Must(control().Load("dcqcn", slot)), slot);
  }
  EXPECT_THAT(control().LoadElf(firmware::Witness()), Refused(ErrorCode::kTableFull, "8 slots"));

  Must(control().SetDefault(1));
  Must(control().Unload(1));
  EXPECT_EQ(Must(control().Query()).default_slot, kBuiltInSlot);
  EXPECT_THAT(control().SetDefault(1), Refused(ErrorCode::kNotFound, "slot 1 is empty"));
  EXPECT_EQ(Must(control().LoadElf(firmware::Witness())), 1U);
  EXPECT_THAT(control().Unload(kBuiltInSlot), IsInvalid("built-in"));
  EXPECT_THAT(control().Load("rtt", kBuiltInSlot), IsInvalid("built-in"));
  EXPECT_THAT(control().Load("rtt", 8), IsInvalid("slot"));
}

TEST_F(ControlTest, ParametersChangeAllTogetherOrNotAtAll) {
  UseWitness({{"probe_format", 9}, {"credits", 0xFFFF'FFFF}});
  EXPECT_EQ(Get("credits"), 0xFFFF'FFFF);
  const auto set = [this](const std::string& name, std::uint64_t value) {
    return control().SetParameters(kSlot, {{"probe_format", 1}, {"masked", 4}, {name, value}});
  };
  EXPECT_THAT(set("probe", 2), IsInvalid("probe is 2"));
  EXPECT_THAT(set("rate", std::uint64_t{1} << 32), IsInvalid("rate is 4294967296"));
  EXPECT_THAT(set("speed", 1), Refused(ErrorCode::kNotFound, "witness has no parameter 'speed'"));
  EXPECT_THAT(set("unmasked", 4), IsInvalid(": an event is both masked and unmasked"));

  const Algorithm witness = Must(control().Describe(kSlot));
  EXPECT_THAT(witness.parameters.at(9),
              testing::FieldsAre("probe_format", "A result.", 9, 0, 0, 255));
  EXPECT_EQ(Get("masked") + Get("unmasked") + Get("probe"), 0U);
}

TEST_F(ControlTest, CountersAreReadAndCleared) {
  UseWitness();
  Pair pair = Connect();
  Write(pair, 3000);
  EXPECT_EQ(Counted("bytes"), 3000U);
  EXPECT_EQ(Counted("link_mbps"), 99'979U) << "As near to 100 Gb/s as byte_time comes.";
  Must(control().ClearCounters(kSlot));
  EXPECT_EQ(Counted("bytes"), 0U);
  EXPECT_THAT(control().ReadCounter(kSlot, "x"), Refused(ErrorCode::kNotFound, "only heard, "));
}

TEST_F(ControlTest, ABadFileIsExplainedAndChangesNothing) {
  UseWitness({{"probe_format", 9}});
  const auto load = [this](std::span<const std::byte> elf) {
    return control().LoadElf(elf, kSlot);
  };
  EXPECT_THAT(load({}), IsInvalid("not an ELF file"));
  EXPECT_THAT(load(firmware::Witness().first(5000)), IsInvalid("cut short"));
  EXPECT_THAT(load(firmware::Pingpong()), IsInvalid("not a congestion control algorithm"));
  Copy newer;
  newer.Write(newer.OffsetOf(congestion_runtime::kMailbox), std::uint32_t{99});
  EXPECT_THAT(load(newer.bytes), IsInvalid("version 99"));
  EXPECT_THAT(load(Copy().Edit("rate", [](Description& d) { d.variable = 0; }).bytes),
              IsInvalid("damaged"));
  EXPECT_THAT(load(Copy().Edit("acks_sent", [](Description& d) { d.name[4] = 0; }).bytes),
              IsInvalid("two counters named acks"));
  EXPECT_THAT(control().Load("timly"), Refused(ErrorCode::kNotFound, "(dcqcn, timely, rtt)"));
  EXPECT_THAT(control().Load("."), IsInvalid("not a regular file"));
  EXPECT_EQ(Get("probe_format"), 9U);
}

TEST_F(ControlTest, AnAlgorithmThatDoesNotStartLeavesTheFormerOneRunning) {
  UseWitness({{"probe_format", 9}});
  Pair pair = Connect();
  Write(pair, 1000);
  EXPECT_THAT(
      control().LoadElf(Copy().StartWith("masked", 4).StartWith("unmasked", 4).bytes, kSlot),
      IsInvalid("witness refuses to start: an event is both"));
  for (const std::uint32_t slot : {kSlot, 0U}) {
    EXPECT_THAT(control().LoadElf(Copy().StartWith("host_vice", WITNESS_ABORTS).bytes, slot),
                Refused(ErrorCode::kProgramFault, "with code 77"));
  }
  Write(pair, 500);
  EXPECT_THAT(Loaded(), ElementsAre("3 witness", "15 dcqcn"));
  EXPECT_EQ(Get("probe_format"), 9U);
  EXPECT_EQ(Counted("bytes"), 1500U);
}

TEST_F(ControlTest, AFaultIsReportedUntilTheSlotIsLoadedAgain) {
  UseWitness({{"acts_on", SKERRY_CC_TRANSMIT}, {"vice", WITNESS_STORES}, {"vice_address", 0x40}});
  Pair pair = Connect();
  Write(pair);
  Write(pair);

  const std::string fault = Must(control().Describe(kSlot)).fault.value_or("");
  EXPECT_THAT(fault, testing::StartsWith("wild access to 0x00000040 at 0x1000"));
  EXPECT_THAT(fault, HasSubstr(" in skerry_cc_algorithm, at the transmit event of QP " +
                               std::to_string(Raw(pair.alice.qp().number()))));
  EXPECT_THAT(Both(), Blames(Cause::kAlgorithmFault, "witness in slot 3 was stopped (wild access"));
  EXPECT_THAT(control().SetParameter(kSlot, "vice", 0), Refused(ErrorCode::kProgramFault, "wild"));

  UseWitness();
  Write(pair);
  EXPECT_THAT(Both(), BlamesNothing());
  EXPECT_EQ(Counted("bytes"), 4096U);
}

TEST_F(ControlTest, AConnectionGetsTheSlotThatBothEndsPropose) {
  UseWitness({{"acts_on", SKERRY_CC_START}, {"probe", 1}});
  Pair agreed = Connect();
  Write(agreed);
  EXPECT_EQ(QpOf(Both(), agreed.bob).congestion, (CongestionTerms{kSlot, true}));
  EXPECT_EQ(Counted("starts"), 1U);

  Must(control(1).SetDefault(kNoSlot));
  Pair differing = Connect();
  Write(differing);
  EXPECT_EQ(differing.alice.qp().congestion().slot, kBuiltInSlot);
  EXPECT_EQ(differing.bob.qp().congestion().slot, kNoSlot);
  EXPECT_EQ(Counted("starts"), 1U);
}

TEST_F(ControlTest, APeerThatHasNotAgreedIsNeverProbed) {
  UseWitness({{"acts_on", SKERRY_CC_ACK}, {"probe", 1}});
  Pair pair{Side(nic(0), {}), Side(nic(1), {})};
  Endpoint stranger = pair.bob.endpoint();
  stranger.congestion = {};
  ConnectionOptions options = pair.alice.AttributesFor(stranger).connection;
  options.congestion_slot = kSlot;
  Must(pair.alice.qp().Connect(stranger, options));
  pair.bob.ConnectTo(pair.alice.endpoint());
  Write(pair);
  EXPECT_GT(Counted("acks"), 0U);
  EXPECT_EQ(nic().Count("tx_probes"), 0U);

  Pair agreed = Connect();
  Write(agreed);
  EXPECT_GT(Counted("round_trips"), 0U);
}

TEST_F(ControlTest, StatusNamesTheRateAndWhoSetIt) {
  Pair pair = Connect();
  QueuePairAttributes attributes = pair.alice.qp().attributes();
  attributes.connection.rate = kFullRate / 1000;
  Must(pair.alice.qp().Modify(QpState::kReadyToSend, attributes));
  pair.alice.PostWrite(RandomBytes(64 << 10), pair.bob.remote_buffer());
  RunFor(10us);
  EXPECT_THAT(Both(),
              Blames(Cause::kRate, "that DCQCN allows, within its limit of 0.0999% of the"));

  attributes.connection.rate = 0;
  Must(pair.alice.qp().Modify(QpState::kReadyToSend, attributes));
  EXPECT_THAT(pair.alice.AwaitCompletion(), CompletedOk());
}

TEST_F(ControlTest, StatusNamesCredits) {
  platform().link.latency = 100us;
  UseWitness({{"acts_on", SKERRY_CC_START}, {"credits", 2048}});
  Pair pair = Connect({.timeout = 10});
  RunFor(10us);
  pair.alice.PostWrite(RandomBytes(4096), pair.bob.remote_buffer());
  RunFor(100us);  // With the link to itself, it waits in place for a while before it steps aside.
  EXPECT_THAT(Only(pair.alice), Blames(Cause::kCredits, "as the algorithm in slot 3 allows"));
  EXPECT_THAT(pair.alice.AwaitCompletion(2ms), CompletedOk());
}

TEST_F(ControlTest, StatusNamesAPauseUnlessThePortIgnoresIt) {
  // For priority 3, as long as a pause can be.
  std::array<std::uint8_t, 60> pause{1, 0x80, 0xC2, 0,    0, 1, 2, 0, 0,
                                     0, 0,    9,    0x88, 8, 1, 1, 0, 1 << 3};
  pause[24] = pause[25] = 0xFF;
  Pair pair = Connect({.traffic_class = 3 << 5});
  const auto post_behind_a_pause = [&] {
    Must(fabric().Inject(0, std::as_bytes(std::span(pause))));
    RunFor(2us);
    pair.alice.PostWrite(RandomBytes(64), pair.bob.remote_buffer());
    RunFor(10us);
  };
  post_behind_a_pause();
  EXPECT_THAT(Both(), Blames(Cause::kPaused, "has paused its priority, 3"));
  EXPECT_THAT(pair.alice.AwaitCompletion(), CompletedOk());

  Must(control().SetPort({.pause_obeyed = 0}));
  post_behind_a_pause();
  EXPECT_THAT(Both().Lines(), IsEmpty());
}

}  // namespace
}  // namespace skerry::cosim
