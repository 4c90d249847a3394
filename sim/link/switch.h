#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <systemc>
#include <tlm>
#include <unordered_map>
#include <vector>

#include "sim/base/agenda.h"
#include "sim/base/frame_sockets.h"
#include "sim/base/picos.h"
#include "sim/base/random.h"
#include "sim/events.h"
#include "sim/link/headers.h"
#include "sim/link/routes.h"
#include "sim/link/shared_buffer.h"
#include "sim/options.h"
#include "sim/setup/topology.h"
#include "sim/statistics.h"

namespace skerry::sim {

// All the switches of a fabric. Each stores a frame, and queues it by priority at its output ports.
// They are one module because they learn addresses together. Frames are timed at their last bit,
// both ways. Whoever joins a trunk's ports must keep its frames whole and in order.
class Switches : public sc_core::sc_module {
 public:
  // Addresses beyond this many are not learnt, so frames to them are flooded.
  static constexpr std::size_t kMaxStations = 16'384;
  // That of congestion notifications. It goes ahead of the others, which share a port evenly.
  static constexpr int kUrgentPriority = 6;

  SC_HAS_PROCESS(Switches);
  // The seed decides among frames that arrive together, among paths, and which frames are marked.
  Switches(const sc_core::sc_module_name& name, const Topology& topology, std::uint64_t seed,
           QueueObserver observer);

  FrameInSocket& in(int port) { return ports_.at(port)->in; }
  FrameOutSocket& out(int port) { return ports_.at(port)->out; }

  bool IsQuiet() const;
  // Fills in the switches, their ports, and the totals of those.
  void AddTo(Statistics& statistics) const;

 private:
  // The ports that flood a frame share it.
  struct Stored {
    std::vector<std::byte> bytes;
    EthernetHeader header;
    int from = 0;
    int priority = 0;
    bool lossless = false;
    bool flooded = false;
    int queues = 0;  // That hold it. With any, it takes room in the buffer.
  };

  struct Waiting {
    std::shared_ptr<Stored> frame;
    Picos since{0};
  };

  struct Queue {
    std::deque<Waiting> frames;
    std::size_t bytes = 0;
    std::size_t lossy_bytes = 0;  // With the frame on its way out.
    Picos paused_until{0};
    std::uint64_t next_turn = 0;  // Counts bytes, as Port::turn does.
  };

  struct Sending {
    std::shared_ptr<Stored> frame;  // Null for a pause frame.
    Picos waited{0};
    bool marked = false;
  };

  struct Node {
    Topology::Switch setup;
    SharedBuffer buffer;
    std::uint64_t path_salt;
  };

  struct Port {
    Port(Switches& owner, int index, const Topology::Port& given, std::uint64_t seed);

    FrameInSocket in;
    FrameOutSocket out;
    FrameReceiver receiver;
    FrameSender sender;
    Topology::Port setup;
    std::bitset<kPriorities> lossless;
    SwitchPortStatistics statistics;

    std::array<SharedBuffer::Inlet, kPriorities> inlets;
    std::bitset<kPriorities> untold;  // The inlets that the far end has yet to hear of.
    Picos renew_pause_at{0};
    // Whether each frame on its way here over a trunk was flooded, as a tag would say. Such a frame
    // stays flooded, or several copies would reach an address that has been learnt meanwhile.
    std::deque<bool> flood_tags;

    std::array<Queue, kPriorities> queues;
    std::uint64_t turn = 0;  // Of start-time fair queueing.
    std::optional<Sending> sending;
    Random random;
    std::vector<std::byte> marked_copy;
  };

  // Those from kEndPause on are timers, which may have lost their purpose when they come.
  enum class Step { kForward, kDiscard, kObey, kFinishSending, kEndPause, kRenewPause };

  struct Task {
    Step step;
    int port;
    std::shared_ptr<Stored> frame{};
  };

  void AddSwitch(const Topology::Switch& setup, std::uint64_t path_salt);
  Node& NodeOf(const Port& port) { return nodes_[port.setup.switch_index]; }
  void Plan(Picos time, const Task& task, int rank);
  void RunAgenda();
  void Perform(const Task& task, Picos now);

  void Accept(int from, std::span<const std::byte> bytes, bool bad_fcs, Picos time);
  void Obey(int from, const PauseFrame& pause, Picos now);
  void Forward(const std::shared_ptr<Stored>& frame, Picos now);
  void Learn(std::uint64_t station, int port);
  std::optional<int> Locate(const EthernetHeader& header) const;
  int PortTowards(int station_port, const Stored& frame) const;
  void Enqueue(int to, const std::shared_ptr<Stored>& frame, Picos now);
  bool Admit(Port& to, const Stored& frame);
  void Release(const Stored& frame);

  void SendNext(int to, Picos now);
  static Queue* NextQueue(Port& port, Picos now);
  void SendPause(int to, Picos now);
  void Transmit(int to, std::span<std::byte> bytes, Picos now);
  void FinishSending(int to, Picos now);

  Random random_;
  QueueObserver observer_;
  Routes routes_;
  std::vector<Node> nodes_;
  std::vector<std::unique_ptr<Port>> ports_;
  std::unordered_map<std::uint64_t, int> stations_;  // The port of each VLAN and MAC address.
  // With several switches, the port of each NIC's MAC address. A flow that began as a flood would
  // change its path, and overtake itself.
  std::unordered_map<std::uint64_t, int> nics_;
  Agenda<Task> agenda_;
  std::size_t frames_in_motion_ = 0;  // The tasks that are not timers.
};

}  // namespace skerry::sim
