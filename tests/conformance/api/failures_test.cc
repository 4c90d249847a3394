#include <sys/mman.h>

#include "tests/conformance/api/side.h"

namespace skerry::conformance {
namespace {

using FailuresTest = TwoSides;

TEST_F(FailuresTest, ReportsASendLargerThanItsReceiveAtBothEnds) {
  Connect();
  ASSERT_EQ(bob.Receive(1, 8), 0);
  ASSERT_EQ(alice.Send(2, 0, 9), 0);
  EXPECT_COMPLETION(alice, 2, IBV_WC_REM_INV_REQ_ERR);
  EXPECT_COMPLETION(bob, 1, IBV_WC_LOC_LEN_ERR);
  EXPECT_EQ(alice.Query().qp_state, IBV_QPS_ERR);
}

TEST_F(FailuresTest, CompletesAFailedSendBeforeTheReceivesThatItFlushes) {
  Connect();
  ASSERT_EQ(alice.Receive(1) + alice.Write(bob.Address(), bob.mr->rkey + 1), 0);
  EXPECT_COMPLETION(alice, 0, IBV_WC_REM_ACCESS_ERR);
  EXPECT_COMPLETION(alice, 1, IBV_WC_WR_FLUSH_ERR);

  for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC}) {
    alice.CreateQp(type);
    alice.ConnectTo(bob);
    ASSERT_EQ(alice.Receive(2) + alice.Send(3, 0, alice.buffer.size() + 1), 0);
    EXPECT_COMPLETION(alice, 3, IBV_WC_LOC_PROT_ERR);
    EXPECT_COMPLETION(alice, 2, IBV_WC_WR_FLUSH_ERR);
  }
}

TEST_F(FailuresTest, CompletesAFailedReceiveBeforeTheSendsThatItFlushes) {
  Connect();
  ASSERT_EQ(bob.Send(1) + bob.Receive(2, 8) + alice.Send(3, 0, 9), 0);
  EXPECT_COMPLETION(bob, 2, IBV_WC_LOC_LEN_ERR);
  EXPECT_COMPLETION(bob, 1, IBV_WC_WR_FLUSH_ERR);
}

TEST_F(FailuresTest, GivesUpOnAPeerThatIsGone) {
  alice.CreateQp(IBV_QPT_RC);
  bob.CreateQp(IBV_QPT_RC);
  alice.ConnectTo(bob, IBV_QPS_RTR);
  ibv_qp_attr impatient{.qp_state = IBV_QPS_RTS, .timeout = 4, .retry_cnt = 2};
  ASSERT_EQ(ibv_modify_qp(alice.qp, &impatient, alice.RequiredFor(IBV_QPS_RTS)), 0);
  ASSERT_EQ(ibv_destroy_qp(bob.qp), 0);

  ASSERT_EQ(alice.Receive(1) + alice.Send(2), 0);

  EXPECT_COMPLETION(alice, 2, IBV_WC_RETRY_EXC_ERR);
  EXPECT_COMPLETION(alice, 1, IBV_WC_WR_FLUSH_ERR);
}

TEST_F(FailuresTest, GivesUpOnAnAddressThatNobodyHas) {
  ibv_ah_attr nowhere = alice.PathTo(bob);
  nowhere.grh.dgid.raw[15] = 200;
  EXPECT_EQ(ErrnoOf(ibv_create_ah(alice.pd, &nowhere)), ETIMEDOUT);
}

TEST_F(FailuresTest, TellsTheResponderOfAMisalignedAtomic) {
  Connect();
  ASSERT_EQ(alice.Post({.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
                        .wr = {.atomic = {bob.Address(1), 1, 0, bob.mr->rkey}}}),
            0);
  EXPECT_COMPLETION(alice, 0, IBV_WC_REM_INV_REQ_ERR);
  EXPECT_EQ(bob.AwaitEvent().event_type, IBV_EVENT_QP_REQ_ERR);
}

TEST_F(FailuresTest, FailsAWriteToRegisteredMemoryThatWasUnmapped) {
  Connect();
  constexpr std::size_t kPage = 4096;
  void* page = mmap(nullptr, kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ibv_mr* region = ibv_reg_mr(bob.pd, page, kPage, IBV_ACCESS_LOCAL_WRITE | kRemoteAccess);
  munmap(page, kPage);

  ASSERT_EQ(alice.Write(reinterpret_cast<std::uintptr_t>(page), region->rkey), 0);

  EXPECT_NE(alice.Await().status, IBV_WC_SUCCESS);
  EXPECT_EQ(bob.AwaitEvent().element.qp, bob.qp);
}

}  // namespace
}  // namespace skerry::conformance
