#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/address.h"

namespace skerry::sim {

class Probe;

// Simulated time, since power-up or between two moments. It is also the time of each NIC's Bus.
using Time = std::chrono::nanoseconds;

inline constexpr Time kClockPeriod{4};
inline constexpr int kMaxNics = 64;
inline constexpr int kMaxOutsidePorts = 64;
inline constexpr int kMaxSwitches = 64;
inline constexpr int kMaxTrunks = 256;

// The path between a NIC and host memory. The defaults are the reference platform. Time on the
// link, and waiting for it, add to the latencies.
struct PcieOptions {
  double gbps = 126;           // Each way.
  Time register_latency{250};  // Each way; interrupts take as long.
  Time read_latency{500};      // From a DMA read to its data.
  Time write_latency{250};     // From a DMA write until it lands and is answered.
  int max_reads = 64;          // AXI bursts outstanding.
  int max_writes = 64;

  // A host far slower than the Ethernet link.
  static PcieOptions Slow() {
    return {.gbps = 16,
            .read_latency = Time{3000},
            .write_latency = Time{1500},
            .max_reads = 8,
            .max_writes = 8};
  }
};

// The chance, from 0 to 1, that each fault strikes a frame.
struct LinkFaults {
  double loss = 0;
  double corruption = 0;  // One bit flips. Half of these frames still pass the FCS check.
  double duplication = 0;
  double reordering = 0;  // The frame is held up, and later ones overtake it.
  double delay = 0;       // The frame is held up, and later ones queue behind it.
  Time max_delay{2000};   // A frame is held for a random time up to this.
};

// A NIC's cable. One between two NICs has the lower of their rates and the longer of their delays.
struct LinkOptions {
  double gbps = 100;
  Time latency{10};  // Each way.
};

// A frame that may be marked is, as it leaves, by the bytes of its priority that wait behind it:
// never up to Kmin, with a chance that rises to Pmax at Kmax, and always beyond.
struct EcnOptions {
  bool enabled = true;
  std::size_t kmin_bytes = 100'000;
  std::size_t kmax_bytes = 400'000;
  double pmax = 0.2;
};

// Priority flow control (802.1Qbb). The sizes count what the switch holds of one priority that came
// in through one port.
struct PfcOptions {
  bool enabled = true;
  std::uint8_t priorities = 0xBF;  // A bit for each that is paused and obeys pauses: all but 6.
  // Beyond it the sender is paused. None: an eighth of the shared buffer that is free just then.
  std::optional<std::size_t> xoff_bytes{};
  std::optional<std::size_t> xon_bytes{};  // It resumes at this. None: up to 16 KiB below XOFF.
  // Set aside for what still arrives after a pause. None: enough for the port's cable and a NIC.
  std::optional<std::size_t> headroom_bytes{};
  bool pause_outside = false;  // Without it, frames from outside ports are dropped instead.
};

// A learning switch that stores each frame and then forwards it.
struct SwitchOptions {
  Time latency{300};  // From a frame's last bit in until it may start out.
  // Most that waits for one output port. More is dropped, even with flow control. None: no limit.
  std::optional<std::size_t> buffer_bytes{};
  // Of all ports together, with their headroom. None: 12 MiB more than the headroom.
  std::optional<std::size_t> shared_buffer_bytes{};
  EcnOptions ecn{};
  PfcOptions pfc{};
};

// One of several switches.
struct SwitchSetup {
  std::string name{};
  std::optional<SwitchOptions> options{};  // None: FabricOptions::ethernet_switch.
};

// A cable between two switches, by their names. Frames meet no faults on it.
struct Trunk {
  std::string one{};
  std::string other{};
  LinkOptions link{};
};

// How one NIC differs from the default.
struct NicSetup {
  std::string name{};                     // Empty: skerry<n>.
  std::optional<MacAddress> mac{};        // None: made of FabricOptions::first_ip + n.
  std::vector<LocalAddress> addresses{};  // Empty: FabricOptions::first_ip + n.
  std::optional<std::uint32_t> mtu{};     // The port's largest RDMA payload. None: 4096.
  std::optional<LinkOptions> link{};      // None: FabricOptions::link.
  std::optional<LinkFaults> faults{};     // For the frames it sends. None: FabricOptions::faults.
  // Empty: such NICs take turns among the switches that other NICs name, or else use the first.
  std::string switch_name{};
  std::optional<bool> sends_pauses{};  // None: FabricOptions::nics_send_pauses.
};

// The moment that a waveform is to show. docs/waves.md says exactly when each kind fires.
struct WaveTrigger {
  enum class Kind { kWorkRequest, kPacket, kError, kNak, kRetry, kAssertion };

