// An input is a sequence of steps at a connection manager that listens and has asked a peer for a
// connection and a datagram service: datagrams from that peer, its owner's answers, and time.

#include <algorithm>
#include <chrono>

#include "driver/cm/manager.h"
#include "driver/cm/timing.h"
#include "tests/fuzz/fuzzer.h"

namespace skerry::fuzz {
namespace {

using namespace std::chrono_literals;
using namespace cm;
using fuzz::Bytes;

constexpr std::uint16_t kPort = 7174;

// A step's first byte. Its second is an argument, and the rest a datagram.
enum Step : std::uint8_t {
  kArrive,  // Over IPv6 if the argument is odd.
  kWait,
  kLoseNeighbour,
  kAccept,  // These are for the id that the argument counts to.
  kReject,
  kEstablish,
  kNotify,
  kDisconnect,
  kDestroy,
  kSteps,
};

IpAddress Ip(const std::string& text) { return IpAddress::Parse(text).value(); }

class Host {
 public:
  // Hosts 1 and 2 are each other's peers.
  explicit Host(std::uint8_t number)
      : peer_{Ip("10.0.0." + std::to_string(3 - number)),
              Ip("fd00::" + std::to_string(3 - number))},
        manager_({.mac = MacAddress({2, 0, 0, 0, 0, number}),
                  .addresses = {{Ip("10.0.0." + std::to_string(number)), 24},
                                {Ip("fd00::" + std::to_string(number)), 64}},
                  .mtu = Mtu::k1024,
                  .max_reads = 16,
                  .lookup = [this](auto...) { return neighbour_; }},
                 number * 100'000) {
    for (const Service service : {Service::kReliable, Service::kDatagram}) {
      Record& listener = Create(service);
      (void)manager_.Bind(listener, {Ip("::"), kPort}).value();
      manager_.Listen(listener, 4).value();
      Record& caller = Create(service);
      manager_.ResolveAddress(caller, {peer_[service == Service::kDatagram ? 1 : 0], kPort}, 1s)
          .value();
      manager_.ResolveRoute(caller).value();
      manager_.Connect(caller, {.qpn = QpNumber{0x100U + number}}).value();
    }
  }

  // Gives what it sends, as steps for its peer.
  std::vector<Bytes> Take(View step) {
    if (step.size() >= 2) {
      Act(static_cast<Step>(std::to_integer<int>(step[0]) % kSteps),
          std::to_integer<std::uint8_t>(step[1]), step.subspan(2));
    }
    manager_.Advance(now_);
    TakeEvents();
    std::vector<Bytes> sent;
    while (const std::optional<Datagram> datagram = manager_.TakeDatagram()) {
      Require(Decode(datagram->mad).has_value(), "what it sends is well formed");
      const View mad = std::as_bytes(std::span(datagram->mad));
      sent.push_back(
          {std::byte{kArrive}, datagram->path.ip.is_ipv4() ? std::byte{0} : std::byte{1}});
      sent.back().insert(sent.back().end(), mad.begin(), mad.end());
    }
    return sent;
  }

  void Leave() {
    manager_.RemoveOwner(owner_);
    for (int round = 0; round < 4; ++round) {
      manager_.Advance(now_ += kLongestWait);
    }
    Require(manager_.NextDeadline() == BusTime::max(), "no timer runs for ever");
  }

 private:
  Record& Create(Service service) {
    const PortSpace space = service == Service::kDatagram ? PortSpace::kUdp : PortSpace::kTcp;
    ids_.push_back(manager_.Create(owner_, space, service).value());
    return *manager_.Find(owner_, ids_.back()).value();
  }

  void Act(Step step, std::uint8_t argument, View datagram) {
    if (step == kArrive) {
      manager_.Receive(argument % 2, peer_[argument % 2],
                       {reinterpret_cast<const std::uint8_t*>(datagram.data()), datagram.size()});
    } else if (step == kWait) {
      now_ += argument * argument * 10ms;
    } else if (step == kLoseNeighbour) {
      const std::array<Neighbour, 3> answers = {kPeerMac, std::nullopt,
                                                Error(ErrorCode::kNotFound, "nobody answers")};
      neighbour_ = answers[argument % answers.size()];
    } else if (const Result<Record*> record = manager_.Find(owner_, ids_[argument % ids_.size()])) {
      (void)Call(step, **record);
    }
  }

  Result<void> Call(Step step, Record& record) {
    switch (step) {
      case kAccept:
        return manager_.Accept(record, {.qpn = QpNumber{0x200}, .private_data = {1, 2, 3}});
      case kReject:
        return manager_.Reject(record, Reason::kConsumer, {4, 5});
      case kEstablish:
        return manager_.Establish(record);
      case kNotify:
        return manager_.Notify(record);
      case kDisconnect:
        return manager_.Disconnect(record);
      default:
        return manager_.Destroy(record);
    }
  }

  void TakeEvents() {
    while (const std::optional<cm::Event> event = manager_.TakeEvent(owner_)) {
      const Result<Record*> record = manager_.Find(owner_, event->id);
      Require(record.ok(), "an event is of an id that its owner has");
      Require(event->parameters.private_data.size() <= kAcceptDataBytes, "private data fits");
      if (const auto attributes = manager_.QpAttributes(**record, QpState::kReadyToSend);
          attributes && event->kind == cm::EventKind::kConnectRequest &&
          !(*record)->is_datagram()) {
        const Mtu mtu = attributes->connection.mtu;
        Require(mtu >= Mtu::k256 && mtu <= Mtu::k1024, "a request's MTU is one that the port has");
      }
      if (event->kind == cm::EventKind::kConnectRequest) {
        ids_.push_back(event->id);
      }
    }
  }

  using Neighbour = Result<std::optional<MacAddress>>;
  static constexpr MacAddress kPeerMac{{2, 0, 0, 0, 0, 9}};

  const std::array<IpAddress, 2> peer_;
  Neighbour neighbour_ = kPeerMac;
  Manager manager_;
  const Owner owner_ = manager_.AddOwner();
  std::vector<Id> ids_;  // Two listeners and two callers, and then the requests.
  BusTime now_{};
};

// Both hosts take these steps and hear each other. Gives all the steps of the first.
Bytes Converse(const std::vector<std::pair<Step, std::uint8_t>>& calls) {
  Host host(1);
  Host peer(2);
  std::vector<Bytes> steps;
  for (const auto& [step, argument] : calls) {
    std::vector<Bytes> for_host = {{std::byte{step}, std::byte{argument}}};
    std::vector<Bytes> for_peer = for_host;
    while (!for_host.empty() || !for_peer.empty()) {
      for (const Bytes& next : std::exchange(for_host, {})) {
        steps.push_back(next);
        std::ranges::copy(host.Take(next), std::back_inserter(for_peer));
      }
      for (const Bytes& next : std::exchange(for_peer, {})) {
        std::ranges::copy(peer.Take(next), std::back_inserter(for_host));
      }
    }
  }
  return Join(steps);
}

}  // namespace

std::vector<Bytes> Seeds() {
  return {Converse({{kWait, 0}, {kAccept, 4}, {kAccept, 5}, {kEstablish, 1}, {kDisconnect, 1}}),
          Converse({{kWait, 0}, {kWait, 8}, {kReject, 4}, {kReject, 5}}),
          Converse({{kWait, 0}, {kAccept, 4}, {kWait, 8}, {kNotify, 4}, {kDestroy, 1}})};
}

void Try(View input) {
  Host host(1);
  for (const Bytes& step : Split(input)) {
    host.Take(step);
  }
  host.Leave();
}

}  // namespace skerry::fuzz
