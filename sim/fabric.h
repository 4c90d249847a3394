#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "driver/bus.h"
#include "driver/result.h"
#include "sim/events.h"
#include "sim/options.h"

namespace skerry::sim {

// What a NIC should be called. Whoever opens its Bus programs these addresses into it.
struct NicIdentity {
  std::string name;                   // skerry<n>
  std::array<std::uint8_t, 6> mac{};  // 02:53:4b:00:00:(n+1)
  std::array<std::uint8_t, 4> ip{};   // 127.77.0.(n+1)
};

// Totals over all NICs since power-up.
struct Statistics {
  std::uint64_t cycles_evaluated = 0;
  std::uint64_t cycles_skipped = 0;
  std::uint64_t frames_sent = 0;  // By NICs, lost ones too.
  std::uint64_t frames_lost = 0;
  std::uint64_t frames_corrupted = 0;
  std::uint64_t frames_duplicated = 0;
  std::uint64_t frames_delayed = 0;  // Reordered ones too.
  std::uint64_t frames_overrun = 0;  // Dropped by a MAC that had thousands waiting.
  std::uint64_t dma_faults = 0;      // Every outcome but kOk.
  // Wall-clock time in Verilated code. Zero without FabricOptions::time_model.
  std::chrono::nanoseconds model_time{0};
  // When the waveform reached WaveOptions::max_cycles, if it did.
  std::optional<Time> wave_cut_at;
};

// Simulated NICs, each with a host, and the link between them. Time passes only inside the Run
// calls and the waits of a bus. Every call is thread-safe; with one thread, a run is a pure
// function of the options and the calls. A process may hold several fabrics.
class Fabric {
 public:
  // Powers the NICs up and waits until they are idle. Fails with kInvalidArgument for a bad option,
  // and with kIo when the capture or the waveform cannot be created.
  static Result<std::unique_ptr<Fabric>> Create(const FabricOptions& options = {});

  Fabric(const Fabric&) = delete;
  Fabric& operator=(const Fabric&) = delete;
  ~Fabric();

  int nics() const;
  // Valid as long as the fabric. Both throw std::out_of_range for a NIC that does not exist.
  Bus& bus(int nic);
  const NicIdentity& identity(int nic) const;

  Time Now() const;
  void RunFor(Time duration);
  // Tries `done` now, and after every frame, DMA write and interrupt. False if time ran out.
  bool RunUntil(const std::function<bool()>& done, Time timeout);
  // Runs until nothing is in flight and every NIC is idle, though its timers may be running. False
  // if time ran out.
  bool RunUntilIdle(Time timeout);

  // Queues a frame of 1 to 65,535 bytes, without FCS, for a NIC's receiver. It arrives as it is, at
  // line rate after those injected before it. It is captured and observed, but spared every fault.
  Result<void> Inject(int nic, std::span<const std::byte> frame, bool bad_fcs = false);

  Result<void> SetFaults(const LinkFaults& faults);
  // The script sees each frame that a NIC sends with the fate drawn for it, and may change that
  // fate. It replaces any earlier script; null removes it.
  void SetScript(FrameScript script);
  // Observers add up, and stay for the fabric's life.
  void ObserveFrames(FrameObserver observer);
  void ObserveDma(DmaObserver observer);

  // The first 64 accesses of each NIC whose outcome was not kOk.
  std::vector<DmaEvent> dma_faults() const;
  Statistics statistics() const;

  // Completes the capture and the waveform, as destruction does, and reports what went wrong: a
  // failure of the run (kDeviceFailure) or of a file (kIo). The fabric runs on, unrecorded.
  Result<void> Finish();

 private:
  class Impl;
  explicit Fabric(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace skerry::sim
