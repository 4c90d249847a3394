#include "sw/verbs/transitions.h"

#include <algorithm>
#include <array>
#include <string>

#include "sw/verbs/ah.h"
#include "sw/verbs/congestion.h"
#include "sw/verbs/errors.h"
#include "sw/verbs/limits.h"

namespace skerry::verbs {
namespace {

constexpr std::uint32_t kPsnMask = 0xFFFFFF;

// Each type takes only its own attributes from the masks below.
constexpr int kOfAll = IBV_QP_STATE | IBV_QP_CUR_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY |
                       IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_SQ_PSN | IBV_QP_RATE_LIMIT;
constexpr int kOfRaw = kOfAll & ~(IBV_QP_PKEY_INDEX | IBV_QP_SQ_PSN);
constexpr int kOfUd = kOfAll | IBV_QP_QKEY;
constexpr int kOfUc = kOfAll | IBV_QP_ACCESS_FLAGS | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_RQ_PSN |
                      IBV_QP_DEST_QPN | IBV_QP_PATH_MIG_STATE;
constexpr int kRetries = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY;
constexpr int kOfRc =
    kOfUc | kRetries | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;

constexpr int kRights = IBV_QP_ACCESS_FLAGS | IBV_QP_QKEY;
constexpr int kOfInit = kRights | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
constexpr int kWhileSending =
    kRights | IBV_QP_CUR_STATE | IBV_QP_MIN_RNR_TIMER | IBV_QP_PATH_MIG_STATE | IBV_QP_RATE_LIMIT;

struct Transition {
  ibv_qp_state from;
  ibv_qp_state to;
  int required;
  int optional;
};

constexpr std::array<Transition, 8> kTransitions{{
    {IBV_QPS_RESET, IBV_QPS_INIT, kOfInit, 0},
    {IBV_QPS_INIT, IBV_QPS_INIT, 0, kOfInit},
    {IBV_QPS_INIT, IBV_QPS_RTR,
     IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
         IBV_QP_MIN_RNR_TIMER,
     kRights | IBV_QP_PKEY_INDEX},
    {IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | kRetries, kWhileSending},
    {IBV_QPS_RTS, IBV_QPS_RTS, 0, kWhileSending},
    {IBV_QPS_RTS, IBV_QPS_SQD, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY},
    {IBV_QPS_SQD, IBV_QPS_RTS, 0, kWhileSending},
    {IBV_QPS_SQD, IBV_QPS_SQD, 0,
     kOfInit | kRetries | IBV_QP_AV | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC |
         IBV_QP_MIN_RNR_TIMER | IBV_QP_PATH_MIG_STATE | IBV_QP_RATE_LIMIT},
}};

Transition FindTransition(ibv_qp_state from, ibv_qp_state to) {
  if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET)) {
    return {from, to, 0, 0};
  }
  const auto* found = std::ranges::find_if(
      kTransitions, [&](const Transition& move) { return move.from == from && move.to == to; });
  Require(found != kTransitions.end(),
          "there is no move from state " + std::to_string(from) + " to " + std::to_string(to));
  return *found;
}

int AttributesOf(ibv_qp_type type) {
  switch (type) {
    case IBV_QPT_RC:
      return kOfRc;
    case IBV_QPT_UC:
      return kOfUc;
    case IBV_QPT_UD:
      return kOfUd;
    default:
      return kOfRaw;
  }
}

std::string BitsOf(int mask) {
  std::string bits;
  for (int bit = 0; bit < 32; ++bit) {
    if ((mask >> bit & 1) != 0) {
      bits += " 1<<" + std::to_string(bit);
    }
  }
  return bits;
}

// Returns a function that assigns a value only if `mask` has the flag.
auto SetterFor(int mask) {
  return [mask](int flag, auto& field, const auto& value) {
    if ((mask & flag) != 0) {
      field = value;
    }
  };
}

void SetPath(QueuePairAttributes& attributes, const Path& path) {
  attributes.peer.mac = path.mac;
  attributes.peer.ip = path.ip;
  attributes.connection.local_address = path.local_address;
  attributes.connection.traffic_class = path.traffic_class;
  attributes.connection.hop_limit = path.hop_limit;
  attributes.connection.flow_label = path.flow_label;
  attributes.connection.vlan_priority = path.vlan_priority;
}

}  // namespace

void CheckTransition(ibv_qp_type type, ibv_qp_state from, ibv_qp_state to, int mask) {
  RequireSupported((mask & (IBV_QP_ALT_PATH | IBV_QP_CAP)) == 0, "an alternate path or resizing");
  const Transition move = FindTransition(from, to);
  const int own = AttributesOf(type);
  const int missing = move.required & own & ~mask;
  const int surplus = mask & ~((IBV_QP_STATE | move.required | move.optional) & own);
  Require(missing == 0, "this move needs in attr_mask:" + BitsOf(missing));
  Require(surplus == 0, "this move does not take in attr_mask:" + BitsOf(surplus));
}

