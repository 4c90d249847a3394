#include "driver/network/ip_stack.h"

#include <algorithm>
#include <string>
#include <utility>

#include "driver/network/address_kinds.h"

namespace skerry::internal {
namespace {

// Without a gateway, the link is the only place to look.
const IpAddress& NextHop(const LocalAddress& from, const IpAddress& peer) {
  const bool on_link = peer.is_link_local() || from.InSubnet(peer);
  return on_link || !from.gateway ? peer : *from.gateway;
}

}  // namespace

IpStack::IpStack(const MacAddress& mac, std::vector<LocalAddress> addresses)
    : mac_(mac), addresses_(std::move(addresses)) {}

void IpStack::Receive(FrameView bytes, BusTime now) {
  const std::optional<ParsedFrame> frame = ParseFrame(bytes);
  if (!frame) {
    return;
  }
  const EthernetHeader& from = frame->ethernet;
  if (from.source == mac_ || (IsUnicast(from.destination) && from.destination != mac_)) {
    return;
  }
  std::visit([&](const auto& message) { Handle(from, message, now); }, frame->message);
}

// RFC 826: any packet corrects what is known, and one for us also adds to it.
void IpStack::Handle(const EthernetHeader& from, const Arp& arp, BusTime now) {
  const Neighbour sender{from.vlan, arp.sender_ip};
  if (!Has(from.vlan, arp.target_ip)) {
    cache_.Update(sender, arp.sender_mac, now);
    return;
  }
  if (!IsUnspecified(arp.sender_ip)) {
    cache_.Learn(sender, arp.sender_mac, now);
  }
  if (!arp.is_reply) {
    Answer(from, arp.sender_mac,
           Arp{.is_reply = true,
               .sender_mac = mac_,
               .sender_ip = arp.target_ip,
               .target_mac = arp.sender_mac,
               .target_ip = arp.sender_ip});
  }
}

// RFC 4861, 7.2.3 and 7.2.4.
void IpStack::Handle(const EthernetHeader& from, const Solicitation& solicitation, BusTime now) {
  const IpAddress& to = solicitation.destination;
  const bool for_us =
      to == SolicitedNodeGroup(solicitation.target) || to == AllNodes() || Has(from.vlan, to);
  if (!for_us || !Has(from.vlan, solicitation.target)) {
    return;
  }
  if (solicitation.source_mac) {
    cache_.Learn({from.vlan, solicitation.source}, *solicitation.source_mac, now);
  }
  const bool anonymous = IsUnspecified(solicitation.source);
  Answer(from, anonymous ? GroupMac(AllNodes()) : solicitation.source_mac.value_or(from.source),
         Advertisement{.source = solicitation.target,
                       .destination = anonymous ? AllNodes() : solicitation.source,
                       .target = solicitation.target,
                       .target_mac = mac_,
                       .solicited = !anonymous,
                       .overrides = true});
}

// RFC 4861, 7.2.5.
void IpStack::Handle(const EthernetHeader& from, const Advertisement& advertisement, BusTime now) {
  if (advertisement.destination != AllNodes() && !Has(from.vlan, advertisement.destination)) {
    return;
  }
  const Neighbour target{from.vlan, advertisement.target};
  const std::optional<MacAddress> known = cache_.Peek(target, now);
  const std::optional<MacAddress> told =
      advertisement.target_mac ? advertisement.target_mac : known;
  const bool is_news = told != known;
  if (known && is_news && !advertisement.overrides) {
    cache_.Doubt(target);
  } else if (told && (is_news || advertisement.solicited)) {
    cache_.Update(target, *told, now);
  }
}

// The answer goes back by the hop that brought the request, so it needs no lookup.
void IpStack::Handle(const EthernetHeader& from, const Echo& echo, BusTime /*now*/) {
  constexpr std::uint8_t kEcnBits = 0x03;
  std::optional<IpAddress> speaker;
  if (echo.destination == AllNodes()) {
    speaker = SpeakerFor(from.vlan, echo.source);
  } else if (from.destination == mac_ && Has(from.vlan, echo.destination)) {
    speaker = echo.destination;
  }
  if (speaker && !echo.is_reply) {
    Answer(from, from.source,
           Echo{.is_reply = true,
                .source = *speaker,
                .destination = echo.source,
                .traffic_class = static_cast<std::uint8_t>(echo.traffic_class & ~kEcnBits),
                .body = echo.body});
  }
}

bool IpStack::Has(std::uint32_t vlan, const IpAddress& ip) const {
  return std::ranges::any_of(
      addresses_, [&](const LocalAddress& own) { return own.vlan == vlan && own.ip == ip; });
}

std::optional<IpAddress> IpStack::SpeakerFor(std::uint32_t vlan, const IpAddress& peer) const {
  std::optional<IpAddress> of_other_scope;
  for (const LocalAddress& own : addresses_) {
    if (own.vlan != vlan || own.ip.is_ipv4()) {
      continue;
    }
    if (own.ip.is_link_local() == peer.is_link_local()) {
      return own.ip;
    }
    of_other_scope = own.ip;
  }
  return of_other_scope;
}

void IpStack::Answer(const EthernetHeader& from, const MacAddress& to, const Message& message) {
  if (waiting_.size() < kMaxWaitingAnswers) {
    waiting_.push_back(BuildFrame({to, mac_, from.vlan, from.priority}, message));
  }
}

Result<std::optional<MacAddress>> IpStack::Lookup(std::size_t local, const IpAddress& peer,
                                                  BusTime now) {
  if (local >= addresses_.size()) {
    return Error(ErrorCode::kInvalidArgument,
                 "the port has no local address with index " + std::to_string(local));
  }
  const LocalAddress& from = addresses_[local];
  if (!IsUnicast(peer)) {
    return Error(ErrorCode::kInvalidArgument, peer.ToString() + " is not the address of one host");
  }
  if (peer.is_ipv4() != from.ip.is_ipv4()) {
    return Error(ErrorCode::kInvalidArgument, peer.ToString() + " cannot be reached from " +
                                                  from.ip.ToString() +
                                                  ", which is of another IP version");
  }
  if (Has(from.vlan, peer)) {
    return mac_;
  }
  return cache_.Lookup({from.vlan, NextHop(from, peer)}, local, now);
}

void IpStack::Advance(BusTime now) {
  for (const NeighbourCache::Question& question : cache_.TakeDueQuestions(now)) {
    if (waiting_.size() < kMaxWaitingAnswers + NeighbourCache::kCapacity) {
      waiting_.push_back(FrameFor(question));
    }
  }
}

std::optional<FrameBytes> IpStack::TakeFrame() {
  if (waiting_.empty()) {
    return std::nullopt;
  }
  FrameBytes frame = std::move(waiting_.front());
  waiting_.pop_front();
  return frame;
}

FrameBytes IpStack::FrameFor(const NeighbourCache::Question& question) const {
  const LocalAddress& from = addresses_[question.local];
  if (question.ip.is_ipv4()) {
    return BuildFrame({kBroadcastMac, mac_, from.vlan},
                      Arp{.sender_mac = mac_, .sender_ip = from.ip, .target_ip = question.ip});
  }
  const IpAddress group = SolicitedNodeGroup(question.ip);
  return BuildFrame({GroupMac(group), mac_, from.vlan},
                    Solicitation{from.ip, group, question.ip, mac_});
}

}  // namespace skerry::internal
