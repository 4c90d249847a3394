#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "tests/conformance/api/side.h"

namespace skerry::conformance {
namespace {

using ObjectsTest = TwoSides;

TEST_F(ObjectsTest, RefusesToDestroyWhatIsInUseAndKeepsItWorking) {
  ibv_srq_init_attr shared{.attr = {.max_wr = 4, .max_sge = 1}};
  auto request = bob.QpRequest(IBV_QPT_RC);
  request.srq = ibv_create_srq(bob.pd, &shared);
  bob.CreateQp(request);
  Connect();

  EXPECT_EQ(ibv_destroy_srq(request.srq), EBUSY);
  EXPECT_EQ(ibv_destroy_cq(bob.cq), EBUSY);
  EXPECT_EQ(ibv_destroy_comp_channel(bob.channel), EBUSY);
  EXPECT_EQ(ibv_dealloc_pd(bob.pd), EBUSY);
  ASSERT_EQ(bob.Receive(1) + alice.Send(2), 0);
  EXPECT_COMPLETION(bob, 1, IBV_WC_SUCCESS);

  EXPECT_EQ(ibv_destroy_qp(bob.qp), 0);
  EXPECT_EQ(ibv_destroy_cq(bob.cq), 0);
  EXPECT_EQ(ibv_destroy_comp_channel(bob.channel), 0);
  EXPECT_EQ(ibv_destroy_srq(request.srq), 0);
  EXPECT_EQ(ibv_dealloc_pd(bob.pd), EBUSY);
  EXPECT_EQ(ibv_dereg_mr(bob.mr), 0);
  EXPECT_EQ(ibv_dealloc_pd(bob.pd), 0);
}

TEST_F(ObjectsTest, AdvertisesNothingThatItRefuses) {
  ibv_device_attr_ex device{};
  ASSERT_EQ(ibv_query_device_ex(alice.context, nullptr, &device), 0);
  EXPECT_EQ(device.orig_attr.device_cap_flags & (IBV_DEVICE_XRC | IBV_DEVICE_AUTO_PATH_MIG |
                                                 IBV_DEVICE_SRQ_RESIZE | IBV_DEVICE_RESIZE_MAX_WR),
            0U);
  EXPECT_EQ(device.odp_caps.general_caps | device.max_dm_size | device.tm_caps.flags |
                device.max_wq_type_rq,
            0U);

  for (const ibv_qp_type type : {IBV_QPT_XRC_RECV, IBV_QPT_XRC_SEND}) {
    auto request = alice.QpRequest(type);
    EXPECT_EQ(ErrnoOf(ibv_create_qp_ex(alice.context, &request)), EOPNOTSUPP);
  }
  auto request = alice.QpRequest(IBV_QPT_UD);
  request.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
  request.send_ops_flags = IBV_QP_EX_WITH_RDMA_READ;
  EXPECT_EQ(ErrnoOf(ibv_create_qp_ex(alice.context, &request)), EOPNOTSUPP);
  EXPECT_EQ(ErrnoOf(ibv_reg_mr(alice.pd, alice.buffer.data(), 8, IBV_ACCESS_ON_DEMAND)),
            EOPNOTSUPP);
  EXPECT_EQ(ErrnoOf(ibv_reg_dmabuf_mr(alice.pd, 0, 8, 0, -1, 0)), EOPNOTSUPP);
  EXPECT_EQ(ErrnoOf(ibv_import_pd(alice.context, alice.pd->handle)), EOPNOTSUPP);
  ibv_xrcd_init_attr domain{};
  EXPECT_EQ(ErrnoOf(ibv_open_xrcd(alice.context, &domain)), EOPNOTSUPP);
  alice.CreateQp(IBV_QPT_UD);
  ibv_ece options{};
  EXPECT_EQ(ibv_query_ece(alice.qp, &options), EOPNOTSUPP);
}

TEST_F(ObjectsTest, AQueuePairTakesARateLimitWithinTheAdvertisedRange) {
  ibv_device_attr_ex device{};
  ASSERT_EQ(ibv_query_device_ex(alice.context, nullptr, &device), 0);
  const ibv_packet_pacing_caps range = device.packet_pacing_caps;
  EXPECT_EQ(range.qp_rate_limit_max, 100'000'000U);
  const auto limit = [this](std::uint32_t kbps) {
    ibv_qp_rate_limit_attr request{.rate_limit = kbps};
    return ibv_modify_qp_rate_limit(alice.qp, &request);
  };
  Connect();
  ASSERT_EQ(limit(1'000'000), 0);
  EXPECT_EQ(limit(range.qp_rate_limit_min - 1), EINVAL);
  EXPECT_EQ(limit(range.qp_rate_limit_max + 1), EINVAL);
  EXPECT_EQ(alice.Query().rate_limit, 1'000'000U);

  // api_test.py sees that it waited.
  ASSERT_EQ(bob.Receive(1, 32768), 0);
  ASSERT_EQ(alice.Send(2, IBV_SEND_SIGNALED, 32768), 0);
  EXPECT_COMPLETION(alice, 2, IBV_WC_SUCCESS);
}

TEST_F(ObjectsTest, EceProposesTheBuiltInAlgorithmWithProbes) {
  alice.CreateQp(IBV_QPT_RC);
  ibv_ece ece{};
  ASSERT_EQ(ibv_query_ece(alice.qp, &ece), 0);
  EXPECT_EQ(ece.vendor_id, 0x02534BU);
  EXPECT_EQ(ece.options, 0x534B'010FU);
  EXPECT_EQ(ibv_set_ece(alice.qp, &ece), 0);
  ece.comp_mask = 1;
  EXPECT_EQ(ibv_set_ece(alice.qp, &ece), EINVAL);
}

TEST_F(ObjectsTest, AQueuePairThatIsAttachedToAGroupCannotBeDestroyed) {
  const ibv_gid group{.raw = {0xFF, 0x0E}};
  const ibv_gid host{.raw = {0xFE, 0x80}};
  auto request = alice.QpRequest(IBV_QPT_UD);
  ibv_qp* qp = ibv_create_qp_ex(alice.context, &request);
  ASSERT_NE(qp, nullptr);
  EXPECT_EQ(ibv_attach_mcast(qp, &host, 0), EINVAL);
  ASSERT_EQ(ibv_attach_mcast(qp, &group, 0), 0);

  EXPECT_EQ(ibv_destroy_qp(qp), EBUSY);
  EXPECT_EQ(ibv_detach_mcast(qp, &group, 0), 0);
  EXPECT_EQ(ibv_detach_mcast(qp, &group, 0), EINVAL);
  EXPECT_EQ(ibv_destroy_qp(qp), 0);
}

TEST_F(ObjectsTest, GrantsEveryAdvertisedLimitAtOnce) {
  ibv_device_attr device{};
  ASSERT_EQ(ibv_query_device(alice.context, &device), 0);
  const auto depth = static_cast<std::uint32_t>(device.max_qp_wr);
  const auto sges = static_cast<std::uint32_t>(device.max_sge);
  for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD}) {
    auto request = alice.QpRequest(type);
    request.cap = {depth, depth, sges, sges, 64};
    EXPECT_EQ(ErrnoOf(ibv_create_qp_ex(alice.context, &request)), 0);
    request.cap = {};
    EXPECT_EQ(ErrnoOf(ibv_create_qp_ex(alice.context, &request)), 0);
    request.cap = {depth + 1, 1, 1, 1, 0};
    EXPECT_EQ(ErrnoOf(ibv_create_qp_ex(alice.context, &request)), EINVAL);
    request.cap = {1, 1, 1, 1, 4096};
    EXPECT_EQ(ErrnoOf(ibv_create_qp_ex(alice.context, &request)), EINVAL);
  }
  ibv_srq_init_attr shared{.attr = {static_cast<std::uint32_t>(device.max_srq_wr),
                                    static_cast<std::uint32_t>(device.max_srq_sge)}};
  EXPECT_EQ(ErrnoOf(ibv_create_srq(alice.pd, &shared)), 0);
  ++shared.attr.max_wr;
  EXPECT_EQ(ErrnoOf(ibv_create_srq(alice.pd, &shared)), EINVAL);
}

TEST_F(ObjectsTest, RefusesObjectsOfAnotherContext) {
  auto request = alice.QpRequest(IBV_QPT_RC);
  request.recv_cq = bob.cq;
  EXPECT_EQ(ErrnoOf(ibv_create_qp_ex(alice.context, &request)), EINVAL);
  EXPECT_EQ(ErrnoOf(ibv_create_cq(alice.context, 1, nullptr, bob.channel, 0)), EINVAL);
}

TEST_F(ObjectsTest, TakesATransitionOnlyWithTheAttributesThatItRequiresAndAllows) {
  bob.CreateQp(IBV_QPT_RC);
  for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD}) {
    alice.CreateQp(type);
    ibv_qp_attr attributes = alice.AttributesFor(bob);
    attributes.qp_state = IBV_QPS_RTS;
    EXPECT_EQ(ibv_modify_qp(alice.qp, &attributes, alice.RequiredFor(IBV_QPS_RTS)), EINVAL);
    const int foreign = type == IBV_QPT_UD ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY;

    for (const ibv_qp_state state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
      attributes.qp_state = state;
      const int required = alice.RequiredFor(state);
      for (int bit = IBV_QP_STATE << 1; bit <= required; bit <<= 1) {
        if ((required & bit) != 0) {
          EXPECT_EQ(ibv_modify_qp(alice.qp, &attributes, required & ~bit), EINVAL) << bit;
        }
      }
      EXPECT_EQ(ibv_modify_qp(alice.qp, &attributes, required | foreign), EINVAL);
      EXPECT_EQ(alice.Query().qp_state, state - 1);
      ASSERT_EQ(ibv_modify_qp(alice.qp, &attributes, required), 0);
    }
  }
}

