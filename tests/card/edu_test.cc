// Runs in the guest: interrupts and the IOMMU, with QEMU's edu device, whose address is in $EDU.
// The simulated cards there have no interrupt, and their DMA does not pass QEMU's IOMMU.

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "driver/internal/pages.h"
#include "driver/vfio/dma_space.h"
#include "driver/vfio/host.h"
#include "driver/vfio/interrupt.h"
#include "driver/vfio/pci_function.h"
#include "tests/support/must.h"

namespace skerry::vfio {
namespace {

using cosim::Must;
using namespace std::chrono_literals;

constexpr std::uint32_t kRaise = 0x60;
constexpr std::uint32_t kLower = 0x64;
constexpr std::uint32_t kDmaSource = 0x80;
constexpr std::uint32_t kDmaTarget = 0x88;
constexpr std::uint32_t kDmaBytes = 0x90;
constexpr std::uint32_t kDmaCommand = 0x98;
constexpr std::uint32_t kRunning = 1;
constexpr std::uint32_t kToHost = 2;
constexpr std::uint32_t kOwnBuffer = 0x40000;

constexpr auto kDeadline = 60s;
constexpr auto kQuiet = 20ms;
constexpr std::size_t kPage = 4096;
constexpr std::size_t kBytes = 8;  // Of one transfer: each byte that is refused is a fault.

Result<PciFunction> OpenEdu() {
  const char* address = std::getenv("EDU");
  SKERRY_ASSIGN_OR_RETURN(const auto function, Host().Find(address != nullptr ? address : "none"));
  return PciFunction::Open(Host(), function);
}

std::uint64_t PointerOf(const void* bytes) { return reinterpret_cast<std::uintptr_t>(bytes); }

class EduTest : public testing::Test {
 protected:
  EduTest() { Must(function_.SetBusMaster(true)); }

  DeviceAddress Map(std::span<const char> memory, DmaAccess access = DmaAccess::kReadWrite) {
    return Must(dma_.Map(PointerOf(memory.data()), memory.size(), access));
  }

  void Transfer(DeviceAddress from, DeviceAddress to, std::uint32_t direction) {
    bar_.Write(kDmaSource, static_cast<std::uint32_t>(from));
    bar_.Write(kDmaTarget, static_cast<std::uint32_t>(to));
    bar_.Write(kDmaBytes, kBytes);
    bar_.Write(kDmaCommand, kRunning | direction);
    const auto deadline = std::chrono::steady_clock::now() + kDeadline;
    while ((bar_.Read(kDmaCommand) & kRunning) != 0) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline);
      std::this_thread::sleep_for(10ms);
    }
  }
  void Load(DeviceAddress from) { Transfer(from, kOwnBuffer, 0); }
  void Store(DeviceAddress to) { Transfer(kOwnBuffer, to, kToHost); }

  PciFunction function_ = Must(OpenEdu());
  Window bar_ = Must(Window::Map(function_.device_fd(), 0, 0, kPage));
  // A 32-bit write sets all of an address register, so addresses must be low.
  DmaSpace dma_{function_.container_fd(), Must(function_.ValidAddresses()), 1 << 20};
};

TEST_F(EduTest, MsiIsTakenWhereThereIsNoMsixAndEachOneComesOnce) {
  const auto interrupt = Must(Interrupt::Enable(function_.device_fd(), InterruptKind::kMsix));
  ASSERT_EQ(interrupt->kind(), InterruptKind::kMsi);
  EXPECT_FALSE(interrupt->Wait(kQuiet));
  EXPECT_FALSE(interrupt->has_fired());
  for (int round = 0; round < 3; ++round) {
    bar_.Write(kRaise, 1);
    ASSERT_TRUE(interrupt->Wait(kDeadline));
    bar_.Write(kLower, 1);
    EXPECT_FALSE(interrupt->Wait(kQuiet));
  }
  EXPECT_TRUE(interrupt->has_fired());
}

TEST_F(EduTest, IntxIsALevelThatComesAgainUntilItsCauseIsCleared) {
  const auto interrupt = Must(Interrupt::Enable(function_.device_fd(), InterruptKind::kIntx));
  ASSERT_EQ(interrupt->kind(), InterruptKind::kIntx);
  for (int round = 0; round < 2; ++round) {
    bar_.Write(kRaise, 1);
    ASSERT_TRUE(interrupt->Wait(kDeadline));
    ASSERT_TRUE(interrupt->Wait(kDeadline));
    bar_.Write(kLower, 1);
    EXPECT_FALSE(interrupt->Wait(kQuiet));
  }
}

