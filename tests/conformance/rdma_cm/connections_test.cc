#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "tests/conformance/rdma_cm/peers.h"

namespace skerry::conformance {
namespace {

constexpr int kNoSuchService = 1;
constexpr int kNobodyListens = 8;
constexpr int kRefusedByProgram = 28;

ibv_qp_attr AttributesOf(const rdma_cm_id* id) {
  ibv_qp_attr attributes{};
  ibv_qp_init_attr request{};
  EXPECT_EQ(ibv_query_qp(id->qp, &attributes, ~0, &request), 0);
  return attributes;
}

using ConnectionsTest = TwoPeers;

TEST_F(ConnectionsTest, CarriesParametersAndOptionsToBothQueuePairs) {
  dialled = client.NewId();
  std::uint8_t traffic_class = 0x60;
  std::uint8_t timeout = 19;
  ASSERT_EQ(rdma_set_option(dialled, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &traffic_class, 1), 0);
  ASSERT_EQ(rdma_set_option(dialled, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1), 0);
  Address to(kFirstNic, PortOf(listener));
  ASSERT_EQ(rdma_resolve_addr(dialled, nullptr, to.get(), kPatienceMs), 0);
  client.Await(RDMA_CM_EVENT_ADDR_RESOLVED);
  ASSERT_EQ(rdma_resolve_route(dialled, kPatienceMs), 0);
  client.Await(RDMA_CM_EVENT_ROUTE_RESOLVED);
  const std::string question(56, 'q');
  const std::string answer(196, 'a');
  EXPECT_EQ(Connect(dialled, question + "!"), EINVAL);

  ASSERT_EQ(
      Connect(
          dialled, question,
          {.responder_resources = 2, .initiator_depth = 5, .retry_count = 6, .rnr_retry_count = 3}),
      0);
  const Event request = server.Await(RDMA_CM_EVENT_CONNECT_REQUEST);
  ASSERT_EQ(Accept(request.id, answer, request.param.conn), 0);

  EXPECT_EQ(client.Await(RDMA_CM_EVENT_ESTABLISHED).private_data, answer);
  EXPECT_EQ(server.Await(RDMA_CM_EVENT_ESTABLISHED).id, request.id);
  EXPECT_EQ(request.private_data, question);
  EXPECT_EQ(request.listen_id, listener);
  EXPECT_EQ(IpOf(rdma_get_peer_addr(request.id)), kSecondNic);
  EXPECT_EQ(rdma_get_dst_port(request.id), rdma_get_src_port(dialled));
  const ibv_qp_attr active = AttributesOf(dialled);
  const ibv_qp_attr passive = AttributesOf(request.id);
  EXPECT_EQ(active.dest_qp_num, request.id->qp->qp_num);
  EXPECT_EQ(active.sq_psn, passive.rq_psn);
  EXPECT_EQ(active.max_rd_atomic, 5);
  EXPECT_EQ(active.max_dest_rd_atomic, 2);
  EXPECT_EQ(passive.max_dest_rd_atomic, 5);
  EXPECT_EQ(passive.rnr_retry, 3);
  for (const ibv_qp_attr& end : {active, passive}) {
    EXPECT_EQ(end.qp_state, IBV_QPS_RTS);
    EXPECT_EQ(end.path_mtu, IBV_MTU_4096);
    EXPECT_EQ(end.retry_cnt, 6);
    EXPECT_EQ(end.timeout, timeout);
    EXPECT_EQ(end.ah_attr.grh.traffic_class, traffic_class);
  }
}

TEST_F(ConnectionsTest, TellsBothEndsOfADisconnection) {
  Establish();
  EXPECT_EQ(ErrnoOf(rdma_notify(accepted, IBV_EVENT_COMM_EST)), EISCONN);

  ASSERT_EQ(rdma_disconnect(dialled), 0);

  EXPECT_EQ(server.Await(RDMA_CM_EVENT_DISCONNECTED).id, accepted);
  EXPECT_EQ(rdma_disconnect(accepted), 0);
  EXPECT_EQ(client.Await(RDMA_CM_EVENT_DISCONNECTED).status, 0);
}

TEST_F(ConnectionsTest, TakesANoticeOfTrafficForThePeersWord) {
  ASSERT_EQ(Connect(client.RouteTo(kFirstNic, PortOf(listener))), 0);
  accepted = server.Await(RDMA_CM_EVENT_CONNECT_REQUEST).id;
  ASSERT_EQ(Accept(accepted), 0);

  EXPECT_EQ(ErrnoOf(rdma_notify(accepted, IBV_EVENT_COMM_EST)), 0);

  server.Await(RDMA_CM_EVENT_ESTABLISHED);
}

TEST_F(ConnectionsTest, IsRejectedWhereNobodyListens) {
  ASSERT_EQ(Connect(client.RouteTo(kFirstNic, 1)), 0);
  EXPECT_EQ(client.Await(RDMA_CM_EVENT_REJECTED).status, kNobodyListens);

  ASSERT_EQ(Connect(client.RouteTo(kFirstNic, 1, RDMA_PS_UDP)), 0);
  EXPECT_EQ(client.Await(RDMA_CM_EVENT_UNREACHABLE).status, kNoSuchService);
}

TEST_F(ConnectionsTest, GivesAnAddressErrorIfNobodyHasTheAddress) {
  ASSERT_EQ(rdma_resolve_addr(client.NewId(), nullptr, Address("127.77.0.99").get(), 50), 0);
  // The NIC may give up, or remember having done so, before the call's time-out ends.
  const int status = client.Await(RDMA_CM_EVENT_ADDR_ERROR).status;
  EXPECT_TRUE(status == -ETIMEDOUT || status == -EHOSTUNREACH) << status;
}

TEST_F(ConnectionsTest, BringsTheRejectionsPrivateData) {
  ASSERT_EQ(Connect(client.RouteTo(kFirstNic, PortOf(listener))), 0);
  const std::string why(148, 'w');

  ASSERT_EQ(rdma_reject(server.Await(RDMA_CM_EVENT_CONNECT_REQUEST).id, why.data(), 148), 0);

  const Event rejection = client.Await(RDMA_CM_EVENT_REJECTED);
  EXPECT_EQ(rejection.status, kRefusedByProgram);
  EXPECT_EQ(rejection.private_data, why);
}

TEST_F(ConnectionsTest, RejectsTheRequestsThatADestroyedListenerNeverShowed) {
  ASSERT_EQ(Connect(client.RouteTo(kFirstNic, PortOf(listener))), 0);
  ASSERT_TRUE(Readable(server.channel->fd, kPatienceMs));

  server.Destroy(listener);

  EXPECT_FALSE(Readable(server.channel->fd));
  EXPECT_EQ(client.Await(RDMA_CM_EVENT_REJECTED).status, kRefusedByProgram);
}

TEST_F(ConnectionsTest, FailsASynchronousCallWithTheUsualErrno) {
  rdma_cm_id* id = nullptr;
  ASSERT_EQ(rdma_create_id(nullptr, &id, nullptr, RDMA_PS_TCP), 0);
  client.ids.push_back(id);
  ASSERT_EQ(rdma_resolve_addr(id, nullptr, Address(kFirstNic, 1).get(), kPatienceMs), 0);
  ASSERT_EQ(rdma_resolve_route(id, kPatienceMs), 0);

  EXPECT_EQ(Connect(id), ECONNREFUSED);
}

TEST_F(ConnectionsTest, IsDisconnectedFromAPeerThatIsKilled) {
  const std::string port = std::to_string(PortOf(listener));
  const char* command[] = {"rping", "-c", "-a", kFirstNic, "-p", port.c_str(), nullptr};
  pid_t peer = 0;
  ASSERT_EQ(posix_spawnp(&peer, "rping", nullptr, nullptr, const_cast<char**>(command), environ),
            0);
  accepted = server.Await(RDMA_CM_EVENT_CONNECT_REQUEST).id;
  EXPECT_EQ(Accept(accepted, "", {.rnr_retry_count = 7}), 0);
  server.Await(RDMA_CM_EVENT_ESTABLISHED);

  kill(peer, SIGKILL);

  EXPECT_EQ(server.Await(RDMA_CM_EVENT_DISCONNECTED).id, accepted);
  int status = 0;
  waitpid(peer, &status, 0);
  EXPECT_TRUE(WIFSIGNALED(status));
}

TEST_F(ConnectionsTest, ConnectsFromManyThreadsAtOnce) {
  constexpr int kThreads = 4;
  constexpr int kEach = 4;
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([] {
      Peer ours;
      Peer theirs;
      const std::uint16_t port = PortOf(theirs.Listen());
      for (int count = 0; count < kEach; ++count) {
        EXPECT_EQ(Connect(ours.RouteTo(kFirstNic, port), std::to_string(port)), 0);
        const Event request = theirs.Await(RDMA_CM_EVENT_CONNECT_REQUEST);
        EXPECT_EQ(request.private_data, std::to_string(port));
        EXPECT_EQ(Accept(request.id), 0);
        ours.Await(RDMA_CM_EVENT_ESTABLISHED);
        theirs.Await(RDMA_CM_EVENT_ESTABLISHED);
      }
    });
  }
}

using DaemonDeathTest = TwoPeers;

// api_test.py runs this alone, on a daemon that it started for the purpose.
TEST_F(DaemonDeathTest, RemovesTheDeviceFromEveryId) {
  const char* daemon = std::getenv("DAEMON_TO_KILL");
  ASSERT_NE(daemon, nullptr);
  Establish();
  rdma_cm_id* waiting = client.RouteTo(kFirstNic, PortOf(listener));
  ASSERT_EQ(rdma_migrate_id(waiting, nullptr), 0);
  const std::jthread sleeper([&] { EXPECT_EQ(Connect(waiting), ENODEV); });
  server.Await(RDMA_CM_EVENT_CONNECT_REQUEST);

  EXPECT_EQ(kill(std::atoi(daemon), SIGKILL), 0);

  EXPECT_EQ(client.Await(RDMA_CM_EVENT_DEVICE_REMOVAL).id, dialled);
  EXPECT_EQ(server.Await(RDMA_CM_EVENT_DEVICE_REMOVAL).id, listener);
  EXPECT_EQ(server.Await(RDMA_CM_EVENT_DEVICE_REMOVAL).id, accepted);
  EXPECT_EQ(ErrnoOf(rdma_listen(listener, 0)), ENXIO);
  EXPECT_EQ(ErrnoOf(rdma_bind_addr(client.NewId(), Address(kFirstNic).get())), ENODEV);
}

}  // namespace
}  // namespace skerry::conformance
