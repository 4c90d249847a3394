#include "tests/conformance/rdma_cm/peers.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <poll.h>

#include <cstring>
#include <stdexcept>

namespace skerry::conformance {
namespace {

void Require(bool holds, const std::string& what) {
  if (!holds) {
    throw std::runtime_error(what + " failed; errno is " + std::strerror(errno));
  }
}

int Offer(int (*call)(rdma_cm_id*, rdma_conn_param*), rdma_cm_id* id, const std::string& data,
          rdma_conn_param parameters) {
  if (id->qp == nullptr) {
    GiveQueuePair(id);
  }
  parameters.private_data = data.data();
  parameters.private_data_len = static_cast<std::uint8_t>(data.size());
  return ErrnoOf(call(id, &parameters));
}

}  // namespace

bool Readable(int descriptor, int timeout_ms) {
  pollfd request{.fd = descriptor, .events = POLLIN};
  return poll(&request, 1, timeout_ms) == 1;
}

Address::Address(const std::string& ip, std::uint16_t port) {
  auto* ipv4 = reinterpret_cast<sockaddr_in*>(&storage);
  if (inet_pton(AF_INET, ip.c_str(), &ipv4->sin_addr) == 1) {
    storage.sin6_family = AF_INET;
  } else {
    Require(inet_pton(AF_INET6, ip.c_str(), &storage.sin6_addr) == 1, "parsing " + ip);
    storage.sin6_family = AF_INET6;
  }
  storage.sin6_port = htons(port);
}

std::string IpOf(const sockaddr* address) {
  char text[NI_MAXHOST] = "";
  getnameinfo(address, sizeof(sockaddr_in6), text, sizeof(text), nullptr, 0, NI_NUMERICHOST);
  return text;
}

Peer::Peer() : channel(rdma_create_event_channel()) {
  Require(channel != nullptr, "rdma_create_event_channel");
}

Peer::~Peer() {
  while (!ids.empty()) {
    Destroy(ids.back());
  }
  rdma_destroy_event_channel(channel);
}

rdma_cm_id* Peer::NewId(rdma_port_space space) {
  rdma_cm_id* id = nullptr;
  Require(rdma_create_id(channel, &id, nullptr, space) == 0, "rdma_create_id");
  return ids.emplace_back(id);
}

void Peer::Destroy(rdma_cm_id* id) {
  std::erase(ids, id);
  if (id->qp != nullptr) {
    rdma_destroy_qp(id);
  }
  EXPECT_EQ(ErrnoOf(rdma_destroy_id(id)), 0);
}

rdma_cm_id* Peer::Listen(const std::string& ip, rdma_port_space space) {
  rdma_cm_id* id = NewId(space);
  Require(rdma_bind_addr(id, Address(ip).get()) == 0 && rdma_listen(id, 0) == 0, "listening");
  return id;
}

rdma_cm_id* Peer::RouteTo(const std::string& ip, std::uint16_t port, rdma_port_space space) {
  rdma_cm_id* id = NewId(space);
  Require(rdma_resolve_addr(id, nullptr, Address(ip, port).get(), kPatienceMs) == 0, "resolving");
  Await(RDMA_CM_EVENT_ADDR_RESOLVED);
  Require(rdma_resolve_route(id, kPatienceMs) == 0, "rdma_resolve_route");
  Await(RDMA_CM_EVENT_ROUTE_RESOLVED);
  return id;
}

Event Peer::Await(rdma_cm_event_type expected) {
  const std::string what = std::string("waiting for ") + rdma_event_str(expected);
  rdma_cm_event* taken = nullptr;
  Require(Readable(channel->fd, kPatienceMs) && rdma_get_cm_event(channel, &taken) == 0, what);
  Event event{*taken};
  if (const rdma_conn_param& theirs = taken->param.conn; theirs.private_data_len != 0) {
    const auto* data = static_cast<const char*>(theirs.private_data);
    event.private_data.assign(data, strnlen(data, theirs.private_data_len));
  }
  rdma_ack_cm_event(taken);
  if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
    ids.push_back(event.id);
  }
  Require(event.event == expected, what + ", but getting " + rdma_event_str(event.event) + ",");
  return event;
}

void GiveQueuePair(rdma_cm_id* id) {
  ibv_qp_init_attr request{.cap = {4, 4, 1, 1}, .qp_type = id->qp_type};
  Require(rdma_create_qp(id, nullptr, &request) == 0, "rdma_create_qp");
}

int Connect(rdma_cm_id* id, const std::string& private_data, rdma_conn_param parameters) {
  return Offer(rdma_connect, id, private_data, parameters);
}

int Accept(rdma_cm_id* id, const std::string& private_data, rdma_conn_param parameters) {
  return Offer(rdma_accept, id, private_data, parameters);
}

void TwoPeers::Establish() {
  dialled = client.RouteTo(kFirstNic, PortOf(listener));
  Require(Connect(dialled) == 0, "rdma_connect");
  accepted = server.Await(RDMA_CM_EVENT_CONNECT_REQUEST).id;
  Require(Accept(accepted) == 0, "rdma_accept");
  client.Await(RDMA_CM_EVENT_ESTABLISHED);
  server.Await(RDMA_CM_EVENT_ESTABLISHED);
}

}  // namespace skerry::conformance
