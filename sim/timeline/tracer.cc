#include "sim/timeline/tracer.h"

#include <algorithm>
#include <deque>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sim/base/picos.h"
#include "sim/link/headers.h"
#include "sim/timeline/nic_tracer.h"
#include "sim/timeline/pin_decoder.h"
#include "sim/timeline/transit.h"

namespace skerry::sim::timeline {
namespace {

constexpr std::size_t kMostAddresses = 4096;

class Tracer final : public Probe {
 public:
  explicit Tracer(std::shared_ptr<Listener> listener) : listener_(std::move(listener)) {}

  void OnStart(std::span<const NicIdentity> nics, int outside_ports) override;
  void OnCycle(int nic, Time time, const Inputs& in, const Outputs& out) override {
    nodes_[nic].pins.Step(time, in, out);
  }
  void OnFrame(const Frame& frame, const Fate& fate) override;
  void OnWork(int nic, Time /*time*/, const WorkNote& note) override {
    nodes_[nic].queues.OnNote(note);
  }
  Result<void> Finish(Time end) override;

 private:
  struct Node final : PinDecoder::Client {
    Node(Tracer& owner, int nic)
        : tracer(owner),
          index(nic),
          queues(nic, *owner.listener_),
          transit(nic, *owner.listener_) {}

    void OnRegisterWrite(Time time, std::uint32_t offset, std::uint32_t value) override {
      queues.OnRegisterWrite(time, offset, value);
    }
    void OnRegisterRead(Time time, std::uint32_t offset, std::uint32_t value) override {
      queues.OnRegisterRead(time, offset, value);
    }
    void OnLineRead(DeviceAddress address, const Beat& data, Interval when) override {
      queues.OnLineRead(address, data, when);
    }
    void OnLineWritten(DeviceAddress address, const DataBeat& beat) override {
      queues.OnLineWritten(address, beat);
    }
    void OnBurstEnd(Burst burst) override { queues.OnBurstEnd(burst); }
    void OnFrameArrived(std::span<const std::byte> head, std::size_t bytes, bool bad_fcs,
                        Interval when) override;

    Tracer& tracer;
    int index;
    PinDecoder pins{*this};
    NicTracer queues;
    Transit transit;
  };

  struct Station {
    double gbps;
    std::string switch_name{};
    Time free_at{0};
  };

  bool IsNic(int station) const { return station >= 0 && station < std::ssize(nodes_); }
  int injector() const { return switches() - 1; }
  int switches() const { return static_cast<int>(stations_.size()) - 1; }
  int ReceiverOf(const Frame& frame, const Packet& packet) const;
  std::uint64_t LaneOf(const Frame& frame, const FrameRecord& record, int nic) const;

  std::shared_ptr<Listener> listener_;
  std::deque<Node> nodes_;
  std::vector<Station> stations_;
  std::unordered_map<std::uint64_t, int> owners_;  // Of MAC addresses.
  std::uint64_t frames_ = 0;
};

void Tracer::OnStart(std::span<const NicIdentity> nics, int outside_ports) {
  std::vector<std::string> names;
  for (const NicIdentity& nic : nics) {
    std::uint64_t mac = 0;
    for (const std::uint8_t byte : nic.mac.bytes()) {
      mac = mac << 8 | byte;
    }
    owners_[mac] = nodes_.emplace_back(*this, static_cast<int>(nodes_.size())).index;
    stations_.push_back({nic.link.gbps, nic.switch_name});
    names.push_back(nic.name);
  }
  for (int port = 0; port <= outside_ports; ++port) {
    stations_.push_back({LinkOptions{}.gbps});
    names.push_back(port < outside_ports ? OutsidePortName(port) : "injected");
  }
  stations_.push_back({LinkOptions{}.gbps});
  names.emplace_back("switch");
  listener_->OnStart(names);
}

int Tracer::ReceiverOf(const Frame& frame, const Packet& packet) const {
  if (frame.sender == Frame::kSwitch) {
    return frame.switch_port < injector() ? frame.switch_port : switches();
  }
  if (packet.is_pause() && frame.sender != Frame::kInjected && !stations_[0].switch_name.empty()) {
    return switches();
  }
  const auto owner = owners_.find(packet.destination_mac);
  return owner != owners_.end() ? owner->second : kNoStation;
}

// Priorities overtake each other, and between switches so do flows.
std::uint64_t Tracer::LaneOf(const Frame& frame, const FrameRecord& record, int nic) const {
  const bool one_path = stations_[record.sender].switch_name == stations_[nic].switch_name;
  return record.packet.priority + (one_path ? 0 : FlowHash(frame.bytes, 0));
}

void Tracer::OnFrame(const Frame& frame, const Fate& fate) {
  const bool injected = frame.sender == Frame::kInjected;
  const int sender = injected                         ? injector()
                     : frame.sender == Frame::kSwitch ? switches()
                                                      : frame.sender;
  Station& station = stations_[sender];
  const Time begin = frame.time - Nanos(FrameTime(frame.bytes.size(), station.gbps));
  FrameRecord record{
      .serial = frames_++,
      .sender = sender,
      .sending{std::max(begin, std::exchange(station.free_at, frame.time)), frame.time},
      .bytes = static_cast<std::uint32_t>(frame.bytes.size()),
      .packet = Packet::Decode(frame.bytes),
      .fate = fate};
  if (IsNic(sender)) {
    nodes_[sender].queues.OnSending(record);
  } else if (sender != switches() && owners_.size() < kMostAddresses) {
    owners_.try_emplace(record.packet.source_mac, sender);
  }
  record.receiver = ReceiverOf(frame, record.packet);
  listener_->OnSent(record);
  if (fate.lost) {
    return;
  }

  const std::size_t fingerprint = Transit::Fingerprint(frame.bytes, frame.bytes.size(), fate);
  for (Node& node : nodes_) {
    if (node.index == record.receiver ||
        (node.index != sender && (record.receiver == kNoStation || injected))) {
      node.transit.Expect(record, fingerprint, LaneOf(frame, record, node.index));
    }
  }
}

void Tracer::Node::OnFrameArrived(std::span<const std::byte> head, std::size_t bytes, bool bad_fcs,
                                  Interval when) {
  std::optional<FrameRecord> frame = transit.Arrive(Transit::Fingerprint(head, bytes), when);
  if (!frame) {
    frame = {.sending{when.begin, when.begin},
             .bytes = static_cast<std::uint32_t>(bytes),
             .packet = Packet::Decode(head),
             .fate{.bad_fcs = bad_fcs}};
  }
  frame->packet.marked = EcnOf(head) == Ecn::kMarked;
  tracer.listener_->OnArrived(*frame, index, when);
  if (!frame->fate.corrupted() && queues.OnArrived(*frame, when) && tracer.IsNic(frame->sender)) {
    tracer.nodes_[frame->sender].queues.OnDelivered(*frame, index, when.end);
  }
}

Result<void> Tracer::Finish(Time end) {
  for (Node& node : nodes_) {
    node.transit.Finish(end);
    node.queues.Finish(end);
  }
  return listener_->Finish(end);
}

}  // namespace

std::shared_ptr<Probe> MakeTracer(std::shared_ptr<Listener> listener) {
  return std::make_shared<Tracer>(std::move(listener));
}

}  // namespace skerry::sim::timeline
