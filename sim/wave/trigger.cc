#include "sim/wave/trigger.h"

#include <algorithm>

#include "sim/base/picos.h"

namespace skerry::sim {
namespace {

using Kind = WaveTrigger::Kind;
using std::to_string;
using timeline::Packet;

constexpr std::uint8_t kLastReliableOpcode = 0x1F;
// Far more than are connected at a time. Those of connections that have ended pile up.
constexpr std::size_t kMostFlows = 1 << 18;

bool IsError(abi::EventKind kind) {
  return kind == abi::EventKind::kCqOverrun || kind == abi::EventKind::kQpFatal ||
         kind == abi::EventKind::kQpInvalidRequest || kind == abi::EventKind::kQpAccessError;
}

std::string Describe(const Packet& packet) {
  const std::string nak = packet.kind == Packet::Kind::kRnrNak        ? "a receiver-not-ready"
                          : packet.kind == Packet::Kind::kSequenceNak ? "a sequence"
                                                                      : "a fatal";
  return (packet.is_nak() ? nak + " NAK for PSN " : "PSN ") + to_string(packet.psn) + " to QP " +
         to_string(packet.qpn);
}

}  // namespace

bool Shows(const WaveOptions& wave, const std::string& nic) {
  return wave.nics.empty() || std::ranges::find(wave.nics, nic) != wave.nics.end();
}

void TriggerProbe::OnStart(std::span<const NicIdentity> nics, int /*outside_ports*/) {
  for (const NicIdentity& nic : nics) {
    nics_.push_back({.shown = Shows(wave_, nic.name), .mac = AsNumber(nic.mac.bytes())});
  }
}

void TriggerProbe::OnCycle(int nic, Time time, const Inputs& in, const Outputs& out) {
  if (hit_ && time > hit_->time) {
    return;
  }
  nics_[nic].last_cycle = time;
  const HostWatcher::News& news = nics_[nic].host.Step(in, out);
  if (news.modified) {
    Connect(nics_[nic], *news.modified);
  }
  if (trigger_.kind == Kind::kError) {
    LookForErrors(nic, time, in, news);
  }
  if (posted_ && descriptor_ && nic == posted_->nic && out.ar.valid && in.ar_ready &&
      *descriptor_ - out.ar.address < (out.ar.len + 1U) * kBeatBytes) {
    Fire(nic, time, "fetches work request " + to_string(trigger_.id));
  }
}

void TriggerProbe::OnFrame(const Frame& frame, const Fate& /*fate*/) {
  const Packet packet = Packet::Decode(frame.bytes);
  if (packet.kind == Packet::Kind::kOther || !Matches(packet)) {
    return;
  }
  const std::string what = Describe(packet) + (trigger_.kind == Kind::kRetry ? " again" : "");
  Fire(frame.sender, frame.time, "sends " + what);
  const auto receiver = std::ranges::find(nics_, packet.destination_mac, &Nic::mac);
  Fire(static_cast<int>(receiver - nics_.begin()), frame.time, "is sent " + what);
}

void TriggerProbe::OnWork(int nic, Time time, const WorkNote& note) {
  if (trigger_.kind == Kind::kWorkRequest && note.id == trigger_.id && !posted_ &&
      Watches(nic, time)) {
    posted_ = {nic, time, "is given work request " + to_string(note.id) + ", and never fetches it"};
    descriptor_ = nics_[nic].host.DescriptorOf(note);
  }
}

void TriggerProbe::OnFailure(int nic) {
  if (trigger_.kind == Kind::kAssertion || trigger_.kind == Kind::kError) {
    Fire(nic, nics_[nic].last_cycle, "fails an assertion or a bus rule");
  }
}

bool TriggerProbe::IsSettled(Time now) const {
  return hit_ && now - hit_->time - Nanos(kLookahead) > trigger_.after;
}

WaveOptions TriggerProbe::WindowAround(const TriggerHit& hit) const {
  WaveOptions window = wave_;
  window.trigger.reset();
  window.start = std::max(wave_.start, hit.time - trigger_.before);
  window.end = hit.time + std::min(trigger_.after, wave_.end.value_or(Nanos(kNever)) - hit.time);
  return window;
}

bool TriggerProbe::Watches(int nic, Time time) const {
  return nic >= 0 && std::cmp_less(nic, nics_.size()) && nics_[nic].shown && time >= wave_.start &&
         time <= wave_.end.value_or(time);
}

// NICs run ahead of each other, so an earlier moment may be heard of later.
void TriggerProbe::Fire(int nic, Time time, std::string what) {
  if (Watches(nic, time) && (!hit_ || time < hit_->time)) {
    hit_ = {nic, time, std::move(what)};
  }
}

void TriggerProbe::Connect(const Nic& nic, const HostWatcher::Modification& modified) {
  const abi::QpConfig& qp = modified.config;
  if (qp.state() != abi::QpState::kReadyToReceive) {
    return;
  }
  if (flows_.size() > kMostFlows) {
    flows_.clear();
  }
  const std::uint32_t mtu = 128U << static_cast<unsigned>(qp.mtu());
  flows_[{modified.path.mac(), qp.peer_qpn()}] = {.sender_qp = qp.qpn(), .mtu = mtu};
  // A peer in the fabric begins its own flow, and may have been sending for a while.
  if (std::ranges::find(nics_, modified.path.mac(), &Nic::mac) == nics_.end()) {
    flows_[{nic.mac, qp.qpn()}] = {.sender_qp = qp.peer_qpn(), .mtu = mtu};
  }
}

void TriggerProbe::LookForErrors(int nic, Time time, const Inputs& in,
                                 const HostWatcher::News& news) {
  for (const abi::Completion& entry : news.completions) {
    if (entry.status() != abi::Status::kSuccess && entry.status() != abi::Status::kFlushed) {
      Fire(nic, time,
           "completes a request of QP " + to_string(entry.qpn()) + " with status " +
               to_string(static_cast<int>(entry.status())));
    }
  }
  if (news.event && IsError(news.event->kind())) {
    Fire(nic, time, "reports an error event");
  }
  if ((in.r.valid && in.r.resp != kAxiOkay) || (in.b.valid && in.b.resp != kAxiOkay)) {
    Fire(nic, time, "has its DMA refused");
  }
}

bool TriggerProbe::Matches(const Packet& packet) {
  const auto found = flows_.find({packet.destination_mac, packet.qpn});
  Flow* flow = found != flows_.end() ? &found->second : nullptr;
  switch (trigger_.kind) {
    case Kind::kPacket:
      return packet.kind != Packet::Kind::kSignal && packet.psn == trigger_.psn &&
             (packet.qpn == trigger_.qpn || (flow != nullptr && flow->sender_qp == trigger_.qpn));
    case Kind::kNak:
      return packet.is_nak();
    case Kind::kError:
      return packet.kind == Packet::Kind::kErrorNak;
    case Kind::kRetry:
      return flow != nullptr && packet.is_request() && packet.opcode <= kLastReliableOpcode &&
             !flow->Advance(packet);
    default:
      return false;
  }
}

bool TriggerProbe::Flow::Advance(const Packet& request) {
  if (highest_psn && timeline::PsnDistance(*highest_psn, request.psn) <= 0) {
    return false;
  }
  // A READ takes a PSN for each packet of its response, and may be resumed at any of them.
  highest_psn = request.psn + (std::max(request.read_bytes, 1U) - 1) / mtu;
  return true;
}

}  // namespace skerry::sim
