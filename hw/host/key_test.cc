// The key commands, and the edits that bind and invalidate windows.

#include <algorithm>

#include "hw/host/key_fixture.h"

namespace skerry::bench {
namespace {

using namespace abi_pkg;
using namespace engine_pkg;

constexpr std::uint16_t kDomain = 7;
constexpr std::uint32_t kQp = 0x93'2A5A;
constexpr std::uint32_t kWindow1 = 0x0111;
constexpr std::uint32_t kWindow2 = 0x0222;
constexpr std::uint32_t kBeyondTable = host_interface::NumKeys << KeyTagBits;
constexpr key_config_t kRegion{.device_address = 0xA'0000'0500,
                               .length = 0x1000,
                               .start = 0x7F00'0000'9000,
                               .bindable = true,
                               .local_write = true,
                               .domain = kDomain,
                               .key = 0x05AA};

// A copy of the value, after a change to it.
template <class T>
T With(T value, auto change) {
  change(value);
  return value;
}

key_edit_t Bind(std::uint32_t window, std::uint32_t region = kRegion.key) {
  return {.kind = EditBind,
          .qpn = kQp,
          .domain = kDomain,
          .key = window,
          .address = kRegion.start + 0x10,
          .binding = {.remote_read = true, .region_key = region, .length = 0x20}};
}

key_edit_t Invalidate(std::uint32_t window, edit_kind_e kind = EditInvalidate) {
  return {.kind = kind, .qpn = kQp, .domain = kDomain, .key = window};
}

using KeyTest = KeyFixture;

TEST_F(KeyTest, BroadcastsOnlyTheCommandsThatPass) {
  EXPECT_EQ(Destroy(0), CommandResultNotFound);
  EXPECT_EQ(Create({.device_address = 0x500,
                    .length = 0x20,
                    .start = 0x9000,
                    .remote_atomic = true,
                    .remote_read = true,
                    .domain = 7,
                    .key = 0x05AA}),
            CommandResultOk);
  EXPECT_EQ(keys_.usable.at(5), (key_entry_t{.valid = true,
                                             .tag = 0xAA,
                                             .domain = 7,
                                             .remote_read = true,
                                             .remote_atomic = true,
                                             .start = 0x9000,
                                             .limit = 0x9020,
                                             .shift = 0x500ULL - 0x9000}));
  EXPECT_EQ(Create({.key = 0x05AB}), CommandResultExists);
  EXPECT_EQ(Create({.key = kBeyondTable}), CommandResultOutOfRange);
  EXPECT_EQ(Create({.length = 2, .start = ~0ULL - 1}), CommandResultOutOfRange);
  EXPECT_EQ(Create({.device_address = ~0ULL - 1, .length = 2}), CommandResultOutOfRange);
  EXPECT_EQ(Create({.kind = key_kind_e{3}}), CommandResultOutOfRange);
  EXPECT_EQ(Destroy(0x05AB), CommandResultNotFound);
  EXPECT_EQ(Destroy(kBeyondTable + 0x05AA), CommandResultOutOfRange);
  EXPECT_TRUE(drains_.transfer_cycles().empty());
  EXPECT_EQ(Destroy(0x05AA), CommandResultOk);
  EXPECT_EQ(Destroy(0x05AA), CommandResultNotFound);

  EXPECT_EQ(drains_.transfer_cycles().size(), 1U);
  EXPECT_EQ(keys_.update_cycles.size(), 2U);
  EXPECT_TRUE(keys_.usable.empty());
}

class WindowTest : public KeyFixture {
 protected:
  WindowTest() {
    EXPECT_EQ(Create(kRegion), CommandResultOk);
    EXPECT_EQ(Create({.kind = KeyKindWindow1, .domain = kDomain, .key = kWindow1}),
              CommandResultOk);
    EXPECT_EQ(Create({.kind = KeyKindWindow2, .domain = kDomain, .key = kWindow2}),
              CommandResultOk);
  }

  // Makes a region like kRegion, after a change to it.
  std::uint32_t AddRegion(auto change) {
    key_config_t config = With(kRegion, change);
    config.key = next_key_ += 1 << KeyTagBits;
    EXPECT_EQ(Create(config), CommandResultOk);
    return config.key;
  }

