// What goes wrong in a game ends it with an error. sw/cli/demo tests the games that go well.
#include "sw/examples/pingpong/player.h"

#include <gmock/gmock.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tests/support/must.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using pingpong::Player;
using pingpong::Role;
using pingpong::Style;
using testing::HasSubstr;

class PingPongTest : public TwoNicsTest, public testing::WithParamInterface<Style> {
 protected:
  // Each player faces a host instead of the other. One of the hosts sends `values`, in messages of
  // `bytes`, and the other stays silent. Gives the game's error.
  std::string PlayAgainst(Role victim, const std::vector<std::uint64_t>& values,
                          std::size_t bytes = 8, std::chrono::nanoseconds patience = 1ms) {
    Player ping = Create(0, Role::kPing, patience);
    Player pong = Create(1, Role::kPong, patience);
    Side facing_ping(nic(1), {});
    Side facing_pong(nic(0), {});
    Face(ping, facing_ping);
    Face(pong, facing_pong);
    for (const std::uint64_t& value : values) {
      (victim == Role::kPing ? facing_ping : facing_pong)
          .Post({.inline_data = std::as_bytes(std::span(&value, 1)).first(bytes)});
    }
    const Result<void> outcome = Play(ping, pong);
    return outcome ? "(it succeeded)" : outcome.error().message();
  }

 private:
  Player Create(int index, Role role, std::chrono::nanoseconds patience) {
    return Must(
        Player::Create(nic(index).device(), nic(index).domain(), role, GetParam(), patience));
  }

  static void Face(Player& player, Side& host) {
    Must(player.queue_pair().Connect(host.endpoint(),
                                     {.mtu = host.options().mtu, .min_rnr_timer = 1}));
    host.ConnectTo(player.queue_pair().endpoint());
    for (int i = 0; i < 4; ++i) {
      host.PostReceive(8);
    }
  }
};

TEST_P(PingPongTest, AValueThatComesTwiceIsNamedWhileTheOtherPlayerStillWaits) {
  EXPECT_EQ(PlayAgainst(Role::kPong, {0, 1, 1}), "pong: it received 1 where it expected 2");
}

TEST_P(PingPongTest, AllOfAValueIsChecked) {
  EXPECT_EQ(PlayAgainst(Role::kPing, {1ULL << 32}),
            "ping: it received 4294967296 where it expected 0");
}

TEST_P(PingPongTest, AShortMessageIsNotTakenForWhatTheBufferHeld) {
  EXPECT_EQ(PlayAgainst(Role::kPong, {0}, 4), "pong: message 0 has 4 bytes instead of 8");
}

TEST_P(PingPongTest, SilenceEndsTheWait) {
  EXPECT_THAT(
      PlayAgainst(Role::kPong, {0}, 8, 10us),
      HasSubstr(GetParam() == Style::kPolling ? "pong: pingpong.elf was stopped: watchdog overrun"
                                              : "in time"));
}

INSTANTIATE_TEST_SUITE_P(, PingPongTest, testing::Values(Style::kPolling, Style::kEventDriven),
                         [](const auto& style) {
                           return style.param == Style::kPolling ? "Polling" : "EventDriven";
                         });

}  // namespace
}  // namespace skerry::cosim
