#include "sim/nic/nic.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "sim/base/agenda.h"
#include "sim/base/frame_sockets.h"
#include "sim/base/picos.h"
#include "sim/base/transport.h"
#include "sim/nic/axi_checker.h"
#include "sim/nic/control_target.h"
#include "sim/nic/cycle.h"
#include "sim/nic/dma_bridge.h"
#include "sim/nic/dma_initiator.h"
#include "sim/nic/engine.h"
#include "sim/nic/hostility.h"
#include "sim/nic/mac.h"
#include "sim/nic/waveform.h"

namespace skerry::sim {
namespace {

constexpr Picos kPeriod = kClockPeriod;
constexpr Picos kResetLength = 8 * kPeriod;

// SystemC keeps a cancelled notification until its time, so long sleeps are taken in pieces.
constexpr Picos kLongSleep{1'000'000};
constexpr Picos kLongestSleep{1'000'000'000};

// More than a NIC runs ahead, so that being quiet does not depend on how far it has.
constexpr Picos kQuietMargin = kLookahead + 2 * kPeriod;

constexpr Picos EdgeAtOrAfter(Picos time) {
  return (time + kPeriod - Picos{1}) / kPeriod * kPeriod;
}

bool OffersAnything(const Outputs& out) {
  return out.aw.valid || out.w.valid || out.ar.valid || out.tx.valid || out.control.b.valid ||
         out.control.r.valid;
}

}  // namespace

class Nic::Core : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Core);
  Core(const sc_core::sc_module_name& name, Nic& nic, NicOptions options);

  bool IsQuiet() const;
  Picos NextTimer() const;
  NicStatistics statistics() const;

 private:
  void Run();
  void RunCycles(Picos now);
  void RunHalfCycle(Picos now);
  bool BeginCycle(Picos edge);
  void EndCycle();
  template <typename Step>
  void InModel(Step step);

  Picos NextInput() const;
  Picos NextNeededEdge() const;
  void WakeBy(Picos time);
  void Sleep(Picos now);

  void SendWaitingDma() { dma_.SendWaiting(); }
  void SendRegisterResponses() { control_.SendResponses(); }
  void DriveInterrupt();
  void Fail(const std::string& what);

  Nic& nic_;
  const NicOptions options_;
  Engine engine_;
  Cycle cycle_;
  NicStatistics statistics_;

  ControlTarget control_{nic_.control, [this](Picos time) { WakeBy(time); }};
  DmaInitiator dma_{nic_.dma, [this](Picos time) { WakeBy(time); }};
  ReadBridge reads_{dma_, options_.max_reads};
  WriteBridge writes_{dma_, options_.max_writes};
  FrameSender sender_;
  MacTransmitter transmitter_{[this](std::span<std::byte> frame, Picos time) {
                                sender_.Send(*nic_.transmit[0], frame, /*bad_fcs=*/false, time);
                              },
                              options_.link_gbps};
  MacReceiver mac_receiver_;
  FrameReceiver receiver_{[this](std::span<const std::byte> frame, bool bad_fcs, Picos time) {
    mac_receiver_.Add(frame, bad_fcs, time);
    WakeBy(time);
  }};
  AxiChecker checker_;
  Hostility hostility_{options_.seed};

  bool interrupt_level_ = false;
  Agenda<bool> interrupt_changes_;

  Picos next_edge_{0};  // Every earlier cycle has been evaluated or skipped.
  Picos last_needed_edge_{0};
  bool mid_cycle_ = false;
  bool running_ = false;
  bool failed_ = false;
  Picos tick_at_{0};
  sc_core::sc_event tick_;
  sc_core::sc_event alarm_;
};

Nic::Core::Core(const sc_core::sc_module_name& name, Nic& nic, NicOptions options)
    : sc_module(name),
      nic_(nic),
      options_(std::move(options)),
      engine_(nic.name(), options_.hostile ? std::optional(options_.seed) : std::nullopt,
              options_.waveform != nullptr ? &options_.waveform->context() : nullptr) {
  if (sc_core::sc_get_time_resolution() != sc_core::sc_time(1, sc_core::SC_PS)) {
    SC_REPORT_ERROR("skerry/nic", "the time resolution must be 1 ps");
  }
  nic_.transmit.bind(sender_);
  nic_.receive.bind(receiver_);

  SC_METHOD(Run);
  sensitive << tick_ << alarm_;
  SC_METHOD(SendWaitingDma);
  sensitive << dma_.request_taken();
  SC_METHOD(SendRegisterResponses);
  sensitive << control_.response_taken();
  SC_METHOD(DriveInterrupt);
  sensitive << interrupt_changes_.event();
}

void Nic::Core::Run() {
  const Picos now = KernelTime();
  if (tick_at_ <= now) {
    tick_at_ = kNever;
  }
  running_ = true;
  if (mid_cycle_ || (options_.waveform != nullptr &&
                     options_.waveform->Wants(now, now + options_.lookahead + kPeriod))) {
    RunHalfCycle(now);
  } else {
    RunCycles(now);
  }
  running_ = false;
  Sleep(now);
}

void Nic::Core::RunCycles(Picos now) {
  const Picos horizon = now + std::max<Picos>(options_.lookahead, Picos{1});
  for (Picos edge = std::max(next_edge_, EdgeAtOrAfter(now)); edge < horizon && BeginCycle(edge);
       edge += kPeriod) {
    EndCycle();
  }
}

