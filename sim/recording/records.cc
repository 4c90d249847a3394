#include "sim/recording/records.h"

#include <utility>

namespace skerry::sim::recording {

// The codecs find these by their own namespace.
void Members(auto& codec, IpAddress& ip) {
  Gid gid = ip.gid();
  codec(gid);
  ip = IpAddress::FromGid(gid);
}

void Members(auto& codec, MacAddress& mac) {
  auto bytes = mac.bytes();
  codec(bytes);
  mac = bytes;
}

void Members(auto& codec, PcieOptions& pcie) {
  codec(pcie.gbps, pcie.register_latency, pcie.read_latency, pcie.write_latency, pcie.max_reads,
        pcie.max_writes);
}

void Members(auto& codec, LinkOptions& link) { codec(link.gbps, link.latency); }

void Members(auto& codec, PlainSwitch& plain) { codec(plain.latency, plain.buffer_bytes); }

void Members(auto& codec, SwitchOptions& options) {
  EcnOptions& ecn = options.ecn;
  PfcOptions& pfc = options.pfc;
  codec(options.latency, options.buffer_bytes, options.shared_buffer_bytes);
  codec(ecn.enabled, ecn.kmin_bytes, ecn.kmax_bytes, ecn.pmax);
  codec(pfc.enabled, pfc.priorities, pfc.xoff_bytes, pfc.xon_bytes, pfc.headroom_bytes,
        pfc.pause_outside);
}

void Members(auto& codec, LinkFaults& faults) {
  codec(faults.loss, faults.corruption, faults.duplication, faults.reordering, faults.delay,
        faults.max_delay);
}

void Members(auto& /*codec*/, std::monostate& /*unknown*/) {}

void Members(auto& codec, RunRecord& run) {
  codec(run.rtl, run.title, run.seed, run.hostile, run.skip_idle, run.outside_ports, run.pcie,
        run.link, run.ethernet_switch);
}

void Members(auto& codec, NicRecord& record) {
  NicIdentity& nic = record.nic;
  codec(nic.name, nic.mac, nic.mtu, nic.link, nic.faults);
}

void Members(auto& codec, AddressRecord& record) {
  LocalAddress& address = record.address;
  codec(address.ip, address.prefix_length, address.vlan, address.gateway);
}

void Members(auto& codec, RegisterRecord& access) {
  codec(access.write, access.offset, access.value);
}

void Members(auto& codec, DmaRecord& dma) { codec(dma.address, dma.outcome, dma.data); }

void Members(auto& codec, FateRecord& record) {
  Fate& fate = record.fate;
  codec(fate.lost, fate.flipped_bit, fate.bad_fcs, fate.duplicates, fate.delay, fate.keeps_order);
}

void Members(auto& codec, FrameRecord& frame) { codec(frame.bad_fcs, frame.bytes); }

void Members(auto& codec, MacRecord& mac) { codec(mac.transmit, mac.receive); }

void Members(auto& codec, NoteRecord& record) {
  WorkNote& note = record.note;
  codec(note.queue, note.index, note.target, note.id);
}

void Members(auto& codec, PinsRecord& pins) { codec(pins.channels, pins.digest); }

void Members(auto& codec, FailureRecord& failure) { codec(failure.message); }

void Members(auto& codec, SwitchRecord& record) { codec(record.setup.name, record.setup.options); }

void Members(auto& codec, TrunkRecord& record) {
  codec(record.trunk.one, record.trunk.other, record.trunk.link);
}

void Members(auto& codec, PortRecord& port) { codec(port.switch_name, port.pause_sent); }

namespace {

// Twice what a recorder can put in a chunk. In memory a record is many times its size in the file.
constexpr std::size_t kMostRecords = 1 << 17;

// NICs run ahead of the rest, so a step in time may be negative. Its sign is the lowest bit.
std::uint64_t FoldSign(Picos step) {
  return static_cast<std::uint64_t>(step.count()) << 1 ^ (step < Picos{0} ? ~std::uint64_t{0} : 0);
}

std::uint64_t UnfoldSign(std::uint64_t folded) { return folded >> 1 ^ -(folded & 1); }

template <std::size_t... kTypes>
void MakeType(std::uint64_t type, Body& body, std::index_sequence<kTypes...> /*types*/) {
  ((type == kTypes ? void(body.emplace<kTypes>()) : void()), ...);
}

}  // namespace

void RecordWriter::Add(int station, Picos time, const Body& body) {
  members_.clear();
  std::visit(Encoder(members_), body);
  Encoder encode(bytes_);
  encode(body.index(), station, FoldSign(time - std::exchange(last_time_, time)), Bytes(members_));
}

void RecordWriter::Clear() {
  bytes_.clear();
  last_time_ = Picos{0};
}

std::optional<std::vector<Record>> ParseRecords(Bytes bytes) {
  std::vector<Record> records;
  std::uint64_t time = 0;
  for (Decoder decode(bytes); !decode.empty();) {
    if (records.size() == kMostRecords) {
      return std::nullopt;
    }
    Record& record = records.emplace_back();
    std::uint64_t type = 0;
    std::uint64_t step = 0;
    Bytes members;
    decode(type, record.station, step, members);
    time += UnfoldSign(step);
    record.time = Picos(time);
    MakeType(type, record.body, std::make_index_sequence<std::variant_size_v<Body>>());
    Decoder decode_members(members);
    std::visit(decode_members, record.body);
    if (!decode.ok() || !decode_members.ok() || record.time < Picos{0} || record.time > kNever) {
      return std::nullopt;
    }
  }
  return records;
}

}  // namespace skerry::sim::recording
