#include "sim/nic/axi_checker.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>

namespace skerry::sim {
namespace {

using testing::HasSubstr;

constexpr AxiAddress kWholePage{.valid = true, .len = 63, .size = 6, .burst = 1, .address = 0x3000};

using Change = std::function<void(Outputs&)>;

std::string VerdictOn(const AxiAddress& burst, AxiAddress Outputs::*channel) {
  Cycle cycle;
  cycle.out.*channel = burst;
  AxiChecker().Check(cycle);
  return cycle.violation;
}

// Every channel makes an offer, and then `change` is applied.
std::string VerdictOn(const Change& change, bool ready) {
  Cycle cycle;
  cycle.out.aw = cycle.out.ar = kWholePage;
  cycle.out.w.valid = cycle.out.tx.valid = true;
  cycle.out.control.b.valid = cycle.out.control.r.valid = true;
  cycle.in.aw_ready = cycle.in.ar_ready = cycle.in.w_ready = cycle.in.tx_ready = ready;
  cycle.in.control.b_ready = cycle.in.control.r_ready = ready;
  AxiChecker checker;
  checker.Check(cycle);
  change(cycle.out);
  checker.Check(cycle);
  return cycle.violation;
}

TEST(AxiCheckerTest, NamesWhatIsWrongWithABurst) {
  for (const auto channel : {&Outputs::aw, &Outputs::ar}) {
    const auto with = [channel](auto field, auto value) {
      AxiAddress burst = kWholePage;
      burst.*field = value;
      return VerdictOn(burst, channel);
    };
    EXPECT_EQ(VerdictOn(kWholePage, channel), "");
    EXPECT_THAT(with(&AxiAddress::address, 0x3040), HasSubstr("at 0x3040 crosses a 4 KiB"));
    EXPECT_THAT(with(&AxiAddress::len, 64), HasSubstr("crosses a 4 KiB"));
    EXPECT_THAT(with(&AxiAddress::address, 0x3001), HasSubstr("not aligned"));
    EXPECT_THAT(with(&AxiAddress::size, 5), HasSubstr("64-byte beats"));
    EXPECT_THAT(with(&AxiAddress::burst, 0), HasSubstr("INCR"));
  }
}

TEST(AxiCheckerTest, AnOfferMayChangeOnlyOnceItIsTaken) {
  const std::pair<Change, const char*> cases[] = {
      {[](Outputs& out) { out.aw.valid = false; }, "AXI AW withdrew"},
      {[](Outputs& out) { out.ar.id = 1; }, "AXI AR changed"},
      {[](Outputs& out) { out.w.data[63] = std::byte{1}; }, "AXI W changed"},
      {[](Outputs& out) { out.tx.user = 1; }, "transmit changed"},
      {[](Outputs& out) { out.control.b.valid = false; }, "AXI-Lite B withdrew"},
      {[](Outputs& out) { out.control.r.word = 1; }, "AXI-Lite R changed"},
  };
  for (const auto& [change, complaint] : cases) {
    EXPECT_THAT(VerdictOn(change, /*ready=*/false), HasSubstr(complaint));
    EXPECT_EQ(VerdictOn(change, /*ready=*/true), "");
  }
  EXPECT_EQ(VerdictOn([](Outputs&) {}, /*ready=*/false), "");
}

}  // namespace
}  // namespace skerry::sim
