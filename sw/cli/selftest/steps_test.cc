// Each step meets a simulated NIC behind a bus with one fault, and must name it.
#include "sw/cli/selftest/steps.h"

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "hw/abi/abi.h"
#include "sim/fabric.h"
#include "tests/support/must.h"

namespace skerry::cli::selftest {
namespace {

using cosim::Must;
using namespace std::chrono_literals;

constexpr auto kTimeout = 2ms;  // Of simulated time.

class FaultyBus final : public Bus {
 public:
  using Memory = std::span<const std::byte>;

  explicit FaultyBus(Bus& bus) : bus_(bus) {}

  std::uint32_t ReadRegister(std::uint32_t offset) override {
    const std::uint32_t value = bus_.ReadRegister(offset);
    const auto found = stuck.find(offset);
    return found == stuck.end() ? value : found->second;
  }
  void WriteRegister(std::uint32_t offset, std::uint32_t value) override {
    if (offset < reach) {
      bus_.WriteRegister(offset, value & data_lines);
    }
  }
  Result<DeviceAddress> MapDma(Memory memory, DmaAccess access) override {
    const bool chosen = spoils(memory, access);
    if (chosen && unmapped) {
      return DeviceAddress{1} << 60;
    }
    if (chosen) {
      const auto page_offset = reinterpret_cast<std::uintptr_t>(memory.data()) % abi::kPageBytes;
      const auto& decoy = decoys_.emplace_back(memory.size() + abi::kPageBytes, std::byte{0xA5});
      const auto start = reinterpret_cast<std::uintptr_t>(decoy.data());
      memory = Memory(decoy).subspan((page_offset - start) % abi::kPageBytes, memory.size());
    }
    return bus_.MapDma(memory, access);
  }
  Result<void> UnmapDma(DeviceAddress address) override { return bus_.UnmapDma(address); }
  BusTime Now() override { return bus_.Now(); }
  bool WaitForInterrupt(BusTime deadline) override { return bus_.WaitForInterrupt(deadline); }
  bool Pause(BusTime deadline) override { return bus_.Pause(deadline); }
  bool LinkIsUp() override { return link; }

  std::map<std::uint32_t, std::uint32_t> stuck;
  std::uint32_t reach = abi::kRegisterBytes;
  std::uint32_t data_lines = ~0U;
  // Mappings that lead to other memory or, with `unmapped`, nowhere.
  std::function<bool(Memory, DmaAccess)> spoils = [](Memory, DmaAccess) { return false; };
  bool unmapped = false;
  bool link = true;

 private:
  Bus& bus_;
  std::vector<std::vector<std::byte>> decoys_;
};

// Rings are whole pages, and the loopback's buffer is not.
bool IsPayload(FaultyBus::Memory memory, DmaAccess /*access*/) { return memory.size() % 16 != 0; }
bool IsSendRing(FaultyBus::Memory /*memory*/, DmaAccess access) {
  return access == DmaAccess::kReadOnly;
}
bool IsWritten(FaultyBus::Memory /*memory*/, DmaAccess access) {
  return access == DmaAccess::kReadWrite;
}

testing::AssertionResult Blames(const Finding& finding, const std::string& words) {
  return testing::AssertionResult(finding.cause.find(words) != std::string::npos)
         << finding.what << "; cause: " << finding.cause;
}

class SelftestTest : public testing::Test {
 protected:
  DeviceOptions OptionsOf(int nic) {
    return {.mac = fabric_->identity(nic).mac, .ip = fabric_->identity(nic).ip};
  }
  Device Open() { return Must(Device::Open(bus_, OptionsOf(0))); }