ibv_qp_attr Merge(ibv_qp_attr current, const ibv_qp_attr& given, int mask) {
  const auto set = SetterFor(mask);
  set(IBV_QP_EN_SQD_ASYNC_NOTIFY, current.en_sqd_async_notify, given.en_sqd_async_notify);
  set(IBV_QP_ACCESS_FLAGS, current.qp_access_flags, given.qp_access_flags);
  set(IBV_QP_PORT, current.port_num, given.port_num);
  set(IBV_QP_QKEY, current.qkey, given.qkey);
  set(IBV_QP_AV, current.ah_attr, given.ah_attr);
  set(IBV_QP_PATH_MTU, current.path_mtu, given.path_mtu);
  set(IBV_QP_TIMEOUT, current.timeout, given.timeout);
  set(IBV_QP_RETRY_CNT, current.retry_cnt, given.retry_cnt);
  set(IBV_QP_RNR_RETRY, current.rnr_retry, given.rnr_retry);
  set(IBV_QP_RQ_PSN, current.rq_psn, given.rq_psn & kPsnMask);
  set(IBV_QP_SQ_PSN, current.sq_psn, given.sq_psn & kPsnMask);
  set(IBV_QP_MAX_QP_RD_ATOMIC, current.max_rd_atomic, given.max_rd_atomic);
  set(IBV_QP_MAX_DEST_RD_ATOMIC, current.max_dest_rd_atomic, given.max_dest_rd_atomic);
  set(IBV_QP_MIN_RNR_TIMER, current.min_rnr_timer, given.min_rnr_timer);
  set(IBV_QP_DEST_QPN, current.dest_qp_num, given.dest_qp_num);
  set(IBV_QP_RATE_LIMIT, current.rate_limit, given.rate_limit);
  return current;
}

QueuePairAttributes Apply(Device& device, QueuePairAttributes current, const ibv_qp_attr& given,
                          int mask) {
  const auto has = [mask](int flag) { return (mask & flag) != 0; };
  Require(!has(IBV_QP_PORT) || given.port_num == kPort, "the only port is 1");
  Require(!has(IBV_QP_PKEY_INDEX) || given.pkey_index == 0, "the only P_Key index is 0");
  RequireSupported(!has(IBV_QP_PATH_MIG_STATE) || given.path_mig_state == IBV_MIG_MIGRATED,
                   "path migration");

  const auto set = SetterFor(mask);
  const auto allows = [&](unsigned right) { return (given.qp_access_flags & right) != 0; };
  ConnectionOptions& connection = current.connection;
  set(IBV_QP_ACCESS_FLAGS, connection.remote_write, allows(IBV_ACCESS_REMOTE_WRITE));
  set(IBV_QP_ACCESS_FLAGS, connection.remote_read, allows(IBV_ACCESS_REMOTE_READ));
  set(IBV_QP_ACCESS_FLAGS, connection.remote_atomic, allows(IBV_ACCESS_REMOTE_ATOMIC));
  set(IBV_QP_QKEY, connection.qkey, given.qkey);
  set(IBV_QP_TIMEOUT, connection.timeout, given.timeout);
  set(IBV_QP_RETRY_CNT, connection.retry_count, given.retry_cnt);
  set(IBV_QP_RNR_RETRY, connection.rnr_retry, given.rnr_retry);
  set(IBV_QP_MIN_RNR_TIMER, connection.min_rnr_timer, given.min_rnr_timer);
  set(IBV_QP_MAX_QP_RD_ATOMIC, connection.max_reads_out, given.max_rd_atomic);
  set(IBV_QP_MAX_DEST_RD_ATOMIC, connection.max_reads_in, given.max_dest_rd_atomic);
  set(IBV_QP_DEST_QPN, current.peer.qpn, QpNumber{given.dest_qp_num});
  set(IBV_QP_RQ_PSN, current.peer.psn, Psn{given.rq_psn & kPsnMask});
  set(IBV_QP_SQ_PSN, current.send_psn, Psn{given.sq_psn & kPsnMask});
  if (has(IBV_QP_PATH_MTU)) {
    Require(given.path_mtu >= IBV_MTU_256 && given.path_mtu <= IBV_MTU_4096, "path_mtu is no MTU");
    connection.mtu = FromVerbs(given.path_mtu);
  }
  if (has(IBV_QP_RATE_LIMIT)) {
    connection.rate = RateOf(device, given.rate_limit);
  }
  if (has(IBV_QP_AV)) {
    SetPath(current, ResolvePath(device, given.ah_attr));
  }
  return current;
}

}  // namespace skerry::verbs
