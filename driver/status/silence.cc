#include "driver/status/silence.h"

#include <algorithm>
#include <optional>
#include <string>

#include "driver/internal/common.h"
#include "driver/status/words.h"

namespace skerry::status {
namespace {

using Counted = abi::Counter;

std::uint32_t Distance(std::uint32_t from, std::uint32_t to) {
  return (to - from) & internal::kMax24Bits;
}

// Whether a peer that expects `psn` is in step with what has been sent.
bool InStep(const Qp& qp, std::uint32_t psn) {
  return Distance(qp.ack.oldest_psn(), psn) <= Distance(qp.ack.oldest_psn(), qp.ack.next_psn());
}

// What the peer expects by its last answer, if no delay or duplicate can have made that one stray.
std::optional<std::uint32_t> ExpectationOutOfStep(const Qp& qp) {
  const abi::Stray stray = qp.ack.stray();
  if (stray != abi::Stray::kAck && stray != abi::Stray::kSequenceNak) {
    return std::nullopt;
  }
  const std::uint32_t psn =
      (qp.ack.stray_psn() + (stray == abi::Stray::kAck ? 1 : 0)) & internal::kMax24Bits;
  const bool never_sent = Distance(qp.ack.next_psn(), psn) <= internal::kMax24Bits / 2;
  const bool never_moved = qp.ack.oldest_psn() == Raw(qp.attributes.send_psn);
  return !InStep(qp, psn) && (never_sent || never_moved) ? std::optional(psn) : std::nullopt;
}

void SayDrops(const Nic& nic, Counted counter, const char* why, Finding& finding) {
  if (const std::uint64_t count = nic.Count(counter); count != 0) {
    Say(finding, Text(nic.port.name, " dropped ", Several(count, "frame"), " ", why));
  }
}

void SayDamage(const Nic& nic, Finding& finding) {
  SayDrops(nic, Counted::kRxBadFcs, "that the MAC flagged", finding);
  SayDrops(nic, Counted::kRxIcrcBad, "with a wrong ICRC", finding);
  SayDrops(nic, Counted::kRxOverflow, "for want of buffer", finding);
  if (nic.Count(Counted::kRxFrames) == 0) {
    Say(finding, nic.port.name + " has never received a frame");
  }
}

// Whether what `qp` sends is addressed to `to`. A gateway has a MAC address of its own.
void CheckAddresses(const Nic& from, const Qp& qp, const Nic& to, Finding& finding) {
  const LocalAddress& source = SourceOf(from, qp);
  const Endpoint& peer = qp.attributes.peer;
  const std::string sender = Text(from.port.name, "'s ", Name(qp.number));
  const bool direct = peer.mac == to.port.mac;
  if (!to.Has(peer.ip)) {
    Say(finding, Cause::kWrongAddress,
        Text(sender, " sends to ", peer.ip, ", which is no address of ", to.port.name));
  } else if (!direct && source.InSubnet(peer.ip)) {
    Say(finding, Cause::kWrongAddress,
        Text(sender, " sends to MAC ", peer.mac, ", but ", to.port.name, " has ", to.port.mac));
  } else if (direct && std::ranges::none_of(to.port.addresses, [&](const LocalAddress& own) {
               return own.ip == peer.ip && own.vlan == source.vlan;
             })) {
    Say(finding, Cause::kWrongAddress,
        Text(sender, " sends on VLAN ", source.vlan, ", where ", to.port.name, " is not ",
             peer.ip));
  } else {
    return;
  }
  SayDrops(to, Counted::kRxOtherAddress, "for another address", finding);
}

void ExplainMissingPeer(const Ends& ends, const Nic& far, Finding& finding) {
  // The peer of a failed queue pair may have been destroyed only afterwards.
  const std::string fact = Text(far.port.name, " has no ", Name(ends.qp.attributes.peer.qpn));
  if (HasFailed(ends.qp) && far.Count(Counted::kRxUnknownQp) == 0) {
    return Say(finding, Cause::kNoAnswer, fact + " now");
  }
  Say(finding, Cause::kWrongQpNumber, fact);
  SayDrops(far, Counted::kRxUnknownQp, "for an unknown QP", finding);
  const auto suitor = std::ranges::find_if(far.qps, [&ends](const Qp& other) {
    return HasPeer(other) && other.attributes.peer.qpn == ends.qp.number &&
           ends.nic.Has(other.attributes.peer.ip);
  });
  if (suitor != far.qps.end()) {
    Say(finding, Text("its ", Name(suitor->number), " is connected to this one"));
  }
}

// Whether the peer is set up as this queue pair's other end.
void CheckConnection(const Ends& ends, const Nic& far, const Qp& peer, Finding& finding) {
  constexpr std::uint32_t kFullMember = 0x8000;
  const QueuePairAttributes& ours = ends.qp.attributes;
  const QueuePairAttributes& theirs = peer.attributes;
  const std::string name = PeerName(ends);
  if (peer.service != ends.qp.service) {
    return Say(finding, Cause::kWrongService, Text(name, " has the service ", peer.service));
  }
  if (theirs.peer.ip != SourceOf(ends.nic, ends.qp).ip || SourceOf(far, peer).ip != ours.peer.ip) {
    Say(finding, Cause::kWrongAddress,
        Text(name, " connects ", SourceOf(far, peer).ip, " to ", theirs.peer.ip, ", and this one ",
             SourceOf(ends.nic, ends.qp).ip, " to ", ours.peer.ip));
    return SayDrops(far, Counted::kRxWrongPeer, "from a wrong peer", finding);
  }
  if (theirs.peer.qpn != ends.qp.number) {
    return Say(finding, Cause::kWrongQpNumber,
               Text(name, " is connected to ", Name(theirs.peer.qpn), ", not to this one"));
  }
  if ((ours.connection.pkey ^ theirs.connection.pkey) % kFullMember != 0 ||
      (ours.connection.pkey | theirs.connection.pkey) < kFullMember) {
    Say(finding, Cause::kWrongPartition,
        Text(name, " has the partition key ", internal::Hex(theirs.connection.pkey, 4),
             ", and this one ", internal::Hex(ours.connection.pkey, 4)));
  }
  // Sound traffic moves on between the readings of its two ends, so one more sign is needed.
  const std::uint32_t expected = peer.receive.expected_psn();
  if (peer.receive.valid() && !InStep(ends.qp, expected) &&
      (theirs.peer.psn != ours.send_psn || ExpectationOutOfStep(ends.qp) == expected)) {
    Say(finding, Cause::kWrongPsn, Text(name, " expects PSN ", expected));
  }
}

void ExplainLoss(const Ends& ends, const Nic& far, const Qp& peer, Finding& finding) {
  if (!peer.receive.valid()) {
    return Say(finding, Cause::kSlowHost, far.port.name + " is waiting for its host's memory");
  }
  if (far.port.mac_blocked) {
    return ExplainPort(far, finding);
  }
  if (peer.receive.expected_psn() == ends.qp.ack.oldest_psn()) {
    Say(finding, Cause::kNotDelivered,
        Text("both ends are set up alike, but it has not reached ", PeerName(ends),
             peer.receive.refusal() == abi::Refusal::kAhead ? ", though later packets have" : ""));
    SayDamage(far, finding);
  } else if (InStep(ends.qp, peer.receive.expected_psn())) {
    Say(finding, Cause::kAckMissing,
        Text(PeerName(ends), " has taken it, but its answer has not arrived"));
    SayDamage(ends.nic, finding);
  }
}

void ExplainWithPeerInView(const Ends& ends, const Nic& far, bool overdue, Finding& finding) {
  if (&far != &ends.nic && far.link_down()) {
    return ExplainPort(far, finding);
  }
  if (overdue) {
    CheckAddresses(ends.nic, ends.qp, far, finding);
  }
  if (!finding.causes.empty()) {
    return;
  }
  if (ends.peer == nullptr) {
    if (overdue || far.port.last_drop.qpn() == Raw(ends.qp.attributes.peer.qpn)) {
      ExplainMissingPeer(ends, far, finding);
    }
    return;
  }
  const Qp& peer = *ends.peer;
  if (peer.state == QpState::kReset || peer.state == QpState::kInit) {
    Say(finding, Cause::kPeerNotReady, Text(PeerName(ends), " is in the state ", peer.state));
    return SayDrops(far, Counted::kRxQpNotReady, "for a QP that was not ready", finding);
  }
  // Where both ends send, both run out of retries for one cause, which is still to be found.
  const bool both_gave_up = HasFailed(peer) && peer.failure.status() == abi::Status::kRetryExceeded;
  if (peer.state == QpState::kError && !(both_gave_up && HasFailed(ends.qp))) {
    return Say(finding, Cause::kPeerFailed, PeerName(ends) + " is in the error state");
  }
  CheckConnection(ends, far, peer, finding);
  if (overdue && finding.causes.empty()) {
    CheckAddresses(far, peer, ends.nic, finding);
  }
  if (overdue && finding.causes.empty()) {
    ExplainLoss(ends, far, peer, finding);
  }
}

void ExplainFromThisSide(const Ends& ends, Finding& finding) {
  if (const std::optional<std::uint32_t> expected = ExpectationOutOfStep(ends.qp)) {
    return Say(finding, Cause::kWrongPsn,
               Text(PeerName(ends), " answers that it expects PSN ", *expected));
  }
  Say(finding, Cause::kNoAnswer,
      Text(PeerName(ends),
           " is out of view, and from here a dead link, a wrong address or QP number, and a peer"
           " that is not ready look alike"));
  SayDamage(ends.nic, finding);
}

}  // namespace

void ExplainPort(const Nic& nic, Finding& finding) {
  if (nic.link_down()) {
    Say(finding, Cause::kLinkDown, nic.port.name + "'s link is down");
  } else if (nic.port.mac_blocked) {
    Say(finding, Cause::kMacBlocked, nic.port.name + "'s MAC is holding up a frame");
  }
}

void ExplainSilence(const Ends& ends, bool overdue, Finding& finding) {
  if (ends.peer_nic != &ends.nic || ends.nic.port.mac_blocked) {  // A loop needs no link.
    ExplainPort(ends.nic, finding);
  }
  if (!finding.causes.empty()) {
    return;
  }
  if (ends.peer_nic != nullptr) {
    ExplainWithPeerInView(ends, *ends.peer_nic, overdue, finding);
  } else if (overdue) {
    ExplainFromThisSide(ends, finding);
  }
}

}  // namespace skerry::status
