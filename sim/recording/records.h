#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "driver/address.h"
#include "driver/bus.h"
#include "sim/base/picos.h"
#include "sim/events.h"
#include "sim/identity.h"
#include "sim/options.h"
#include "sim/recording/codec.h"

// The records of docs/recording.md. Recordings are for ever: members may be added at a record's
// end, and nothing may change its place or meaning, the numbers of enums included.
namespace skerry::sim::recording {

// All that a recording without a SwitchRecord says of its switch, which neither marked nor paused.
struct PlainSwitch {
  Time latency{300};
  std::size_t buffer_bytes = std::size_t{1} << 20;
};

struct RunRecord {
  std::string rtl{};
  std::string title{};
  std::uint64_t seed = 0;
  bool hostile = false;
  bool skip_idle = true;
  int outside_ports = 0;
  PcieOptions pcie{};
  LinkOptions link{};
  std::optional<PlainSwitch> ethernet_switch{};
};

// Without its addresses, which follow it.
struct NicRecord {
  NicIdentity nic{};
};

struct AddressRecord {
  LocalAddress address{};
};

struct RegisterRecord {
  bool write = false;
  std::uint32_t offset = 0;
  std::uint32_t value = 0;
};

// Every read, and the writes whose outcome is not kOk.
struct DmaRecord {
  DeviceAddress address = 0;
  DmaEvent::Outcome outcome = DmaEvent::Outcome::kOk;
  Bytes data{};  // Empty for a write.
};

// Only for a frame that met a fault.
struct FateRecord {
  Fate fate{};
};

// Injected into a NIC, or sent from an outside port.
struct FrameRecord {
  bool bad_fcs = false;
  Bytes bytes{};
};

struct MacRecord {
  bool transmit = true;
  bool receive = true;
};

struct NoteRecord {
  WorkNote note{};
};

// What a NIC did in one cycle. See PinDigest.
struct PinsRecord {
  std::uint32_t channels = 0;
  std::uint32_t digest = 0;

  bool operator==(const PinsRecord&) const = default;
};

struct FailureRecord {
  std::string message{};
};

// Without a name, it has the options of the switches that have none of their own.
struct SwitchRecord {
  SwitchSetup setup{};
};

struct TrunkRecord {
  Trunk trunk{};
};

// Of the last NIC.
struct PortRecord {
  std::string switch_name{};
  std::uint8_t pause_sent = 0;
};

// A record's type is its place here. Type 0 stands for those of later releases.
using Body = std::variant<std::monostate, RunRecord, NicRecord, AddressRecord, RegisterRecord,
                          DmaRecord, FateRecord, FrameRecord, MacRecord, NoteRecord, PinsRecord,
                          FailureRecord, SwitchRecord, TrunkRecord, PortRecord>;

struct Record {
  int station = 0;  // A NIC's index, or nics + an outside port's.
  Picos time{0};
  Body body{};
};

// Appends records to the contents of a chunk.
class RecordWriter {
 public:
  void Add(int station, Picos time, const Body& body);

  Bytes bytes() const { return bytes_; }
  void Clear();

 private:
  std::vector<std::byte> bytes_;
  std::vector<std::byte> members_;
  Picos last_time_{0};
};

// Nothing if they are malformed. The records point into `bytes`.
std::optional<std::vector<Record>> ParseRecords(Bytes bytes);

}  // namespace skerry::sim::recording
