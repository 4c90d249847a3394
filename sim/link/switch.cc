#include "sim/link/switch.h"

#include <algorithm>
#include <string>
#include <utility>

namespace skerry::sim {
namespace {

constexpr std::size_t kHeaderBytes = 14;
constexpr std::size_t kTaggedHeaderBytes = 18;
constexpr std::uint64_t kVlanType = 0x8100;
constexpr std::uint64_t kVlanIdMask = 0xFFF;
constexpr std::uint64_t kGroupBit = std::uint64_t{1} << 40;
// 01:80:c2:00:00:00 to 0f are for the neighbour on the link, as pause frames are.
constexpr std::uint64_t kFirstLinkOnlyAddress = 0x0180'C200'0000;
constexpr std::uint64_t kLinkOnlyAddresses = 16;

// Room is made before it is asked for.
constexpr int kFinishRank = -1;

struct Header {
  std::uint64_t destination;
  std::uint64_t source;
  std::uint64_t vlan;

  std::uint64_t Station(std::uint64_t mac) const { return vlan << 48 | mac; }
};

std::uint64_t BigEndian(std::span<const std::byte> bytes) {
  std::uint64_t value = 0;
  for (const std::byte byte : bytes) {
    value = value << 8 | static_cast<std::uint64_t>(byte);
  }
  return value;
}

bool IsTagged(std::span<const std::byte> frame) {
  return BigEndian(frame.subspan(12, 2)) == kVlanType;
}

bool HasWholeHeader(std::span<const std::byte> frame) {
  return frame.size() >= kHeaderBytes && (!IsTagged(frame) || frame.size() >= kTaggedHeaderBytes);
}

Header HeaderOf(std::span<const std::byte> frame) {
  return {.destination = BigEndian(frame.first(6)),
          .source = BigEndian(frame.subspan(6, 6)),
          .vlan = IsTagged(frame) ? BigEndian(frame.subspan(14, 2)) & kVlanIdMask : 0};
}

}  // namespace

Switch::Port::Port(Switch& owner, int index, double rate)
    : in(("in" + std::to_string(index)).c_str()),
      out(("out" + std::to_string(index)).c_str()),
      receiver([&owner, index](std::span<const std::byte> frame, bool bad_fcs, Picos time) {
        owner.Accept(index, frame, bad_fcs, time);
      }),
      gbps(rate) {
  in.bind(receiver);
  out.bind(sender);
}

Switch::Switch(const sc_core::sc_module_name& name, const SwitchOptions& options,
               std::span<const double> port_gbps, std::uint64_t seed)
    : sc_module(name), options_(options), random_(seed) {
  for (const double gbps : port_gbps) {
    ports_.push_back(std::make_unique<Port>(*this, static_cast<int>(ports_.size()), gbps));
  }
  SC_METHOD(RunAgenda);
  sensitive << agenda_.event();
}

std::vector<SwitchPortStatistics> Switch::statistics() const {
  std::vector<SwitchPortStatistics> all;
  all.reserve(ports_.size());
  for (const auto& port : ports_) {
    all.push_back(port->statistics);
  }
  return all;
}

void Switch::Accept(int port, std::span<const std::byte> frame, bool bad_fcs, Picos time) {
  if (bad_fcs || !HasWholeHeader(frame)) {
    agenda_.Add(time, {Step::kDiscard, port});
    return;
  }
  // With a fixed order, senders that run in step would lose the same one's frames every time.
  const auto rank = static_cast<int>(Random(random_.At(port)).At(time.count()) >> 33);
  agenda_.Add(
      time + options_.latency,
      {Step::kForward, port, std::make_shared<Stored::element_type>(frame.begin(), frame.end())},
      rank);
}

void Switch::RunAgenda() {
  agenda_.RunDue([this](const Task& task, Picos now) {
    SwitchPortStatistics& statistics = ports_[task.port]->statistics;
    switch (task.step) {
      case Step::kForward:
        ++statistics.frames_in;
        Forward(task.port, task.frame, now);
        break;
      case Step::kDiscard:
        ++statistics.frames_in;
        ++statistics.frames_bad;
        break;
      case Step::kFinishSending:
        ++statistics.frames_out;
        FinishSending(task.port, now);
        break;
    }
  });
}

void Switch::Forward(int from, const Stored& frame, Picos now) {
  const Header header = HeaderOf(*frame);
  if ((header.source & kGroupBit) == 0) {
    Learn(header.Station(header.source), from);
  }
  const auto station = stations_.find(header.Station(header.destination));
  const bool known = station != stations_.end();
  if (header.destination - kFirstLinkOnlyAddress < kLinkOnlyAddresses ||
      (known && station->second == from)) {
    ++ports_[from]->statistics.frames_filtered;
  } else if (known) {
    Enqueue(station->second, frame, now);
  } else {
    ++ports_[from]->statistics.frames_flooded;
    for (int to = 0; std::cmp_less(to, ports_.size()); ++to) {
      if (to != from) {
        Enqueue(to, frame, now);
      }
    }
  }
}

void Switch::Learn(std::uint64_t station, int port) {
  if (stations_.size() < kMaxStations || stations_.contains(station)) {
    stations_[station] = port;
  }
}

void Switch::Enqueue(int to, const Stored& frame, Picos now) {
  Port& port = *ports_[to];
  if (port.queued_bytes + frame->size() > options_.buffer_bytes.value_or(1 << 20)) {
    ++port.statistics.frames_dropped;
    return;
  }
  port.queue.push_back(frame);
  port.queued_bytes += frame->size();
  port.statistics.max_queued_bytes =
      std::max<std::uint64_t>(port.statistics.max_queued_bytes, port.queued_bytes);
  if (port.queue.size() == 1) {
    StartSending(to, now);
  }
}

void Switch::StartSending(int to, Picos now) {
  Port& port = *ports_[to];
  std::vector<std::byte>& frame = *port.queue.front();
  const Picos sent = now + FrameTime(frame.size(), port.gbps);
  if (port.out.size() != 0) {
    port.sender.Send(*port.out[0], frame, /*bad_fcs=*/false, sent);
  }
  agenda_.Add(sent, {Step::kFinishSending, to}, kFinishRank);
}

void Switch::FinishSending(int to, Picos now) {
  Port& port = *ports_[to];
  port.queued_bytes -= port.queue.front()->size();
  port.queue.pop_front();
  if (!port.queue.empty()) {
    StartSending(to, now);
  }
}

}  // namespace skerry::sim
