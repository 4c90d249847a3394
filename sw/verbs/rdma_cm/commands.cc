#include "sw/verbs/rdma_cm/commands.h"

#include <fcntl.h>
#include <infiniband/verbs.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "sw/verbs/rdma_cm/cancellation.h"
#include "sw/verbs/rdma_cm/formats.h"
#include "sw/verbs/rdma_cm/manager.h"

namespace skerry::verbs::rdma_cm {
namespace {

using cm::Connections;
using Bytes = std::span<const std::byte>;

constexpr std::uint32_t kLongestAckTimeout = 31;

Bytes BytesOf(const auto& address, std::size_t size = SIZE_MAX) {
  return std::as_bytes(std::span(&address, 1)).first(std::min(size, sizeof(address)));
}

cm::SocketAddress RequireAddress(Bytes address) {
  const std::optional<cm::SocketAddress> parsed = ParseAddress(address);
  Require(parsed.has_value(), "the address has no family");
  return *parsed;
}

// Where the program wants the answer. Older versions of librdmacm take less of it.
class Response {
 public:
  Response(std::uint64_t address, std::size_t room, std::size_t least)
      : address_(reinterpret_cast<void*>(address)), room_(room) {
    if (room < least) {
      Refuse(ENOSPC, "there is too little room for the response");
    }
    if (address_ == nullptr) {
      Refuse(EFAULT, "the response's address is null");
    }
  }

  void Give(const auto& value) const {
    std::memcpy(address_, &value, std::min(room_, sizeof(value)));
  }

 private:
  void* address_;
  std::size_t room_;
};

// One command under way. Each has a method, named as in <rdma/rdma_user_cm.h>.
class Command {
 public:
  Command(int reader, Bytes body, std::size_t room)
      : reader_(reader), body_(body), room_(room), channel_(manager_.FindChannel(reader)) {
    if (channel_ == nullptr) {
      Refuse(EACCES, "the channel was opened before fork; a child must open its own");
    }
  }

  void CreateId() {
    const auto given = Read<rdma_ucm_create_id>();
    const Response response(given.response, room_, sizeof(rdma_ucm_create_id_resp));
    RequireSupported(given.ps != RDMA_PS_IPOIB, "the port space of IP over InfiniBand");
    Require(given.ps == RDMA_PS_TCP || given.ps == RDMA_PS_UDP || given.ps == RDMA_PS_IB,
            "there is no such port space");
    const int type = given.ps == RDMA_PS_TCP   ? IBV_QPT_RC
                     : given.ps == RDMA_PS_UDP ? IBV_QPT_UD
                                               : static_cast<int>(given.qp_type);
    RequireSupported(type == IBV_QPT_RC || type == IBV_QPT_UC || type == IBV_QPT_UD,
                     "that type of queue pair");
    const Service service = type == IBV_QPT_RC   ? Service::kReliable
                            : type == IBV_QPT_UC ? Service::kUnreliable
                                                 : Service::kDatagram;
    Id& id = manager_.Add(std::make_unique<Id>(cm::PortSpace{given.ps}, service), *channel_);
    id.user = given.uid;
    response.Give(rdma_ucm_create_id_resp{id.handle});
  }

  void DestroyId() {
    const auto given = Read<rdma_ucm_destroy_id>();
    const Response response(given.response, room_, sizeof(rdma_ucm_destroy_id_resp));
    Id& id = manager_.Find(*channel_, given.id);
    response.Give(rdma_ucm_destroy_id_resp{id.events_reported});
    manager_.Destroy(id, reader_);
  }

  void MigrateId() {
    const auto given = Read<rdma_ucm_migrate_id>();
    const Response response(given.response, room_, sizeof(rdma_ucm_migrate_resp));
    const auto old_reader = static_cast<int>(given.fd);
    const std::shared_ptr<Channel> old = manager_.FindChannel(old_reader);
    Require(old != nullptr, "the descriptor is no channel");
    Id& id = manager_.Find(*old, given.id);
    manager_.Migrate(id, old_reader, *channel_);
    response.Give(rdma_ucm_migrate_resp{id.events_reported});
  }

  void GetEvent() {
    const Response response(Read<rdma_ucm_get_event>().response, room_,
                            offsetof(rdma_ucm_event_resp, reserved));
    const bool blocks = (fcntl(reader_, F_GETFL) & O_NONBLOCK) == 0;
    for (;;) {
      if (const auto event = manager_.TakeEvent(*channel_, reader_)) {
        return response.Give(*event);
      }
      if (!blocks) {
        Refuse(EAGAIN, "no event waits");
      }
      lock_.unlock();
      {
        const Cancellation as_the_program_set_it(never_.before());
        channel_->Await();
      }
      lock_.lock();
    }
  }

