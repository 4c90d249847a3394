#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <string>
#include <vector>

#include "sim/base/kernel.h"
#include "sim/link/switch.h"
#include "sim/link/test_frames.h"

namespace skerry::sim {

// Switches with a station that a test drives at every port, and trunks of no length.
class SwitchesTest : public testing::Test {
 protected:
  struct Station : sc_core::sc_module {
    explicit Station(const sc_core::sc_module_name& name) : sc_module(name) {
      out.bind(sender);
      in.bind(receiver);
    }

    tlm::tlm_initiator_socket<> out{"out"};
    tlm::tlm_target_socket<> in{"in"};
    std::vector<Picos> times;
    std::vector<std::vector<std::byte>> frames;
    FrameSender sender;
    FrameReceiver receiver{[this](std::span<const std::byte> frame, bool /*bad_fcs*/, Picos time) {
      times.push_back(time);
      frames.emplace_back(frame.begin(), frame.end());
    }};
  };

  void Build(const Topology& topology) {
    switches_ = std::make_unique<Switches>("switches", topology, /*seed=*/1,
                                           [this](const QueueEvent& e) { events_.push_back(e); });
    for (int port = 0; port < std::ssize(topology.ports); ++port) {
      if (const auto& peer = topology.ports[port].peer) {
        switches_->out(port).bind(switches_->in(*peer));
      } else {
        Station& station = stations_.emplace_back(("station" + std::to_string(port)).c_str());
        station.out.bind(switches_->in(port));
        switches_->out(port).bind(station.in);
      }
    }
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }

  // One switch with four ports. Port 2 leads outside, and port 3 is the slow one.
  void Build(const SwitchOptions& options, double slow_gbps = 25) {
    Build(Topology{.switches = {{.options = options}},
                   .ports = {{}, {}, {.outside = true}, {.link = {.gbps = slow_gbps}}}});
  }

  // Its last bit comes in `after` from now.
  void Send(int port, std::vector<std::byte> frame, Picos after = {}, bool bad_fcs = false) {
    stations_[port].sender.Send(*stations_[port].out[0], frame, bad_fcs, KernelTime() + after);
  }

  // Runs until all is sent. Gives the port of each frame that left, and makes times relative.
  std::vector<int> Drain(Picos limit = std::chrono::milliseconds(1)) {
    events_.clear();
    for (Station& station : stations_) {
      station.times.clear();
      station.frames.clear();
    }
    const Picos start = KernelTime();
    sc_core::sc_start(ToScTime(limit));
    EXPECT_TRUE(switches_->IsQuiet());
    std::vector<int> ports;
    for (int port = 0; port < std::ssize(stations_); ++port) {
      for (Picos& time : stations_[port].times) {
        time -= start;
        ports.push_back(port);
      }
    }
    return ports;
  }

  std::vector<int> Route(int port, const Letter& letter) {
    Send(port, letter.Bytes());
    return Drain();
  }

  Statistics statistics() const {
    Statistics all;
    switches_->AddTo(all);
    return all;
  }
  SwitchPortStatistics statistics(int port) const { return statistics().switch_ports.at(port); }

  Kernel kernel_;
  Kernel::Scope scope_{kernel_};
  std::unique_ptr<Switches> switches_;
  std::deque<Station> stations_;
  std::vector<QueueEvent> events_;
};

}  // namespace skerry::sim
