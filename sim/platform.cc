#include "sim/platform.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "sim/base/random.h"
#include "sim/base/transport.h"
#include "sim/nic/cycle.h"
#include "sim/setup/defaults.h"

namespace skerry::sim {
namespace {

constexpr std::uint64_t kDmaFaultsKept = 64;

// Each source of chance has a seed of its own, so that none disturbs another's draws.
enum SeedUse : std::uint8_t { kLinkSeed, kNicSeed, kHostSeed, kSeedUses };

std::uint64_t SeedFor(std::uint64_t seed, SeedUse use, int nic = 0) {
  return Random(seed).At(static_cast<std::uint64_t>(nic) * kSeedUses + use);
}

// The stations are the NICs and then the outside ports. Station n has end n, and switch port n the
// nth end behind the stations'.
Links::Layout LayoutOf(const FabricOptions& options, const std::vector<NicIdentity>& identities) {
  const int stations = options.nics + options.outside_ports;
  const Topology topology = TopologyOf(options, identities);
  Links::Layout layout{.nics = stations};
  if (topology.ports.empty()) {
    layout.cables.push_back({0, 1, identities[0].link});
  }
  for (int index = 0; std::cmp_less(index, topology.ports.size()); ++index) {
    if (const Topology::Port& port = topology.ports[index]; !port.peer) {
      layout.cables.push_back({index, stations + index, port.link});
    } else if (index < *port.peer) {
      layout.cables.push_back({stations + index, stations + *port.peer, port.link});
    }
  }
  return layout;
}

void AddTo(Statistics& total, const PortStatistics& port) {
  total.frames_sent += port.sent.frames;
  total.frames_lost += port.frames_lost;
  total.frames_corrupted += port.frames_corrupted;
  total.frames_duplicated += port.frames_duplicated;
  total.frames_delayed += port.frames_delayed;
  total.frames_overrun += port.frames_overrun;
  total.dma_faults += port.dma_faults;
}

}  // namespace

// No NIC's name has a colon, so none can clash with these modules'.
Platform::Node::Node(const std::string& name, NicOptions nic_options, Host::Options host_options)
    : nic(name.c_str(), std::move(nic_options)),
      host((name + ":host").c_str(), std::move(host_options)),
      interrupt((name + ":interrupt").c_str()) {
  host.control.bind(nic.control);
  nic.dma.bind(host.dma);
  nic.interrupt.bind(interrupt);
  host.interrupt.bind(interrupt);
}

Result<std::unique_ptr<Platform>> Platform::Create(const FabricOptions& options,
                                                   const std::vector<NicIdentity>& identities,
                                                   const Playback& playback) {
  SKERRY_ASSIGN_OR_RETURN(auto files, RunFiles::Create(options, identities, playback.file));
  std::unique_ptr<Platform> platform(new Platform(options, identities, std::move(files)));
  for (const NicIdentity& identity : identities) {
    platform->AddNode(options, identity, playback);
  }
  for (int port = 0; port < options.outside_ports; ++port) {
    platform->AddOutsidePort(options);
  }
  if (SwitchOf(options)) {
    platform->AddSwitches(options, TopologyOf(options, identities));
  }
  return platform;
}

Platform::Platform(const FabricOptions& options, const std::vector<NicIdentity>& identities,
                   std::unique_ptr<RunFiles> files)
    : files_(std::move(files)),
      links_(":links", LayoutOf(options, identities), SeedFor(options.seed, kLinkSeed),
             [this](const Frame& frame, const Fate& fate) { OnFrame(frame, fate); }) {}

Platform::~Platform() { (void)CloseFiles(); }

void Platform::AddNode(const FabricOptions& options, const NicIdentity& identity,
                       const Playback& playback) {
  const int index = static_cast<int>(nodes_.size());
  NicOptions nic_options{.max_reads = options.pcie.max_reads,
                         .max_writes = options.pcie.max_writes,
                         .link_gbps = identity.link.gbps,
                         .hostile = options.hostile,
                         .seed = SeedFor(options.seed, kNicSeed, index),
                         .skip_idle = options.skip_idle,
                         .lookahead = Nanos(kLookahead),
                         .waveform = files_->WaveformOf(identity),
                         .time_model = options.time_model,
                         .on_failure = std::bind_front(&Platform::OnFailure, this, index)};
  if (IsWatched(options)) {
    nic_options.on_cycle = [this, index](const Cycle& cycle) { files_->OnCycle(index, cycle); };
  }
  Host::Options host_options{.pcie = options.pcie,
                             .on_dma = [this, index](const DmaEvent& e) { OnDma(index, e); },
                             .on_news = [this] { Announce(kHostNews); },
                             .on_answer = DmaHookOf(index, playback),
                             .has_memory = !playback.answer_dma};
  if (options.hostile) {
    host_options.hostile_seed = SeedFor(options.seed, kHostSeed, index);
  }
  nodes_.push_back(
      std::make_unique<Node>(identity.name, std::move(nic_options), std::move(host_options)));
  nodes_.back()->nic.transmit.bind(links_.from(index));
  links_.to(index).bind(nodes_.back()->nic.receive);
  links_.set_faults(index, identity.faults);
}

Host::DmaHook Platform::DmaHookOf(int nic, const Playback& playback) {
  if (playback.answer_dma) {
    return std::bind_front(playback.answer_dma, nic);
  }
  if (!files_->recording()) {
    return nullptr;
  }
  return [this, nic](DeviceAddress address, std::span<std::byte> data, DmaEvent::Outcome outcome) {
    if (!data.empty() || outcome != DmaEvent::Outcome::kOk) {
      files_->Record(nic, recording::DmaRecord{address, outcome, data});
    }
  };
}

void Platform::AddOutsidePort(const FabricOptions& options) {
  const auto index = static_cast<int>(outside_ports_.size());
  const auto on_frame = [this, index](std::span<const std::byte> frame) {
    if (const auto listener = outside_listener_) {
      (*listener)(index, frame);
    }
    Announce(kFrameSent);
  };
  OutsidePort& port = *outside_ports_.emplace_back(
      std::make_unique<OutsidePort>(OutsidePortName(index).c_str(), options.link.gbps, on_frame));
  const int end = options.nics + index;
  port.out.bind(links_.from(end));
  links_.to(end).bind(port.in);
  links_.set_faults(end, options.faults);
}

void Platform::set_outside_listener(OutsideListener listener) {
  outside_listener_ =
      listener ? std::make_shared<const OutsideListener>(std::move(listener)) : nullptr;
}

void Platform::AddSwitches(const FabricOptions& options, const Topology& topology) {
  const auto on_queue = [this](const QueueEvent& event) {
    for (const QueueObserver& observer : queue_observers_) {
      observer(event);
    }
  };
  switches_ = std::make_unique<Switches>(":switches", topology, SeedFor(options.seed, kLinkSeed, 1),
                                         on_queue);
  const int stations = options.nics + options.outside_ports;
  for (int port = 0; std::cmp_less(port, topology.ports.size()); ++port) {
    links_.to(stations + port).bind(switches_->in(port));
    switches_->out(port).bind(links_.from(stations + port));
  }
}

void Platform::WriteRegister(int nic, std::uint32_t offset, std::uint32_t value) {
  files_->Record(nic, recording::RegisterRecord{.write = true, .offset = offset, .value = value});
  host(nic).WriteRegister(offset, value);
}

void Platform::ReadRegister(int nic, std::uint32_t offset, std::optional<std::uint32_t>& value) {
  files_->Record(nic, recording::RegisterRecord{.offset = offset});
  host(nic).ReadRegister(offset, value);
}

void Platform::Send(int station, std::span<const std::byte> frame, bool bad_fcs) {
  files_->Record(station, recording::FrameRecord{bad_fcs, frame});
  if (const int port = station - static_cast<int>(nodes_.size()); port >= 0) {
    outside_port(port).Send(frame);
  } else {
    links_.Inject(station, frame, bad_fcs);
  }
}

void Platform::EnableMac(int nic, bool transmit, bool receive) {
  files_->Record(nic, recording::MacRecord{transmit, receive});
  links_.Enable(nic, {.transmit = transmit, .receive = receive});
}

void Platform::RunTo(Picos time, unsigned wanted) {
  wanted_ = wanted;
  running_ = true;
  try {
    sc_core::sc_start(ToScTime(time - KernelTime()));
  } catch (const sc_core::sc_report& report) {
    // SystemC turns whatever a callback throws into a report, and cannot go on.
    failure_ = report.get_msg();
  }
  running_ = false;
  if (files_->recording() && !failure_) {
    files_->Pause(IsQuiet());
  }
}

void Platform::Announce(News news) {
  if ((wanted_ & news) != 0) {
    wanted_ = kNoNews;
    Pause();
  }
}

void Platform::Pause() {
  happened_before_ = KernelTime() + Picos{1};
  sc_core::sc_pause();
}

void Platform::OnFailure(int nic, const std::string& message) {
  if (!failure_) {
    failure_ = message;
    files_->OnFailure(nic);
    Pause();
  }
}

void Platform::OnFrame(const Frame& frame, const Fate& fate) {
  files_->OnFrame(frame, fate);
  for (const FrameObserver& observer : frame_observers_) {
    observer(frame, fate);
  }
  Announce(kFrameSent);
}

void Platform::OnDma(int nic, DmaEvent event) {
  event.nic = nic;
  if (event.outcome != DmaEvent::Outcome::kOk && ++nodes_[nic]->dma_faults <= kDmaFaultsKept) {
    dma_faults_.push_back(event);
  }
  for (const DmaObserver& observer : dma_observers_) {
    observer(event);
  }
  if (event.write) {
    ++dma_writes_;
    Announce(kMemoryChanged);
  }
}

bool Platform::IsQuiet() const {
  return links_.IsQuiet() && (!switches_ || switches_->IsQuiet()) &&
         std::all_of(nodes_.begin(), nodes_.end(),
                     [](const auto& node) { return node->host.IsQuiet() && node->nic.IsQuiet(); });
}

Picos Platform::NextTimer() const {
  Picos first = kNever;
  for (const auto& node : nodes_) {
    first = std::min<Picos>(first, node->nic.NextTimer());
  }
  return first;
}

std::uint64_t Platform::interrupts_raised() const {
  std::uint64_t total = 0;
  for (const auto& node : nodes_) {
    total += node->host.interrupts_raised();
  }
  return total;
}

Statistics Platform::statistics() const {
  Statistics total;
  const auto cycles = static_cast<std::uint64_t>(KernelTime() / kClockPeriod);
  for (const auto& node : nodes_) {
    const NicStatistics nic = node->nic.statistics();
    total.cycles_evaluated += nic.cycles_evaluated;
    total.cycles_skipped += cycles - std::min(cycles, nic.cycles_evaluated);
    total.model_time += nic.model_time;
    PortStatistics port = links_.statistics(static_cast<int>(total.nics.size()));
    port.frames_overrun = nic.frames_overrun;
    port.dma_faults = node->dma_faults;
    port.busy = static_cast<std::int64_t>(nic.cycles_busy) * kClockPeriod;
    AddTo(total, total.nics.emplace_back(port));
  }
  for (std::size_t port = 0; port < outside_ports_.size(); ++port) {
    const auto end = static_cast<int>(nodes_.size() + port);
    AddTo(total, total.outside_ports.emplace_back(links_.statistics(end)));
  }
  if (switches_) {
    switches_->AddTo(total);
  }
  files_->AddTo(total);
  return total;
}

Result<void> Platform::CloseFiles() {
  return files_->Close(std::max(KernelTime(), happened_before_), failure_);
}

}  // namespace skerry::sim
