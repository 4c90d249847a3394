#include <infiniband/ib.h>
#include <infiniband/sa.h>
#include <rdma/rdma_cma_abi.h>
#include <unistd.h>

#include <array>

#include "tests/conformance/rdma_cm/peers.h"

namespace skerry::conformance {
namespace {

int Bind(rdma_cm_id* id, const std::string& ip, std::uint16_t port = 0) {
  return ErrnoOf(rdma_bind_addr(id, Address(ip, port).get()));
}

void SetFlag(rdma_cm_id* id, int option) {
  int on = 1;
  ASSERT_EQ(rdma_set_option(id, RDMA_OPTION_ID, option, &on, sizeof(on)), 0);
}

std::string TextOf(const void* gid) {
  Address address("::");
  std::copy_n(static_cast<const std::uint8_t*>(gid), 16, address.storage.sin6_addr.s6_addr);
  return IpOf(address.get());
}

// librdmacm uses this command only on a kernel that has AF_IB.
template <typename Response>
Response Query(const rdma_cm_id* id, std::uint32_t handle, std::uint32_t option) {
  Response response{};
  const ucma_abi_query command{.cmd = UCMA_CMD_QUERY,
                               .in = sizeof(command) - sizeof(ucma_abi_cmd_hdr),
                               .out = sizeof(response),
                               .response = reinterpret_cast<std::uintptr_t>(&response),
                               .id = handle,
                               .option = option};
  EXPECT_EQ(write(id->channel->fd, &command, sizeof(command)), sizeof(command));
  return response;
}

using AddressesTest = TwoPeers;

TEST_F(AddressesTest, ListensWithAWildcardOnEveryNicAndConnectsFromTheOtherOne) {
  EXPECT_EQ(listener->verbs, nullptr);
  for (const auto& [ip, serving, dialling] :
       {std::array{kFirstNic, "skerry0", "skerry1"}, std::array{kSecondNic, "skerry1", "skerry0"},
        std::array{"127.0.0.1", "skerry0", "skerry0"}}) {
    dialled = client.RouteTo(ip, PortOf(listener));
    ASSERT_EQ(Connect(dialled), 0);
    EXPECT_EQ(DeviceOf(dialled), dialling);
    EXPECT_EQ(DeviceOf(server.Await(RDMA_CM_EVENT_CONNECT_REQUEST).id), serving);
  }
}

TEST_F(AddressesTest, GivesTheLoopbackAddressToTheFirstNicOnlyWithAPort) {
  std::uint16_t port = 7471;
  for (const char* loopback : {"127.0.0.1", "::1"}) {
    EXPECT_EQ(server.Listen(loopback)->verbs, nullptr);

    listener = server.NewId();
    ASSERT_EQ(rdma_bind_addr(listener, Address(loopback, ++port).get()), 0);
    ASSERT_EQ(rdma_listen(listener, 0), 0);
    ASSERT_NE(listener->verbs, nullptr);
    EXPECT_EQ(DeviceOf(listener), "skerry0");
    EXPECT_EQ(IpOf(rdma_get_local_addr(listener)), loopback);

    ASSERT_EQ(Connect(client.RouteTo(loopback, PortOf(listener))), 0);

    EXPECT_EQ(server.Await(RDMA_CM_EVENT_CONNECT_REQUEST).listen_id, listener);
  }
}

TEST_F(AddressesTest, GivesAWildcardAPortThatIsFreeOnEveryNic) {
  const std::uint16_t last = PortOf(server.Listen(kFirstNic));
  for (int port = last + 1; port <= last + 3; ++port) {
    ASSERT_EQ(Bind(server.NewId(), kSecondNic, port), 0);
  }
  EXPECT_EQ(Bind(server.NewId(), "0.0.0.0", last + 1), EADDRINUSE);
  EXPECT_EQ(Bind(client.NewId(), kFirstNic, last + 1), 0) << "a failed bind kept the port";

  const std::uint16_t port = PortOf(server.Listen());

  EXPECT_EQ(Bind(client.NewId(), kFirstNic, port), EADDRINUSE);
  EXPECT_EQ(Bind(client.NewId(), kSecondNic, port), EADDRINUSE);
  EXPECT_EQ(Bind(client.NewId(RDMA_PS_UDP), kSecondNic, port), 0);
}

TEST_F(AddressesTest, KeepsAWildcardsPortWhenItNarrowsToOneNic) {
  dialled = client.NewId();
  ASSERT_EQ(Bind(dialled, "0.0.0.0", 7000), 0);

  ASSERT_EQ(rdma_resolve_addr(dialled, nullptr, Address(kFirstNic).get(), kPatienceMs), 0);

  client.Await(RDMA_CM_EVENT_ADDR_RESOLVED);
  EXPECT_EQ(IpOf(rdma_get_local_addr(dialled)), kSecondNic);
  EXPECT_EQ(PortOf(dialled), 7000);
  EXPECT_EQ(Bind(client.NewId(), kFirstNic, 7000), 0);
}

TEST_F(AddressesTest, ListensOnNoNicIfOneHasThePortShared) {
  rdma_cm_id* rival = server.NewId();
  rdma_cm_id* wildcard = server.NewId();
  SetFlag(rival, RDMA_OPTION_ID_REUSEADDR);
  SetFlag(wildcard, RDMA_OPTION_ID_REUSEADDR);
  ASSERT_EQ(Bind(rival, kSecondNic, 7001), 0);
  ASSERT_EQ(Bind(wildcard, "0.0.0.0", 7001), 0);

  EXPECT_EQ(ErrnoOf(rdma_listen(wildcard, 0)), EADDRINUSE);

  ASSERT_EQ(Connect(client.RouteTo(kFirstNic, 7001)), 0);
  client.Await(RDMA_CM_EVENT_REJECTED);
  server.Destroy(rival);
  EXPECT_EQ(rdma_listen(wildcard, 0), 0);
}

TEST_F(AddressesTest, TakesIpv4OnTheIpv6WildcardUnlessToldNotTo) {
  ASSERT_EQ(Connect(client.RouteTo(kFirstNic, PortOf(server.Listen("::")))), 0);
  server.Await(RDMA_CM_EVENT_CONNECT_REQUEST);

  rdma_cm_id* strict = server.NewId();
  SetFlag(strict, RDMA_OPTION_ID_AFONLY);
  ASSERT_EQ(Bind(strict, "::") + rdma_listen(strict, 0), 0);
  ASSERT_EQ(Connect(client.RouteTo(kFirstNic, PortOf(strict))), 0);
  client.Await(RDMA_CM_EVENT_REJECTED);
}

TEST_F(AddressesTest, RefusesWithTheErrnosOfLinux) {
  rdma_cm_id* id = client.NewId();
  int wide = 1;
  EXPECT_EQ(Bind(id, "127.77.0.99"), EADDRNOTAVAIL);
  EXPECT_EQ(ErrnoOf(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &wide, 4)), EINVAL);
  EXPECT_EQ(ErrnoOf(rdma_set_option(id, RDMA_OPTION_ID, 99, &wide, 4)), ENOSYS);
  EXPECT_EQ(ErrnoOf(rdma_resolve_addr(id, Address(kFirstNic).get(), Address("::1").get(), 1)),
            EINVAL);
  ASSERT_EQ(Bind(id, kFirstNic), 0);
  EXPECT_EQ(Bind(id, kFirstNic), EINVAL);
  EXPECT_EQ(ErrnoOf(rdma_resolve_route(id, 1)), EINVAL);
  EXPECT_EQ(Connect(id), EINVAL);
  EXPECT_EQ(ErrnoOf(rdma_disconnect(id)), EINVAL);
  EXPECT_EQ(ErrnoOf(rdma_join_multicast(id, Address("239.1.2.3").get(), nullptr)), EINVAL);
}

TEST_F(AddressesTest, DescribesTheRoute) {
  dialled = client.RouteTo(kFirstNic, 7002);
  const std::uint32_t handle = 1;  // The lowest that is free: the listener has 0.

  const auto addresses = Query<ucma_abi_query_addr_resp>(dialled, handle, UCMA_QUERY_ADDR);
  const auto gids = Query<ucma_abi_query_addr_resp>(dialled, handle, UCMA_QUERY_GID);
  struct Paths {
    std::uint32_t count, reserved;
    ibv_path_data first;
  };
  const auto paths = Query<Paths>(dialled, handle, UCMA_QUERY_PATH);

  ASSERT_EQ(dialled->route.num_paths, 1);
  EXPECT_EQ(TextOf(&dialled->route.path_rec->sgid), "::ffff:127.77.0.2");
  EXPECT_EQ(TextOf(&dialled->route.path_rec->dgid), "::ffff:127.77.0.1");
  EXPECT_EQ(dialled->route.path_rec->mtu, IBV_MTU_4096);
  EXPECT_EQ(addresses.node_guid, ibv_get_device_guid(dialled->verbs->device));
  EXPECT_EQ(addresses.src_size, sizeof(sockaddr_in));
  EXPECT_EQ(IpOf(reinterpret_cast<const sockaddr*>(&addresses.src_addr)), kSecondNic);
  const auto* peer = reinterpret_cast<const sockaddr_ib*>(&gids.dst_addr);
  EXPECT_EQ(peer->sib_family, AF_IB);
  EXPECT_EQ(TextOf(&peer->sib_addr), "::ffff:127.77.0.1");
  EXPECT_EQ(be64toh(peer->sib_sid), RDMA_IB_IP_PS_TCP | 7002);
  ASSERT_EQ(paths.count, 1);
  EXPECT_EQ(TextOf(&paths.first.path.dgid), "::ffff:127.77.0.1");
  EXPECT_EQ(paths.first.path.mtu & 0x3F, IBV_MTU_4096);
}

TEST_F(AddressesTest, JoinsAGroupAsLinuxDoesOnRoceV2) {
  Address group("ff0e::1:2");
  rdma_cm_id* member = client.NewId(RDMA_PS_UDP);
  ASSERT_EQ(rdma_resolve_addr(member, nullptr, group.get(), kPatienceMs), 0);
  client.Await(RDMA_CM_EVENT_ADDR_RESOLVED);
  GiveQueuePair(member);
  EXPECT_EQ(ErrnoOf(rdma_join_multicast(member, Address("fd00::1").get(), nullptr)), EINVAL);

  ASSERT_EQ(rdma_join_multicast(member, group.get(), &group), 0);

  const rdma_ud_param joined = client.Await(RDMA_CM_EVENT_MULTICAST_JOIN).param.ud;
  EXPECT_EQ(joined.private_data, &group);
  EXPECT_EQ(joined.qp_num, 0xFFFFFF);
  EXPECT_EQ(joined.qkey, RDMA_UDP_QKEY);
  EXPECT_EQ(TextOf(&joined.ah_attr.grh.dgid), "ff0e::1:2");
  EXPECT_EQ(rdma_leave_multicast(member, group.get()), 0);

  ASSERT_EQ(rdma_join_multicast(member, group.get(), nullptr), 0);
  EXPECT_EQ(rdma_leave_multicast(member, group.get()), 0);
  EXPECT_FALSE(Readable(client.channel->fd)) << "leaving kept the event";
}

}  // namespace
}  // namespace skerry::conformance
