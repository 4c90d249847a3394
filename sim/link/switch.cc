#include "sim/link/switch.h"

#include <algorithm>
#include <string>
#include <utility>

#include "driver/address.h"

namespace skerry::sim {
namespace {

// A port's own address is this and its number.
constexpr std::uint64_t kFirstPortMac = 0x0253'5700'0000;

// Of what is due together, pauses hold first, and room is made before it is asked for.
constexpr int kObeyRank = -2;
constexpr int kOutputRank = -1;

// Draws below these are the ports' own, for frames that arrive together.
constexpr std::uint64_t kFirstMarkingDraw = 1 << 16;
constexpr std::uint64_t kFirstPathDraw = 2 << 16;

std::uint64_t Station(std::uint64_t vlan, std::uint64_t mac) { return vlan << 48 | mac; }

bool DrawMark(const EcnOptions& ecn, std::size_t waiting, Random& random) {
  if (!ecn.enabled || waiting <= ecn.kmin_bytes) {
    return false;
  }
  return waiting > ecn.kmax_bytes ||
         random.Chance(ecn.pmax * static_cast<double>(waiting - ecn.kmin_bytes) /
                       static_cast<double>(ecn.kmax_bytes - ecn.kmin_bytes));
}

}  // namespace

Switches::Port::Port(Switches& owner, int index, const Topology::Port& given, std::uint64_t seed)
    : in(("in" + std::to_string(index)).c_str()),
      out(("out" + std::to_string(index)).c_str()),
      receiver([&owner, index](std::span<const std::byte> frame, bool bad_fcs, Picos time) {
        owner.Accept(index, frame, bad_fcs, time);
      }),
      setup(given),
      statistics{.switch_index = given.switch_index, .name = given.name},
      random(seed) {
  in.bind(receiver);
  out.bind(sender);
}

Switches::Switches(const sc_core::sc_module_name& name, const Topology& topology,
                   std::uint64_t seed, QueueObserver observer)
    : sc_module(name), random_(seed), observer_(std::move(observer)), routes_(topology) {
  for (const Topology::Port& port : topology.ports) {
    if (port.nic && topology.switches.size() > 1) {
      nics_[AsNumber(port.nic->bytes())] = static_cast<int>(ports_.size());
    }
    ports_.push_back(std::make_unique<Port>(*this, static_cast<int>(ports_.size()), port,
                                            random_.At(kFirstMarkingDraw + ports_.size())));
  }
  for (const Topology::Switch& setup : topology.switches) {
    AddSwitch(setup, random_.At(kFirstPathDraw + nodes_.size()));
  }
  SC_METHOD(RunAgenda);
  sensitive << agenda_.event();
}

void Switches::AddSwitch(const Topology::Switch& setup, std::uint64_t path_salt) {
  const PfcOptions& pfc = setup.options.pfc;
  std::size_t ports = 0;
  std::size_t all_headroom = 0;
  for (const auto& port : ports_) {
    if (std::cmp_equal(port->setup.switch_index, nodes_.size())) {
      const std::size_t headroom = SharedBuffer::HeadroomFor(setup.options, port->setup.link);
      port->inlets.fill({.most_headroom = headroom});
      if (pfc.enabled && (!port->setup.outside || pfc.pause_outside)) {
        port->lossless = pfc.priorities;
      }
      ++ports;
      all_headroom += port->lossless.count() * headroom;
    }
  }
  nodes_.push_back({setup, SharedBuffer(setup.options, ports, all_headroom), path_salt});
}

bool Switches::IsQuiet() const {
  return frames_in_motion_ == 0 &&
         std::ranges::all_of(nodes_, [](const Node& node) { return node.buffer.empty(); });
}

void Switches::AddTo(Statistics& statistics) const {
  for (const Node& node : nodes_) {
    statistics.switches.push_back({node.setup.name, node.buffer.size(), node.buffer.most_used()});
  }
  for (const auto& port : ports_) {
    SwitchPortStatistics& counts = statistics.switch_ports.emplace_back(port->statistics);
    counts.frames_dropped =
        counts.drops.port_full + counts.drops.buffer_full + counts.drops.headroom_full;
    statistics.frames_dropped += counts.frames_dropped;
    statistics.frames_marked += counts.frames_marked;
    statistics.pause_frames += counts.pauses_sent + (port->setup.peer ? 0 : counts.pauses_received);
  }
}

void Switches::Plan(Picos time, const Task& task, int rank) {
  frames_in_motion_ += task.step < Step::kEndPause ? 1 : 0;
  agenda_.Add(time, task, rank);
}

void Switches::RunAgenda() {
  agenda_.RunDue([this](const Task& task, Picos now) {
    frames_in_motion_ -= task.step < Step::kEndPause ? 1 : 0;
    Perform(task, now);
  });
}

void Switches::Perform(const Task& task, Picos now) {
  Port& port = *ports_[task.port];
  switch (task.step) {
    case Step::kForward:
      ++port.statistics.frames_in;
      Forward(task.frame, now);
      break;
    case Step::kDiscard:
      ++port.statistics.frames_in;
      ++port.statistics.frames_bad;
      break;
    case Step::kObey:
      ++port.statistics.frames_in;
      ++port.statistics.frames_filtered;
      ++port.statistics.pauses_received;
      Obey(task.port, PauseFrame::Of(task.frame->bytes).value_or(PauseFrame{}), now);
      break;
    case Step::kFinishSending:
      ++port.statistics.frames_out;
      FinishSending(task.port, now);
      break;
    case Step::kEndPause:
      break;
    case Step::kRenewPause:
      for (int priority = 0; priority < kPriorities && now == port.renew_pause_at; ++priority) {
        port.untold[priority] = port.untold[priority] || port.inlets[priority].pausing;
      }
      break;
  }
  // Each step may have given the port something to send, or leave to send it.
  SendNext(task.port, now);
}

void Switches::Accept(int from, std::span<const std::byte> bytes, bool bad_fcs, Picos time) {
  const auto header = EthernetHeader::Of(bytes);
  if (bad_fcs || !header) {
    Plan(time, {Step::kDiscard, from}, 0);
    return;
  }
  Port& port = *ports_[from];
  const int priority = PriorityOf(bytes);
  const auto frame = std::make_shared<Stored>(Stored{.bytes = {bytes.begin(), bytes.end()},
                                                     .header = *header,
                                                     .from = from,
                                                     .priority = priority,
                                                     .lossless = port.lossless[priority]});
  if (PauseFrame::Of(bytes)) {
    Plan(time, {Step::kObey, from, frame}, kObeyRank);
    return;
  }
  if (!port.flood_tags.empty()) {
    frame->flooded = port.flood_tags.front();
    port.flood_tags.pop_front();
  }
  // With a fixed order, senders that run in step would lose the same one's frames every time.
  const auto rank = static_cast<int>(Random(random_.At(from)).At(time.count()) >> 33);
  Plan(time + NodeOf(port).setup.options.latency, {Step::kForward, from, frame}, rank);
}

void Switches::Obey(int from, const PauseFrame& pause, Picos now) {
  Port& port = *ports_[from];
  for (int priority = 0; priority < kPriorities; ++priority) {
    if (const auto& quanta = pause.quanta[priority]; quanta && port.lossless[priority]) {
      const Picos end = now + PauseFrame::TimeOf(*quanta, port.setup.link.gbps);
      port.queues[priority].paused_until = end;
      Plan(end, {Step::kEndPause, from}, kOutputRank);
    }
  }
}

void Switches::Forward(const std::shared_ptr<Stored>& frame, Picos now) {
  Port& from = *ports_[frame->from];
  const EthernetHeader& header = frame->header;
  if (!header.from_group() && !from.setup.peer) {
    Learn(Station(header.vlan, header.source), frame->from);
  }
  const std::optional<int> station = frame->flooded ? std::nullopt : Locate(header);
  if (header.to_neighbour() || station == frame->from) {
    ++from.statistics.frames_filtered;
  } else if (station) {
    Enqueue(PortTowards(*station, *frame), frame, now);
  } else {
    ++from.statistics.frames_flooded;
    frame->flooded = true;
    for (const int to : routes_.Flooded(from.setup.switch_index)) {
      if (to != frame->from) {
        Enqueue(to, frame, now);
      }
    }
  }
}

void Switches::Learn(std::uint64_t station, int port) {
  if (stations_.size() < kMaxStations || stations_.contains(station)) {
    stations_[station] = port;
  }
}

std::optional<int> Switches::Locate(const EthernetHeader& header) const {
  if (const auto learnt = stations_.find(Station(header.vlan, header.destination));
      learnt != stations_.end()) {
    return learnt->second;
  }
  const auto nic = nics_.find(header.destination);
  return nic == nics_.end() ? std::nullopt : std::optional(nic->second);
}

int Switches::PortTowards(int station_port, const Stored& frame) const {
  const int here = ports_[frame.from]->setup.switch_index;
  const int there = ports_[station_port]->setup.switch_index;
  if (here == there) {
    return station_port;
  }
  const std::span<const int> trunks = routes_.Towards(here, there);
  return trunks[FlowHash(frame.bytes, nodes_[here].path_salt) % trunks.size()];
}

void Switches::Enqueue(int to, const std::shared_ptr<Stored>& frame, Picos now) {
  Port& port = *ports_[to];
  SwitchPortStatistics& statistics = port.statistics;
  const bool admitted = Admit(port, *frame);
  if (admitted) {
    Queue& queue = port.queues[frame->priority];
    const std::size_t size = frame->bytes.size();
    ++frame->queues;
    queue.frames.push_back({frame, now});
    queue.bytes += size;
    queue.lossy_bytes += frame->lossless ? 0 : size;
    statistics.queued_bytes += size;
    statistics.max_queued_bytes = std::max(statistics.max_queued_bytes, statistics.queued_bytes);
  }
  observer_({.kind = admitted ? QueueEvent::Kind::kQueued : QueueEvent::Kind::kDropped,
             .port = to,
             .priority = frame->priority,
             .time = Nanos(now),
             .queued_bytes = statistics.queued_bytes,
             .bytes = frame->bytes});
  SendNext(to, now);
}

// Takes room for the frame unless it has some, or counts why there is none.
bool Switches::Admit(Port& to, const Stored& frame) {
  Node& node = NodeOf(to);
  const std::size_t size = frame.bytes.size();
  DropCounts& drops = to.statistics.drops;
  if (const auto& most = node.setup.options.buffer_bytes;
      most && to.statistics.queued_bytes + size > *most) {
    ++drops.port_full;
    return false;
  }
  if (!frame.lossless && !node.buffer.Fits(size, to.queues[frame.priority].lossy_bytes)) {
    ++drops.buffer_full;
    return false;
  }
  if (frame.queues > 0) {
    return true;
  }
  if (!frame.lossless) {
    node.buffer.Take(size);
    return true;
  }
  Port& from = *ports_[frame.from];
  SharedBuffer::Inlet& inlet = from.inlets[frame.priority];
  const bool was_pausing = inlet.pausing;
  const bool taken = node.buffer.Take(inlet, size);
  if (inlet.pausing != was_pausing) {
    from.untold.set(frame.priority);
  }
  from.statistics.max_headroom_bytes =
      std::max<std::uint64_t>(from.statistics.max_headroom_bytes, inlet.headroom);
  drops.headroom_full += taken ? 0 : 1;
  return taken;
}

void Switches::Release(const Stored& frame) {
  Port& from = *ports_[frame.from];
  if (!frame.lossless) {
    NodeOf(from).buffer.Release(frame.bytes.size());
    return;
  }
  SharedBuffer::Inlet& inlet = from.inlets[frame.priority];
  const bool was_pausing = inlet.pausing;
  NodeOf(from).buffer.Release(inlet, frame.bytes.size());
  if (inlet.pausing != was_pausing) {
    from.untold.set(frame.priority);
  }
}

void Switches::SendNext(int to, Picos now) {
  Port& port = *ports_[to];
  if (port.sending) {
    return;
  }
  if (port.untold.any()) {
    SendPause(to, now);
    return;
  }
  Queue* queue = NextQueue(port, now);
  if (queue == nullptr) {
    return;
  }
  const auto [frame, since] = std::move(queue->frames.front());
  queue->frames.pop_front();
  queue->bytes -= frame->bytes.size();
  if (frame->priority != kUrgentPriority) {
    port.turn = std::max(port.turn, queue->next_turn);
    queue->next_turn = port.turn + frame->bytes.size() + kFrameOverheadBytes;
  }

  const bool marked = DrawMark(NodeOf(port).setup.options.ecn, queue->bytes, port.random) &&
                      EcnOf(frame->bytes) == Ecn::kCapable;
  if (marked) {
    port.marked_copy = frame->bytes;
    MarkCongested(port.marked_copy);
  }
  if (port.setup.peer) {
    ports_[*port.setup.peer]->flood_tags.push_back(frame->flooded);
  }
  port.sending = {frame, now - since, marked};
  Transmit(to, marked ? port.marked_copy : frame->bytes, now);
}

Switches::Queue* Switches::NextQueue(Port& port, Picos now) {
  const auto is_ready = [now](const Queue& queue) {
    return queue.bytes > 0 && queue.paused_until <= now;
  };
  if (is_ready(port.queues[kUrgentPriority])) {
    return &port.queues[kUrgentPriority];
  }
  Queue* next = nullptr;
  for (Queue& queue : port.queues) {
    if (is_ready(queue) && (next == nullptr || queue.next_turn < next->next_turn)) {
      next = &queue;
    }
  }
  return next;
}

// It renews every pause that is in force, so that one timer serves them all.
void Switches::SendPause(int to, Picos now) {
  Port& port = *ports_[to];
  PauseFrame pause;
  for (int priority = 0; priority < kPriorities; ++priority) {
    if (port.inlets[priority].pausing) {
      pause.quanta[priority] = PauseFrame::kLongest;
    } else if (port.untold[priority]) {
      pause.quanta[priority] = 0;
    }
  }
  if (std::ranges::any_of(port.inlets, &SharedBuffer::Inlet::pausing)) {
    port.renew_pause_at = now + PauseFrame::TimeOf(PauseFrame::kLongest, port.setup.link.gbps) / 2;
    Plan(port.renew_pause_at, {Step::kRenewPause, to}, kOutputRank);
  }
  port.untold.reset();
  port.sending = Sending{};
  auto bytes = pause.Bytes(kFirstPortMac + to);
  Transmit(to, bytes, now);
}

void Switches::Transmit(int to, std::span<std::byte> bytes, Picos now) {
  Port& port = *ports_[to];
  const Picos sent = now + FrameTime(bytes.size(), port.setup.link.gbps);
  if (port.out.size() != 0) {
    port.sender.Send(*port.out[0], bytes, /*bad_fcs=*/false, sent);
  }
  Plan(sent, {Step::kFinishSending, to}, kOutputRank);
}

void Switches::FinishSending(int to, Picos now) {
  Port& port = *ports_[to];
  const auto [frame, waited, marked] = std::exchange(port.sending, {}).value_or(Sending{});
  if (!frame) {
    ++port.statistics.pauses_sent;
    return;
  }
  port.statistics.frames_marked += marked ? 1 : 0;
  port.statistics.queued_bytes -= frame->bytes.size();
  port.queues[frame->priority].lossy_bytes -= frame->lossless ? 0 : frame->bytes.size();
  observer_({.kind = QueueEvent::Kind::kSent,
             .port = to,
             .priority = frame->priority,
             .time = Nanos(now),
             .queued_bytes = port.statistics.queued_bytes,
             .marked = marked,
             .waited = Nanos(waited),
             .bytes = marked ? port.marked_copy : frame->bytes});
  if (--frame->queues == 0) {
    Release(*frame);
    SendNext(frame->from, now);
  }
}

}  // namespace skerry::sim
