#include "sw/cli/traffic/monitor.h"

#include <algorithm>

#include "sw/cli/base/output.h"

namespace skerry::cli {
namespace {

using sim::timeline::kPsnMask;
using sim::timeline::PsnDistance;

constexpr std::uint64_t kPreambleGapAndFcs = 24;

std::pair<std::uint64_t, std::uint32_t> KeyOf(const Endpoint& endpoint) {
  return {AsNumber(endpoint.mac.bytes()), Raw(endpoint.qpn)};
}

double JainIndex(const std::vector<double>& shares) {
  double sum = 0;
  double squares = 0;
  for (const double share : shares) {
    sum += share;
    squares += share * share;
  }
  return squares == 0 ? 0 : sum * sum / (static_cast<double>(shares.size()) * squares);
}

}  // namespace

Monitor::Monitor(Setup setup)
    : setup_(std::move(setup)),
      flows_(setup_.routes.size()),
      ports_(setup_.port_gbps.size()),
      history_(flows_.size(), ports_.size(), setup_.interval, setup_.most_intervals) {
  for (std::size_t flow = 0; flow < flows_.size(); ++flow) {
    flow_by_mac_and_qpn_[KeyOf(setup_.routes[flow].sender)] = flow;
    flow_by_mac_and_qpn_[KeyOf(setup_.routes[flow].receiver)] = flow;
  }
}

std::optional<std::size_t> Monitor::FlowOf(const Packet& packet) const {
  const auto found = flow_by_mac_and_qpn_.find({packet.destination_mac, packet.qpn});
  return found == flow_by_mac_and_qpn_.end() ? std::nullopt : std::optional(found->second);
}

void Monitor::OnFrame(const sim::Frame& frame) {
  const Packet packet = Packet::Decode(frame.bytes);
  const std::optional<std::size_t> flow = FlowOf(packet);
  if (finished_ || !flow || packet.kind != Packet::Kind::kWrite) {
    return;
  }
  const sim::Time time = frame.time - setup_.origin;
  history_.AddSent(*flow, time, packet.payload_bytes);
  // A packet that is sent again is timed from then.
  auto& waiting = flows_[*flow].unacknowledged;
  while (!waiting.empty() && PsnDistance(packet.psn, waiting.back().first) >= 0) {
    waiting.pop_back();
  }
  waiting.emplace_back(packet.psn, time);
}

void Monitor::SetQueue(Port& port, sim::Time time, std::uint64_t bytes) const {
  if (time > setup_.warm_up) {
    port.queue.Add(port.queued_bytes, (time - std::max(port.since, setup_.warm_up)).count());
  }
  port.queued_bytes = bytes;
  port.since = time;
}

void Monitor::OnQueue(const sim::QueueEvent& event) {
  if (finished_) {
    return;
  }
  const sim::Time time = event.time - setup_.origin;
  SetQueue(ports_[event.port], time, event.queued_bytes);
  history_.SetQueue(event.port, time, event.queued_bytes);
  if (event.kind != sim::QueueEvent::Kind::kSent) {
    return;
  }
  const Packet packet = Packet::Decode(event.bytes);
  const std::optional<std::size_t> flow = FlowOf(packet);
  if (flow && packet.kind == Packet::Kind::kWrite) {
    OnData(*flow, packet, event);
  } else if (flow && packet.kind == Packet::Kind::kAck &&
             event.port == setup_.routes[*flow].source) {
    OnAck(*flow, packet, time + setup_.routes[*flow].cable);
  }
}

// What comes twice, or behind a gap, is of no use to the receiver.
void Monitor::OnData(std::size_t flow, const Packet& packet, const sim::QueueEvent& event) {
  const Route& route = setup_.routes[flow];
  std::uint32_t& next =
      flows_[flow].next_psn.try_emplace(event.port, Raw(route.sender.psn)).first->second;
  if (packet.psn != next) {
    return;
  }
  next = (next + 1) & kPsnMask;
  last_progress_ = event.time - setup_.origin;
  if (last_progress_ > setup_.warm_up) {
    ports_[event.port].useful_bytes += event.bytes.size() + kPreambleGapAndFcs;
    flows_[flow].delivered_bytes += event.port == route.destination ? packet.payload_bytes : 0;
  }
}

void Monitor::OnAck(std::size_t flow, const Packet& packet, sim::Time time) {
  auto& waiting = flows_[flow].unacknowledged;
  for (; !waiting.empty() && PsnDistance(waiting.front().first, packet.psn) >= 0;
       waiting.pop_front()) {
    if (waiting.front().first == packet.psn && time > setup_.warm_up) {
      round_trip_ns_.Add((time - waiting.front().second).count());
    }
  }
}

Monitor::Summary Monitor::Finish(sim::Time end) {
  finished_ = true;
  const sim::Time measured = end - setup_.warm_up;
  Summary summary{.round_trip_ns = round_trip_ns_};
  for (const Flow& flow : flows_) {
    summary.flow_gbps.push_back(GigabitsPerSecond(flow.delivered_bytes, measured));
    summary.throughput_gbps += summary.flow_gbps.back();
  }
  summary.jain_index = JainIndex(summary.flow_gbps);
  for (std::size_t index = 0; index < ports_.size(); ++index) {
    Port& port = ports_[index];
    SetQueue(port, end, 0);
    summary.utilisation =
        std::max(summary.utilisation,
                 GigabitsPerSecond(port.useful_bytes, measured) / setup_.port_gbps[index]);
    if (port.queue.Mean() > summary.queue_bytes.Mean()) {
      summary.fullest_port = index;
      summary.queue_bytes = port.queue;
    }
  }
  // The first frame may have begun before the measurement did.
  summary.utilisation = std::min(summary.utilisation, 1.0);
  summary.curves = history_.Until(end, summary.fullest_port);
  return summary;
}

}  // namespace skerry::cli
