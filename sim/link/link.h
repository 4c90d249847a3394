#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <systemc>
#include <tlm>
#include <utility>
#include <vector>

#include "sim/base/agenda.h"
#include "sim/base/frame_sockets.h"
#include "sim/base/picos.h"
#include "sim/base/random.h"
#include "sim/events.h"
#include "sim/options.h"

namespace skerry::sim {

// A cable between ends 0 and 1, with its faults. The senders' MACs keep to the line rate. An end
// may be left unbound, and frames to it then vanish.
class Link : public sc_core::sc_module {
 public:
  static constexpr int kEnds = 2;

  using InSocket =
      tlm::tlm_target_socket<32, tlm::tlm_base_protocol_types, 1, sc_core::SC_ZERO_OR_MORE_BOUND>;
  using OutSocket = tlm::tlm_initiator_socket<32, tlm::tlm_base_protocol_types, 1,
                                              sc_core::SC_ZERO_OR_MORE_BOUND>;

  SC_HAS_PROCESS(Link);
  // The observer sees each frame once, in the order in which they leave their senders.
  Link(const sc_core::sc_module_name& name, std::uint64_t seed, FrameObserver observer);

  InSocket& from(int end) { return ends_.at(end)->from; }
  OutSocket& to(int end) { return ends_.at(end)->to; }

  void set_faults(const LinkFaults& faults) { faults_ = faults; }
  void set_script(FrameScript script);

  void Inject(int to_end, std::span<const std::byte> frame, bool bad_fcs);
  bool IsQuiet() const { return agenda_.empty(); }

 private:
  struct End {
    End(Link& link, int index, std::uint64_t seed);

    InSocket from;
    OutSocket to;
    FrameReceiver receiver;
    FrameSender sender;
    Random random;           // For the frames from this end. The rest is for those to it.
    Picos blocked_until{0};  // By a delayed frame that keeps its place.
    Picos injector_free_at{0};
  };

  struct Parcel {
    int sender = 0;
    int receiver = 0;
    bool held = false;  // It has left its sender, and met its fate.
    Fate fate;
    std::vector<std::byte> bytes;
  };

  void Accept(int sender, int receiver, std::span<const std::byte> frame, bool bad_fcs, Picos time);
  void RunAgenda();
  void Depart(Parcel& parcel, Picos now);
  void Deliver(Parcel& parcel, Picos now);

  FrameObserver observer_;
  LinkFaults faults_;
  std::shared_ptr<const FrameScript> script_;  // Shared, so that a script may replace itself.
  std::array<std::unique_ptr<End>, kEnds> ends_;
  Agenda<Parcel*> agenda_;
  std::deque<Parcel> parcels_;
  std::vector<Parcel*> free_parcels_;
};

}  // namespace skerry::sim