// The NICs of one waveform must keep in step, and show both levels of the clock.
void Nic::Core::RunHalfCycle(Picos now) {
  if (mid_cycle_ && now == cycle_.time + kPeriod / 2) {
    options_.waveform->WillChange(now);
    mid_cycle_ = false;
    EndCycle();
  } else if (!mid_cycle_ && now >= next_edge_ && now == EdgeAtOrAfter(now)) {
    mid_cycle_ = BeginCycle(now);
  }
}

template <typename Step>
void Nic::Core::InModel(Step step) {
  if (!options_.time_model) {
    step();
    return;
  }
  const auto start = std::chrono::steady_clock::now();
  step();
  statistics_.model_time += std::chrono::steady_clock::now() - start;
}

bool Nic::Core::BeginCycle(Picos edge) {
  const bool needed = NextNeededEdge() <= edge;
  if (failed_ || (!needed && options_.skip_idle)) {
    return false;
  }
  last_needed_edge_ = needed ? edge : last_needed_edge_;
  next_edge_ = edge + kPeriod;
  ++statistics_.cycles_evaluated;
  statistics_.cycles_busy += needed ? 1 : 0;

  cycle_.time = edge;
  cycle_.in.time_ns = static_cast<std::uint64_t>(Nanos(edge).count());
  cycle_.in.in_reset = edge < kResetLength;
  if (!cycle_.in.in_reset) {
    if (options_.hostile) {
      hostility_.ChooseStalls(cycle_);
    }
    control_.port().Step(cycle_);
    reads_.Step(cycle_);
    writes_.Step(cycle_);
    transmitter_.Step(cycle_);
    mac_receiver_.Step(cycle_);
    checker_.Check(cycle_);
    if (options_.hostile) {
      hostility_.AddNoise(cycle_);
    }
    if (options_.on_cycle) {
      options_.on_cycle(cycle_);
    }
  }

  if (options_.waveform != nullptr) {
    options_.waveform->WillChange(edge);
  }
  InModel([this] { engine_.LowerClock(cycle_.in); });
  if (!cycle_.violation.empty()) {
    Fail(cycle_.violation);
  }
  return !failed_;
}

void Nic::Core::EndCycle() {
  InModel([this] { engine_.RaiseClock(cycle_.out); });
  if (engine_.failed()) {
    Fail(engine_.failure());
  } else if (cycle_.out.irq != interrupt_level_ && !cycle_.in.in_reset) {
    interrupt_level_ = cycle_.out.irq;
    interrupt_changes_.Add(next_edge_, interrupt_level_);
  }
}

Picos Nic::Core::NextInput() const {
  return std::min({control_.port().NextWork(), reads_.NextWork(), writes_.NextWork(),
                   mac_receiver_.NextWork()});
}

Picos Nic::Core::NextTimer() const {
  const auto limit = static_cast<std::uint64_t>(Nanos(kNever).count());
  return cycle_.out.wake_at_ns > limit ? kNever : Time(cycle_.out.wake_at_ns);
}

Picos Nic::Core::NextNeededEdge() const {
  if (!cycle_.out.idle || cycle_.in.in_reset || OffersAnything(cycle_.out)) {
    return next_edge_;
  }
  return std::max(next_edge_, EdgeAtOrAfter(std::min(NextInput(), NextTimer())));
}

void Nic::Core::WakeBy(Picos time) {
  if (running_ || failed_ || time >= tick_at_) {
    return;
  }
  tick_at_ = std::min(tick_at_, std::max(next_edge_, EdgeAtOrAfter(time)));
  tick_.notify(ToScTime(tick_at_ - KernelTime()));
}

void Nic::Core::Sleep(Picos now) {
  if (failed_) {
    return;
  }
  Picos wake = options_.skip_idle ? NextNeededEdge() : next_edge_;
  wake = mid_cycle_ ? cycle_.time + kPeriod / 2 : std::max(wake, EdgeAtOrAfter(now));
  if (wake - now < kLongSleep) {
    tick_at_ = std::min(tick_at_, wake);
    tick_.notify(ToScTime(tick_at_ - now));
  } else if (wake < kNever) {
    alarm_.notify(ToScTime(std::min(wake - now, kLongestSleep)));
  }
}

void Nic::Core::DriveInterrupt() {
  interrupt_changes_.RunDue([this](bool level, Picos /*now*/) { nic_.interrupt.write(level); });
}

void Nic::Core::Fail(const std::string& what) {
  failed_ = true;
  const std::string message =
      std::string(nic_.name()) + " at " + std::to_string(cycle_.in.time_ns) + " ns: " + what;
  if (options_.on_failure) {
    options_.on_failure(message);
  } else {
    SC_REPORT_ERROR("skerry/nic", message.c_str());
  }
}

bool Nic::Core::IsQuiet() const {
  const Picos now = KernelTime();
  return last_needed_edge_ + kQuietMargin < now && NextInput() == kNever &&
         NextNeededEdge() > now + kQuietMargin;
}

NicStatistics Nic::Core::statistics() const {
  NicStatistics statistics = statistics_;
  statistics.frames_overrun = mac_receiver_.overruns();
  return statistics;
}

Nic::Nic(const sc_core::sc_module_name& name, NicOptions options)
    : sc_module(name), core_(std::make_unique<Core>("core", *this, std::move(options))) {}

Nic::~Nic() = default;

bool Nic::IsQuiet() const { return core_->IsQuiet(); }
Time Nic::NextTimer() const { return Nanos(core_->NextTimer()); }
NicStatistics Nic::statistics() const { return core_->statistics(); }

}  // namespace skerry::sim
