#include <gtest/gtest.h>

#include <optional>

#include "hw/testing/bench.h"
#include "hw/testing/stream.h"
#include "key_check_bench.h"

namespace skerry::bench {
namespace {

using namespace engine_pkg;
using Address = std::optional<std::uint64_t>;  // Empty if refused.

struct Question {
  access_t access;
  bool carried = false;

  static void ForEachField(auto& self, auto visit) {
    visit("access", self.access, 1, access_t::kWidth);
    visit("carried", self.carried, 0, 1);
  }
};

struct Verdict {
  bool allowed = false;
  std::uint64_t address = 0;
  bool carried = false;

  static void ForEachField(auto& self, auto visit) {
    visit("allowed", self.allowed, 65, 1);
    visit("address", self.address, 1, 64);
    visit("carried", self.carried, 0, 1);
  }
};

constexpr std::uint32_t kKey = 0x03A5;
constexpr key_entry_t kEntry{
    .valid = true, .tag = 0xA5, .domain = 7, .start = 0x1000, .limit = 0x2000, .shift = 1ULL << 40};
constexpr access_t kAccess{
    .right = RightLocalRead, .domain = 7, .key = kKey, .address = 0x1000, .length = 0x1000};

class KeyCheckTest : public StalledBench<Vkey_check> {
 protected:
  KeyCheckTest() {
    Tick(key_check::NumKeys);
    Update(kEntry);
  }

  void Update(const key_entry_t& entry) {
    Set(dut.key_update_i, key_update_t{.valid = true, .index = kKey >> 8, .entry = entry});
    Tick();
    Set(dut.key_update_i, key_update_t{.index = kKey >> 8});
  }

  // Asks about kAccess, after a change to it.
  Address Check(auto change) {
    access_t access = kAccess;
    change(access);
    in_.Send({.access = access});
    const Verdict verdict = out_.Receive();
    return verdict.allowed ? Address(verdict.address) : std::nullopt;
  }

  StreamSource<Question> in_{*this, {&dut.in_valid_i, &dut.in_ready_o, {&dut.access_i, &dut.in_i}}};
  StreamSink<Verdict> out_{
      *this, {&dut.out_valid_o, &dut.out_ready_i, {&dut.allowed_o, &dut.address_o, &dut.out_o}}};
};

TEST_P(KeyCheckTest, TranslatesWhatIsInBoundsAndKeepsItsOrder) {
  std::vector<Question> questions(500, {.access = kAccess});
  for (Question& question : questions) {
    question.access.address = Random(0xFFE, 0x1002);
    question.access.length = Random(0xFFE, 0x1002);
    question.carried = Chance(0.5);
  }
  in_.SendAll(questions);

  for (const auto& [access, carried] : questions) {
    const Verdict verdict = out_.Receive();
    ASSERT_EQ(verdict.allowed,
              access.address >= 0x1000 && access.address + access.length <= 0x2000);
    ASSERT_EQ(verdict.address, access.address + (1ULL << 40));
    ASSERT_EQ(verdict.carried, carried);
  }
  if (GetParam().back_pressure > 0) return;
  EXPECT_EQ(out_.transfer_cycles().back(), in_.transfer_cycles().back() + 2);
}

TEST_P(KeyCheckTest, RefusesAnotherTagIndexOrDomain) {
  EXPECT_TRUE(Check([](access_t&) {}));
  for (int bit = 0; bit < 32; ++bit) {
    EXPECT_FALSE(Check([bit](access_t& access) { access.key ^= 1U << bit; })) << bit;
  }
  for (int bit = 0; bit < 16; ++bit) {
    EXPECT_FALSE(Check([bit](access_t& access) { access.domain ^= 1U << bit; })) << bit;
  }
}

TEST_P(KeyCheckTest, RefusesAnAccessThatWrapsIntoBounds) {
  EXPECT_FALSE(Check([](access_t& access) { access.address = ~0ULL - 0xFF; }));
}

TEST_P(KeyCheckTest, GrantsOnlyTheRightsOfTheKey) {
  const auto rights = {RightLocalWrite, RightRemoteRead, RightRemoteWrite, RightRemoteAtomic};
  for (const right_e granted : rights) {
    key_entry_t entry = kEntry;
    entry.local_write = granted == RightLocalWrite;
    entry.remote_read = granted == RightRemoteRead;
    entry.remote_write = granted == RightRemoteWrite;
    entry.remote_atomic = granted == RightRemoteAtomic;
    Update(entry);
    for (const right_e wanted : rights) {
      EXPECT_EQ(Check([wanted](access_t& access) { access.right = wanted; }).has_value(),
                wanted == granted);
    }
  }
}

TEST_P(KeyCheckTest, AWindowServesOnlyPeersAndTheSecondTypeOnlyItsOwnQp) {
  for (const abi_pkg::key_kind_e kind :
       {abi_pkg::KeyKindRegion, abi_pkg::KeyKindWindow1, abi_pkg::KeyKindWindow2}) {
    key_entry_t entry = kEntry;
    entry.kind = kind;
    entry.qpn = 0x1234;
    entry.local_write = entry.remote_read = true;
    Update(entry);
    const auto grants = [this](right_e right, std::uint32_t qpn) {
      const auto change = [=](access_t& access) {
        access.right = right;
        access.qpn = qpn;
      };
      return Check(change).has_value();
    };

    EXPECT_TRUE(grants(RightRemoteRead, entry.qpn));
    EXPECT_EQ(grants(RightLocalRead, entry.qpn), kind == abi_pkg::KeyKindRegion);
    EXPECT_EQ(grants(RightLocalWrite, entry.qpn), kind == abi_pkg::KeyKindRegion);
    for (unsigned bit = 0; bit < 24; ++bit) {
      EXPECT_EQ(grants(RightRemoteRead, entry.qpn ^ 1U << bit), kind != abi_pkg::KeyKindWindow2);
    }
  }
}

TEST_P(KeyCheckTest, PassesAnAccessThatNeedsNoRightUnchanged) {
  EXPECT_EQ(Check([](access_t& access) { access = {.key = kKey, .address = 5}; }), Address(5));
}

TEST_P(KeyCheckTest, ForgetsAKeyWhenItIsDestroyed) {
  key_entry_t entry = kEntry;
  entry.valid = false;
  Update(entry);

  EXPECT_FALSE(Check([](access_t&) {}));
}

TEST_P(KeyCheckTest, ForgetsAKeyFromTheFirstCycleAfterReset) {
  Reset();
  while (cycle() < 2 * key_check::NumKeys) EXPECT_FALSE(Check([](access_t&) {}));
}

INSTANTIATE_WITH_STALLS(KeyCheckTest);

}  // namespace
}  // namespace skerry::bench
