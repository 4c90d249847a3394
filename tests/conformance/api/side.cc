#include "tests/conformance/api/side.h"

#include <fcntl.h>
#include <poll.h>

#include <chrono>
#include <cstring>
#include <stdexcept>
#include <string>
#include <thread>

namespace skerry::conformance {
namespace {

void Require(bool holds, const std::string& what) {
  if (!holds) {
    throw std::runtime_error(what + " failed; errno is " + std::strerror(errno));
  }
}

}  // namespace

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return true;
}

bool Readable(int descriptor) {
  pollfd request{.fd = descriptor, .events = POLLIN};
  return poll(&request, 1, 0) == 1;
}

void MakeNonBlocking(int descriptor) {
  Require(fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK) == 0, "fcntl");
}

Side::Side(int nic) {
  int count = 0;
  ibv_device** devices = ibv_get_device_list(&count);
  Require(nic < count, "finding the device");
  context = ibv_open_device(devices[nic]);
  ibv_free_device_list(devices);
  Require(context != nullptr, "ibv_open_device");
  pd = ibv_alloc_pd(context);
  channel = ibv_create_comp_channel(context);
  Require(pd != nullptr && channel != nullptr, "making a domain and a channel");
  mr = ibv_reg_mr(pd, buffer.data(), buffer.size(),
                  IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | kRemoteAccess);
  cq = ibv_create_cq(context, 64, this, channel, 0);
  Require(mr != nullptr && cq != nullptr, "making a region and a completion queue");
}

Side::~Side() { EXPECT_EQ(ibv_close_device(context), 0); }

ibv_qp_init_attr_ex Side::QpRequest(ibv_qp_type type) const {
  return {.send_cq = cq,
          .recv_cq = cq,
          .cap = {.max_send_wr = 16,
                  .max_recv_wr = 16,
                  .max_send_sge = 2,
                  .max_recv_sge = 2,
                  .max_inline_data = 64},
          .qp_type = type,
          .comp_mask = IBV_QP_INIT_ATTR_PD,
          .pd = pd};
}

void Side::CreateQp(ibv_qp_init_attr_ex request) {
  qp = ibv_create_qp_ex(context, &request);
  Require(qp != nullptr, "ibv_create_qp_ex");
  capacity = request.cap;
}

ibv_ah_attr Side::PathTo(const Side& peer, int gid) const {
  ibv_ah_attr path{.grh = {.sgid_index = static_cast<std::uint8_t>(gid), .hop_limit = 64},
                   .is_global = 1,
                   .port_num = kPort};
  Require(ibv_query_gid(peer.context, kPort, gid, &path.grh.dgid) == 0, "ibv_query_gid");
  return path;
}

ibv_qp_attr Side::AttributesFor(const Side& peer) const {
  return {.path_mtu = IBV_MTU_1024,
          .qkey = kQkey,
          .rq_psn = 0xFFFFFE,
          .sq_psn = 0xFFFFFE,
          .dest_qp_num = peer.qp->qp_num,
          .qp_access_flags = kRemoteAccess,
          .ah_attr = PathTo(peer),
          .max_rd_atomic = 4,
          .max_dest_rd_atomic = 4,
          .min_rnr_timer = 12,
          .port_num = kPort,
          .timeout = 14,
          .retry_cnt = 7,
          .rnr_retry = 7};
}

int Side::RequiredFor(ibv_qp_state state) const {
  const auto only = [](bool applies, int mask) { return applies ? mask : 0; };
  const bool connected = qp->qp_type != IBV_QPT_UD;
  const bool reliable = qp->qp_type == IBV_QPT_RC;
  switch (state) {
    case IBV_QPS_INIT:
      return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
             (connected ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY);
    case IBV_QPS_RTR:
      return IBV_QP_STATE |
             only(connected, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
             only(reliable, IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    default:
      return IBV_QP_STATE | IBV_QP_SQ_PSN |
             only(reliable,
                  IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT);
  }
}

void Side::ConnectTo(const Side& peer, ibv_qp_state last) {
  ibv_qp_attr attributes = AttributesFor(peer);
  while (qp->state < last) {
    attributes.qp_state = static_cast<ibv_qp_state>(qp->state + 1);
    Require(ibv_modify_qp(qp, &attributes, RequiredFor(attributes.qp_state)) == 0, "ibv_modify_qp");
  }
}

int Side::MoveTo(ibv_qp_state state) {
  ibv_qp_attr attributes{.qp_state = state};
  return ibv_modify_qp(qp, &attributes, IBV_QP_STATE);
}

ibv_qp_attr Side::Query() const {
  ibv_qp_attr attributes{};
  ibv_qp_init_attr creation{};
  Require(ibv_query_qp(qp, &attributes, IBV_QP_STATE, &creation) == 0, "ibv_query_qp");
  return attributes;
}

std::uint64_t Side::Address(std::size_t offset) const {
  return reinterpret_cast<std::uintptr_t>(buffer.data() + offset);
}

ibv_sge Side::Sge(std::size_t offset, std::uint32_t length) const {
  return {Address(offset), length, mr->lkey};
}

int Side::Post(ibv_send_wr request, std::uint32_t length) {
  ibv_sge sge = Sge(0, length);
  request.sg_list = &sge;
  request.num_sge = 1;
  ibv_send_wr* refused = nullptr;
  const int error = ibv_post_send(qp, &request, &refused);
  EXPECT_EQ(refused, error == 0 ? nullptr : &request);
  return error;
}

int Side::Send(std::uint64_t id, unsigned flags, std::uint32_t length) {
  return Post({.wr_id = id, .opcode = IBV_WR_SEND, .send_flags = flags}, length);
}

int Side::Write(std::uint64_t address, std::uint32_t key) {
  return Post({.opcode = IBV_WR_RDMA_WRITE,
               .send_flags = IBV_SEND_SIGNALED,
               .wr = {.rdma = {address, key}}});
}

int Side::Receive(std::uint64_t id, std::uint32_t length) {
  ibv_sge sge = Sge(0, length);
  ibv_recv_wr request{.wr_id = id, .sg_list = &sge, .num_sge = 1};
  ibv_recv_wr* refused = nullptr;
  const int error = qp->srq != nullptr ? ibv_post_srq_recv(qp->srq, &request, &refused)
                                       : ibv_post_recv(qp, &request, &refused);
  EXPECT_EQ(refused, error == 0 ? nullptr : &request);
  return error;
}

ibv_wc Side::Await() {
  ibv_wc completion{};
  Require(Eventually([&] { return ibv_poll_cq(cq, 1, &completion) == 1; }), "awaiting work");
  return completion;
}

ibv_async_event Side::AwaitEvent() {
  ibv_async_event event{};
  Require(Eventually([&] { return Readable(context->async_fd); }) &&
              ibv_get_async_event(context, &event) == 0,
          "awaiting an event");
  ibv_ack_async_event(&event);
  return event;
}

bool Side::HasCompletion() {
  ibv_wc completion{};
  return ibv_poll_cq(cq, 1, &completion) != 0;
}

void TwoSides::Connect(ibv_qp_type type) {
  for (Side* side : {&alice, &bob}) {
    if (side->qp == nullptr) {
      side->CreateQp(type);
    }
  }
  alice.ConnectTo(bob);
  bob.ConnectTo(alice);
}

}  // namespace skerry::conformance
