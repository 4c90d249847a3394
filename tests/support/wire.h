#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "sim/fabric.h"
#include "tests/support/packet.h"
#include "tests/support/side.h"

namespace skerry::cosim {

using PacketFilter = std::function<bool(const Packet&)>;

// Sees every packet that a NIC sends, lost ones too, and can choose its fate.
class Wire {
 public:
  static constexpr int kAlways = std::numeric_limits<int>::max();

  struct Entry {
    int sender;  // A NIC's index, or sim::Frame::kInjected.
    Packet packet;
  };

  // It takes over the fabric's script, and must outlive every run of the fabric.
  explicit Wire(sim::Fabric& fabric);
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;

  Packets From(const Side& side, const PacketFilter& filter = {}) const;
  Packets RequestsFrom(const Side& side) const { return From(side, &Packet::is_request); }
  Packets ReadResponsesFrom(const Side& side) const {
    return From(side, &Packet::is_read_response);
  }
  Packets AcksFrom(const Side& side) const { return From(side, &Packet::is_ack); }
  Packets NaksFrom(const Side& side) const { return From(side, &Packet::is_nak); }
  // Of its requests.
  std::vector<Psn> PsnsFrom(const Side& side) const;
  const std::vector<Entry>& log() const { return log_; }
  static bool IsFrom(const Entry& entry, const Side& side);

  // Gives the next `times` packets from `side` that pass `filter` this fate.
  void Afflict(const Side& side, PacketFilter filter, const sim::Fate& fate, int times = 1);
  void DropOnce(const Side& side, Psn psn);
  void DropAll(const Side& side) { Afflict(side, {}, {.lost = true}, kAlways); }
  // Withdraws all of the above.
  void Heal() { rules_.clear(); }

  // From now on only the latest packets stay in the log, so that a long run needs little memory.
  void KeepOnlyRecent() { only_recent_ = true; }
  // For a test of a raw QP: frames that Decode refuses are kept, and are no failure.
  void AllowOtherFrames() { allow_other_frames_ = true; }
  const std::vector<Bytes>& other_frames() const { return other_frames_; }
  // What was wrong with frames that a NIC sent and Decode refused.
  const std::vector<std::string>& malformed() const { return malformed_; }

 private:
  struct Rule {
    int sender;
    std::uint32_t qpn;
    PacketFilter filter;
    sim::Fate fate;
    int times;
  };

  void Decide(const sim::Frame& frame, sim::Fate& fate);
  void Record(int sender, Packet packet, Time time);

  std::vector<Entry> log_;
  std::vector<Rule> rules_;
  std::vector<std::string> malformed_;
  std::vector<Bytes> other_frames_;
  bool allow_other_frames_ = false;
  bool only_recent_ = false;
};

PacketFilter WithPsn(Psn psn);

}  // namespace skerry::cosim
