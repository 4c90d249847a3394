// Runs in the guest: a program that has a card to itself. The names are in $CARD and $SECOND_CARD.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "driver/skerry.h"
#include "tests/support/must.h"

namespace skerry {
namespace {

using cosim::Must;
using namespace std::chrono_literals;

constexpr auto kDeadline = 120s;

Result<Device> Open(const char* variable) {
  const char* name = std::getenv(variable);
  return Device::Open(name != nullptr ? name : "");
}

struct Host {
  explicit Host(const char* variable) : device(Must(Open(variable))) {}

  Device device;
  ProtectionDomain domain = Must(ProtectionDomain::Create(device));
  CompletionQueue completions = Must(CompletionQueue::Create(device));
  QueuePair qp = Must(QueuePair::Create(domain, completions));
};

TEST(ByNameTest, TheCardIsHeldUntilItsLastObjectHasGone) {
  std::optional<ProtectionDomain> domain;
  {
    Device device = Must(Open("CARD"));
    domain = Must(ProtectionDomain::Create(device));
  }
  EXPECT_EQ(Open("CARD").error().code(), ErrorCode::kBusy);
  EXPECT_TRUE(MemoryRegion::Allocate(*domain, 64).ok());
  domain.reset();
  EXPECT_TRUE(Open("CARD").ok());
}

TEST(ByNameTest, AnIdleProgramsCardIsFoundAndWrittenToAndEventsComeByPolling) {
  Host alice("CARD");
  Host bob("SECOND_CARD");
  Result<MacAddress> mac = alice.device.Resolve(bob.device.ip(), {}, kDeadline);
  // A question is given up after a second, which a slow guest can outlast.
  for (int tries = 0; !mac && tries < 20; ++tries) {
    std::this_thread::sleep_for(200ms);
    mac = alice.device.Resolve(bob.device.ip(), {}, kDeadline);
  }
  EXPECT_EQ(Must(mac), bob.device.mac());

  const std::string greeting = "Hello over PCI";
  std::string arrived(greeting.size(), '.');
  const auto source =
      Must(MemoryRegion::RegisterReadOnly(alice.domain, std::as_bytes(std::span(greeting))));
  const auto target = Must(MemoryRegion::Register(
      bob.domain, std::as_writable_bytes(std::span(arrived)), {.remote_write = true}));
  Must(Connect(alice.qp, bob.qp, {.mtu = alice.device.mtu(), .timeout = 20}));
  alice.completions.Arm();
  Must(alice.qp.PostSend(
      {.opcode = Opcode::kWrite, .local = source.whole(), .remote = target.remote().At(0)}));

  EXPECT_EQ(Must(alice.device.WaitForEvent(kDeadline)),
            (Event{EventKind::kCompletion, alice.completions.id()}));
  EXPECT_EQ(arrived, greeting);
}

TEST(ByNameTest, AForkedChildThatDestroysItsCopiesLeavesTheCardToItsParent) {
  auto host = std::make_unique<Host>("CARD");
  Must(Connect(host->qp, host->qp, {.mtu = host->device.mtu(), .timeout = 20}));
  Must(host->qp.PostReceive(ReceiveRequest{}));

  const pid_t child = fork();
  if (child == 0) {
    alarm(kDeadline.count());
    const bool refused = !host->device.ReadClock();
    host.reset();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);

  EXPECT_EQ(status, 0);
  Must(host->qp.PostSend({.opcode = Opcode::kSend}));
  const std::optional<Completion> completion = host->completions.Wait(kDeadline);
  EXPECT_TRUE(completion && completion->ok());
}

// Its caller makes the card read all ones once it has seen the word.
TEST(VanishingTest, AWaitEndsAndEveryCallFails) {
  Host host("SECOND_CARD");
  std::cout << "waiting\n" << std::flush;
  EXPECT_FALSE(host.completions.Wait(std::chrono::nanoseconds::max()));
  EXPECT_EQ(Must(host.device.PollEvent()), Event{EventKind::kDeviceFatal});
  EXPECT_EQ(host.device.ReadClock().error().message(), "the device does not answer");
  EXPECT_EQ(host.device.LinkIsUp().error().code(), ErrorCode::kDeviceFailure);
}

}  // namespace
}  // namespace skerry
