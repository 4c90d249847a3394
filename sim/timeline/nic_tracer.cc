#include "sim/timeline/nic_tracer.h"

#include <cstring>
#include <utility>

#include "sim/timeline/receive_queue.h"
#include "sim/timeline/send_queue.h"

namespace skerry::sim::timeline {
namespace {

using Purpose = Burst::Purpose;

constexpr std::uint32_t kWordBytes = 4;

constexpr std::uint32_t IndexOf(std::uint32_t qpn) { return qpn % (1U << abi::kQpIndexBits); }
constexpr std::uint64_t BytesOfUnits(std::uint32_t log2) {
  return std::uint64_t{abi::kUnitBytes} << log2;
}

}  // namespace

struct NicTracer::Qp {
  Qp(NicTracer& nic, const abi::QpConfig& first)
      : config(first),
        sends({nic.nic_, config, path, nic.mac_, nic.memory_, nic.listener_}),
        receives(config) {}

  Route route() const { return {config.peer_qpn(), path.ip_low(), path.udp_source_port()}; }

  abi::QpConfig config;
  abi::Path path;
  SendQueue sends;
  ReceiveQueue receives;
  Inbox inbox{config};
};

NicTracer::NicTracer(int nic, Listener& listener) : nic_(nic), listener_(listener) {}
NicTracer::~NicTracer() = default;

template <typename Layout>
Layout NicTracer::Argument(std::size_t offset) const {
  Layout layout;
  std::memcpy(layout.words, &arguments_[offset / kWordBytes], sizeof(layout));
  return layout;
}

NicTracer::Qp* NicTracer::FindByIndex(std::uint32_t index) const {
  const auto qp = qps_.find(index);
  return qp == qps_.end() ? nullptr : qp->second.get();
}

NicTracer::Qp* NicTracer::Find(std::uint32_t qpn) const {
  Qp* qp = FindByIndex(IndexOf(qpn));
  return qp != nullptr && qp->config.qpn() == qpn ? qp : nullptr;
}

void NicTracer::OnNote(const WorkNote& note) {
  Qp* qp = FindByIndex(note.target);
  if (qp == nullptr) {
    return;
  }
  if (note.queue == WorkNote::Queue::kSend) {
    qp->sends.OnNote(note.index, note.id);
  } else {
    qp->receives.OnNote(note.index, note.id);
  }
}

void NicTracer::OnRegisterWrite(Time time, std::uint32_t offset, std::uint32_t value) {
  const std::uint32_t argument = (offset - abi::kRegCommandArguments) / kWordBytes;
  if (offset >= abi::kPageBytes) {
    const std::uint32_t word = offset % abi::kPageBytes / kWordBytes;
    if (word <= static_cast<std::uint32_t>(abi::Doorbell::kCqArmSolicited)) {
      OnDoorbell(time, offset / abi::kPageBytes, static_cast<abi::Doorbell>(word), {{value}});
    } else if (word == static_cast<std::uint32_t>(abi::Doorbell::kPushBegin)) {
      push_ = {.page = offset / abi::kPageBytes, .doorbell = value};
    } else if (word == static_cast<std::uint32_t>(abi::Doorbell::kPushWord)) {
      if (push_.bytes < push_.unit.size()) {
        std::memcpy(&push_.unit[push_.bytes], &value, kWordBytes);
      }
      push_.bytes += kWordBytes;
    }
  } else if (argument < arguments_.size()) {
    arguments_[argument] = value;
  } else if (offset == abi::kRegCommand) {
    command_ = static_cast<abi::Command>(value);
    // Completions reach the new ring before the command has ended.
    if (command_ == abi::Command::kMoveCq) {
      AddCompletionRing();
    }
  } else if (offset == abi::kRegMac) {
    mac_ = mac_ >> 32 << 32 | value;
  } else if (offset == abi::kRegMac + kWordBytes) {
    mac_ = std::uint64_t{value & 0xFFFF} << 32 | static_cast<std::uint32_t>(mac_);
  } else if (offset == abi::kRegRawQp) {
    raw_target_ = {{value}};
  } else if (offset == abi::kRegReset) {
    RemoveAll(Request::Ending::kDiscarded, time);
    completion_rings_.clear();
    memory_ = {};
  }
}

void NicTracer::OnDoorbell(Time time, std::uint32_t page, abi::Doorbell kind,
                           abi::DoorbellWord word) {
  listener_.OnDoorbell(nic_, time, kind, word);
  Qp* qp = FindByIndex(word.target());
  if (qp == nullptr || qp->config.owner_page() != page) {
    return;
  }
  const auto index = static_cast<std::uint16_t>(word.index());
  if (kind == abi::Doorbell::kSend && qp->config.state() >= abi::QpState::kReadyToSend) {
    qp->sends.OnDoorbell(time, index);
    if (push_.page == page && push_.doorbell == word.words[0] && push_.bytes == abi::kUnitBytes) {
      qp->sends.OnUnitPushed(std::exchange(push_, {}).unit, time);
    }
  } else if (kind == abi::Doorbell::kReceive) {
    qp->receives.OnDoorbell(time, index);
  }
}

void NicTracer::OnRegisterRead(Time time, std::uint32_t offset, std::uint32_t value) {
  const abi::CommandStatus status{{value}};
  if (offset == abi::kRegCommandStatus && command_ && !status.busy()) {
    EndCommand(time, status.result() == abi::CommandResult::kOk);
    command_.reset();
  }
}

void NicTracer::AddCompletionRing() {
  const auto cq = Argument<abi::CqConfig>();
  memory_.Add(
      {cq.ring(), sizeof(abi::Completion) << cq.entries_log2(), Purpose::kCompletionRing, cq.cq()});
}

void NicTracer::EndCommand(Time time, bool succeeded) {
  using enum abi::Command;
  const auto cq = Argument<abi::CqConfig>();
  if (!succeeded) {
    if (command_ == kMoveCq && completion_rings_[cq.cq()] != cq.ring()) {
      memory_.RemoveRing(cq.ring());
    }
  } else if (command_ == kCreateKey) {
    memory_.Add(Argument<abi::KeyConfig>());
  } else if (command_ == kCreateCq || command_ == kMoveCq) {
    memory_.RemoveRing(std::exchange(completion_rings_[cq.cq()], cq.ring()));
    AddCompletionRing();
  } else if (command_ == kDestroyCq) {
    memory_.RemoveRing(std::exchange(completion_rings_[cq.cq()], 0));
  } else if (command_ == kModifyQp) {
    Modify(time);
  } else if (command_ == kDestroyQp) {
    Remove(IndexOf(Argument<abi::QpConfig>().qpn()), Request::Ending::kDiscarded, time);
  }
}

void NicTracer::Modify(Time time) {
  using enum abi::QpState;
  const auto config = Argument<abi::QpConfig>();
  const std::uint32_t index = IndexOf(config.qpn());
  if (config.state() == kReset) {
    Remove(index, Request::Ending::kDiscarded, time);
    return;
  }
  std::unique_ptr<Qp>& qp = qps_[index];
  if (!qp) {
    qp = std::make_unique<Qp>(*this, config);
    memory_.Add(config.service() == abi::Service::kSharedReceive
                    ? AddressSpace::Ring{config.send_ring(),
                                         sizeof(std::uint16_t) << config.receive_ring_log2(),
                                         Purpose::kReceiveRing, index}
                    : AddressSpace::Ring{config.send_ring(), BytesOfUnits(config.send_ring_log2()),
                                         Purpose::kSendRing, index});
    memory_.Add({config.receive_ring(),
                 BytesOfUnits(config.receive_ring_log2() + config.receive_stride_log2()),
                 Purpose::kReceiveRing, index});
    memory_.Add({config.response_ring(), BytesOfUnits(config.response_ring_log2()),
                 Purpose::kResponseRing, index});
  }
  // Frames that are already on their way out still follow the old settings.
  if (config.state() == kError) {
    qp->config.set_state(kError);
    return;
  }
  if (config.state() == kReadyToReceive) {
    qp->inbox.StartAt(config.receive_psn());
  } else if (config.state() == kReadyToSend && qp->config.state() == kReadyToReceive) {
    qp->sends.StartAt(config.send_psn());
  }
  if (const auto route = routes_.find(qp->route());
      route != routes_.end() && route->second == qp.get()) {
    routes_.erase(route);
  }
  qp->config = config;
  qp->path = Argument<abi::Path>(sizeof(config));
  routes_[qp->route()] = qp.get();
}

void NicTracer::Remove(std::uint32_t index, Request::Ending ending, Time time) {
  Qp* qp = FindByIndex(index);
  if (qp == nullptr) {
    return;
  }
  qp->sends.Close(ending, time);
  listener_.OnQpGone(nic_, qp->config.qpn());
  for (const DeviceAddress ring :
       {qp->config.send_ring(), qp->config.receive_ring(), qp->config.response_ring()}) {
    memory_.RemoveRing(ring);
  }
  if (const auto route = routes_.find(qp->route()); route != routes_.end() && route->second == qp) {
    routes_.erase(route);
  }
  qps_.erase(index);
}

void NicTracer::OnLineRead(DeviceAddress address, const Beat& data, Interval when) {
  const AddressSpace::Ring* ring = memory_.RingAt(address);
  if (ring != nullptr && ring->purpose == Purpose::kSendRing) {
    if (Qp* qp = FindByIndex(ring->queue)) {
      qp->sends.OnUnitRead((address - ring->start) / abi::kUnitBytes, data, when);
    }
  }
}

void NicTracer::OnLineWritten(DeviceAddress address, const DataBeat& beat) {
  const AddressSpace::Ring* ring = memory_.RingAt(address);
  const bool completes = ring != nullptr && ring->purpose == Purpose::kCompletionRing;
  for (std::size_t lane = 0; completes && lane < kBeatBytes; lane += sizeof(abi::Completion)) {
    if ((beat.lanes >> lane & 1) != 0) {
      abi::Completion entry;
      std::memcpy(entry.words, &beat.data[lane], sizeof(entry));
      landing_.emplace_back(writes_sent_, entry);
    }
  }
  writes_sent_ += beat.last ? 1 : 0;
}

void NicTracer::OnBurstEnd(Burst burst) {
  burst.nic = nic_;
  if (const AddressSpace::Ring* ring = memory_.RingAt(burst.address)) {
    burst.purpose = ring->purpose;
    burst.queue = ring->queue;
  } else if (!burst.write) {
    memory_.NoteDataRead(burst);
  }
  listener_.OnBurst(burst);
  if (!burst.write) {
    return;
  }
  for (; !landing_.empty() && landing_.front().first == writes_ended_; landing_.pop_front()) {
    if (!burst.failed) {
      Complete(landing_.front().second, burst.when);
    }
  }
  ++writes_ended_;
}

void NicTracer::Complete(const abi::Completion& entry, Interval when) {
  Qp* qp = Find(entry.qpn());
  if (qp == nullptr) {
    return;
  }
  if (entry.kind() == abi::CompletionKind::kSendQueue) {
    qp->sends.OnCompletion(entry, when);
    return;
  }
  Receive receive{.nic = nic_,
                  .qpn = entry.qpn(),
                  .status = entry.status(),
                  .length = entry.status() == abi::Status::kSuccess ? entry.length() : 0,
                  .completion = when};
  if (Qp* owner = FindByIndex(qp->config.receive_queue())) {
    owner->receives.Take(static_cast<std::uint16_t>(entry.index()), receive);
  }
  qp->inbox.Take(receive);
  listener_.OnReceive(receive);
}

void NicTracer::OnSending(FrameRecord& frame) {
  const Packet& packet = frame.packet;
  const auto route = routes_.find({packet.qpn, packet.destination_ip_low, packet.udp_source_port});
  Qp* qp = packet.kind == Packet::Kind::kOther ? Find(raw_target_.qpn())
           : packet.source_qpn != 0            ? Find(packet.source_qpn)
           : route != routes_.end()            ? route->second
                                               : nullptr;
  if (qp == nullptr || packet.is_pause()) {
    return;
  }
  frame.source_qpn = qp->config.qpn();
  if (packet.is_answer()) {
    qp->inbox.OnAnswering(frame);
  } else if (packet.kind != Packet::Kind::kSignal) {
    qp->sends.OnSending(frame);
  }
}

void NicTracer::OnDelivered(const FrameRecord& frame, int nic, Time arrived) {
  if (Qp* qp = frame.source_qpn ? Find(*frame.source_qpn) : nullptr;
      qp != nullptr && frame.packet.is_request() && frame.packet.last) {
    qp->sends.OnDelivered(frame, nic, arrived);
  }
}

bool NicTracer::OnArrived(const FrameRecord& frame, Interval when) {
  const Packet& packet = frame.packet;
  if ((packet.destination_mac != mac_ && !packet.to_group()) || packet.is_pause()) {
    return false;
  }
  if (packet.qpn == abi::kMulticastQpn) {
    for (const auto& [index, member] : qps_) {
      if (member->config.service() == abi::Service::kDatagram) {
        member->inbox.OnArrived(frame, when);
      }
    }
  } else if (Qp* qp = Find(packet.kind == Packet::Kind::kOther ? raw_target_.qpn() : packet.qpn)) {
    if (packet.is_answer()) {
      qp->sends.OnAnswer(frame, when.end);
    } else if (packet.kind != Packet::Kind::kUnknown && packet.kind != Packet::Kind::kSignal) {
      qp->inbox.OnArrived(frame, when);
    }
  }
  return true;
}

void NicTracer::RemoveAll(Request::Ending ending, Time time) {
  while (!qps_.empty()) {
    Remove(qps_.begin()->first, ending, time);
  }
}

}  // namespace skerry::sim::timeline
