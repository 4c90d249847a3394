#include "sim/nic/control_port.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class ControlPortTest : public testing::Test {
 protected:
  void Step() {
    cycle_.time += 4ns;
    port_.Step(cycle_);
  }

  Cycle cycle_;
  Outputs::Control& out_ = cycle_.out.control;
  Inputs::Control& in_ = cycle_.in.control;
  std::vector<RegisterAccess> answers_;
  ControlPort port_{[this](const RegisterAccess& access) { answers_.push_back(access); }};
};

TEST_F(ControlPortTest, WritesFollowEachOtherEveryCycleAndAReadWaitsForTheirAnswers) {
  out_.aw_ready = out_.w_ready = out_.ar_ready = true;
  port_.Add({.write = true, .offset = 4, .value = 1});
  port_.Add({.write = true, .offset = 8, .value = 2});
  port_.Add({.offset = 12});
  for (const std::uint32_t value : {1, 2}) {
    Step();
    EXPECT_TRUE(in_.aw_valid && in_.w_valid && in_.w_data == value && in_.aw_address == 4 * value);
  }

  out_.b.valid = true;
  Step();
  EXPECT_FALSE(in_.ar_valid || in_.aw_valid || in_.w_valid);
  Step();
  EXPECT_TRUE(in_.ar_valid);

  out_.b.valid = false;
  out_.r = {.valid = true, .word = 99};
  Step();
  ASSERT_EQ(answers_.size(), 3U);
  EXPECT_EQ(answers_.back().value, 99U);
  EXPECT_EQ(port_.NextWork(), kNever);
}

TEST_F(ControlPortTest, HoldsTheHalfOfAWriteThatWasNotTaken) {
  port_.Add({.write = true});
  out_.aw_ready = true;
  Step();
  cycle_.stalls = ~0U;
  Step();
  EXPECT_FALSE(in_.aw_valid);
  EXPECT_TRUE(in_.w_valid);
}

TEST_F(ControlPortTest, ObjectsToAnAnswerWithoutAQuestion) {
  out_.r.valid = true;
  Step();
  EXPECT_THAT(cycle_.violation, HasSubstr("answers no read"));
}

TEST_F(ControlPortTest, ObjectsToSilence) {
  port_.Add({});
  cycle_.time = 999us;
  Step();
  EXPECT_EQ(cycle_.violation, "");
  cycle_.time = 1ms;
  Step();
  EXPECT_THAT(cycle_.violation, HasSubstr("unanswered"));
}

}  // namespace
}  // namespace skerry::sim
