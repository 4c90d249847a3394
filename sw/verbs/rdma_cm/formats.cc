#include "sw/verbs/rdma_cm/formats.h"

#include <arpa/inet.h>
#include <infiniband/sa.h>
#include <infiniband/verbs.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "sw/verbs/congestion.h"
#include "sw/verbs/context.h"
#include "sw/verbs/limits.h"

namespace skerry::verbs::rdma_cm {
namespace {

// Of <rdma/rdma_cma.h>, which cannot be included beside the kernel's header.
constexpr std::uint32_t kDeviceRemoval = 11;
constexpr std::uint32_t kMulticastJoin = 12;

constexpr std::uint32_t kQpnMask = 0xFFFFFF;
constexpr std::uint32_t kMulticastQpn = 0xFFFFFF;
constexpr std::uint16_t kDefaultPkey = 0xFFFF;
constexpr std::uint8_t kMostRetries = 7;
constexpr std::uint8_t kExactly = 2;  // A path's selector for its MTU, rate and lifetime.

// sockaddr_ib, whose header brings the same conflict.
struct GidAddress {
  std::uint16_t family = AF_IB;
  __be16 pkey = kDefaultPkey;
  __be32 flow = 0;
  Gid gid{};
  __be64 service = 0;
  __be64 service_mask = UINT64_MAX;
  std::uint64_t scope = 0;
};

// Gives its size. Linux leaves an address that is not set as zeros.
std::uint16_t CopyAddress(const cm::SocketAddress& address, void* out) {
  const auto copy = [&](const auto& formatted) {
    std::memcpy(out, &formatted, sizeof(formatted));
    return static_cast<std::uint16_t>(sizeof(formatted));
  };
  if (address == cm::SocketAddress{}) {
    return 0;
  }
  if (address.ip.is_ipv4()) {
    return copy(sockaddr_in{.sin_family = AF_INET,
                            .sin_port = htons(address.port),
                            .sin_addr = std::bit_cast<in_addr>(address.ip.ipv4())});
  }
  return copy(sockaddr_in6{.sin6_family = AF_INET6,
                           .sin6_port = htons(address.port),
                           .sin6_addr = std::bit_cast<in6_addr>(address.ip.gid())});
}

ib_uverbs_ah_attr VectorTo(const IpAddress& peer, const cm::Route& route) {
  ib_uverbs_ah_attr vector{
      .grh = {.flow_label = route.flow_label,
              .sgid_index = static_cast<std::uint8_t>(route.local_address.value_or(0)),
              .hop_limit = static_cast<std::uint8_t>(route.hop_limit),
              .traffic_class = static_cast<std::uint8_t>(route.traffic_class)},
      .is_global = 1,
      .port_num = kPort};
  std::ranges::copy(peer.gid(), vector.grh.dgid);
  return vector;
}

void CopyPrivateData(const cm::Parameters& from, auto& to) {
  to.private_data_len =
      static_cast<std::uint8_t>(std::min<std::size_t>(from.private_data.size(), UINT8_MAX));
  std::copy_n(from.private_data.begin(), to.private_data_len, to.private_data);
}

ibv_rate RateCode(double gbps) {
  constexpr std::array<std::pair<double, ibv_rate>, 7> kFaster{{
      {10, IBV_RATE_10_GBPS},
      {25, IBV_RATE_25_GBPS},
      {40, IBV_RATE_40_GBPS},
      {50, IBV_RATE_50_GBPS},
      {100, IBV_RATE_100_GBPS},
      {200, IBV_RATE_200_GBPS},
      {400, IBV_RATE_400_GBPS},
  }};
  ibv_rate best = IBV_RATE_2_5_GBPS;
  for (const auto& [least, code] : kFaster) {
    best = least <= gbps ? code : best;
  }
  return best;
}

ib_user_path_rec PathOf(const Id& id, const cm::Route& route) {
  ib_user_path_rec path{.pkey = kDefaultPkey};
  if (id.has_path) {
    path = {.flow_label = htonl(route.flow_label),
            .reversible = 1,
            .mtu = ToVerbs(route.mtu),
            .pkey = kDefaultPkey,
            .hop_limit = static_cast<std::uint8_t>(route.hop_limit),
            .traffic_class = static_cast<std::uint8_t>(route.traffic_class),
            .numb_path = 1,
            .mtu_selector = kExactly,
            .rate_selector = kExactly,
            .rate = static_cast<std::uint8_t>(RateCode(id.binding().nic()->link_gbps)),
            .packet_life_time_selector = kExactly,
            // The time-out covers the way there and back, and both are exponents.
            .packet_life_time = static_cast<std::uint8_t>(std::max(route.ack_timeout, 1U) - 1)};
  }
  std::ranges::copy(route.local.ip.gid(), path.sgid);
  if (route.peer != cm::SocketAddress{}) {
    std::ranges::copy(route.peer.ip.gid(), path.dgid);
  }
  return path;
}

void CopyDevice(const Id& id, auto& response) {
  if (id.has_device()) {
    response.node_guid = id.binding().nic()->guid;
    response.ibdev_index = id.binding().nic()->index;
    response.port_num = kPort;
  }
}

}  // namespace

std::optional<cm::SocketAddress> ParseAddress(std::span<const std::byte> address) {
  const auto read = [&](auto parsed) {
    Require(address.size() >= sizeof(parsed), "the address is too short for its family");
    std::memcpy(&parsed, address.data(), sizeof(parsed));
    return parsed;
  };
  switch (address.empty() ? AF_UNSPEC : read(sa_family_t{})) {
    case AF_UNSPEC:
      return std::nullopt;
    case AF_INET: {
      const sockaddr_in ipv4 = read(sockaddr_in{});
      return {{std::bit_cast<std::array<std::uint8_t, 4>>(ipv4.sin_addr), ntohs(ipv4.sin_port)}};
    }
    case AF_INET6: {
      const sockaddr_in6 ipv6 = read(sockaddr_in6{});
      return {{IpAddress::FromGid(std::bit_cast<Gid>(ipv6.sin6_addr)), ntohs(ipv6.sin6_port)}};
    }
    default:
      Refuse(EAFNOSUPPORT, "only IP addresses are supported (librdmacm tries AF_IB as it starts)");
  }
}

cm::Parameters ParseParameters(const rdma_ucm_conn_param& given) {
  return {.qpn = QpNumber{given.qp_num & kQpnMask},
          .responder_resources = given.responder_resources,
          .initiator_depth = given.initiator_depth,
          .retry_count = std::min(given.retry_count, kMostRetries),
          .rnr_retry_count = std::min(given.rnr_retry_count, kMostRetries),
          .flow_control = given.flow_control != 0,
          .shared_receives = given.srq != 0,
          .private_data = {given.private_data, given.private_data + given.private_data_len}};
}

rdma_ucm_event_resp FormatEvent(const cm::Event& event) {
  const cm::Parameters& theirs = event.parameters;
  rdma_ucm_event_resp response{.event = static_cast<std::uint32_t>(event.kind),
                               .status = static_cast<std::uint32_t>(event.status)};
  if (event.service == Service::kDatagram) {
    response.param.ud = {.qp_num = Raw(theirs.qpn), .qkey = theirs.qkey};
    if (event.kind == cm::EventKind::kEstablished) {
      response.param.ud.ah_attr = VectorTo(event.route.peer.ip, event.route);
    }
    CopyPrivateData(theirs, response.param.ud);
  } else {
    response.param.conn = {
        .qp_num = Raw(theirs.qpn),
        .srq = theirs.shared_receives,
        .responder_resources = static_cast<std::uint8_t>(theirs.responder_resources),
        .initiator_depth = static_cast<std::uint8_t>(theirs.initiator_depth),
        .flow_control = theirs.flow_control,
        .retry_count = static_cast<std::uint8_t>(theirs.retry_count),
        .rnr_retry_count = static_cast<std::uint8_t>(theirs.rnr_retry_count)};
    CopyPrivateData(theirs, response.param.conn);
  }
  return response;
}

rdma_ucm_event_resp FormatJoin(const cm::Route& route, const IpAddress& group) {
  return {.event = kMulticastJoin,
          .param = {.ud = {.qp_num = kMulticastQpn,
                           .qkey = cm::kDatagramQkey,
                           .ah_attr = VectorTo(group, route)}}};
}

// Linux's status is 0, with which a synchronous call that was waiting would report success.
rdma_ucm_event_resp FormatRemoval() {
  return {.event = kDeviceRemoval, .status = static_cast<std::uint32_t>(-ENODEV)};
}

rdma_ucm_query_route_resp DescribeRoute(const Id& id) {
  const cm::Route route = id.Query();
  rdma_ucm_query_route_resp response{.num_paths = id.has_path};
  CopyAddress(route.local, &response.src_addr);
  CopyAddress(route.peer, &response.dst_addr);
  CopyDevice(id, response);
  if (id.has_device()) {
    response.ib_route[0] = PathOf(id, route);
  }
  return response;
}

rdma_ucm_query_addr_resp DescribeAddresses(const Id& id) {
  const cm::Route route = id.Query();
  rdma_ucm_query_addr_resp response{.pkey = id.has_device() ? kDefaultPkey : std::uint16_t{0}};
  response.src_size = CopyAddress(route.local, &response.src_addr);
  response.dst_size = CopyAddress(route.peer, &response.dst_addr);
  CopyDevice(id, response);
  return response;
}

rdma_ucm_query_addr_resp DescribeGids(const Id& id) {
  const cm::Route route = id.Query();
  const auto copy = [&](const cm::SocketAddress& address, void* out) {
    const std::uint64_t service = static_cast<std::uint64_t>(id.space()) << 16 | address.port;
    const bool known = id.has_device() && address != cm::SocketAddress{};
    const GidAddress formatted{.gid = known ? address.ip.gid() : Gid{},
                               .service = htobe64(service)};
    std::memcpy(out, &formatted, sizeof(formatted));
  };
  rdma_ucm_query_addr_resp response{.pkey = id.has_device() ? kDefaultPkey : std::uint16_t{0},
                                    .src_size = sizeof(GidAddress),
                                    .dst_size = sizeof(GidAddress)};
  copy(route.local, &response.src_addr);
  copy(route.peer, &response.dst_addr);
  CopyDevice(id, response);
  return response;
}

Paths DescribePaths(const Id& id) {
  if (!id.has_path) {
    return {};
  }
  const cm::Route route = id.Query();
  const ib_user_path_rec path = PathOf(id, route);
  const auto exactly = [](std::uint32_t code) {
    return static_cast<std::uint8_t>(kExactly << 6 | code);
  };
  const ibv_path_record record{
      .dgid = std::bit_cast<ibv_gid>(route.peer.ip.gid()),
      .sgid = std::bit_cast<ibv_gid>(route.local.ip.gid()),
      .flowlabel_hoplimit = htonl(route.flow_label << 8 | route.hop_limit),
      .tclass = path.traffic_class,
      .reversible_numpath = IBV_PATH_RECORD_REVERSIBLE | 1,
      .pkey = path.pkey,
      .mtu = exactly(path.mtu),
      .rate = exactly(path.rate),
      .packetlifetime = exactly(path.packet_life_time),
  };
  Paths paths{.count = 1,
              .first = {.flags = IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL}};
  static_assert(sizeof(record) == sizeof(paths.first.path_rec));
  std::memcpy(paths.first.path_rec, &record, sizeof(record));
  return paths;
}

ib_uverbs_qp_attr DescribeMove(const Id& id, std::uint32_t state) {
  const Binding& binding = id.binding();
  ib_uverbs_qp_attr move{.qp_attr_mask = IBV_QP_STATE, .qp_state = state};
  const auto set = [&](int flag, auto& field, std::uint32_t value) {
    move.qp_attr_mask |= flag;
    field = static_cast<std::remove_reference_t<decltype(field)>>(value);
  };
  if (state == IBV_QPS_INIT || id.service() == Service::kDatagram) {
    set(IBV_QP_PORT, move.port_num, kPort);
    set(IBV_QP_PKEY_INDEX, move.pkey_index, 0);
  }
  if (id.service() == Service::kDatagram) {
    set(IBV_QP_QKEY, move.qkey, cm::kDatagramQkey);
    return move;
  }
  Require(state >= IBV_QPS_INIT && state <= IBV_QPS_RTS, "the state is not INIT, RTR or RTS");
  constexpr std::array kStates{QpState::kInit, QpState::kReadyToReceive, QpState::kReadyToSend};
  const QueuePairAttributes agreed =
      Check(binding.Call(&cm::Connections::QpAttributes, kStates[state - IBV_QPS_INIT]));
  const ConnectionOptions& connection = agreed.connection;
  const int if_reliable = id.service() == Service::kReliable ? ~0 : 0;

  if (state == IBV_QPS_INIT) {
    set(IBV_QP_ACCESS_FLAGS, move.qp_access_flags,
        (connection.remote_write ? IBV_ACCESS_REMOTE_WRITE : 0) |
            (connection.remote_read ? IBV_ACCESS_REMOTE_READ : 0) |
            (connection.remote_atomic ? IBV_ACCESS_REMOTE_ATOMIC : 0));
  } else if (state == IBV_QPS_RTR) {
    move.qp_attr_mask |= IBV_QP_AV;
    move.ah_attr = VectorTo(agreed.peer.ip, {.local_address = connection.local_address,
                                             .traffic_class = connection.traffic_class,
                                             .hop_limit = connection.hop_limit,
                                             .flow_label = connection.flow_label});
    move.ah_attr.dlid = AsLid(agreed.peer.congestion);
    move.ah_attr.sl = static_cast<std::uint8_t>(connection.vlan_priority);
    set(IBV_QP_PATH_MTU, move.path_mtu, ToVerbs(connection.mtu));
    set(IBV_QP_DEST_QPN, move.dest_qp_num, Raw(agreed.peer.qpn));
    set(IBV_QP_RQ_PSN, move.rq_psn, Raw(agreed.peer.psn));
    set(IBV_QP_MAX_DEST_RD_ATOMIC & if_reliable, move.max_dest_rd_atomic, connection.max_reads_in);
    set(IBV_QP_MIN_RNR_TIMER & if_reliable, move.min_rnr_timer, connection.min_rnr_timer);
  } else {
    set(IBV_QP_SQ_PSN, move.sq_psn, Raw(agreed.send_psn));
    set(IBV_QP_TIMEOUT & if_reliable, move.timeout, connection.timeout);
    set(IBV_QP_RETRY_CNT & if_reliable, move.retry_cnt, connection.retry_count);
    set(IBV_QP_RNR_RETRY & if_reliable, move.rnr_retry, connection.rnr_retry);
    set(IBV_QP_MAX_QP_RD_ATOMIC & if_reliable, move.max_rd_atomic, connection.max_reads_out);
  }
  return move;
}

}  // namespace skerry::verbs::rdma_cm
