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

// Why a switch dropped frames.
struct DropCounts {
  std::uint64_t port_full = 0;      // SwitchOptions::buffer_bytes.
  std::uint64_t buffer_full = 0;    // The queue had taken its share of the shared buffer.
  std::uint64_t headroom_full = 0;  // The sender went on for too long after a pause.
};

struct SwitchPortStatistics {
  int switch_index = 0;  // In Statistics::switches.
  // Of what it leads to: a NIC, an outside port or a switch. The second trunk to "a" is "a#2".
  std::string name{};
  // Of the frames that came in:
  std::uint64_t frames_in = 0;
  std::uint64_t frames_flooded = 0;   // Sent to every other port.
  std::uint64_t frames_filtered = 0;  // For this same port, or for the switch itself.
  std::uint64_t frames_bad = 0;       // With a wrong FCS, or without a whole header.
  std::uint64_t pauses_received = 0;  // Those that end a pause too.
  // Of those that were to go out:
  std::uint64_t frames_out = 0;  // With the switch's own pause frames.
  std::uint64_t frames_marked = 0;
  std::uint64_t frames_dropped = 0;  // The sum of `drops`.
  DropCounts drops{};
  std::uint64_t pauses_sent = 0;   // Those that end a pause too.
  std::uint64_t queued_bytes = 0;  // Now, of all priorities, with the frame on its way out.
  std::uint64_t max_queued_bytes = 0;
  std::uint64_t max_headroom_bytes = 0;  // Most that one priority from this port took of it.
};

struct SwitchStatistics {
  std::string name{};
  std::uint64_t buffer_bytes = 0;  // Shared, with the headroom.
  std::uint64_t max_buffered_bytes = 0;
};

// Where a WaveTrigger fired.
struct TriggerHit {
  int nic = 0;
  Time time{0};
  std::string what{};  // Such as "sends a NAK for PSN 7 to QP 17".
};

// Since power-up. The plain counts are totals over the whole fabric.
struct Statistics : FaultCounts {
  std::uint64_t cycles_evaluated = 0;
  std::uint64_t cycles_skipped = 0;
  std::uint64_t frames_sent = 0;
  std::uint64_t frames_overrun = 0;
  std::uint64_t frames_dropped = 0;  // By switches, for want of room.
  std::uint64_t frames_marked = 0;   // By switches, as having met congestion.
  std::uint64_t pause_frames = 0;    // That switches sent and received; on a trunk, counted once.
  std::uint64_t dma_faults = 0;
  // Wall-clock time in Verilated code. Zero without FabricOptions::time_model.
  std::chrono::nanoseconds model_time{0};
  // When the waveform reached WaveOptions::max_cycles, if it did.
  std::optional<Time> wave_cut_at;
  std::optional<TriggerHit> wave_trigger;

  std::vector<PortStatistics> nics;
  std::vector<PortStatistics> outside_ports;  // As the stations outside see them.
  // The NICs' ports, the outside ones, and then both ends of each trunk. Empty without a switch.
  std::vector<SwitchPortStatistics> switch_ports;
  std::vector<SwitchStatistics> switches;
};

}  // namespace skerry::sim
