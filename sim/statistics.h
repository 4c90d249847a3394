#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/options.h"

namespace skerry::sim {

// The frames that went one way through a NIC's port. Those that loop back inside it do not count.
struct Traffic {
  std::uint64_t frames = 0;
  std::uint64_t bytes = 0;  // With their headers, and without the FCS.
  Time first{0};            // When the first frame's first bit passed,
  Time last{0};             // and the last one's last.
};

// What became of the frames that NICs sent. A lost frame counts as nothing else.
struct FaultCounts {
  std::uint64_t frames_lost = 0;
  std::uint64_t frames_corrupted = 0;
  std::uint64_t frames_duplicated = 0;
  std::uint64_t frames_delayed = 0;  // Reordered ones too.
};

struct PortStatistics : FaultCounts {
  Traffic sent;                      // Lost frames too.
  Traffic received;                  // Injected frames too.
  std::uint64_t frames_overrun = 0;  // Dropped by a MAC that had thousands waiting.
  std::uint64_t dma_faults = 0;      // Every outcome but kOk.
  Time busy{0};                      // The cycles in which the NIC was not idle.
};

struct SwitchPortStatistics {
  // Of the frames that came in:
  std::uint64_t frames_in = 0;
  std::uint64_t frames_flooded = 0;   // Sent to every other port.
  std::uint64_t frames_filtered = 0;  // For this same port, or for the switch itself.
  std::uint64_t frames_bad = 0;       // With a wrong FCS, or without a whole header.
  // Of those that were to go out:
  std::uint64_t frames_out = 0;
  std::uint64_t frames_dropped = 0;  // The buffer was full.
  std::uint64_t max_queued_bytes = 0;
};

// Where a WaveTrigger fired.
struct TriggerHit {
  int nic = 0;
  Time time{0};
  std::string what{};  // Such as "sends a NAK for PSN 7 to QP 17".
};

// Since power-up. The plain counts are totals over all NICs and outside ports.
struct Statistics : FaultCounts {
  std::uint64_t cycles_evaluated = 0;
  std::uint64_t cycles_skipped = 0;
  std::uint64_t frames_sent = 0;
  std::uint64_t frames_overrun = 0;
  std::uint64_t frames_dropped = 0;  // By the switch, for want of room.
  std::uint64_t dma_faults = 0;
  // Wall-clock time in Verilated code. Zero without FabricOptions::time_model.
  std::chrono::nanoseconds model_time{0};
  // When the waveform reached WaveOptions::max_cycles, if it did.
  std::optional<Time> wave_cut_at;
  std::optional<TriggerHit> wave_trigger;

  std::vector<PortStatistics> nics;
  std::vector<PortStatistics> outside_ports;  // As the stations outside see them.
  // The NICs' ports, and then the outside ones. Empty without a switch.
  std::vector<SwitchPortStatistics> switch_ports;
};

}  // namespace skerry::sim
