#include "driver/memory.h"

#include <gtest/gtest.h>

#include <array>
#include <optional>
#include <set>
#include <vector>

#include "driver/testing/fixture.h"

namespace skerry {
namespace {

using MemoryTest = DriverTest;

TEST_F(MemoryTest, RegistersAnUnalignedBufferWithItsRights) {
  std::vector<std::byte> buffer(10'000);
  const std::span<std::byte> part = std::span(buffer).subspan(3);
  ProtectionDomain second = ProtectionDomain::Create(device_).value();
  const MemoryRegion region = MemoryRegion::Register(second, part, {.remote_read = true}).value();

  const abi::KeyConfig key = bus_.keys.at(Raw(region.lkey()));
  EXPECT_EQ(key.start(), reinterpret_cast<std::uintptr_t>(part.data()));
  EXPECT_EQ(key.length(), part.size());
  EXPECT_EQ(key.domain(), 1U);
  EXPECT_TRUE(key.local_write() && key.remote_read() && !key.remote_write());
  EXPECT_EQ(bus_.mappings.at(key.device_address()).memory.data(), part.data());
}

TEST_F(MemoryTest, CountsFromTheVirtualAddress) {
  const MemoryRegion region =
      MemoryRegion::Allocate(domain_, 100, {.virtual_address = 0x5000}).value();
  EXPECT_EQ(bus_.keys.at(Raw(region.lkey())).start(), 0x5000U);
  EXPECT_EQ(region.Slice(10, 20), (Sge{0x500A, 20, region.lkey()}));
  EXPECT_EQ(region.Slice(0, (std::size_t{1} << 32) + 1).length, UINT32_MAX);
  EXPECT_EQ(region.remote().At(1), (RemoteAddress{0x5001, region.rkey()}));
}

TEST_F(MemoryTest, ReadOnlyMemoryIsMappedReadOnly) {
  static constexpr std::array<std::byte, 8> kConstant{};
  const MemoryRegion region = MemoryRegion::RegisterReadOnly(domain_, kConstant).value();
  const abi::KeyConfig key = bus_.keys.at(Raw(region.lkey()));
  EXPECT_FALSE(key.local_write());
  EXPECT_EQ(bus_.mappings.at(key.device_address()).access, DmaAccess::kReadOnly);
  EXPECT_TRUE(FailsWith(MemoryRegion::RegisterReadOnly(domain_, kConstant, {.remote_write = true}),
                        ErrorCode::kInvalidArgument, "local_write"));
}

TEST_F(MemoryTest, TakesAnEmptyRegionAndRefusesImpossibleOnes) {
  EXPECT_TRUE(MemoryRegion::Allocate(domain_, 0).ok());
  EXPECT_TRUE(FailsWith(MemoryRegion::Allocate(domain_, 2, {.virtual_address = UINT64_MAX}),
                        ErrorCode::kInvalidArgument, "virtual_address"));
  EXPECT_TRUE(FailsWith(MemoryRegion::Allocate(domain_, SIZE_MAX / 2), ErrorCode::kOutOfMemory));
}

TEST_F(MemoryTest, AKeyIsNeverZeroAndComesBackAsLateAsItCan) {
  std::set<LocalKey> keys;
  for (int use = 0; use < 4 * 255; ++use) {
    keys.insert(MemoryRegion::Allocate(domain_, 1)->lkey());
  }
  EXPECT_EQ(keys.size(), 4U * 255);
  EXPECT_FALSE(keys.contains(LocalKey{0}));
  EXPECT_NE(MemoryRegion::Allocate(domain_, 1)->lkey(), LocalKey{0});
}

TEST_F(MemoryTest, FailuresLeakNothing) {
  const std::size_t mappings = bus_.mappings.size();
  bus_.refuse_next = abi::CommandResult::kExists;
  EXPECT_TRUE(FailsWith(MemoryRegion::Allocate(domain_, 1), ErrorCode::kBusy));
  std::vector<MemoryRegion> regions;
  for (int i = 0; i < 4; ++i) {
    regions.push_back(MemoryRegion::Allocate(domain_, 1).value());
  }
  EXPECT_TRUE(FailsWith(MemoryRegion::Allocate(domain_, 1), ErrorCode::kTableFull, "all 4"));
  EXPECT_EQ(bus_.mappings.size(), mappings + 4);

  EXPECT_TRUE(regions[0].Close().ok());
  EXPECT_TRUE(regions[0].bytes().empty());
  EXPECT_TRUE(FailsWith(regions[0].Close(), ErrorCode::kNotFound));
  EXPECT_TRUE(MemoryRegion::Allocate(domain_, 1).ok());
}

TEST_F(MemoryTest, ReregistrationKeepsTheKeyAndChangesAllElse) {
  std::array<std::byte, 100> first{};
  std::array<std::byte, 50> second{};
  MemoryRegion region = MemoryRegion::Register(domain_, first).value();
  const LocalKey key = region.lkey();
  const std::size_t mappings = bus_.mappings.size();
  ProtectionDomain other = ProtectionDomain::Create(device_).value();
  EXPECT_TRUE(
      FailsWith(region.Reregister(other, second, {.local_write = false, .remote_atomic = true}),
                ErrorCode::kInvalidArgument, "remote_atomic"));
  EXPECT_EQ(bus_.keys.at(Raw(key)).length(), 100U);

  region.Reregister(other, second, {.remote_atomic = true, .bindable = true, .virtual_address = 8})
      .value();
  EXPECT_EQ(region.whole(), (Sge{8, 50, key}));
  const abi::KeyConfig config = bus_.keys.at(Raw(key));
  EXPECT_EQ(config.domain(), 1U);
  EXPECT_TRUE(config.remote_atomic() && config.bindable());
  EXPECT_EQ(bus_.mappings.at(config.device_address()).memory.data(), second.data());
  EXPECT_EQ(bus_.mappings.size(), mappings);
  EXPECT_TRUE(FailsWith(other.Close(), ErrorCode::kBusy));
  EXPECT_TRUE(domain_.Close().ok());
}

class WindowTest : public DriverTest {
 protected:
  static std::uint32_t KeyIndexOf(const MemoryWindow& window) {
    return Raw(window.rkey()) >> abi::kKeyTagBits;
  }

  MemoryRegion NewRegion() {
    return MemoryRegion::Allocate(domain_, 64, {.bindable = true}).value();
  }

  void PostBind(MemoryWindow& window, const MemoryRegion& region) {
    qp_.PostSend({.opcode = Opcode::kBind, .binding = window.NextBinding(region, 0, 8, {})})
        .value();
  }
  // The post, and what the device makes of it.
  void Bind(MemoryWindow& window, const MemoryRegion& region) {
    PostBind(window, region);
    bus_.bindings[KeyIndexOf(window)] = Raw(region.lkey());
  }

  QueuePair qp_ = ConnectedQp();
  MemoryWindow window_ = MemoryWindow::Create(domain_, WindowType::k1).value();
};

TEST_F(WindowTest, ARegionWithAWindowRefusesToCloseOrChange) {
  MemoryRegion region = NewRegion();
  EXPECT_EQ(bus_.keys.at(Raw(window_.rkey())).kind(), abi::KeyKind::kWindow1);
  Bind(window_, region);
  const std::size_t mappings = bus_.mappings.size();
  EXPECT_TRUE(FailsWith(region.Close(), ErrorCode::kBusy, "window"));
  EXPECT_TRUE(FailsWith(region.Reregister(domain_, region.bytes().first(8)), ErrorCode::kBusy));
  EXPECT_EQ(region.bytes().size(), 64U);
  EXPECT_EQ(bus_.mappings.size(), mappings);

  window_.Close().value();
  EXPECT_TRUE(region.Close().ok());
  EXPECT_TRUE(bus_.keys.empty());
  EXPECT_TRUE(FailsWith(window_.Close(), ErrorCode::kNotFound));
}

TEST_F(WindowTest, DestroyingARegionUnbindsItsWindowsAndNoOthers) {
  std::optional<MemoryRegion> doomed = NewRegion();
  const std::uint32_t key = Raw(doomed->lkey());
  const MemoryRegion kept = NewRegion();
  MemoryWindow other = MemoryWindow::Create(domain_, WindowType::k2).value();
  Bind(window_, *doomed);
  Bind(other, kept);
  const std::size_t mappings = bus_.mappings.size();

  doomed.reset();
  EXPECT_FALSE(bus_.keys.contains(key));
  EXPECT_EQ(bus_.mappings.size(), mappings - 1);
  EXPECT_FALSE(bus_.bindings.contains(KeyIndexOf(window_)));
  EXPECT_TRUE(bus_.bindings.contains(KeyIndexOf(other)));
  EXPECT_TRUE(bus_.keys.contains(Raw(window_.rkey())));
}

TEST_F(WindowTest, ARegionGoesEvenIfAFailedBindHidesItsWindow) {
  std::optional<MemoryRegion> doomed = NewRegion();
  const std::uint32_t key = Raw(doomed->lkey());
  const MemoryRegion other = NewRegion();
  Bind(window_, *doomed);
  PostBind(window_, other);

  doomed.reset();
  EXPECT_FALSE(bus_.keys.contains(key));
  EXPECT_EQ(bus_.keys.size(), 2U);
  EXPECT_FALSE(device_.failed());
}

TEST_F(WindowTest, TheNextUserOfItsIndexGetsNoneOfItsKeys) {
  const std::array regions{NewRegion(), NewRegion(), NewRegion()};
  std::set keys{window_.rkey()};
  for (int bind = 0; bind < 5; ++bind) {
    PostBind(window_, regions[0]);
    keys.insert(window_.rkey());
  }
  EXPECT_EQ(keys.size(), 6U);
  window_.Close().value();
  EXPECT_FALSE(keys.contains(NewRegion().rkey()));
}

}  // namespace
}  // namespace skerry