TEST_F(ObjectsTest, ChangesNothingWhenOneAttributeIsBad) {
  alice.CreateQp(IBV_QPT_RC);
  bob.CreateQp(IBV_QPT_RC);
  alice.ConnectTo(bob, IBV_QPS_INIT);
  std::array<ibv_qp_attr, 5> bad;
  bad.fill(alice.AttributesFor(bob));
  bad[0].ah_attr.is_global = 0;
  bad[1].ah_attr.grh.sgid_index = 7;
  bad[2].ah_attr.grh.sgid_index = kIpv6Gid;
  bad[3].max_dest_rd_atomic = 129;
  bad[4].path_mtu = static_cast<ibv_mtu>(0);
  for (ibv_qp_attr& attributes : bad) {
    attributes.qp_state = IBV_QPS_RTR;
    EXPECT_EQ(ibv_modify_qp(alice.qp, &attributes, alice.RequiredFor(IBV_QPS_RTR)), EINVAL);
    EXPECT_EQ(alice.Query().dest_qp_num, 0U);
  }

  alice.ConnectTo(bob);
  const ibv_qp_attr set = alice.AttributesFor(bob);
  const ibv_qp_attr got = alice.Query();
  EXPECT_EQ(got.dest_qp_num, set.dest_qp_num);
  EXPECT_EQ(got.timeout, set.timeout);
  EXPECT_EQ(std::memcmp(&got.ah_attr.grh.dgid, &set.ah_attr.grh.dgid, sizeof(ibv_gid)), 0);
}

