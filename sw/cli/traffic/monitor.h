#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "driver/endpoint.h"
#include "sim/events.h"
#include "sim/timeline/packet.h"
#include "sw/cli/traffic/distribution.h"
#include "sw/cli/traffic/history.h"

namespace skerry::cli {

// Measures flows of WRITEs by their frames alone, so that every algorithm is judged alike.
class Monitor {
 public:
  struct Route {
    int source = 0;
    int destination = 0;
    Endpoint sender{};
    Endpoint receiver{};
    sim::Time cable{0};  // The sender's.
  };

  struct Setup {
    std::vector<Route> routes{};
    std::vector<double> port_gbps{};  // Of Statistics::switch_ports.
    sim::Time origin{0};              // In the fabric's time. All other times count from it.
    sim::Time warm_up{0};             // Only the curves show what happens earlier.
    sim::Time interval{0};
    std::size_t most_intervals = 0;
  };

  struct Summary {
    double utilisation = 0;
    double throughput_gbps = 0;
    double jain_index = 0;
    std::vector<double> flow_gbps{};
    std::size_t fullest_port = 0;
    Distribution queue_bytes{};  // Of that port, by time.
    Distribution round_trip_ns{};
    Curves curves{};
  };

  explicit Monitor(Setup setup);

  void OnFrame(const sim::Frame& frame);
  void OnQueue(const sim::QueueEvent& event);

  // When a flow last got a packet further.
  sim::Time last_progress() const { return last_progress_; }

  // Later events are ignored.
  Summary Finish(sim::Time end);

 private:
  using Packet = sim::timeline::Packet;

  struct Flow {
    std::deque<std::pair<std::uint32_t, sim::Time>> unacknowledged;  // PSNs, and when they left.
    std::map<int, std::uint32_t> next_psn;                           // At each port on its way.
    std::uint64_t delivered_bytes = 0;
  };

  struct Port {
    std::uint64_t useful_bytes = 0;  // With preamble, gap and FCS.
    std::uint64_t queued_bytes = 0;
    sim::Time since{0};
    Distribution queue;
  };

  std::optional<std::size_t> FlowOf(const Packet& packet) const;
  void SetQueue(Port& port, sim::Time time, std::uint64_t bytes) const;
  void OnData(std::size_t flow, const Packet& packet, const sim::QueueEvent& event);
  void OnAck(std::size_t flow, const Packet& packet, sim::Time time);

  Setup setup_;
  std::map<std::pair<std::uint64_t, std::uint32_t>, std::size_t> flow_by_mac_and_qpn_;
  std::vector<Flow> flows_;
  std::vector<Port> ports_;
  History history_;
  Distribution round_trip_ns_;
  sim::Time last_progress_{0};
  bool finished_ = false;
};

}  // namespace skerry::cli