TEST_F(EduTest, NoInterruptComesIfNoneIsWanted) {
  const auto interrupt = Must(Interrupt::Enable(function_.device_fd(), InterruptKind::kNone));
  bar_.Write(kRaise, 1);
  EXPECT_FALSE(interrupt->Wait(kQuiet));
  bar_.Write(kLower, 1);
}

TEST_F(EduTest, TheValidAddressesLeaveOutTheInterruptWindowAndEndAtTheIommusWidth) {
  const std::vector<AddressRange> valid = Must(function_.ValidAddresses());
  ASSERT_EQ(valid.size(), 2U);
  EXPECT_EQ(valid[0].last, 0xFEDF'FFFFU);
  EXPECT_EQ(valid[1].first, 0xFEF0'0000U);
  EXPECT_EQ(valid[1].last, (DeviceAddress{1} << 39) - 1);
}

TEST_F(EduTest, OverlappingHeapBuffersAreReachedAndOutliveEachOther) {
  std::string heap = "-skerries" + std::string(2 * kPage, '.');
  const DeviceAddress whole = Map(std::span(heap).subspan(1));
  const DeviceAddress part = Map(std::span(heap).subspan(kPage - 3, 100));
  Load(whole);
  Must(dma_.Unmap(whole));
  Store(part);
  EXPECT_EQ(heap.substr(kPage - 4, kBytes + 2), ".skerries.");
  EXPECT_EQ(dma_.Unmap(whole).error().code(), ErrorCode::kNotFound);
}

TEST_F(EduTest, TheIommuBlocksWritesToReadOnlyAndToUnmappedMemory) {
  std::string source = "skerries";
  std::string target(kBytes, '.');
  Load(Map(source));
  Store(Map(target, DmaAccess::kReadOnly));
  EXPECT_EQ(target, "........");

  const DeviceAddress writable = Map(target);
  Store(writable);
  ASSERT_EQ(target, "skerries");
  target.replace(0, kBytes, kBytes, '.');
  Must(dma_.Unmap(writable));
  Store(writable);
  EXPECT_EQ(target, "........");
}

TEST_F(EduTest, NothingIsWrittenWithoutBusMastering) {
  std::string memory = "skerries........";
  const DeviceAddress address = Map(memory);
  Load(address);
  Must(function_.SetBusMaster(false));
  Store(address + kBytes);
  EXPECT_EQ(memory, "skerries........");
}

TEST_F(EduTest, AReadOnlyMappingOfUntouchedMemoryShowsLaterWrites) {
  const internal::Pages pages = Must(internal::Pages::Allocate(kPage));
  const std::span fresh(reinterpret_cast<char*>(pages.bytes().data()), kPage);
  const DeviceAddress address = Map(fresh, DmaAccess::kReadOnly);
  std::string("skerries").copy(fresh.data(), kBytes);
  std::string target(kBytes, '.');
  Load(address);
  Store(Map(target));
  EXPECT_EQ(target, "skerries");
}

TEST_F(EduTest, ConstantsCanBeMappedForReadingOnly) {
  const std::string_view constant = "constant";
  EXPECT_EQ(dma_.Map(PointerOf(constant.data()), kBytes, DmaAccess::kReadWrite).error().code(),
            ErrorCode::kInvalidArgument);
  std::string target(kBytes, '.');
  Load(Map(constant, DmaAccess::kReadOnly));
  Store(Map(target));
  EXPECT_EQ(target, "constant");
}

TEST_F(EduTest, ASecondOpenIsBusy) { EXPECT_EQ(OpenEdu().error().code(), ErrorCode::kBusy); }

TEST_F(EduTest, TheLockedMemoryLimitIsNamedAndUnmappingMakesRoom) {
  const std::uint64_t limit = LockedMemoryLimit().value_or(0);
  ASSERT_GT(limit, 0U) << "run this as an ordinary user, with a limit";
  const std::vector<char> memory(limit * 3 / 4);
  const DeviceAddress first = Map(memory);
  const auto second = dma_.Map(PointerOf(memory.data()), memory.size(), DmaAccess::kReadWrite);
  ASSERT_FALSE(second.ok());
  EXPECT_EQ(second.error().code(), ErrorCode::kOutOfMemory);
  EXPECT_NE(second.error().message().find("locked-memory limit is"), std::string::npos);
  Must(dma_.Unmap(first));
  EXPECT_EQ(Map(memory), first);
}

}  // namespace
}  // namespace skerry::vfio
