#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <systemc>
#include <tlm>
#include <unordered_map>
#include <vector>

#include "sim/base/agenda.h"
#include "sim/base/frame_sockets.h"
#include "sim/base/picos.h"
#include "sim/base/random.h"
#include "sim/options.h"
#include "sim/statistics.h"

namespace skerry::sim {

// A learning Ethernet switch that stores each frame, and queues it at its output ports. Every port
// carries every VLAN, and frames leave as they came. Frames are timed at their last bit, both ways.
class Switch : public sc_core::sc_module {
 public:
  // Addresses beyond this many are not learnt, so frames to them are flooded.
  static constexpr std::size_t kMaxStations = 16'384;

  SC_HAS_PROCESS(Switch);
  // There is a port for each rate. The seed decides among frames that arrive together.
  Switch(const sc_core::sc_module_name& name, const SwitchOptions& options,
         std::span<const double> port_gbps, std::uint64_t seed);

  FrameInSocket& in(int port) { return ports_.at(port)->in; }
  FrameOutSocket& out(int port) { return ports_.at(port)->out; }

  bool IsQuiet() const { return agenda_.empty(); }
  std::vector<SwitchPortStatistics> statistics() const;

 private:
  // The ports that flood a frame share it.
  using Stored = std::shared_ptr<std::vector<std::byte>>;

  struct Port {
    Port(Switch& owner, int index, double rate);

    FrameInSocket in;
    FrameOutSocket out;
    FrameReceiver receiver;
    FrameSender sender;
    double gbps;
    std::deque<Stored> queue;  // The first is on its way out.
    std::size_t queued_bytes = 0;
    SwitchPortStatistics statistics;
  };

  enum class Step { kForward, kDiscard, kFinishSending };

  struct Task {
    Step step;
    int port;
    Stored frame{};
  };

  void Accept(int port, std::span<const std::byte> frame, bool bad_fcs, Picos time);
  void RunAgenda();
  void Forward(int from, const Stored& frame, Picos now);
  void Learn(std::uint64_t station, int port);
  void Enqueue(int to, const Stored& frame, Picos now);
  void StartSending(int to, Picos now);
  void FinishSending(int to, Picos now);

  SwitchOptions options_;
  Random random_;
  std::vector<std::unique_ptr<Port>> ports_;
  std::unordered_map<std::uint64_t, int> stations_;  // The port of each VLAN and MAC address.
  Agenda<Task> agenda_;
};

}  // namespace skerry::sim
