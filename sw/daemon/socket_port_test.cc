#include "sw/daemon/socket_port.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <string>
#include <vector>

#include "driver/remote/socket.h"

namespace skerry::daemon {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using remote::Descriptor;

const std::string kFrame = "fourteen bytes";
const std::string kFramed = "\0\0\0\x0e"s + kFrame;

void Ignore(const std::string& /*line*/) {}

void Put(const Descriptor& peer, const std::string& bytes) {
  ASSERT_EQ(send(peer.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
}

std::string Take(const Descriptor& peer) {
  std::string bytes(1 << 20, '\0');
  bytes.resize(std::max<ssize_t>(recv(peer.get(), bytes.data(), bytes.size(), 0), 0));
  return bytes;
}

bool WasDropped(const Descriptor& peer) {
  pollfd watched{peer.get(), POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

// The clock is the test's.
class SocketPortTest : public testing::Test {
 protected:
  void Attend(SocketPort& port, bool has_room = true) {
    const FrameStream::Sink sink = [this](std::span<const std::byte> frame) {
      frames_.emplace_back(reinterpret_cast<const char*>(frame.data()), frame.size());
    };
    auto watched = port.Watched();
    poll(watched.data(), watched.size(), 0);
    port.Attend(watched, has_room ? sink : nullptr, now_);
  }

  void Pass(SocketPort::Clock::duration time = 0s) {
    now_ += time;
    Attend(*port_);
  }

  Descriptor Plug() {
    Descriptor peer = remote::ConnectStream(path_).value();
    Pass();
    return peer;
  }

  void Send(SocketPort& port, const std::string& frame) {
    port.Send(std::as_bytes(std::span(frame)));
  }

  const SocketPortCounts& counts() const { return port_->counts(); }

  std::string path_ = testing::TempDir() + "port";
  std::unique_ptr<SocketPort> port_ = SocketPort::Listen(path_, Ignore).value();
  SocketPort::Clock::time_point now_;
  std::vector<std::string> frames_;
};

TEST_F(SocketPortTest, JoinsAFrameThatComesAByteAtATime) {
  const Descriptor peer = Plug();
  for (const char byte : kFramed + kFramed) {
    Put(peer, {byte});
    Pass(9s);
  }
  EXPECT_EQ(frames_, std::vector(2, kFrame));
  EXPECT_EQ(port_->deadline(), SocketPort::Clock::time_point::max());
}

TEST_F(SocketPortTest, DropsAPeerAtItsFirstWrongLength) {
  for (const std::string& length : {"\0\0\0\0"s, "\0\0\0\x0d"s, "\0\1\0\0"s, "\xff\xff\xff\xff"s}) {
    const Descriptor peer = Plug();
    Put(peer, kFramed + length + kFramed);
    Pass();
    EXPECT_TRUE(WasDropped(peer));
  }
  EXPECT_EQ(frames_, std::vector(4, kFrame));
  EXPECT_EQ(counts().peers_wrong_length, 4U);
}

TEST_F(SocketPortTest, KeepsTheWholeFramesOfAPeerThatVanishesAndForgetsTheRest) {
  Put(Plug(), kFramed + kFramed.substr(0, 9));
  Send(*port_, kFrame);
  const Descriptor next = Plug();
  Pass();
  Put(next, kFramed);
  Pass();
  EXPECT_EQ(frames_, std::vector(2, kFrame));
  EXPECT_EQ(Take(next), "");
  EXPECT_EQ(counts().peers_cut, 1U);
}

TEST_F(SocketPortTest, DropsAPeerThatStopsInsideAFrameButNotASilentOne) {
  const Descriptor peer = Plug();
  Pass(1h);
  Put(peer, "\0\0"s);
  Pass();
  EXPECT_EQ(port_->deadline(), now_ + 10s);
  Pass(9s);
  EXPECT_FALSE(WasDropped(peer));
  Pass(1s);
  EXPECT_TRUE(WasDropped(peer));
  EXPECT_EQ(counts().peers_stalled, 1U);
}

TEST_F(SocketPortTest, DoesNotBlameAPeerForTheTimeThatItWasHeldBack) {
  const Descriptor peer = Plug();
  Put(peer, kFramed.substr(0, 9));
  Pass();
  Put(peer, kFramed.substr(9));
  now_ += 1h;
  Attend(*port_, /*has_room=*/false);
  EXPECT_TRUE(frames_.empty());
  Pass();
  EXPECT_EQ(frames_, std::vector{kFrame});
}

TEST_F(SocketPortTest, ASlowReaderLosesWholeFramesAndOneThatStopsIsDropped) {
  const Descriptor peer = Plug();
  const std::string frame(0x1234, 'x');
  const auto flood = [&] {
    for (int count = 0; count < 1000; ++count) {
      Send(*port_, frame);
      Pass();
    }
  };
  flood();
  std::string taken;
  for (std::string more; !(more = Take(peer)).empty(); Pass(9s)) {
    taken += more;
  }
  std::string expected;
  for (auto count = counts().frames_overflowed; count < 1000; ++count) {
    expected += "\0\0\x12\x34"s + frame;
  }
  EXPECT_GT(counts().frames_overflowed, 0U);
  EXPECT_TRUE(taken == expected);

  flood();
  EXPECT_EQ(counts().peers_stalled, 0U);
  Pass(10s);
  EXPECT_EQ(counts().peers_stalled, 1U);
  Send(*port_, frame);
  EXPECT_EQ(counts().frames_unplugged, 1U);
}

TEST_F(SocketPortTest, ANewcomerTakesThePortOnlyFromAStalledPeer) {
  const Descriptor first = Plug();
  const Descriptor second = Plug();
  Pass(1s);
  EXPECT_TRUE(WasDropped(second));
  EXPECT_FALSE(WasDropped(first));

  Put(first, "\0"s);
  const Descriptor third = Plug();
  Pass(1s);
  Send(*port_, kFrame);
  Pass();
  EXPECT_TRUE(WasDropped(first));
  EXPECT_EQ(Take(third), kFramed);
  EXPECT_EQ(counts().peers_refused, 1U);
}

TEST_F(SocketPortTest, TheLastFramesLeaveBeforeThePortCloses) {
  const Descriptor peer = Plug();
  Send(*port_, kFrame);
  port_.reset();
  EXPECT_EQ(Take(peer), kFramed);
}

TEST_F(SocketPortTest, AnUplinkConnectsAgainUntilThePortIsBack) {
  const auto uplink = SocketPort::Connect(path_, Ignore).value();
  port_.reset();
  EXPECT_FALSE(SocketPort::Connect(path_, Ignore).ok());
  for (int tries = 0; tries < 3; ++tries, now_ += 1s) {
    Attend(*uplink);
    EXPECT_EQ(uplink->deadline(), now_ + 1s);
  }
  port_ = SocketPort::Listen(path_, Ignore).value();
  Attend(*uplink);
  Send(*uplink, kFrame);
  Attend(*uplink);
  Pass();
  Pass();
  EXPECT_EQ(frames_, std::vector{kFrame});
  EXPECT_EQ(uplink->counts().peers, 2U);
}

}  // namespace
}  // namespace skerry::daemon