  std::uint32_t next_key_ = kRegion.key;
};

TEST_F(WindowTest, ABindGivesPartOfTheRegionUnderTheNewTag) {
  EXPECT_EQ(keys_.usable.size(), 1U);
  ASSERT_TRUE(Edit(Bind(0x01C3)));

  EXPECT_EQ(keys_.usable.at(1), (key_entry_t{.valid = true,
                                             .kind = KeyKindWindow1,
                                             .tag = 0xC3,
                                             .domain = kDomain,
                                             .qpn = kQp,
                                             .remote_read = true,
                                             .start = 0x7F00'0000'9010,
                                             .limit = 0x7F00'0000'9030,
                                             .shift = 0xA'0000'0510ULL - 0x7F00'0000'9010}));
}

TEST_F(WindowTest, OnlyASecondTypeWindowMayCountFromZero) {
  const auto from_zero = [](key_edit_t& edit) { edit.binding.zero_based = true; };
  EXPECT_FALSE(Edit(With(Bind(kWindow1), from_zero)));
  ASSERT_TRUE(Edit(With(Bind(kWindow2), from_zero)));

  EXPECT_EQ(keys_.usable.at(2).start, 0U);
  EXPECT_EQ(keys_.usable.at(2).limit, 0x20U);
  EXPECT_EQ(keys_.usable.at(2).shift, 0xA'0000'0510U);
}

TEST_F(WindowTest, ABindMustLieInsideItsRegion) {
  const auto bind = [this](std::uint64_t offset, std::uint64_t length) {
    key_edit_t edit = Bind(kWindow1);
    edit.address = kRegion.start + offset;
    edit.binding.length = length;
    return Edit(edit);
  };

  EXPECT_TRUE(bind(0, 0x1000));
  EXPECT_TRUE(bind(0xFFF, 1));
  EXPECT_FALSE(bind(0, 0x1001));
  EXPECT_FALSE(bind(0x1000, 1));
  EXPECT_FALSE(bind(~0ULL, 2));
  EXPECT_FALSE(bind(0x10, ~0ULL));
  EXPECT_FALSE(bind(~kRegion.start, kRegion.start + 2));
  for (int bit = 13; bit < 64; ++bit) EXPECT_FALSE(bind(0, (1ULL << bit) + 1)) << bit;
}

TEST_F(WindowTest, ABindNeedsAWindowAndABindableRegionOfItsDomain) {
  for (int bit = 0; bit < 32; ++bit) {
    EXPECT_FALSE(Edit(Bind(kWindow1, kRegion.key ^ 1U << bit))) << bit;
  }
  EXPECT_FALSE(Edit(Bind(kWindow1 + kBeyondTable)));
  EXPECT_FALSE(Edit(Bind(0x0311)));
  EXPECT_FALSE(Edit(Bind(kRegion.key)));
  EXPECT_FALSE(Edit(Bind(kWindow1, AddRegion([](auto& region) { region.bindable = false; }))));
  const std::uint32_t foreign = AddRegion([](auto& region) { ++region.domain; });
  EXPECT_FALSE(Edit(Bind(kWindow1, foreign)));
  EXPECT_FALSE(Edit(With(Bind(kWindow1, foreign), [](auto& edit) { ++edit.domain; })));
  const std::uint32_t destroyed = AddRegion([](auto&) {});
  ASSERT_EQ(Destroy(destroyed), CommandResultOk);
  EXPECT_FALSE(Edit(Bind(kWindow1, destroyed)));

  const std::uint32_t window = AddRegion([](auto& region) { region.kind = KeyKindWindow1; });
  ASSERT_TRUE(Edit(Bind(window)));
  EXPECT_FALSE(Edit(Bind(kWindow1, window)));
  EXPECT_FALSE(Edit(Bind(window, window)));
}

TEST_F(WindowTest, ABindThatLetsPeersWriteNeedsAWritableRegion) {
  const key_edit_t bind =
      Bind(kWindow1, AddRegion([](auto& region) { region.local_write = false; }));

  EXPECT_TRUE(Edit(bind));
  EXPECT_FALSE(Edit(With(bind, [](auto& edit) { edit.binding.remote_write = true; })));
  EXPECT_FALSE(Edit(With(bind, [](auto& edit) { edit.binding.remote_atomic = true; })));
}

TEST_F(WindowTest, ABindOfNoBytesUnbindsOnlyAFirstTypeWindow) {
  const auto empty = [](key_edit_t& edit) { edit.binding = {}; };
  ASSERT_TRUE(Edit(Bind(kWindow1)));

  EXPECT_TRUE(Edit(With(Bind(kWindow1), empty)));
  EXPECT_TRUE(Edit(With(Bind(kWindow1), empty)));
  EXPECT_FALSE(Edit(With(Bind(kWindow2), [](auto& edit) { edit.binding.length = 0; })));
  EXPECT_EQ(keys_.usable.size(), 1U);
  EXPECT_EQ(Destroy(kRegion.key), CommandResultOk);
}

TEST_F(WindowTest, OnlyABoundSecondTypeWindowCanBeInvalidated) {
  const auto other_qp = [](key_edit_t& edit) { edit.qpn ^= 1 << QpIndexBits; };
  ASSERT_TRUE(Edit(Bind(kWindow1)));
  EXPECT_FALSE(Edit(Invalidate(kWindow1)));
  EXPECT_FALSE(Edit(Invalidate(kRegion.key)));
  EXPECT_FALSE(Edit(Invalidate(kWindow2)));
  ASSERT_TRUE(Edit(Bind(kWindow2)));
  EXPECT_FALSE(Edit(Bind(kWindow2 + 1)));
  EXPECT_FALSE(Edit(Invalidate(kWindow2 + 1)));
  EXPECT_FALSE(Edit(Invalidate(kWindow2 + kBeyondTable)));
  EXPECT_FALSE(Edit(With(Invalidate(kWindow2), [](auto& edit) { ++edit.domain; })));
  EXPECT_FALSE(Edit(With(Invalidate(kWindow2, EditInvalidateForPeer), other_qp)));

  EXPECT_TRUE(Edit(Invalidate(kWindow2, EditInvalidateForPeer)));
  EXPECT_FALSE(keys_.usable.contains(2));
  EXPECT_TRUE(Edit(Bind(kWindow2 + 1)));
  EXPECT_TRUE(Edit(With(Invalidate(kWindow2 + 1), other_qp)));
  EXPECT_EQ(ReadCounter("window_binds"), 3U);
  EXPECT_EQ(ReadCounter("window_invalidations"), 2U);
  EXPECT_EQ(ReadCounter("window_faults"), 8U);
}

TEST_F(WindowTest, ARegionStaysUntilTheLastOfAFullTableOfWindowsLetsGo) {
  std::vector<std::uint32_t> windows;
  for (std::uint32_t index = 0; index < host_interface::NumKeys; ++index) {
    const std::uint32_t key = index << KeyTagBits;
    Create({.kind = KeyKindWindow2, .domain = kDomain, .key = key});
    if (Edit(Bind(key + 1))) windows.push_back(key);
  }
  ASSERT_EQ(windows.size(), host_interface::NumKeys - 1);

  for (const std::uint32_t window : windows) {
    ASSERT_EQ(Destroy(kRegion.key), CommandResultBusy);
    ASSERT_EQ(Destroy(window), CommandResultOk);
  }
  EXPECT_EQ(Destroy(kRegion.key), CommandResultOk);
  EXPECT_TRUE(keys_.usable.empty());
}

TEST_F(WindowTest, AnEditTakesEightCyclesAndDoesNotWaitForADrain) {
  StartCommand(CommandDestroyKey, key_config_t{.key = kWindow1});
  drains_.Receive();
  const std::uint64_t start = cycle();

  EXPECT_TRUE(Edit(Bind(kWindow2)));
  EXPECT_EQ(cycle() - start, 8U);
  EXPECT_EQ(keys_.update_cycles.back() - start, 5U);
  EXPECT_TRUE(Status().busy);
}

TEST_F(WindowTest, TheEditorsAndTheCommandsTakeTurns) {
  for (int i = 0; i < 50; ++i) {
    editors_[0].SendAll({Bind(kWindow1), Bind(kWindow1, 0)});
    editors_[1].SendAll({Invalidate(kWindow2), Bind(kWindow2)});
  }
  EXPECT_EQ(Destroy(AddRegion([](auto&) {})), CommandResultOk);
  EXPECT_GT(editors_[0].pending(), 80U);
  EXPECT_NEAR(editors_[0].pending(), editors_[1].pending(), 1);
  for (auto& editor : editors_) editor.Flush();

  EXPECT_EQ(std::ranges::count(keys_.verdicts[0], true), 50);
  EXPECT_EQ(std::ranges::count(keys_.verdicts[1], true), 99);
  EXPECT_EQ(keys_.usable.size(), 3U);
}

TEST_F(WindowTest, StaysBusyUntilAnEditIsAnswered) {
  Quiesce();
  editors_[0].Send(Bind(kWindow1));
  Tick();
  RunUntil([this] { return dut.busy_o == 0; });

  EXPECT_EQ(keys_.verdicts[0], std::vector{true});
}

}  // namespace
}  // namespace skerry::bench
