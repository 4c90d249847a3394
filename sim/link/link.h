#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <systemc>
#include <tlm>
#include <vector>

#include "sim/base/agenda.h"
#include "sim/base/frame_sockets.h"
#include "sim/base/picos.h"
#include "sim/base/random.h"
#include "sim/events.h"
#include "sim/options.h"
#include "sim/statistics.h"

namespace skerry::sim {

// All the cables of a fabric, with their faults. They are one module so that frames that leave at
// the same moment have one order, however far each NIC has run ahead. The senders keep to the line
// rate. An end may be left unbound, and frames to it then vanish.
class Links : public sc_core::sc_module {
 public:
  struct Cable {
    int one_end = 0;
    int other_end = 1;
    LinkOptions options{};
  };

  struct Layout {
    // The ends below this are the NICs' and the outside ports'. Frames from the others are only
    // passing through: they have been observed already, and have met their fate. A switch's pause
    // frames are observed too, and spared every fault. Its port n has end `nics` + n.
    int nics = 2;
    std::vector<Cable> cables{};  // Their ends are numbered from 0, without gaps.
  };

  struct Enables {
    bool transmit = true;
    bool receive = true;
  };

  SC_HAS_PROCESS(Links);
  // The observer sees each frame once, in the order in which they leave their senders.
  Links(const sc_core::sc_module_name& name, const Layout& layout, std::uint64_t seed,
        FrameObserver observer);

  FrameInSocket& from(int end) { return ends_.at(end)->from; }
  FrameOutSocket& to(int end) { return ends_.at(end)->to; }

  void set_faults(int sender, const LinkFaults& faults) { ends_.at(sender)->faults = faults; }
  void set_script(FrameScript script);
  // Holds for frames after this moment, so that it does not matter whether those of this very
  // moment have been handled yet.
  void Enable(int end, Enables enables);

  void Inject(int to_end, std::span<const std::byte> frame, bool bad_fcs);
  bool IsQuiet() const { return agenda_.empty(); }

  // The traffic and the faults; the rest is zero.
  const PortStatistics& statistics(int nic) const { return ends_.at(nic)->statistics; }

 private:
  struct End {
    End(Links& links, int index, int peer, const LinkOptions& link, std::uint64_t seed);

    const Enables& EnablesAt(Picos now) const { return now > enabled_at ? enables : old_enables; }

    FrameInSocket from;
    FrameOutSocket to;
    FrameReceiver receiver;
    FrameSender sender;
    LinkOptions options;
    PortStatistics statistics;
    LinkFaults faults;
    Enables enables;
    Enables old_enables;
    Picos enabled_at{0};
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

  bool IsNic(int end) const { return end >= 0 && end < nics_; }
  void Accept(int sender, int receiver, std::span<const std::byte> frame, bool bad_fcs, Picos time);
  void RunAgenda();
  void DecideFate(Parcel& parcel, const Frame& frame);
  void Depart(Parcel& parcel, Picos now);
  void Deliver(Parcel& parcel, Picos now);

  int nics_;
  FrameObserver observer_;
  std::shared_ptr<const FrameScript> script_;  // Shared, so that a script may replace itself.
  std::vector<std::unique_ptr<End>> ends_;
  Agenda<Parcel*> agenda_;
  std::deque<Parcel> parcels_;
  std::vector<Parcel*> free_parcels_;
};

}  // namespace skerry::sim
