#include "tests/support/wire.h"

#include <utility>

#include "tests/support/frame.h"

namespace skerry::cosim {

PacketFilter WithPsn(Psn psn) {
  return [psn](const Packet& packet) { return packet.psn == psn; };
}

Wire::Wire(sim::Fabric& fabric) {
  fabric.SetScript([this](const sim::Frame& frame, sim::Fate& fate) { Decide(frame, fate); });
  fabric.ObserveFrames([this](const sim::Frame& frame, const sim::Fate&) {
    if (frame.sender == sim::Frame::kInjected) {
      if (Result<Packet> packet = Decode(frame.bytes)) {
        Record(frame.sender, *std::move(packet), frame.time);
      }
    }
  });
}

void Wire::Decide(const sim::Frame& frame, sim::Fate& fate) {
  Result<Packet> packet = Decode(frame.bytes);
  if (!packet && allow_other_frames_) {
    other_frames_.emplace_back(frame.bytes.begin(), frame.bytes.end());
    return;
  }
  if (!packet) {
    malformed_.push_back("NIC " + std::to_string(frame.sender) + " at " +
                         std::to_string(frame.time.count()) + " ns: " + packet.error().message());
    return;
  }
  for (Rule& rule : rules_) {
    if (rule.times > 0 && rule.sender == frame.sender && rule.qpn == packet->route.qpn &&
        (!rule.filter || rule.filter(*packet))) {
      --rule.times;
      fate = rule.fate;
      break;
    }
  }
  packet->lost = fate.lost || fate.bad_fcs || fate.flipped_bit.has_value();
  Record(frame.sender, *std::move(packet), frame.time);
}

void Wire::Record(int sender, Packet packet, Time time) {
  constexpr std::size_t kRecent = 2000;
  if (only_recent_ && log_.size() >= 2 * kRecent) {
    log_.erase(log_.begin(), log_.end() - kRecent);
  }
  packet.time = time;
  log_.push_back({sender, std::move(packet)});
}

bool Wire::IsFrom(const Entry& entry, const Side& side) {
  return entry.sender == side.nic().index() && entry.packet.route.qpn == Raw(side.peer().qpn);
}

Packets Wire::From(const Side& side, const PacketFilter& filter) const {
  Packets packets;
  for (const Entry& entry : log_) {
    if (IsFrom(entry, side) && (!filter || filter(entry.packet))) {
      packets.push_back(entry.packet);
    }
  }
  return packets;
}

std::vector<Psn> Wire::PsnsFrom(const Side& side) const {
  std::vector<Psn> psns;
  for (const Packet& packet : RequestsFrom(side)) {
    psns.push_back(packet.psn);
  }
  return psns;
}

void Wire::Afflict(const Side& side, PacketFilter filter, const sim::Fate& fate, int times) {
  rules_.push_back({side.nic().index(), Raw(side.peer().qpn), std::move(filter), fate, times});
}

void Wire::DropOnce(const Side& side, Psn psn) { Afflict(side, WithPsn(psn), {.lost = true}); }

}  // namespace skerry::cosim
