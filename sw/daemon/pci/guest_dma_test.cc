#include "sw/daemon/pci/guest_dma.h"

#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

#include "sw/daemon/pci/test_guest.h"

namespace skerry::daemon::pci {
namespace {

constexpr std::uint64_t kData = TestGuest::kData;
constexpr std::uint64_t kReadWrite = TestGuest::kReadWrite;
constexpr std::uint64_t kAddress = 0x5A'1234'5000;

// The physical address in decimal, or the cause of the fault.
std::string Walk(const TestGuest& guest, std::uint64_t address, bool write = false,
                 const DmaRoute& route = TestGuest::kRoute) {
  const Result<std::uint64_t> physical = Translate(guest.ram, route, address, write);
  return physical ? std::to_string(*physical) : physical.error().message();
}

TEST(VtdTest, WalksThreeFourAndFiveLevelsAndNoAddressBeyondThem) {
  for (const int levels : {3, 4, 5}) {
    TestGuest guest(levels);
    const std::uint64_t limit = std::uint64_t{1} << (12 + 9 * levels);
    const std::uint64_t address = limit / 2 + 0x1234'5000;
    guest.entry(address) = kData | kReadWrite | 0x800;  // With the snoop bit.

    EXPECT_EQ(Walk(guest, address + 0xABC, true), std::to_string(kData + 0xABC));
    EXPECT_EQ(Walk(guest, address + 0x1000), "the page is not mapped");
    EXPECT_EQ(Walk(guest, address - limit / 2), "the page is not mapped");
    EXPECT_EQ(Walk(guest, address + limit), "the address is wider than the IOMMU's");
  }
}

TEST(VtdTest, ALargePageEndsTheWalk) {
  TestGuest guest;
  guest.entry(0x60'0000, 2) = kData | 0x80 | kReadWrite;
  guest.entry(0x8000'0000, 3) = 0x3'4000'0000 | 0x80 | kReadWrite;

  EXPECT_EQ(Walk(guest, 0x7F'FFFF), std::to_string(kData + 0x1F'FFFF));
  EXPECT_EQ(Walk(guest, 0xBFFF'FFFF), std::to_string(0x3'7FFF'FFFF));
}

TEST(VtdTest, EveryLevelMustGiveTheRight) {
  for (const int level : {1, 2, 3}) {
    TestGuest guest;
    guest.entry(kAddress) = kData | kReadWrite;
    guest.entry(kAddress, level) ^= 2;
    EXPECT_EQ(Walk(guest, kAddress), std::to_string(kData));
    EXPECT_EQ(Walk(guest, kAddress, true), "the page is read-only");

    guest.entry(kAddress, level) ^= 3;
    EXPECT_EQ(Walk(guest, kAddress), "the page is write-only");
  }
}

TEST(VtdTest, AddressesArePhysicalWhileTranslationIsOffOrPassedThrough) {
  TestGuest guest;
  DmaRoute off = TestGuest::kRoute;
  off.global_status = 0x4700'0000;
  EXPECT_EQ(Walk(guest, kAddress, true, off), std::to_string(kAddress));

  guest.word(TestGuest::kContextEntry) |= 2 << 2;
  EXPECT_EQ(Walk(guest, kAddress, true), std::to_string(kAddress));
}

TEST(VtdTest, WrongTablesFault) {
  TestGuest guest;
  guest.entry(kAddress, 2) = 0x1000 | kReadWrite;
  EXPECT_EQ(Walk(guest, kAddress), "a table of the IOMMU is not in RAM");
  guest.word(TestGuest::kContextEntry + 8) = 7;
  EXPECT_EQ(Walk(guest, kAddress), "the IOMMU's entry for the card is invalid");
  guest.word(TestGuest::kContextEntry) ^= 1;
  EXPECT_EQ(Walk(guest, kAddress), "the IOMMU has no entry for the card");
  guest.word(TestGuest::kRootEntry) ^= 1;
  EXPECT_EQ(Walk(guest, kAddress), "the IOMMU has no entry for the card's bus");

  DmaRoute scalable = TestGuest::kRoute;
  scalable.root_table |= 1 << 10;
  EXPECT_TRUE(Walk(guest, kAddress, false, scalable).starts_with("the IOMMU is not in legacy"));
}

TEST(GuestRamTest, FindsOnlyWhatIsWhollyInside) {
  const TestGuest guest;
  const std::uint64_t end = TestGuest::kBase + TestGuest::kBytes;
  EXPECT_NE(guest.ram.Find(end - 8, 8), nullptr);
  EXPECT_EQ(guest.ram.Find(end - 8, 9), nullptr);
  EXPECT_EQ(guest.ram.Find(TestGuest::kBase - 1, 2), nullptr);
}

class GuestDmaTest : public testing::Test {
 protected:
  GuestDmaTest() {
    dma_.set_ram(guest_.Map());
    dma_.Allow(TestGuest::kRoute);
    guest_.entry(kAddress) = kData | kReadWrite;
  }

  bool Write(std::uint64_t address, const std::string& text) {
    return dma_.Write(address, std::as_bytes(std::span(text)));
  }

  TestGuest guest_;
  std::vector<std::string> log_;
  GuestDma dma_{[this](const std::string& line) { log_.push_back(line); }};
};

TEST_F(GuestDmaTest, MovesExactlyTheBytesAskedFor) {
  ASSERT_TRUE(Write(kAddress + 5, "three, eight, two"));

  std::string text(19, '?');
  ASSERT_TRUE(dma_.Read(kAddress + 4, std::as_writable_bytes(std::span(text))));
  EXPECT_EQ(text, std::string("\0three, eight, two\0", 19));
  EXPECT_EQ(guest_.word(kData), 0x7268'7400'0000'0000U);
}

TEST_F(GuestDmaTest, TheNextAccessSeesAnUnmapOrARemap) {
  ASSERT_TRUE(Write(kAddress, "a"));
  guest_.entry(kAddress) = 0;
  EXPECT_FALSE(Write(kAddress, "b"));
  guest_.entry(kAddress) = (kData + 0x1000) | kReadWrite;
  EXPECT_TRUE(Write(kAddress, "c"));

  EXPECT_EQ(guest_.word(kData), 'a');
  EXPECT_EQ(guest_.word(kData + 0x1000), 'c');
  EXPECT_EQ(log_, std::vector<std::string>{
                      "refused a DMA write at 0x5a12345000: the page is not mapped"});
}

TEST_F(GuestDmaTest, AFloodOfFaultsIsReportedBriefly) {
  for (std::uint64_t address = 0; address < 0x20'000; address += 0x400) {
    guest_.entry(address) = 0xFEE0'0000 | kReadWrite;
    EXPECT_FALSE(Write(address, "a"));
  }
  ASSERT_EQ(log_.size(), 8U);
  EXPECT_EQ(log_[1], "refused a DMA write at 0x1000: the page is not RAM");
  EXPECT_TRUE(log_.back().ends_with("the page is not RAM; further faults are not reported"));
}

}  // namespace
}  // namespace skerry::daemon::pci
