#include "tests/connections/peer.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

namespace skerry::connection_tests {
namespace {

using namespace std::chrono_literals;
using cm::EventKind;

cm::Id NewId(Peer& peer) {
  const bool datagram = peer.service == Service::kDatagram;
  return Must(
      peer.connections->Create(datagram ? cm::PortSpace::kUdp : cm::PortSpace::kTcp, peer.service));
}

cm::Parameters OfferOf(const Peer& peer) {
  return {.qpn = peer.qp.number(),
          .responder_resources = 4,
          .initiator_depth = 4,
          .retry_count = 7,
          .rnr_retry_count = 7,
          .private_data = {'h', 'i'}};
}

}  // namespace

Peer::Peer(Device opened, std::shared_ptr<cm::Connections> manager, Service kind)
    : device(std::move(opened)), connections(std::move(manager)), service(kind) {}

cm::Event Peer::Await(EventKind kind) {
  for (std::chrono::nanoseconds waited{0}; waited < patience;) {
    meanwhile();
    const std::chrono::nanoseconds step = 5us + waited / 16;
    if (const std::optional<cm::Event> event = Must(connections->WaitForEvent(step))) {
      if (event->kind != kind) {
        throw std::runtime_error(std::string("instead of ") + ToString(kind) + " came " +
                                 ToString(event->kind));
      }
      return *event;
    }
    waited += step;
  }
  throw std::runtime_error(std::string("there was no ") + ToString(kind));
}

void Peer::Listen() {
  const cm::Id listener = NewId(*this);
  Must(connections->Bind(listener, {IpAddress::FromGid({}), kPort}));
  Must(connections->Listen(listener, 0));
}

void Peer::Connect(const IpAddress& server) {
  id = NewId(*this);
  Must(connections->ResolveAddress(id, {server, kPort}, 100s));
  Await(EventKind::kAddressResolved);
  Must(connections->ResolveRoute(id));
  Await(EventKind::kRouteResolved);
  Must(connections->Connect(id, OfferOf(*this)));
}

void Peer::Advance(QpState last) {
  for (const QpState state : {QpState::kInit, QpState::kReadyToReceive, QpState::kReadyToSend}) {
    if (state > Must(qp.QueryState()) && state <= last) {
      Must(qp.Modify(state, Must(connections->QpAttributes(id, state))));
    }
  }
}

bool Peer::Reaches(Peer& other, const Destination& to) {
  constexpr std::size_t kBytes = 1000;
  static unsigned next = 0;
  const auto sent = memory.bytes().first(kBytes);
  std::ranges::generate(sent, [] { return static_cast<std::byte>(++next % 251); });
  Must(other.qp.PostReceive({.local = other.memory.Slice(0, 2 * kBytes)}));
  Must(qp.PostSend({.local = memory.Slice(0, kBytes), .to = to}));
  const std::optional<Completion> done = completions.Wait(patience);
  const std::optional<Completion> received = other.completions.Wait(patience);
  const std::size_t offset = service == Service::kDatagram ? kGrhBytes : 0;
  return done && done->ok() && received && received->ok() &&
         std::ranges::equal(sent, other.memory.bytes().subspan(offset, kBytes));
}

void Connect(Peer& client, Peer& server, const IpAddress& address) {
  client.Connect(address);
  server.id = server.Await(EventKind::kConnectRequest).id;
  server.Advance(QpState::kReadyToSend);
  Must(server.connections->Accept(server.id, OfferOf(server)));
  client.Await(EventKind::kConnectResponse);
  client.Advance(QpState::kReadyToSend);
  Must(client.connections->Establish(client.id));
  server.Await(EventKind::kEstablished);
}

}  // namespace skerry::connection_tests
