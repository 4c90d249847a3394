// Between the connection manager's types and those of Linux's interface.

#pragma once

#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "driver/cm/connections.h"
#include "sw/verbs/rdma_cm/id.h"

namespace skerry::verbs::rdma_cm {

// Takes a sockaddr. Empty for AF_UNSPEC; refuses any other family that is not IP.
std::optional<cm::SocketAddress> ParseAddress(std::span<const std::byte> address);
cm::Parameters ParseParameters(const rdma_ucm_conn_param& given);

// The caller fills in whose event it is.
rdma_ucm_event_resp FormatEvent(const cm::Event& event);
rdma_ucm_event_resp FormatJoin(const cm::Route& route, const IpAddress& group);
rdma_ucm_event_resp FormatRemoval();

// The answer to RDMA_USER_CM_QUERY_PATH. A route has at most one.
struct Paths {
  std::uint32_t count = 0;
  std::uint32_t reserved = 0;
  ib_path_rec_data first{};
};

rdma_ucm_query_route_resp DescribeRoute(const Id& id);
rdma_ucm_query_addr_resp DescribeAddresses(const Id& id);
rdma_ucm_query_addr_resp DescribeGids(const Id& id);
Paths DescribePaths(const Id& id);
// What ibv_modify_qp needs for the move to `state`, an ibv_qp_state.
ib_uverbs_qp_attr DescribeMove(const Id& id, std::uint32_t state);

}  // namespace skerry::verbs::rdma_cm
