// Runs in the guest, on $CARD. That has no interrupt, so the test signals the eventfd as VFIO
// would.

#include "sw/daemon/card_backend.h"

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <chrono>
#include <cstdlib>
#include <vector>

#include "tests/support/must.h"

namespace skerry::daemon {
namespace {

using cosim::Must;
using namespace std::chrono_literals;

TEST(CardBackendTest, PollsUntilAnInterruptHasComeAndThenSleepsOnIt) {
  const char* name = std::getenv("CARD");
  vfio::CardName card = Must(vfio::ParseName(name != nullptr ? name : ""));
  card.bus.poll = 1s;
  const auto bus = Must(vfio::VfioBus::Open(card.bus));
  CardBackend backend(*bus, card.device);
  std::vector<pollfd> watched;
  // How long the server would sleep after a look that found `events` events in all.
  const auto sleep_after = [&](std::uint64_t events) {
    backend.Serviced(0, events);
    watched.clear();
    return backend.Watch(watched);
  };
  EXPECT_LE(sleep_after(1), 20us);

  for (std::uint64_t events = 2; events < 4; ++events) {
    ASSERT_EQ(poll(watched.data(), watched.size(), 0), 0);
    ASSERT_EQ(eventfd_write(bus->interrupt().fd(), 1), 0);
    ASSERT_EQ(poll(watched.data(), watched.size(), 0), 1);
    backend.Notice(watched);
    EXPECT_TRUE(backend.interrupted(0));

    const BusTime before = bus->Now();
    const BusTime sleep = sleep_after(events);
    EXPECT_GE(sleep + (bus->Now() - before), card.bus.poll);
    EXPECT_FALSE(backend.interrupted(0));
  }
}

}  // namespace
}  // namespace skerry::daemon
