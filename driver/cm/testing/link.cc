#include "driver/cm/testing/link.h"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace skerry::cm {
namespace {

using namespace std::chrono_literals;

MacAddress MacOf(const IpAddress& ip) { return MacAddress({2, 0, 0, 0, 0, ip.gid().back()}); }

Port PortOf(Host& host, Mtu mtu) {
  const auto lookup = [&host](std::uint32_t /*local*/,
                              const IpAddress& peer) -> Result<std::optional<MacAddress>> {
    if (host.neighbours == Host::Neighbours::kSilent) {
      return Error(ErrorCode::kNotFound, "nobody answers");
    }
    return host.neighbours == Host::Neighbours::kKnown ? std::optional(MacOf(peer)) : std::nullopt;
  };
  return {host.mac, {{host.ip, 24}, {host.ipv6, 64}}, mtu, 128,
          lookup,   [&host] { return host.proposal; }};
}

}  // namespace

IpAddress Ip(const std::string& text) { return IpAddress::Parse(text).value(); }

std::vector<std::uint8_t> Data(std::size_t size, std::uint8_t first) {
  std::vector<std::uint8_t> data;
  while (data.size() < size) {
    data.push_back((first + data.size()) % 255 + 1);
  }
  return data;
}

Host::Host(std::uint8_t number, Mtu mtu)
    : mac({2, 0, 0, 0, 0, number}),
      ip({10, 0, 0, number}),
      ipv6(Ip("fd00::" + std::to_string(number))),
      manager(PortOf(*this, mtu), number * 100'000) {}

Record& Host::Create(Service service) {
  const PortSpace space = service == Service::kDatagram ? PortSpace::kUdp : PortSpace::kTcp;
  return Of(manager.Create(owner, space, service).value());
}

Record& Host::Listen(Service service, std::uint32_t backlog) {
  Record& listener = Create(service);
  (void)manager.Bind(listener, {Ip("::"), kPort}).value();
  manager.Listen(listener, backlog).value();
  return listener;
}

Record& Host::RouteTo(const IpAddress& peer, Service service) {
  Record& record = Create(service);
  manager.ResolveAddress(record, {peer, kPort}, 2s).value();
  Take(EventKind::kAddressResolved);
  manager.ResolveRoute(record).value();
  Take(EventKind::kRouteResolved);
  return record;
}

Event Host::Take(EventKind kind) {
  const std::optional<Event> event = manager.TakeEvent(owner);
  if (!event || event->kind != kind) {
    throw std::runtime_error(std::string("instead of ") + ToString(kind) + " came " +
                             (event ? ToString(event->kind) : "nothing"));
  }
  return *event;
}

Kinds Host::TakeAll() {
  Kinds kinds;
  while (const std::optional<Event> event = manager.TakeEvent(owner)) {
    kinds.push_back(event->kind);
  }
  return kinds;
}

bool LinkTest::Carry(Host& from) {
  bool carried = false;
  while (const std::optional<Datagram> datagram = from.manager.TakeDatagram()) {
    carried = true;
    const Path& path = datagram->path;
    Host& to = path.mac == client_.mac ? client_ : server_;
    EXPECT_EQ(path.mac, MacOf(path.ip));
    sent_.push_back(Decode(datagram->mad).value());
    for (int copies = copies_(sent_.back()); copies > 0; --copies) {
      to.manager.Receive(path.ip.is_ipv4() ? 0 : 1, path.local_address == 0U ? from.ip : from.ipv6,
                         datagram->mad);
    }
  }
  return carried;
}

void LinkTest::Settle() {
  for (bool busy = true; busy;) {
    client_.manager.Advance(now_);
    server_.manager.Advance(now_);
    busy = Carry(client_);
    busy |= Carry(server_);
  }
}

void LinkTest::RunFor(BusTime duration) {
  Settle();
  for (const BusTime end = now_ + duration; now_ < end; Settle()) {
    now_ = std::min({end, client_.manager.NextDeadline(), server_.manager.NextDeadline()});
  }
}

std::string LinkTest::Wire() {
  constexpr std::array kNames{"REQ",  "MRA",  "REJ",      "REP",     "RTU",
                              "DREQ", "DREP", "SIDR_REQ", "SIDR_REP"};
  Settle();
  std::string names;
  for (; named_ < sent_.size(); ++named_) {
    names += (names.empty() ? "" : " ") + std::string(kNames[sent_[named_].body.index()]);
  }
  return names;
}

void LinkTest::Inject(Host& to, const Message& message) {
  to.manager.Receive(0, &to == &client_ ? server_.ip : client_.ip, Encode(message));
  Settle();
}

LinkTest::Ends LinkTest::Connect(QpNumber client_qpn) {
  Record& client = client_.RouteTo(server_.ip);
  client_.manager.Connect(client, {.qpn = client_qpn}).value();
  Settle();
  Record& server = server_.TakeRequest();
  server_.manager.Accept(server, {.qpn = QpNumber{Raw(client_qpn) + 0x1000}}).value();
  Settle();
  client_.Take(EventKind::kConnectResponse);
  client_.manager.Establish(client).value();
  Wire();
  server_.Take(EventKind::kEstablished);
  return {client, server};
}

}  // namespace skerry::cm
