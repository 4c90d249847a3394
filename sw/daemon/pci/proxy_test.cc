#include "sw/daemon/pci/proxy.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "driver/remote/socket.h"
#include "hw/abi/abi.h"
#include "sw/daemon/pci/test_guest.h"

namespace skerry::daemon::pci {
namespace {

using remote::Descriptor;

constexpr std::uint64_t kBar = 0xFE40'0000;
constexpr std::uint64_t kEngine = kBar + 0x10'0000;
constexpr std::uint64_t kAddress = 0x7000;

// As QEMU 7.2 words them, for the card of TestGuest.
const std::string kDevices =
    R"({"return": "  Bus  0, device   1, function 0:\r\n    Class 0000: PCI device 0000:0000\r\n)"
    R"(      BAR2: 32 bit memory at 0xfe000000 [0xfe3fffff].\r\n      id \"a\"\r\n)"
    R"(  Bus  2, device  17, function 1:\r\n    Class 0000: PCI device 0000:0000\r\n)"
    R"(      BAR2: 32 bit memory at 0xfe400000 [0xfe7fffff].\r\n", "id": "devices1"})"
    "\r\n";
const std::string kRegisters =
    R"({"return": "00000000fed9001c: 0xc7000000 0x00000000 0x00000001\r\n", "id": "registers1"})"
    "\r\n";

// Each of its registers holds what was written last.
class PlainRegisters final : public Bus {
 public:
  std::uint32_t ReadRegister(std::uint32_t offset) override { return words[offset]; }
  void WriteRegister(std::uint32_t offset, std::uint32_t value) override { words[offset] = value; }
  Result<DeviceAddress> MapDma(std::span<const std::byte>, DmaAccess) override { return 0U; }
  Result<void> UnmapDma(DeviceAddress) override { return {}; }
  BusTime Now() override { return {}; }
  bool WaitForInterrupt(BusTime) override { return false; }
  bool Pause(BusTime) override { return false; }

  std::map<std::uint32_t, std::uint32_t> words;
};

template <typename... Fields>
std::string Bytes(Fields... fields) {
  return (std::string(reinterpret_cast<const char*>(&fields), sizeof fields) + ...);
}

std::string Framed(std::uint64_t command, const std::string& body = "") {
  return Bytes(command, body.size()) + body;
}

// The clock is the test's, and so is the part of QEMU.
class ProxyTest : public testing::Test {
 protected:
  ProxyTest() { Plug(); }

  void Plug() {
    device_ = remote::ConnectStream(path_).value();
    monitor_ = remote::ConnectStream(path_).value();
    Put(monitor_, "{\"QMP\": {}}\r\n");
    Put(device_, Framed(0, Bytes(guest_.ranges)), std::span(&guest_.file, 1));
  }

  void Put(const Descriptor& socket, const std::string& bytes,
           std::span<const Descriptor> files = {}) {
    EXPECT_TRUE(remote::Send(socket, std::as_bytes(std::span(bytes)), files));
    Attend();
  }

  void Attend() {
    for (bool ready = true; ready;) {
      auto watched = proxy_.Watched();
      ready = poll(watched.data(), watched.size(), 0) > 0;
      proxy_.Attend(watched, now_);
    }
  }

  std::optional<std::uint64_t> TakeReply() {
    std::array<std::uint64_t, 3> reply{};
    if (recv(device_.get(), reply.data(), sizeof reply, 0) != sizeof reply) {
      return std::nullopt;
    }
    EXPECT_EQ(reply[0], 1U);
    EXPECT_EQ(reply[1], 8U);
    return reply[2];
  }

  std::optional<std::uint64_t> Ask(std::uint64_t command, const std::string& body = "") {
    Put(device_, Framed(command, body));
    return TakeReply();
  }
  auto WriteConfig(int offset, std::uint32_t value, int size = 4) {
    return Ask(2, Bytes(offset, value, size));
  }
  auto ReadConfig(int offset, int size = 4) { return Ask(3, Bytes(offset, 0, size)); }
  auto WriteBar(std::uint64_t address, std::uint64_t value, int size = 4) {
    return Ask(4, Bytes(address, value, size, 1));
  }
  auto ReadBar(std::uint64_t address, int size = 4) { return Ask(5, Bytes(address, 0UL, size, 1)); }

