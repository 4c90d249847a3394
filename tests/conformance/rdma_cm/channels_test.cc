#include <fcntl.h>
#include <pthread.h>
#include <rdma/rdma_cma_abi.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "tests/conformance/rdma_cm/peers.h"

namespace skerry::conformance {
namespace {

int TakeEvent(rdma_event_channel* channel) {
  rdma_cm_event* event = nullptr;
  return ErrnoOf(rdma_get_cm_event(channel, &event) == 0 ? rdma_ack_cm_event(event) : -1);
}

int ErrnoOfWrite(int descriptor, const auto& command, std::size_t size) {
  return write(descriptor, &command, size) < 0 ? errno : 0;
}

// Leaves an event in the id's channel.
void Resolve(rdma_cm_id* id) {
  ASSERT_EQ(rdma_resolve_addr(id, nullptr, Address(kFirstNic).get(), kPatienceMs), 0);
  ASSERT_TRUE(Readable(id->channel->fd, kPatienceMs));
}

void Linger() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

using ChannelsTest = TwoPeers;

TEST_F(ChannelsTest, IsReadableExactlyWhileAnEventWaits) {
  ASSERT_EQ(fcntl(client.channel->fd, F_SETFL, O_NONBLOCK), 0);
  EXPECT_EQ(TakeEvent(client.channel), EAGAIN);

  Resolve(client.NewId());

  EXPECT_FALSE(Readable(server.channel->fd));
  EXPECT_EQ(TakeEvent(client.channel), 0);
  EXPECT_FALSE(Readable(client.channel->fd));
  EXPECT_EQ(TakeEvent(client.channel), EAGAIN);
}

TEST_F(ChannelsTest, DestroysAnIdOnlyOnceItsEventsAreAcknowledged) {
  rdma_cm_id* id = client.NewId();
  Resolve(id);
  rdma_cm_event* event = nullptr;
  ASSERT_EQ(rdma_get_cm_event(client.channel, &event), 0);
  std::atomic<bool> destroyed = false;

  const std::jthread destroyer([&] {
    client.Destroy(id);
    destroyed = true;
  });

  Linger();
  EXPECT_FALSE(destroyed);
  rdma_ack_cm_event(event);
}

TEST_F(ChannelsTest, MovesAListenersWaitingRequestsWithIt) {
  ASSERT_EQ(Connect(client.RouteTo(kFirstNic, PortOf(listener))), 0);
  ASSERT_TRUE(Readable(server.channel->fd, kPatienceMs));
  Peer heir;

  ASSERT_EQ(rdma_migrate_id(listener, heir.channel), 0);

  std::swap(server.ids, heir.ids);
  EXPECT_FALSE(Readable(server.channel->fd));
  ASSERT_EQ(Accept(heir.Await(RDMA_CM_EVENT_CONNECT_REQUEST).id), 0);
  client.Await(RDMA_CM_EVENT_ESTABLISHED);
  heir.Await(RDMA_CM_EVENT_ESTABLISHED);
}

TEST_F(ChannelsTest, LetsASignalOrCancellationEndAWait) {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  ASSERT_EQ(sigaction(SIGUSR1, &action, nullptr), 0);
  std::atomic<int> error = 0;
  std::thread sleeper([&] {
    error = TakeEvent(client.channel);
    while (TakeEvent(client.channel) == EINTR) {
    }
    ADD_FAILURE() << "the thread was not cancelled";
  });

  while (error == 0) {
    pthread_kill(sleeper.native_handle(), SIGUSR1);
    Linger();
  }
  pthread_cancel(sleeper.native_handle());
  sleeper.join();

  EXPECT_EQ(error, EINTR);
  Establish();
}

TEST_F(ChannelsTest, KeepsItsIdsUntilTheLastDescriptorIsClosed) {
  Establish();
  Address address(kFirstNic, PortOf(listener));
  server.ids.clear();
  const int first = std::exchange(server.channel->fd, dup(server.channel->fd));
  close(first);
  EXPECT_EQ(ErrnoOf(rdma_bind_addr(client.NewId(), address.get())), EADDRINUSE);
  EXPECT_EQ(rdma_listen(listener, 0), 0);

  close(std::exchange(server.channel->fd, -1));

  client.Await(RDMA_CM_EVENT_DISCONNECTED);
  EXPECT_EQ(ErrnoOf(rdma_bind_addr(client.NewId(), address.get())), 0);
}

TEST_F(ChannelsTest, GivesAChildOfForkChannelsOfItsOwn) {
  const pid_t child = fork();
  if (child == 0) {
    const bool refused = ErrnoOf(rdma_destroy_id(listener)) == EACCES;
    rdma_destroy_event_channel(server.channel);
    Peer own;
    _exit(refused && PortOf(own.Listen()) != PortOf(listener) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);

  EXPECT_EQ(status, 0);
  Establish();
}

TEST_F(ChannelsTest, RefusesAMalformedCommand) {
  const int channel = client.channel->fd;
  ucma_abi_destroy_id_resp response{};
  ucma_abi_destroy_id command{.cmd = UCMA_CMD_DESTROY_ID,
                              .in = sizeof(command) - sizeof(ucma_abi_cmd_hdr),
                              .out = sizeof(response),
                              .response = reinterpret_cast<std::uintptr_t>(&response),
                              .id = 1000};
  const auto errno_with = [&](auto field, auto value) {
    ucma_abi_destroy_id changed = command;
    changed.*field = value;
    return ErrnoOfWrite(channel, changed, sizeof(changed));
  };
  EXPECT_EQ(ErrnoOfWrite(channel, command, sizeof(command)), ENOENT);
  EXPECT_EQ(ErrnoOfWrite(channel, command, 3), EINVAL);
  EXPECT_EQ(ErrnoOfWrite(channel, command, sizeof(command) - 1), EINVAL);
  EXPECT_EQ(errno_with(&ucma_abi_destroy_id::cmd, 99), EINVAL);
  EXPECT_EQ(errno_with(&ucma_abi_destroy_id::in, 4), EINVAL);
  EXPECT_EQ(errno_with(&ucma_abi_destroy_id::out, 1), ENOSPC);
  EXPECT_EQ(errno_with(&ucma_abi_destroy_id::response, 0), EFAULT);
  EXPECT_EQ(errno_with(&ucma_abi_destroy_id::id, 0), EINVAL) << "that id is the server's";
}

TEST_F(ChannelsTest, LeavesOtherFilesAsTheyAre) {
  int ends[2] = {};
  ASSERT_EQ(pipe(ends), 0);
  struct stat status {};

  EXPECT_TRUE(fstat(client.channel->fd, &status) == 0 && S_ISCHR(status.st_mode));
  EXPECT_TRUE(fstat(ends[0], &status) == 0 && S_ISFIFO(status.st_mode));
  EXPECT_EQ(ErrnoOfWrite(ends[0], status, sizeof(status)), EBADF);
  EXPECT_EQ(ErrnoOfWrite(-1, status, sizeof(status)), EBADF);
  const int made = open("made", O_CREAT | O_WRONLY, 0500);
  EXPECT_TRUE(fstat(made, &status) == 0 && status.st_mode == (S_IFREG | 0500));
}

}  // namespace
}  // namespace skerry::conformance