  void SetOption() {
    const auto given = Read<rdma_ucm_set_option>();
    Id& id = Find(given.id);
    const auto read = [&](auto value) {
      Require(given.optlen == sizeof(value), "the option's value has another size");
      if (given.optval == 0) {
        Refuse(EFAULT, "the option's value is null");
      }
      std::memcpy(&value, reinterpret_cast<const void*>(given.optval), sizeof(value));
      return value;
    };
    RequireSupported(given.level != RDMA_OPTION_IB || given.optname != RDMA_OPTION_IB_PATH,
                     "setting an InfiniBand path");
    switch (given.level == RDMA_OPTION_ID ? given.optname : UINT32_MAX) {
      case RDMA_OPTION_ID_TOS:
        return id.SetOption(cm::Option::kTypeOfService, read(std::uint8_t{}));
      case RDMA_OPTION_ID_REUSEADDR:
        return id.SetOption(cm::Option::kReuseAddress, read(int{}) != 0);
      case RDMA_OPTION_ID_AFONLY:
        return id.SetOption(cm::Option::kOneFamily, read(int{}) != 0);
      case RDMA_OPTION_ID_ACK_TIMEOUT:
        Require(id.service() == Service::kReliable, "only a reliable connection has a time-out");
        Require(read(std::uint8_t{}) <= kLongestAckTimeout, "the time-out is beyond 31");
        return id.SetOption(cm::Option::kAckTimeout, read(std::uint8_t{}));
      default:
        Refuse(ENOSYS, "there is no such option");
    }
  }

  void BindIp() {
    const auto given = Read<rdma_ucm_bind_ip>();
    BindTo(given.id, BytesOf(given.addr));
  }

  void Bind() {
    const auto given = Read<rdma_ucm_bind>();
    BindTo(given.id, BytesOf(given.addr, given.addr_size));
  }

  void Listen() { FindToBind(Read<rdma_ucm_listen>().id).Listen(manager_.nics()); }

  void ResolveIp() {
    const auto given = Read<rdma_ucm_resolve_ip>();
    Resolve(given.id, BytesOf(given.src_addr), BytesOf(given.dst_addr), given.timeout_ms);
  }

  void ResolveAddr() {
    const auto given = Read<rdma_ucm_resolve_addr>();
    Resolve(given.id, BytesOf(given.src_addr, given.src_size),
            BytesOf(given.dst_addr, given.dst_size), given.timeout_ms);
  }

  void ResolveRoute() {
    Check(BindingOf(Read<rdma_ucm_resolve_route>().id).Call(&Connections::ResolveRoute));
  }

  void QueryRoute() {
    const auto given = Read<rdma_ucm_query>(offsetof(rdma_ucm_query, option));
    Response(given.response, room_, offsetof(rdma_ucm_query_route_resp, ibdev_index))
        .Give(DescribeRoute(Find(given.id)));
  }

  void Query() {
    const auto given = Read<rdma_ucm_query>();
    const Id& id = Find(given.id);
    constexpr std::size_t kAddressBytes = offsetof(rdma_ucm_query_addr_resp, ibdev_index);
    switch (given.option) {
      case RDMA_USER_CM_QUERY_ADDR:
        return Response(given.response, room_, kAddressBytes).Give(DescribeAddresses(id));
      case RDMA_USER_CM_QUERY_GID:
        return Response(given.response, room_, kAddressBytes).Give(DescribeGids(id));
      case RDMA_USER_CM_QUERY_PATH:
        return Response(given.response, room_, offsetof(Paths, first)).Give(DescribePaths(id));
      default:
        Refuse(ENOSYS, "there is no such query");
    }
  }

  void InitQpAttr() {
    const auto given = Read<rdma_ucm_init_qp_attr>();
    Response(given.response, room_, sizeof(ib_uverbs_qp_attr))
        .Give(DescribeMove(Find(given.id), given.qp_state));
  }

  void Connect() {
    const auto given = Read<rdma_ucm_connect>(offsetof(rdma_ucm_connect, ece));
    Require(given.conn_param.valid != 0, "the parameters are not marked valid");
    Check(BindingOf(given.id).Call(&Connections::Connect, ParseParameters(given.conn_param)));
  }

  void Accept() {
    const auto given = Read<rdma_ucm_accept>(offsetof(rdma_ucm_accept, ece));
    if (given.conn_param.valid == 0) {
      return Check(BindingOf(given.id).Call(&Connections::Establish));
    }
    Check(BindingOf(given.id).Call(&Connections::Accept, ParseParameters(given.conn_param)));
    Find(given.id).user = given.uid;
  }

  void Reject() {
    const auto given = Read<rdma_ucm_reject>();
    const cm::Reason reason = given.reason != 0 ? cm::Reason{given.reason} : cm::Reason::kConsumer;
    Require(reason == cm::Reason::kConsumer || reason == cm::Reason::kVendorOption,
            "a program may not give that reason");
    const std::vector data(given.private_data, given.private_data + given.private_data_len);
    Check(BindingOf(given.id).Call(&Connections::Reject, reason, data));
  }

  void Notify() {
    const auto given = Read<rdma_ucm_notify>();
    Require(given.event == IBV_EVENT_COMM_EST, "the only event to tell of is IBV_EVENT_COMM_EST");
    Check(BindingOf(given.id).Call(&Connections::Notify), EISCONN);
  }