  auto EnableBusMastering() {
    guest_.entry(kAddress) = TestGuest::kData | TestGuest::kReadWrite;
    WriteConfig(0x18, kBar);
    return WriteConfig(0x04, 0x6, 2);
  }

  bool DmaWorks() {
    const std::uint64_t word = ++dma_writes_;
    const bool written = proxy_.dma()->Write(kAddress, std::as_bytes(std::span(&word, 1)));
    EXPECT_EQ(guest_.word(TestGuest::kData) == word, written);
    return written;
  }

  const std::string path_ = "@skerry-proxy-test-" + std::to_string(getpid());
  const Descriptor listener_ = remote::Listen(path_, remote::Carries::kStream).value();
  TestGuest guest_;
  PlainRegisters engine_;
  std::pair<bool, bool> mac_{true, true};
  std::string log_;
  Proxy proxy_{listener_,
               Shell(engine_,
                     [this](bool out, bool in) {
                       mac_ = {out, in};
                     }),
               [this](const std::string& line) { log_ += line; }};
  Proxy::Clock::time_point now_{};
  Descriptor device_;
  Descriptor monitor_;
  std::uint64_t dma_writes_ = 0;
};

TEST_F(ProxyTest, ItIsAnOpenNicWithOneBarOfFourMebibytesAndNoInterrupt) {
  WriteConfig(0x00, 0);
  EXPECT_EQ(ReadConfig(0x00), 0x903F'10EEU);
  EXPECT_EQ(ReadConfig(0x3D, 1), 0U);
  EXPECT_EQ(ReadConfig(0xFE), 0xFFFF'0000U);
  for (int bar = 0; bar < 7; ++bar) {
    WriteConfig(0x10 + 4 * bar, 0xFFFF'FFFF);
    EXPECT_EQ(ReadConfig(0x10 + 4 * bar), bar == 2 ? 0xFFC0'0000U : 0U);
  }
}

TEST_F(ProxyTest, AccessesOfAnySizeReachTheEnginesWords) {
  WriteBar(kEngine + 0xF'FFF8, 0x8877'6655'4433'2211, 8);
  WriteBar(kEngine + 0x10'0000, 1);
  WriteBar(kEngine - 4, 1);

  EXPECT_EQ(engine_.words,
            (decltype(engine_.words){{0xF'FFF8, 0x4433'2211}, {0xF'FFFC, 0x8877'6655}}));
  EXPECT_EQ(ReadBar(kEngine + 0xF'FFF8, 8), 0x8877'6655'4433'2211U);
  EXPECT_EQ(ReadBar(kEngine + 0xF'FFFB, 2), 0x5544U);
}

TEST_F(ProxyTest, TheMacPassesFramesFromItsEnableToItsReset) {
  EXPECT_EQ(mac_, std::pair(false, false));
  WriteBar(kBar + 0x800C, 1);
  EXPECT_EQ(mac_, std::pair(true, false));
  EXPECT_EQ(ReadBar(kBar + 0x8204), 0U);
  WriteBar(kBar + 0x8014, 1);
  EXPECT_EQ(mac_, std::pair(true, true));
  EXPECT_EQ(ReadBar(kBar + 0x8204), 3U);
  WriteBar(kBar + 0xC, 0x10);
  EXPECT_EQ(mac_, std::pair(false, false));
}

TEST_F(ProxyTest, AMessageMayComeByteByByte) {
  for (const char byte : Framed(3, Bytes(2, 0, 2))) {
    EXPECT_EQ(TakeReply(), std::nullopt);
    Put(device_, {byte});
  }
  EXPECT_EQ(TakeReply(), 0x903FU);
}

TEST_F(ProxyTest, BusMasteringBeginsWithTheMonitorsAnswerAndEndsWithAFunctionsReset) {
  EXPECT_EQ(EnableBusMastering(), std::nullopt);
  Put(monitor_, kDevices + "{\"event\": \"RESUME\"}\r\n" + kRegisters.substr(0, 30));
  EXPECT_FALSE(DmaWorks());
  Put(monitor_, kRegisters.substr(30));
  EXPECT_EQ(TakeReply(), 0U);
  EXPECT_TRUE(DmaWorks());

  WriteConfig(0x44, 1, 1);
  EXPECT_FALSE(DmaWorks());
  EXPECT_EQ(ReadConfig(0x18), 0U);
  EXPECT_EQ(log_, "");
}

TEST_F(ProxyTest, ASilentMonitorHoldsTheGuestUpOnlyUntilTheDeadline) {
  EnableBusMastering();
  now_ = proxy_.deadline();
  Attend();
  EXPECT_EQ(TakeReply(), 0U);
  EXPECT_FALSE(DmaWorks());
  EXPECT_EQ(log_, "the card's DMA will fail: QEMU's monitor does not answer");
}

TEST_F(ProxyTest, ItSaysWhatQemuLacks) {
  EnableBusMastering();
  Put(monitor_, kDevices + R"({"return": "00000000fed9001c: Cannot access memory\r\n", )"
                           "\"id\": \"registers1\"}\n");
  EXPECT_EQ(TakeReply(), 0U);
  EXPECT_TRUE(log_.ends_with("give QEMU -device intel-iommu")) << log_;

  monitor_ = {};
  WriteConfig(0x04, 0, 2);
  EXPECT_EQ(EnableBusMastering(), 0U);
  EXPECT_TRUE(log_.ends_with("monitor is not connected; use 'skerry qemu'")) << log_;

  Put(device_, Framed(0, Bytes(RamRanges{})));
  WriteConfig(0x04, 0, 2);
  EXPECT_EQ(EnableBusMastering(), 0U);
  EXPECT_TRUE(log_.ends_with("memory-backend-memfd with share=on")) << log_;
}

TEST_F(ProxyTest, TheNextQemuFindsACardThatIsResetAndOnlyOnceTheLastHasLeft) {
  EnableBusMastering();
  Put(monitor_, kDevices + kRegisters);
  TakeReply();
  WriteBar(kEngine, 1);
  WriteBar(kBar + 0x800C, 1);
  Put(remote::ConnectStream(path_).value(), Framed(7));
  EXPECT_EQ(std::exchange(log_, ""), "refused a connection: another QEMU has the card");
  EXPECT_TRUE(DmaWorks());

  Plug();
  EXPECT_EQ(log_, "QEMU has left");
  EXPECT_FALSE(DmaWorks());
  EXPECT_EQ(mac_, std::pair(false, false));
  EXPECT_EQ(ReadConfig(0x04, 2), 0U);
  EXPECT_EQ(Ask(7), 0U);
  EXPECT_EQ(engine_.words[abi::kRegReset], 1U);
}

TEST_F(ProxyTest, AMalformedMessageEndsItsConnectionAndNoMore) {
  RamRanges too_large = guest_.ranges;
  too_large.sizes[0] += 0x1000;
  for (const auto& [cause, bytes] : std::map<std::string, std::string>{
           {"x-pci-proxy-dev sends no command 1", Framed(1, Bytes(0UL))},
           {"x-pci-proxy-dev sends no command 8", Framed(8)},
           {"command 3 has 12 bytes, not 1099511627776", Bytes(3UL, 1UL << 40)},
           {"an access has 8 bytes", Framed(3, Bytes(0, 0, 8))},
           {"an access has 0 bytes", Framed(5, Bytes(kBar, 0UL, 0, 1))},
           {"a range of its RAM is larger than its file", Framed(0, Bytes(too_large))},
           {"it left in the middle of a message", "\3"}}) {
    Put(device_, bytes, std::span(&guest_.file, 1));
    Plug();
    EXPECT_EQ(std::exchange(log_, ""), "dropped QEMU: " + cause);
    EXPECT_EQ(ReadConfig(0, 2), 0x10EEU);
  }
}

TEST_F(ProxyTest, APeerThatTakesNoRepliesIsDropped) {
  for (int count = 0; count < 100'000 && log_.empty(); ++count) {
    Put(device_, Framed(7));
  }
  EXPECT_EQ(log_, "dropped QEMU: it does not read its replies");
}

}  // namespace
}  // namespace skerry::daemon::pci
