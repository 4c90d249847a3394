#include "tests/support/scripted_peer.h"

#include <limits>
#include <utility>

namespace skerry::cosim {

ScriptedPeer::ScriptedPeer(Side& side, const Wire& wire)
    : nic_(&side.nic()),
      wire_(&wire),
      qpn_(Raw(side.peer().qpn)),
      first_psn_(side.peer().psn),
      service_(side.wire_service()),
      route_{.source_mac = side.peer().mac.bytes(),
             .destination_mac = nic_->device().mac().bytes(),
             .source_ip = side.peer().ip,
             .destination_ip = side.local_address().ip,
             .qpn = Raw(side.qp().number())},
      seen_(wire.log().size()) {
  if (side.local_address().vlan != 0) {
    route_.vlan = side.local_address().vlan;
  }
}

Bytes ScriptedPeer::Frame(Packet packet) const {
  packet.route = route_;
  if (packet.service == kRc) {
    packet.service = service_;
  }
  return Encode(packet);
}

void ScriptedPeer::SendAll(std::span<const Packet> packets) {
  for (const Packet& packet : packets) {
    Send(packet);
  }
}

void ScriptedPeer::SendFrame(std::span<const std::byte> frame) {
  Must(nic_->fabric().Inject(nic_->index(), frame));
}

void ScriptedPeer::Acknowledge(Psn psn, std::uint8_t syndrome) {
  Send({.opcode = kAcknowledge, .psn = psn, .syndrome = syndrome});
}

void ScriptedPeer::Collect(Packets& packets, std::size_t most) {
  while (packets.size() < most && seen_ < wire_->log().size()) {
    const Wire::Entry& entry = wire_->log()[seen_++];
    if (entry.sender == nic_->index() && entry.packet.route.qpn == qpn_) {
      packets.push_back(entry.packet);
    }
  }
}

Packets ScriptedPeer::Await(std::size_t count, Time timeout) {
  Packets packets;
  nic_->fabric().RunUntil(
      [&] {
        Collect(packets, count);
        return packets.size() == count;
      },
      timeout);
  return packets;
}

Packets ScriptedPeer::Take() {
  nic_->Settle();
  Packets packets;
  Collect(packets, std::numeric_limits<std::size_t>::max());
  return packets;
}

Endpoint ScriptedPeerTest::NewPeer() {
  return {.mac = std::array<std::uint8_t, 6>{0x02, 0x11, 0x22, 0x33, 0x44, 0x55},
          .ip = std::array<std::uint8_t, 4>{192, 0, 2, 200},
          .qpn = QpNumber{++last_qpn_},
          .psn = Psn{0} + random().Between(0, 0xFF'FFFF)};
}

ScriptedPair ScriptedPeerTest::Connect(const SideOptions& options, const Endpoint& peer) {
  Side alice(nic(), options);
  alice.ConnectTo(peer);
  const ScriptedPeer scripted(alice, wire());
  return {std::move(alice), scripted};
}

}  // namespace skerry::cosim