TEST_F(ObjectsTest, RefusesMemoryThatIsNotThereOrCannotBeWritten) {
  constexpr std::size_t kPage = 4096;
  auto* pages =
      static_cast<char*>(mmap(nullptr, 2 * kPage, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  EXPECT_EQ(ErrnoOf(ibv_reg_mr(alice.pd, pages + 1, kPage, 0)), 0);
  EXPECT_EQ(ErrnoOf(ibv_reg_mr(alice.pd, pages + 1, kPage, IBV_ACCESS_LOCAL_WRITE)), EFAULT);
  munmap(pages + kPage, kPage);
  EXPECT_EQ(ErrnoOf(ibv_reg_mr(alice.pd, pages + 1, kPage, 0)), EFAULT);
  EXPECT_EQ(ErrnoOf(ibv_reg_mr(alice.pd, pages, SIZE_MAX, 0)), EINVAL);
  munmap(pages, kPage);
}

TEST_F(ObjectsTest, ReachesARegionAtTheAddressThatItWasGiven) {
  Connect();
  constexpr int kAccess = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
  ibv_mr* moved = ibv_reg_mr_iova(bob.pd, &bob.buffer[100], 64, 0x5000, kAccess);
  ibv_mr* zero_based = ibv_reg_mr(bob.pd, &bob.buffer[200], 64, kAccess | IBV_ACCESS_ZERO_BASED);
  alice.buffer[0] = 42;
  ASSERT_EQ(alice.Write(0x5003, moved->rkey) + alice.Write(5, zero_based->rkey), 0);
  EXPECT_COMPLETION(alice, 0, IBV_WC_SUCCESS);
  EXPECT_COMPLETION(alice, 0, IBV_WC_SUCCESS);
  EXPECT_EQ(bob.buffer[103], 42);
  EXPECT_EQ(bob.buffer[205], 42);
}

TEST_F(ObjectsTest, KeepsARegionUntilItsWindowIsInvalidated) {
  Connect();
  ibv_mw* window = ibv_alloc_mw(bob.pd, IBV_MW_TYPE_2);
  const std::uint32_t key = ibv_inc_rkey(window->rkey);
  ibv_send_wr bind{.opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED};
  bind.bind_mw = {window, key, {bob.mr, bob.Address(64), 64, IBV_ACCESS_REMOTE_WRITE}};
  ASSERT_EQ(bob.Post(bind), 0);
  EXPECT_EQ(bob.Await().opcode, IBV_WC_BIND_MW);

  EXPECT_EQ(ibv_dereg_mr(bob.mr), EBUSY);
  ASSERT_EQ(alice.Write(bob.Address(64), key), 0);
  EXPECT_COMPLETION(alice, 0, IBV_WC_SUCCESS);

  ibv_send_wr invalidate{.opcode = IBV_WR_SEND_WITH_INV};
  invalidate.invalidate_rkey = key;
  ASSERT_EQ(bob.Receive(1) + alice.Post(invalidate), 0);
  const ibv_wc received = bob.Await();
  EXPECT_EQ(received.wc_flags, IBV_WC_WITH_INV);
  EXPECT_EQ(received.invalidated_rkey, key);
  EXPECT_EQ(ibv_dereg_mr(bob.mr), 0);
}

TEST_F(ObjectsTest, TakesAParentDomainForItsProtectionDomain) {
  ibv_td_init_attr no_options{};
  ibv_parent_domain_init_attr parts{.pd = alice.pd, .td = ibv_alloc_td(alice.context, &no_options)};
  auto request = alice.QpRequest(IBV_QPT_RC);
  request.pd = ibv_alloc_parent_domain(alice.context, &parts);
  alice.CreateQp(request);
  Connect();

  ASSERT_EQ(alice.Write(bob.Address(), bob.mr->rkey), 0);
  EXPECT_COMPLETION(alice, 0, IBV_WC_SUCCESS);
  EXPECT_EQ(ibv_dealloc_td(parts.td), EBUSY);
  EXPECT_EQ(ibv_destroy_qp(alice.qp), 0);
  EXPECT_EQ(ibv_dealloc_pd(request.pd), 0);
  EXPECT_EQ(ibv_dealloc_td(parts.td), 0);
}

TEST_F(ObjectsTest, LetsAChildOpenAnewAndNotHarmItsParent) {
  Connect();
  EXPECT_EQ(ibv_is_fork_initialized(), IBV_FORK_UNNEEDED);
  const pid_t child = fork();
  if (child == 0) {
    EXPECT_EQ(ErrnoOf(ibv_alloc_pd(alice.context)), EIO);
    EXPECT_EQ(alice.Send(1), EIO);
    EXPECT_EQ(ibv_destroy_qp(alice.qp) + ibv_close_device(alice.context), 0);
    Side own(0);
    own.CreateQp(IBV_QPT_RC);
    own.ConnectTo(own);
    EXPECT_EQ(own.Write(own.Address(8), own.mr->rkey), 0);
    EXPECT_COMPLETION(own, 0, IBV_WC_SUCCESS);
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);

  ASSERT_EQ(ibv_req_notify_cq(alice.cq, 0) + alice.Write(bob.Address(), bob.mr->rkey), 0);
  EXPECT_TRUE(Eventually([&] { return Readable(alice.channel->fd); }));
  EXPECT_COMPLETION(alice, 0, IBV_WC_SUCCESS);
}

}  // namespace
}  // namespace skerry::conformance
