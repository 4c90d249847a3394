#include <signal.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "tests/conformance/api/side.h"

namespace skerry::conformance {
namespace {

class EventsTest : public TwoSides {
 protected:
  // Ends with a completion in bob's queue.
  void Deliver(std::uint64_t id, unsigned flags = 0) {
    ASSERT_EQ(bob.Receive(id) + alice.Send(id, IBV_SEND_SIGNALED | flags), 0);
    EXPECT_COMPLETION(alice, id, IBV_WC_SUCCESS);
  }

  // The errno, or 0 for an event of the side's queue.
  static int TakeCqEvent(Side& side) {
    ibv_cq* cq = nullptr;
    void* cookie = nullptr;
    if (ibv_get_cq_event(side.channel, &cq, &cookie) != 0) {
      return errno;
    }
    EXPECT_EQ(cq, side.cq);
    EXPECT_EQ(cookie, &side);
    return 0;
  }

  // Long enough for what must not happen to show, on all but a crowded machine.
  static void Linger() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }
};

TEST_F(EventsTest, GivesOneCompletionEventForEachArming) {
  Connect();
  MakeNonBlocking(bob.channel->fd);
  ASSERT_EQ(ibv_req_notify_cq(bob.cq, 0), 0);
  EXPECT_EQ(TakeCqEvent(bob), EAGAIN);

  Deliver(1);
  ASSERT_TRUE(Eventually([&] { return Readable(bob.channel->fd); }));
  EXPECT_EQ(TakeCqEvent(bob), 0);
  Deliver(2);
  Linger();

  EXPECT_FALSE(Readable(bob.channel->fd));
  EXPECT_EQ(TakeCqEvent(bob), EAGAIN);
}

TEST_F(EventsTest, ArmingIgnoresCompletionsThatAreThereAlready) {
  Connect();
  MakeNonBlocking(bob.channel->fd);
  ASSERT_EQ(ibv_req_notify_cq(bob.cq, 0), 0);
  Deliver(1);
  ASSERT_TRUE(Eventually([&] { return Readable(bob.channel->fd); }));
  EXPECT_EQ(TakeCqEvent(bob), 0);

  ASSERT_EQ(ibv_req_notify_cq(bob.cq, 0), 0);
  Linger();
  EXPECT_EQ(TakeCqEvent(bob), EAGAIN);

  Deliver(2);
  EXPECT_TRUE(Eventually([&] { return Readable(bob.channel->fd); }));
  EXPECT_EQ(TakeCqEvent(bob), 0);
  EXPECT_COMPLETION(bob, 1, IBV_WC_SUCCESS);
  EXPECT_COMPLETION(bob, 2, IBV_WC_SUCCESS);
}

TEST_F(EventsTest, WakesASolicitedArmingOnlyForASolicitedMessageOrAnError) {
  Connect();
  ASSERT_EQ(ibv_req_notify_cq(bob.cq, 1), 0);
  Deliver(1);
  Linger();
  EXPECT_FALSE(Readable(bob.channel->fd));
  Deliver(2, IBV_SEND_SOLICITED);
  EXPECT_EQ(TakeCqEvent(bob), 0);
  EXPECT_COMPLETION(bob, 1, IBV_WC_SUCCESS);
  EXPECT_COMPLETION(bob, 2, IBV_WC_SUCCESS);

  ASSERT_EQ(ibv_req_notify_cq(bob.cq, 1) + bob.Receive(3) + bob.MoveTo(IBV_QPS_ERR), 0);
  EXPECT_EQ(TakeCqEvent(bob), 0);
}

TEST_F(EventsTest, DestroysAQueueOnlyOnceItsEventsAreAcknowledgedAndDropsTheUnread) {
  Connect();
  for (const std::uint64_t id : {1, 2}) {
    ASSERT_EQ(ibv_req_notify_cq(bob.cq, 0), 0);
    Deliver(id);
    ASSERT_TRUE(Eventually([&] { return Readable(bob.channel->fd); }));
    ASSERT_EQ(id == 1 ? TakeCqEvent(bob) : 0, 0);
  }
  ASSERT_EQ(ibv_destroy_qp(bob.qp), 0);

  std::atomic<int> outcome = -1;
  std::thread destroyer([&] { outcome = ibv_destroy_cq(bob.cq); });
  Linger();
  EXPECT_EQ(outcome, -1);
  ibv_ack_cq_events(bob.cq, 1);
  destroyer.join();

  EXPECT_EQ(outcome, 0);
  EXPECT_FALSE(Readable(bob.channel->fd));
}

TEST_F(EventsTest, ReportsAFirstRequestAndARefusedOneAtTheResponder) {
  alice.CreateQp(IBV_QPT_RC);
  bob.CreateQp(IBV_QPT_RC);
  alice.ConnectTo(bob);
  bob.ConnectTo(alice, IBV_QPS_RTR);

  ASSERT_EQ(alice.Write(bob.Address(), bob.mr->rkey), 0);
  EXPECT_EQ(bob.AwaitEvent().event_type, IBV_EVENT_COMM_EST);
  ASSERT_EQ(alice.Write(bob.Address(), bob.mr->rkey + 1), 0);
  const ibv_async_event event = bob.AwaitEvent();

  EXPECT_EQ(event.event_type, IBV_EVENT_QP_ACCESS_ERR);
  EXPECT_EQ(event.element.qp, bob.qp);
  EXPECT_EQ(bob.Query().qp_state, IBV_QPS_ERR);
}

TEST_F(EventsTest, ReportsAnOverrun) {
  bob.cq = ibv_create_cq(bob.context, 2, nullptr, nullptr, 0);
  Connect();
  for (int id = 0; id <= bob.cq->cqe; ++id) {
    Deliver(id);
  }
  const ibv_async_event event = bob.AwaitEvent();
  EXPECT_EQ(event.event_type, IBV_EVENT_CQ_ERR);
  EXPECT_EQ(event.element.cq, bob.cq);
}

TEST_F(EventsTest, ReportsASharedQueueBelowItsLimitAndAQueuePairsLastReceive) {
  ibv_srq_init_attr shared{.attr = {.max_wr = 4, .max_sge = 1}};
  auto request = bob.QpRequest(IBV_QPT_RC);
  request.srq = ibv_create_srq(bob.pd, &shared);
  bob.CreateQp(request);
  Connect();
  ibv_recv_wr own{};
  ibv_recv_wr* refused = nullptr;
  EXPECT_EQ(ibv_post_recv(bob.qp, &own, &refused), EINVAL);
  ASSERT_EQ(bob.Receive(1) + bob.Receive(2) + bob.Receive(3), 0);
  ibv_srq_attr attributes{.srq_limit = shared.attr.max_wr + 1};
  EXPECT_EQ(ibv_modify_srq(request.srq, &attributes, IBV_SRQ_LIMIT), EINVAL);
  attributes.srq_limit = 2;
  ASSERT_EQ(ibv_modify_srq(request.srq, &attributes, IBV_SRQ_LIMIT), 0);

  ASSERT_EQ(alice.Send(1), 0);
  EXPECT_COMPLETION(bob, 1, IBV_WC_SUCCESS);
  Linger();
  ASSERT_EQ(ibv_query_srq(request.srq, &attributes), 0);
  EXPECT_EQ(attributes.srq_limit, 2U);
  ASSERT_EQ(alice.Send(2), 0);
  const ibv_async_event event = bob.AwaitEvent();
  EXPECT_EQ(event.event_type, IBV_EVENT_SRQ_LIMIT_REACHED);
  EXPECT_EQ(event.element.srq, request.srq);
  ASSERT_EQ(ibv_query_srq(request.srq, &attributes), 0);
  EXPECT_EQ(attributes.srq_limit, 0U);

  ASSERT_EQ(bob.MoveTo(IBV_QPS_ERR), 0);
  EXPECT_EQ(bob.AwaitEvent().event_type, IBV_EVENT_QP_LAST_WQE_REACHED);
}

TEST_F(EventsTest, DrainsWhatHasBegunAndHoldsTheRest) {
  Connect();
  // The WRITE's completion shows that the SEND, which came with the same doorbell, has begun too.
  ibv_send_wr send{.wr_id = 1, .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED};
  ASSERT_EQ(alice.Post({.next = &send,
                        .opcode = IBV_WR_RDMA_WRITE,
                        .send_flags = IBV_SEND_SIGNALED,
                        .wr = {.rdma = {bob.Address(), bob.mr->rkey}}}),
            0);
  EXPECT_COMPLETION(alice, 0, IBV_WC_SUCCESS);
  ibv_qp_attr drain{.qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1};
  ASSERT_EQ(ibv_modify_qp(alice.qp, &drain, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY), 0);
  ASSERT_EQ(alice.Send(2), 0);
  Linger();
  EXPECT_EQ(alice.Query().sq_draining, 1);

  ASSERT_EQ(bob.Receive(1) + bob.Receive(2), 0);
  EXPECT_EQ(alice.AwaitEvent().event_type, IBV_EVENT_SQ_DRAINED);
  EXPECT_EQ(alice.Query().qp_state, IBV_QPS_SQD);
  EXPECT_EQ(alice.Query().sq_draining, 0);
  EXPECT_COMPLETION(alice, 1, IBV_WC_SUCCESS);
  Linger();
  EXPECT_FALSE(alice.HasCompletion());

  ASSERT_EQ(alice.MoveTo(IBV_QPS_RTS), 0);
  EXPECT_COMPLETION(alice, 2, IBV_WC_SUCCESS);
}

TEST_F(EventsTest, DrainsInSilenceUnlessAskedForTheEvent) {
  Connect();
  ASSERT_EQ(alice.MoveTo(IBV_QPS_SQD), 0);
  EXPECT_TRUE(Eventually([&] { return alice.Query().sq_draining == 0; }));
  MakeNonBlocking(alice.context->async_fd);
  ibv_async_event event{};
  EXPECT_EQ(ibv_get_async_event(alice.context, &event), -1);
  EXPECT_EQ(errno, EAGAIN);
}

TEST_F(EventsTest, ResizesAQueueAroundTheCompletionsInIt) {
  bob.cq = ibv_create_cq(bob.context, 4, nullptr, nullptr, 0);
  Connect();
  for (std::uint64_t id = 0; id < 3; ++id) {
    Deliver(id);
  }
  EXPECT_EQ(ibv_resize_cq(bob.cq, 2), EINVAL);
  ASSERT_EQ(ibv_resize_cq(bob.cq, 65536), 0);
  EXPECT_GE(bob.cq->cqe, 65536);
  for (std::uint64_t id = 3; id < 10; ++id) {
    Deliver(id);
  }
  for (std::uint64_t id = 0; id < 10; ++id) {
    EXPECT_COMPLETION(bob, id, IBV_WC_SUCCESS);
  }
}

TEST_F(EventsTest, StampsACompletionWithTheDevicesClock) {
  ibv_cq_init_attr_ex request{.cqe = 4, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP};
  ibv_cq_ex* cq = ibv_create_cq_ex(bob.context, &request);
  bob.cq = ibv_cq_ex_to_cq(cq);
  Connect();
  const auto now = [&] {
    ibv_values_ex values{.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
    EXPECT_EQ(ibv_query_rt_values_ex(bob.context, &values), 0);
    return std::uint64_t{1'000'000'000} * values.raw_clock.tv_sec + values.raw_clock.tv_nsec;
  };
  ibv_poll_cq_attr no_options{};
  EXPECT_EQ(ibv_start_poll(cq, &no_options), ENOENT);
  const std::uint64_t before = now();
  Deliver(7);

  ASSERT_TRUE(Eventually([&] { return ibv_start_poll(cq, &no_options) == 0; }));
  EXPECT_EQ(cq->wr_id, 7U);
  EXPECT_GT(ibv_wc_read_completion_ts(cq), before);
  EXPECT_LT(ibv_wc_read_completion_ts(cq), now());
  EXPECT_EQ(ibv_next_poll(cq), ENOENT);
  ibv_end_poll(cq);
}

using DaemonDeathTest = EventsTest;

// api_test.py runs this alone, on a daemon that it started for the purpose.
TEST_F(DaemonDeathTest, GivesAFatalEventAndErrorsToEveryoneWhoWaits) {
  const char* daemon = std::getenv("DAEMON_TO_KILL");
  ASSERT_NE(daemon, nullptr);
  Connect();
  Deliver(1);
  ASSERT_EQ(ibv_req_notify_cq(alice.cq, 0), 0);
  std::thread sleeper([&] { EXPECT_EQ(TakeCqEvent(alice), EIO); });
  std::thread poller([&] {
    ibv_wc completion{};
    EXPECT_TRUE(Eventually([&] { return ibv_poll_cq(alice.cq, 1, &completion) < 0; }));
  });
  Linger();

  EXPECT_EQ(kill(std::atoi(daemon), SIGKILL), 0);

  EXPECT_EQ(alice.AwaitEvent().event_type, IBV_EVENT_DEVICE_FATAL);
  sleeper.join();
  poller.join();
  EXPECT_COMPLETION(bob, 1, IBV_WC_SUCCESS);
  EXPECT_EQ(alice.Send(2), EIO);
  EXPECT_EQ(alice.Receive(3), EIO);
  EXPECT_EQ(alice.MoveTo(IBV_QPS_ERR), EIO);
  EXPECT_EQ(ErrnoOf(ibv_alloc_pd(alice.context)), EIO);
  EXPECT_EQ(ibv_destroy_qp(alice.qp) + ibv_destroy_cq(alice.cq) + ibv_dereg_mr(alice.mr), 0);
}

}  // namespace
}  // namespace skerry::conformance