  std::unique_ptr<sim::Fabric> fabric_ = Must(sim::Fabric::Create());
  FaultyBus bus_{fabric_->bus(0)};
};

TEST_F(SelftestTest, ASoundDevicePassesEveryStep) {
  EXPECT_EQ(CheckBus(bus_).cause, "");
  Device device = Open();
  EXPECT_EQ(CheckClock(device).cause, "");
  EXPECT_EQ(CheckDma(device, kTimeout).cause, "");
  EXPECT_EQ(CheckLoopback(device, kTimeout).cause, "");
  EXPECT_EQ(CheckLink(device, kTimeout).cause, "");
}

TEST_F(SelftestTest, RegistersTellAnotherDesignFromAnotherVersionAndFromNoAnswer) {
  bus_.stuck = {{abi::kRegIdentity, 0x1234}};
  EXPECT_TRUE(Blames(CheckBus(bus_), "another design"));
  bus_.stuck = {{abi::kRegVersion, abi::kAbiVersion + 1}};
  EXPECT_TRUE(Blames(CheckBus(bus_), "different releases"));
  bus_.stuck = {{abi::kRegIdentity, Bus::kNoAnswer}};
  EXPECT_TRUE(Blames(CheckBus(bus_), "all ones"));
}

TEST_F(SelftestTest, RegistersFindOneDeadDataLine) {
  bus_.data_lines = ~(1U << 31);
  EXPECT_TRUE(Blames(CheckBus(bus_), "writes do not reach the engine whole"));
}

TEST_F(SelftestTest, RegistersFindACommandThatNeverEnds) {
  bus_.stuck = {{abi::kRegCommandStatus, abi::CommandStatus().set_busy(true).words[0]}};
  DeviceOptions options = OptionsOf(0);
  options.command_timeout = 10us;
  EXPECT_TRUE(Blames(ExplainStart(Device::Open(bus_, options).error()), "a clock is missing"));
}

TEST_F(SelftestTest, RegistersFindAClockThatStands) {
  bus_.stuck = {{abi::kRegClock, 7}};
  Device device = Open();
  EXPECT_TRUE(Blames(CheckClock(device), "time input"));
}

TEST_F(SelftestTest, DmaFindsDoorbellsThatDoNotArrive) {
  bus_.reach = abi::kPageBytes;
  Device device = Open();
  EXPECT_TRUE(Blames(CheckDma(device, kTimeout), "doorbell did not reach"));
}

TEST_F(SelftestTest, DmaFindsReadsThatTheHostRefuses) {
  Device device = Open();
  bus_.spoils = IsSendRing;
  bus_.unmapped = true;
  EXPECT_TRUE(Blames(CheckDma(device, kTimeout), "IOMMU's faults"));
}

TEST_F(SelftestTest, DmaFindsReadsOfOtherMemory) {
  Device device = Open();
  bus_.spoils = IsSendRing;
  EXPECT_TRUE(Blames(CheckDma(device, kTimeout), "reads return wrong data"));
}

TEST_F(SelftestTest, DmaFindsWritesThatLandElsewhere) {
  Device device = Open();
  bus_.spoils = IsWritten;
  EXPECT_TRUE(Blames(CheckDma(device, kTimeout), "writes do not land"));
}

TEST_F(SelftestTest, LoopbackFindsWrongDataBehindGoodCompletions) {
  Device device = Open();
  bus_.spoils = IsPayload;
  EXPECT_EQ(CheckDma(device, kTimeout).cause, "");
  const Finding finding = CheckLoopback(device, kTimeout);
  EXPECT_EQ(finding.what, "after a WRITE, byte 0 of the target is wrong");
  EXPECT_TRUE(Blames(finding, "write strobes"));
}

TEST_F(SelftestTest, LoopbackFindsAPayloadThatTheHostRefuses) {
  Device device = Open();
  bus_.spoils = IsPayload;
  bus_.unmapped = true;
  EXPECT_TRUE(Blames(CheckLoopback(device, kTimeout), "IOMMU's faults"));
}

TEST_F(SelftestTest, AnyStepFindsADeviceThatStopsAnswering) {
  Device device = Open();
  bus_.stuck = {{abi::kRegCommandStatus, Bus::kNoAnswer}};
  EXPECT_TRUE(Blames(CheckLoopback(device, kTimeout), "stopped in mid-test"));
  EXPECT_TRUE(Blames(CheckLink(device, kTimeout), "stopped in mid-test"));
}

TEST_F(SelftestTest, LinkFindsThatItIsDown) {
  Device device = Open();
  bus_.link = false;
  EXPECT_TRUE(Blames(CheckLink(device, kTimeout), "no cable"));
}

TEST_F(SelftestTest, LinkTellsSilenceFromStrangersAndFromDamage) {
  Device device = Open();
  const IpAddress peer = fabric_->identity(1).ip;
  EXPECT_TRUE(Blames(CheckPeer(device, peer, kTimeout), "no frame arrives"));

  const std::vector<std::byte> frame(1500, std::byte{0xFF});
  for (const bool damaged : {false, true}) {
    // Most arrive after the step has read the first counters.
    for (int count = 0; count < 40; ++count) {
      Must(fabric_->Inject(0, frame, damaged));
    }
    EXPECT_TRUE(Blames(CheckPeer(device, peer, kTimeout), damaged ? "damaged" : "but no answer"));
  }
}

}  // namespace
}  // namespace skerry::cli::selftest
