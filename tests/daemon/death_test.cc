// A client, the daemon or registered memory goes away without warning.

#include <sys/mman.h>
#include <sys/syscall.h>

#include <csignal>
#include <thread>

#include "tests/daemon/clients.h"

namespace skerry::daemon_test {
namespace {

constexpr std::size_t kPage = 4096;
constexpr ConnectionOptions kImpatient{.timeout = 8, .retry_count = 2};

std::span<std::byte> MapPages(std::size_t count) {
  void* start =
      mmap(nullptr, count * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return {static_cast<std::byte*>(start), count * kPage};
}

TEST_F(DaemonTest, AClientKilledInMidTransferLosesItsObjectsAndOthersCarryOn) {
  constexpr std::size_t kLong = 64 << 20;
  Pair bystanders;
  Host peer("skerry1", kLong);
  const std::size_t rings = daemon_.RingCount();
  const std::size_t descriptors = daemon_.DescriptorCount();
  Child victim([](const Line& line) {
    Host host("skerry0", kLong);
    const auto other = line.Hear<Endpoint>();
    Must(host.qp.Connect(other, kImpatient));
    line.Say(host.qp.endpoint(host.memory));
    line.Hear<bool>();
    Must(host.qp.PostSend(host.WriteTo(other.buffer)));
    pause();
  });
  victim->Say(peer.qp.endpoint(peer.memory));
  const auto other = victim->Hear<Endpoint>();
  Must(peer.qp.Connect(other, kImpatient));
  victim->Say(true);
  Must(peer.qp.PostSend(peer.WriteTo(other.buffer)));
  Must(peer.qp.PostReceive({.local = peer.memory.whole()}));
  ASSERT_TRUE(Eventually([&] { return Must(peer.device.ReadCounter("rx_requests")) > 2; }));
  ASSERT_GT(daemon_.RingCount(), rings);

  victim.Kill();

  EXPECT_TRUE(bystanders.Works());
  EXPECT_FALSE(peer.AwaitCompletion().ok());
  EXPECT_FALSE(peer.AwaitCompletion().ok());
  EXPECT_TRUE(Eventually([&] { return daemon_.RingCount() == rings; }));
  EXPECT_TRUE(Eventually([&] { return daemon_.DescriptorCount() <= descriptors; }));
}

TEST_F(DaemonTest, ADeadPeerIsReportedWhileOthersKeepTheFabricBusy) {
  // The WRITEs take 5 ms of simulated time, and the retries a tenth of that.
  constexpr std::size_t kLength = 512 << 10;
  constexpr int kWrites = 120;
  Host writer("skerry0", kLength);
  Host target("skerry1", kLength);
  Must(Connect(writer.qp, target.qp));
  Host peer("skerry1");
  const std::size_t rings = daemon_.RingCount();
  Child victim([](const Line& line) {
    Host host("skerry0");
    Must(host.qp.Connect(line.Hear<Endpoint>()));
    line.Say(host.qp.endpoint(host.memory));
    pause();
  });
  victim->Say(peer.qp.endpoint(peer.memory));
  const auto other = victim->Hear<Endpoint>();
  Must(peer.qp.Connect(other, {.timeout = 5, .retry_count = 2}));
  for (int i = 0; i < kWrites; ++i) {
    Must(writer.qp.PostSend(writer.WriteTo(target.memory.remote())));
  }
  const auto take_writes = [&writer] {
    int count = 0;
    for (; const std::optional<Completion> done = writer.completions.Poll(); ++count) {
      EXPECT_TRUE(done->ok()) << *done;
    }
    return count;
  };

  victim.Kill();
  ASSERT_TRUE(Eventually([&] { return daemon_.RingCount() == rings; }));
  const int before = take_writes();
  Must(peer.qp.PostSend(peer.WriteTo(other.buffer)));

  EXPECT_EQ(peer.AwaitCompletion().status, CompletionStatus::kRetryExceeded);
  const int meanwhile = take_writes();
  EXPECT_GT(meanwhile, 0);
  ASSERT_LT(before + meanwhile, kWrites) << "the error came only once the fabric was idle";
  EXPECT_TRUE(writer.AwaitCompletion().ok());
}

TEST_F(DaemonTest, ReachesTheMemoryOfAClientWhoseMainThreadHasEnded) {
  Child client([](const Line&) {
    Pair pair;
    std::thread second([&pair] {
      // The process's map is its main thread's.
      EXPECT_TRUE(Eventually([] { return MappingsOf(getpid(), "skerry-ring").empty(); }));
      EXPECT_TRUE(pair.Works());
    });
    const std::thread third([&] {
      second.join();
      EXPECT_TRUE(pair.Works());
      EXPECT_TRUE(Pair().Works());
      _exit(HasFailure() ? EXIT_FAILURE : EXIT_SUCCESS);
    });
    syscall(SYS_exit, 0);  // As pthread_exit, but without unwinding the test.
  });

  EXPECT_TRUE(client.Succeeded());
}

TEST_F(DaemonTest, ADeadClientsManyObjectsHoldUpOnlyNewcomers) {
  const remote::Descriptor socket = Must(remote::Connect(daemon_.socket()));
  AwaitMessage(socket);
  const auto ask = [&socket] {
    return remote::Send(socket, remote::EncodeRequest(remote::call::kReport).bytes());
  };
  const auto busy_ns = [&socket] {
    return Must(remote::DecodeAnswer<remote::Report>(AwaitMessage(socket))).ports[0].busy_ns;
  };
  Child hoarder([](const Line& line) {
    Host host("skerry0");
    std::vector<QueuePair> hoard;
    while (hoard.size() < 100) {
      hoard.push_back(Must(QueuePair::Create(host.domain, host.completions)));
    }
    line.Say(true);
    pause();
  });
  hoarder->Hear<bool>();
  ASSERT_TRUE(ask());
  const std::int64_t before = busy_ns();

  daemon_.Suspend();
  hoarder.Kill();
  ASSERT_TRUE(ask());
  daemon_.Resume();
  const std::int64_t when_answered = busy_ns();
  const Device newcomer = Must(Device::Open("skerry0"));

  EXPECT_EQ(daemon_.RingCount(), 0);
  ASSERT_TRUE(ask());
  EXPECT_LT(when_answered - before, (busy_ns() - before) / 10);
}

TEST_F(DaemonTest, NoticesADeathWhileAnotherProcessHoldsTheSocket) {
  const std::size_t rings = daemon_.RingCount();
  Child client([](const Line& line) {
    const Host host("skerry0");
    // Past the C library, whose fork would make the heir let go.
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
      line.Say(true);
      line.Hear<bool>();
      _exit(0);
    }
    pause();
  });
  client->Hear<bool>();
  ASSERT_GT(daemon_.RingCount(), rings);

  client.Kill();

  EXPECT_TRUE(Eventually([&] { return daemon_.RingCount() == rings; }));
  client->Say(true);
}

TEST_F(DaemonTest, AClientThatExecutesAnotherProgramLosesItsObjects) {
  const std::size_t rings = daemon_.RingCount();
  Child client([](const Line& line) {
    const Host host("skerry0");
    line.Say(true);
    execlp("sleep", "sleep", "1000", nullptr);
  });
  client->Hear<bool>();

  EXPECT_TRUE(Eventually([&] { return daemon_.RingCount() == rings; }));
}

class DaemonEndTest : public DaemonTest, public testing::WithParamInterface<int> {};

TEST_P(DaemonEndTest, ClientsGetAFatalEventAndErrors) {
  Pair pair;
  Host& alice = pair.alice;
  Must(alice.qp.PostReceive({.local = alice.memory.whole()}));
  std::jthread sleeper([&pair] {
    EXPECT_EQ(pair.bob.device.WaitForEvent(std::chrono::hours(1)).value(),
              Event{EventKind::kDeviceFatal});
  });
  std::jthread poller([&pair] { EXPECT_FALSE(pair.bob.completions.Wait(std::chrono::hours(1))); });

  kill(daemon_.process().pid(), GetParam());

  EXPECT_TRUE(Eventually([&alice] { return alice.device.failed(); }));
  EXPECT_TRUE(IsReadable(*alice.device.event_fd(), kPatience));
  EXPECT_EQ(Must(alice.device.PollEvent()), Event{EventKind::kDeviceFatal});
  EXPECT_EQ(alice.device.PollEvent().error().code(), ErrorCode::kDeviceFailure);
  EXPECT_EQ(alice.qp.PostSend(alice.WriteTo({})).status, PostStatus::kDeviceFailure);
  EXPECT_EQ(alice.qp.PostReceive(ReceiveRequest{}).status, PostStatus::kDeviceFailure);
  EXPECT_EQ(alice.qp.QueryState().error().code(), ErrorCode::kDeviceFailure);
  EXPECT_EQ(CompletionQueue::Create(alice.device).error().code(), ErrorCode::kDeviceFailure);
  daemon_.process().Kill();
  EXPECT_TRUE(Must(Device::List()).empty());
}

INSTANTIATE_TEST_SUITE_P(Signals, DaemonEndTest, testing::Values(SIGKILL, SIGTERM));

TEST_F(DaemonTest, ACallThatIsWaitingWhenTheDaemonDiesFails) {
  Host host("skerry0");
  daemon_.Suspend();
  std::jthread caller([&host] { EXPECT_FALSE(host.device.ReadClock().ok()); });
  std::this_thread::sleep_for(std::chrono::milliseconds(50));

  daemon_.process().Kill();
}

TEST_F(DaemonTest, SendingFromUnmappedMemoryIsAnErrorCompletion) {
  Pair pair;
  const std::span<std::byte> buffer = MapPages(3);
  const MemoryRegion region = Must(MemoryRegion::Register(pair.alice.domain, buffer));
  munmap(&buffer[kPage], kPage);

  Must(pair.alice.qp.PostSend({.opcode = Opcode::kWrite,
                               .local = region.Slice(kPage - 8, 16),
                               .remote = pair.bob.memory.remote().At(0)}));

  EXPECT_EQ(pair.alice.AwaitCompletion().status, CompletionStatus::kLocalProtectionError);
  EXPECT_TRUE(Pair().Works());
}

TEST_F(DaemonTest, ReceivingIntoUnmappedMemoryIsAnErrorCompletionAtBothEnds) {
  Pair pair;
  const std::span<std::byte> buffer = MapPages(3);
  const MemoryRegion region = Must(MemoryRegion::Register(pair.bob.domain, buffer));
  Must(pair.bob.qp.PostReceive({.local = region.Slice(kPage, kPage)}));
  munmap(&buffer[kPage], kPage);

  Must(pair.alice.qp.PostSend({.local = pair.alice.memory.whole()}));

  EXPECT_EQ(pair.bob.AwaitCompletion().status, CompletionStatus::kLocalProtectionError);
  EXPECT_EQ(pair.alice.AwaitCompletion().status, CompletionStatus::kRemoteOperationError);
}

TEST_F(DaemonTest, RegisteringMemoryThatIsMissingOrReadOnlyFailsAtOnce) {
  Host host("skerry0");
  const std::span<std::byte> buffer = MapPages(5);
  mprotect(&buffer[1 * kPage], kPage, PROT_READ);
  mprotect(&buffer[2 * kPage], kPage, PROT_NONE);
  munmap(&buffer[4 * kPage], kPage);
  const auto verdict = [&host](std::span<std::byte> memory, bool write) -> std::string {
    const auto region = MemoryRegion::Register(host.domain, memory, {.local_write = write});
    return region ? "fine" : region.error().message().substr(region.error().message().rfind("not"));
  };

  EXPECT_EQ(verdict(buffer.first(kPage), true), "fine");
  EXPECT_EQ(verdict(buffer.first(kPage + 1), true), "not writable");
  EXPECT_EQ(verdict(buffer.first(2 * kPage), false), "fine");
  EXPECT_EQ(verdict(buffer.first(2 * kPage + 1), false), "not readable");
  EXPECT_EQ(verdict(buffer.subspan(3 * kPage, kPage + 1), false), "not mapped");
}

}  // namespace
}  // namespace skerry::daemon_test
