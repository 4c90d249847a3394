#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>
#include <thread>

#include "tests/conformance/api/side.h"

namespace skerry::conformance {
namespace {

using PostingTest = TwoSides;

TEST_F(PostingTest, RefusesReceivesInResetAndSendsBeforeReadyToSend) {
  alice.CreateQp(IBV_QPT_RC);
  bob.CreateQp(IBV_QPT_RC);
  EXPECT_EQ(alice.Receive(1), EINVAL);
  for (const ibv_qp_state state : {IBV_QPS_RESET, IBV_QPS_INIT, IBV_QPS_RTR}) {
    alice.ConnectTo(bob, state);
    EXPECT_EQ(alice.Send(1), EINVAL);
  }
  EXPECT_EQ(alice.Receive(1), 0);
}

TEST_F(PostingTest, NamesTheFirstReceiveThatDoesNotFitAndKeepsThoseBeforeIt) {
  auto request = bob.QpRequest(IBV_QPT_RC);
  request.cap.max_recv_wr = 40;
  bob.CreateQp(request);
  Connect();
  std::array<ibv_sge, 3> sges{bob.Sge(0, 8), bob.Sge(8, 8), bob.Sge(16, 8)};
  std::vector<ibv_recv_wr> chain(bob.capacity.max_recv_wr + 2);
  for (std::size_t i = 0; i < chain.size(); ++i) {
    chain[i] = {i, i + 1 < chain.size() ? &chain[i + 1] : nullptr, sges.data(), 2};
  }
  ibv_recv_wr* refused = nullptr;

  for (const int count : {3, -1}) {
    chain[0].num_sge = count;
    EXPECT_EQ(ibv_post_recv(bob.qp, chain.data(), &refused), EINVAL);
    EXPECT_EQ(refused, chain.data());
  }
  chain[0].num_sge = 2;
  EXPECT_EQ(ibv_post_recv(bob.qp, chain.data(), &refused), ENOMEM);
  EXPECT_EQ(refused, &chain[bob.capacity.max_recv_wr]);

  ASSERT_EQ(bob.MoveTo(IBV_QPS_ERR), 0);
  for (std::uint64_t id = 0; id < bob.capacity.max_recv_wr; ++id) {
    EXPECT_COMPLETION(bob, id, IBV_WC_WR_FLUSH_ERR);
  }
  EXPECT_FALSE(bob.HasCompletion());
}

TEST_F(PostingTest, NamesTheFirstBadSendAndRunsThoseBeforeIt) {
  auto request = alice.QpRequest(IBV_QPT_RC);
  request.cap.max_send_wr = 50;
  alice.CreateQp(request);
  Connect();
  std::array<ibv_sge, 3> sges{alice.Sge(0, 8), alice.Sge(8, 8), alice.Sge(16, 8)};
  std::vector<ibv_send_wr> chain(alice.capacity.max_send_wr + 2);
  for (std::size_t i = 0; i < chain.size(); ++i) {
    chain[i] = {.wr_id = i,
                .next = i + 1 < chain.size() ? &chain[i + 1] : nullptr,
                .sg_list = sges.data(),
                .num_sge = i == 1 ? 3 : 2,
                .opcode = IBV_WR_RDMA_WRITE,
                .send_flags = IBV_SEND_SIGNALED,
                .wr = {.rdma = {bob.Address(), bob.mr->rkey}}};
  }
  ibv_send_wr* refused = nullptr;

  EXPECT_EQ(ibv_post_send(alice.qp, chain.data(), &refused), EINVAL);
  EXPECT_EQ(refused, &chain[1]);
  chain[1].num_sge = 2;
  EXPECT_EQ(ibv_post_send(alice.qp, &chain[1], &refused), ENOMEM);
  EXPECT_EQ(refused, &chain[alice.capacity.max_send_wr]);

  for (std::uint64_t id = 0; id < alice.capacity.max_send_wr; ++id) {
    EXPECT_COMPLETION(alice, id, IBV_WC_SUCCESS);
  }
  EXPECT_FALSE(alice.HasCompletion());
}

TEST_F(PostingTest, RefusesRequestsThatMakeNoSense) {
  Connect();
  EXPECT_EQ(alice.Post({.opcode = IBV_WR_RDMA_READ, .send_flags = IBV_SEND_INLINE}), EINVAL);
  EXPECT_EQ(alice.Post({.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD}, 4), EINVAL);
  EXPECT_EQ(alice.Post({.opcode = IBV_WR_BIND_MW}), EINVAL);
  EXPECT_EQ(alice.Send(1, 0, 0x80000001), EINVAL);
  EXPECT_EQ(alice.Post({.opcode = IBV_WR_TSO}), EOPNOTSUPP);
  EXPECT_EQ(alice.Send(1, IBV_SEND_IP_CSUM), EOPNOTSUPP);

  alice.CreateQp(IBV_QPT_UC);
  alice.ConnectTo(bob);
  EXPECT_EQ(alice.Post({.opcode = IBV_WR_RDMA_READ}), EINVAL);
  alice.CreateQp(IBV_QPT_UD);
  alice.ConnectTo(bob);
  EXPECT_EQ(alice.Post({.opcode = IBV_WR_RDMA_WRITE}), EINVAL);
  EXPECT_EQ(alice.Send(1), EINVAL) << "It has no address handle.";
}

TEST_F(PostingTest, CopiesInlineDataUpToTheReportedLimitAndRefusesOneByteMore) {
  Connect();
  const std::uint32_t limit = alice.capacity.max_inline_data;
  std::vector<std::uint8_t> unregistered(limit + 1);
  std::iota(unregistered.begin(), unregistered.end(), 1);
  const std::vector<std::uint8_t> message(unregistered.begin(), unregistered.end() - 1);
  const auto address = reinterpret_cast<std::uintptr_t>(unregistered.data());
  std::array<ibv_sge, 2> pieces{{{address, 5, 0}, {address + 5, limit - 4, 0}}};
  ibv_send_wr request{
      .sg_list = pieces.data(), .num_sge = 2, .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_INLINE};
  ibv_send_wr* refused = nullptr;

  EXPECT_EQ(ibv_post_send(alice.qp, &request, &refused), EINVAL);
  EXPECT_EQ(refused, &request);
  --pieces[1].length;
  ASSERT_EQ(ibv_post_send(alice.qp, &request, &refused), 0);
  std::ranges::fill(unregistered, 0);
  ASSERT_EQ(bob.Receive(1), 0);

  EXPECT_EQ(bob.Await().byte_len, limit);
  EXPECT_TRUE(std::equal(message.begin(), message.end(), bob.buffer.begin()));
}

TEST_F(PostingTest, FlushesWorkPostedInTheErrorStateWithOneCompletionEach) {
  Connect();
  ASSERT_EQ(alice.MoveTo(IBV_QPS_ERR), 0);
  ASSERT_EQ(alice.Send(1, 0), 0);
  ASSERT_EQ(alice.Send(2), 0);
  EXPECT_COMPLETION(alice, 1, IBV_WC_WR_FLUSH_ERR);
  EXPECT_COMPLETION(alice, 2, IBV_WC_WR_FLUSH_ERR);
  ASSERT_EQ(alice.Receive(3), 0);
  EXPECT_COMPLETION(alice, 3, IBV_WC_WR_FLUSH_ERR);
  EXPECT_FALSE(alice.HasCompletion());
}

TEST_F(PostingTest, LosesNothingByPollingPastTheLastCompletion) {
  Connect();
  for (std::uint64_t id = 0; id < 3; ++id) {
    std::array<ibv_wc, 100> completions{};
    for (int poll = 0; poll < 40; ++poll) {
      ASSERT_EQ(ibv_poll_cq(bob.cq, completions.size(), completions.data()), 0);
    }
    ASSERT_EQ(bob.Receive(id), 0);
    ASSERT_EQ(alice.Send(id), 0);
    EXPECT_COMPLETION(alice, id, IBV_WC_SUCCESS);
    EXPECT_COMPLETION(bob, id, IBV_WC_SUCCESS);
  }
}

TEST_F(PostingTest, DescribesEachOperationInItsCompletions) {
  auto request = alice.QpRequest(IBV_QPT_RC);
  request.sq_sig_all = 1;
  alice.CreateQp(request);
  Connect();
  ASSERT_EQ(bob.Receive(1), 0);
  ibv_send_wr work{.opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
                   .wr = {.rdma = {bob.Address(), bob.mr->rkey}}};
  work.imm_data = htonl(0x01020304);
  ASSERT_EQ(alice.Post(work, 100), 0);
  EXPECT_EQ(alice.Await().opcode, IBV_WC_RDMA_WRITE);
  const ibv_wc received = bob.Await();
  EXPECT_EQ(received.opcode, IBV_WC_RECV_RDMA_WITH_IMM);
  EXPECT_EQ(received.wc_flags, IBV_WC_WITH_IMM);
  EXPECT_EQ(ntohl(received.imm_data), 0x01020304U);
  EXPECT_EQ(received.byte_len, 100U);
  EXPECT_EQ(received.qp_num, bob.qp->qp_num);

  work.opcode = IBV_WR_RDMA_READ;
  ASSERT_EQ(alice.Post(work, 50), 0);
  const ibv_wc read = alice.Await();
  EXPECT_EQ(read.opcode, IBV_WC_RDMA_READ);
  EXPECT_EQ(read.byte_len, 50U);

  work.wr.atomic = {bob.Address(), 5, 9, bob.mr->rkey};
  work.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
  ASSERT_EQ(alice.Post(work), 0);
  EXPECT_EQ(alice.Await().opcode, IBV_WC_FETCH_ADD);
  work.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
  ASSERT_EQ(alice.Post(work), 0);
  EXPECT_EQ(alice.Await().opcode, IBV_WC_COMP_SWAP);
  EXPECT_EQ(alice.buffer[0], 5);
  EXPECT_EQ(bob.buffer[0], 9);
}

TEST_F(PostingTest, PostsAllOfAnExtendedBatchOrNone) {
  auto request = alice.QpRequest(IBV_QPT_RC);
  request.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
  request.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE;
  alice.CreateQp(request);
  Connect();
  EXPECT_EQ(ibv_qp_to_qp_ex(bob.qp), nullptr);
  ibv_qp_ex* extended = ibv_qp_to_qp_ex(alice.qp);
  const auto stage = [&](std::uint32_t count, std::uint8_t value) {
    ibv_wr_start(extended);
    for (std::uint32_t i = 0; i < count; ++i) {
      std::uint8_t byte = value;
      extended->wr_id = value;
      extended->wr_flags = i + 1 == count ? IBV_SEND_SIGNALED : 0;
      ibv_wr_rdma_write(extended, bob.mr->rkey, bob.Address(100 * value + i));
      ibv_wr_set_inline_data(extended, &byte, 1);
    }
  };
  const std::uint32_t depth = alice.capacity.max_send_wr;

  stage(2, 1);
  ibv_wr_abort(extended);
  stage(2, 2);
  ibv_wr_rdma_write(extended, bob.mr->rkey, bob.Address());
  ibv_wr_set_inline_data(extended, alice.buffer.data(), alice.capacity.max_inline_data + 1);
  EXPECT_EQ(ibv_wr_complete(extended), EINVAL);
  stage(depth + 1, 3);
  EXPECT_EQ(ibv_wr_complete(extended), ENOMEM);
  stage(depth - 1, 4);
  EXPECT_EQ(ibv_wr_complete(extended), 0);
  stage(2, 5);
  EXPECT_EQ(ibv_wr_complete(extended), ENOMEM);

  EXPECT_COMPLETION(alice, 4, IBV_WC_SUCCESS);
  EXPECT_EQ(std::ranges::count(bob.buffer, 4), depth - 1);
  EXPECT_EQ(std::ranges::count(bob.buffer, 0), bob.buffer.size() - (depth - 1));
}

TEST_F(PostingTest, KeepsOtherThreadsOutOfAnExtendedBatch) {
  auto request = alice.QpRequest(IBV_QPT_RC);
  request.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
  request.send_ops_flags = IBV_QP_EX_WITH_SEND;
  request.sq_sig_all = 1;
  alice.CreateQp(request);
  Connect();
  ASSERT_EQ(bob.Receive(0) + bob.Receive(0), 0);
  ibv_qp_ex* extended = ibv_qp_to_qp_ex(alice.qp);

  ibv_wr_start(extended);
  std::jthread other([&] { EXPECT_EQ(alice.Send(2), 0); });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  extended->wr_id = 1;
  ibv_wr_send(extended);
  EXPECT_EQ(ibv_wr_complete(extended), 0);

  EXPECT_COMPLETION(alice, 1, IBV_WC_SUCCESS);
  EXPECT_COMPLETION(alice, 2, IBV_WC_SUCCESS);
}

TEST_F(PostingTest, AnswersADatagramThroughTheAddressInItsCompletion) {
  Connect(IBV_QPT_UD);
  const auto send = [](Side& side, ibv_ah* path, std::uint32_t qpn) {
    return side.Post({.opcode = IBV_WR_SEND, .wr = {.ud = {path, qpn, kQkey}}}, 100);
  };
  for (const int gid : {kIpv4Gid, kIpv6Gid}) {
    ibv_ah_attr there = alice.PathTo(bob, gid);
    there.grh.traffic_class = 0x68;
    ASSERT_EQ(alice.Receive(1) + bob.Receive(2), 0);
    ASSERT_EQ(send(alice, ibv_create_ah(alice.pd, &there), bob.qp->qp_num), 0);

    ibv_wc received = bob.Await();
    EXPECT_EQ(received.byte_len, kGrhBytes + 100);
    EXPECT_EQ(received.wc_flags, IBV_WC_GRH);
    EXPECT_EQ(received.sl, gid == kIpv4Gid ? 2 : 1);
    auto* header = reinterpret_cast<ibv_grh*>(bob.buffer.data());
    ibv_ah_attr back{};
    ASSERT_EQ(ibv_init_ah_from_wc(bob.context, kPort, &received, header, &back), 0);
    EXPECT_EQ(back.grh.sgid_index, gid);
    EXPECT_EQ(back.grh.traffic_class, 0x68);
    ibv_ah* path = ibv_create_ah_from_wc(bob.pd, &received, header, kPort);
    ASSERT_EQ(send(bob, path, received.src_qp), 0);
    EXPECT_EQ(alice.Await().src_qp, bob.qp->qp_num);
  }
}

TEST_F(PostingTest, RefusesAnAddressHandleOfAnotherDomain) {
  Connect(IBV_QPT_UD);
  ibv_ah_attr there = alice.PathTo(bob);
  const auto send_through = [&](ibv_pd* domain) {
    ibv_ah* path = ibv_create_ah(domain, &there);
    EXPECT_NE(path, nullptr);
    return alice.Post({.opcode = IBV_WR_SEND, .wr = {.ud = {path, bob.qp->qp_num, kQkey}}});
  };
  ibv_parent_domain_init_attr stands_for_its_own{.pd = alice.pd};
  ASSERT_EQ(bob.Receive(1), 0);

  EXPECT_EQ(send_through(ibv_alloc_pd(alice.context)), EINVAL);
  ASSERT_EQ(send_through(ibv_alloc_parent_domain(alice.context, &stands_for_its_own)), 0);

  EXPECT_COMPLETION(bob, 1, IBV_WC_SUCCESS);
}

TEST_F(PostingTest, LetsThreadsShareAQueuePairAndItsCompletionQueue) {
  Connect();
  constexpr int kThreads = 4;
  constexpr int kEach = 100;
  std::array<std::vector<std::uint64_t>, kThreads> polled;
  {
    std::vector<std::jthread> threads;
    for (std::uint64_t thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        for (std::uint64_t id = thread * kEach; id < (thread + 1) * kEach; ++id) {
          EXPECT_EQ(alice.Post({.wr_id = id,
                                .opcode = IBV_WR_RDMA_WRITE,
                                .send_flags = IBV_SEND_SIGNALED,
                                .wr = {.rdma = {bob.Address(), bob.mr->rkey}}}),
                    0);
          polled[thread].push_back(alice.Await().wr_id);
        }
      });
    }
  }
  std::vector<int> seen(kThreads * kEach);
  for (const auto& ids : polled) {
    for (const std::uint64_t id : ids) {
      ++seen.at(id);
    }
  }
  EXPECT_EQ(std::ranges::count(seen, 1), kThreads * kEach);
}

}  // namespace
}  // namespace skerry::conformance