  Kind kind = Kind::kError;
  std::uint64_t id = 0;   // Of the work request.
  std::uint32_t qpn = 0;  // Of the packet's sender or receiver.
  std::uint32_t psn = 0;
  Time before{1000};  // The window around it.
  Time after{2000};
};

// An FST waveform, with a save file for GTKWave beside it. Idle time takes no room in it.
struct WaveOptions {
  std::string path{};                 // Empty: no waveform.
  Time start{0};                      // Nothing earlier is recorded, or triggers,
  std::optional<Time> end{};          // and nothing later.
  std::vector<std::string> nics{};    // By name. Empty: all.
  std::vector<std::string> blocks{};  // Instances, such as "transport.transmit". Empty: all.
  // The run is recorded, and when it ends, the window around the first such moment is replayed.
  std::optional<WaveTrigger> trigger{};
  // Recording stops after this many busy cycles, so that a long run stays quick and its file small.
  // Zero: never.
  std::uint64_t max_cycles = 100'000;
};

struct FabricOptions {
  // Up to kMaxNics. With one, the far end is the caller: see Fabric::Inject.
  int nics = 2;
  std::vector<NicSetup> setups{};  // Of the first NICs. Those beyond `nics` are ignored.
  IpAddress first_ip{{127, 77, 0, 1}};
  std::uint64_t seed = 1;
  PcieOptions pcie{};
  LinkOptions link{};
  // Without it, two NICs are cabled to each other, and more get a switch with the defaults.
  std::optional<SwitchOptions> ethernet_switch{};
  std::vector<SwitchSetup> switches{};       // Empty: at most one, named "switch".
  std::vector<Trunk> trunks{};               // Flows spread over the paths with the fewest of them.
  bool nics_send_pauses = false;             // When their receive buffers fill.
  std::string congestion_control = "dcqcn";  // For the driver: see sim/open.h.
  // Ports of NIC 0's switch for stations outside the simulation: see Fabric::SendFromOutside. They
  // have `link` and `faults`. With any, there is a switch.
  int outside_ports = 0;
  LinkFaults faults{};  // They strike a frame once, as it leaves its sender.
  // Stalls every channel at random, reorders DMA across AXI IDs, leaves gaps in received frames,
  // drives noise on idle inputs, and powers registers and RAMs up with random values.
  bool hostile = false;
  bool skip_idle = true;    // Changes the speed of a run, never its result.
  std::string pcap_path{};  // Empty: no capture.
  WaveOptions wave{};
  std::string record_path{};  // Empty: no recording. See sim/replay.h.
  std::string title{};        // Kept in the recording, to say what ran.
  std::vector<std::shared_ptr<Probe>> probes{};
  bool time_model = false;  // Measures Statistics::model_time, at a small cost.
  // For threads that wait for each other's work: the wall-clock time that a wait on an idle fabric
  // gives other threads to write a register, before simulated time jumps ahead.
  std::chrono::milliseconds thread_grace{0};
  // Hears of a failed RTL assertion or a broken bus rule, with the NIC and the time. The fabric
  // then stands still: waits run to their deadlines and registers read as Bus::kNoAnswer. Without a
  // handler, the message is printed and the process aborts. Either way the run's files are
  // completed first.
  std::function<void(const std::string& message)> on_failure{};
};

}  // namespace skerry::sim