  void Disconnect() {
    Check(BindingOf(Read<rdma_ucm_disconnect>().id).Call(&Connections::Disconnect));
  }

  void JoinIpMcast() {
    const auto given = Read<rdma_ucm_join_ip_mcast>();
    Join(given, BytesOf(given.addr));
  }

  void JoinMcast() {
    const auto given = Read<rdma_ucm_join_mcast>();
    Require(given.join_flags < RDMA_MC_JOIN_FLAG_RESERVED, "there is no such kind of member");
    Join(given, BytesOf(given.addr, given.addr_size));
  }

  void LeaveMcast() {
    const auto given = Read<rdma_ucm_destroy_id>();
    const Response response(given.response, room_, sizeof(rdma_ucm_destroy_id_resp));
    response.Give(rdma_ucm_destroy_id_resp{manager_.Leave(*channel_, reader_, given.id)});
  }

  void GetOption() { Refuse(ENOSYS, "options cannot be read"); }

 private:
  template <typename Body>
  Body Read(std::size_t least = sizeof(Body)) const {
    Require(body_.size() >= least, "the command is too short");
    Body body{};
    std::memcpy(&body, body_.data(), std::min(body_.size(), sizeof(body)));
    return body;
  }

  Id& Find(Handle handle) const {
    Id& id = manager_.Find(*channel_, handle);
    if (id.lost()) {
      Refuse(ENXIO, "the id's device is gone");
    }
    return id;
  }

  const Binding& BindingOf(Handle handle) const { return Find(handle).binding(); }

  // A port is free as soon as its channel has been closed.
  Id& FindToBind(Handle handle) {
    manager_.DropAbandonedChannels();
    return Find(handle);
  }

  void BindTo(Handle handle, Bytes address) {
    const cm::SocketAddress local = RequireAddress(address);
    FindToBind(handle).Bind(manager_.nics(), local);
  }

  void Resolve(Handle handle, Bytes source, Bytes destination, std::uint32_t timeout_ms) {
    const std::optional<cm::SocketAddress> local = ParseAddress(source);
    const cm::SocketAddress peer = RequireAddress(destination);
    Require(!local || local->ip.is_ipv4() == peer.ip.is_ipv4(),
            "the source and the destination are of different IP versions");
    // A wildcard without a port says nothing, and is not worth a visit to every device.
    if (!Find(handle).bound() && local && (!IsWildcard(local->ip) || local->port != 0)) {
      BindTo(handle, source);
    }
    Find(handle).ResolveAddress(manager_.nics(), peer, std::chrono::milliseconds(timeout_ms));
  }

  // No frame is needed, since the switch floods. librdmacm attaches the queue pair on the event.
  void Join(const auto& given, Bytes address) {
    const Response response(given.response, room_, sizeof(rdma_ucm_create_id_resp));
    const IpAddress group = RequireAddress(address).ip;
    Id& id = Find(given.id);
    const cm::Route route = id.Query();
    Require(id.service() == Service::kDatagram && route.local_address.has_value(),
            "only a datagram id with a device's address can join a group");
    Require(group.is_multicast(), "the address is no multicast group");
    Require(group.is_ipv4() == route.local.ip.is_ipv4(), "the group is of the other IP version");
    rdma_ucm_event_resp joined = FormatJoin(route, group);
    joined.uid = given.uid;
    response.Give(rdma_ucm_create_id_resp{manager_.Join(id, joined)});
  }

  int reader_;
  Bytes body_;
  std::size_t room_;
  Cancellation never_{PTHREAD_CANCEL_DISABLE};
  Manager& manager_ = Manager::OfThisProcess();
  std::unique_lock<std::mutex> lock_{manager_.mutex()};
  std::shared_ptr<Channel> channel_;
};

// By their numbers.
constexpr std::array kCommands{
    &Command::CreateId,     &Command::DestroyId,   &Command::BindIp,     &Command::ResolveIp,
    &Command::ResolveRoute, &Command::QueryRoute,  &Command::Connect,    &Command::Listen,
    &Command::Accept,       &Command::Reject,      &Command::Disconnect, &Command::InitQpAttr,
    &Command::GetEvent,     &Command::GetOption,   &Command::SetOption,  &Command::Notify,
    &Command::JoinIpMcast,  &Command::LeaveMcast,  &Command::MigrateId,  &Command::Query,
    &Command::Bind,         &Command::ResolveAddr, &Command::JoinMcast,
};
static_assert(kCommands.size() == RDMA_USER_CM_CMD_JOIN_MCAST + 1);

}  // namespace

void Execute(int reader, Bytes command) {
  rdma_ucm_cmd_hdr header{};
  Require(command.size() >= sizeof(header), "the write is shorter than a command's header");
  std::memcpy(&header, command.data(), sizeof(header));
  Require(header.cmd < kCommands.size(), "there is no such command");
  Require(sizeof(header) + header.in <= command.size(), "the write is shorter than its command");
  Command running(reader, command.subspan(sizeof(header), header.in), header.out);
  (running.*kCommands[header.cmd])();
}

}  // namespace skerry::verbs::rdma_cm
