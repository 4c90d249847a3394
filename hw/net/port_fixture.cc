#include "hw/net/port_fixture.h"

#include <algorithm>
#include <stdexcept>

namespace skerry::bench {
namespace {

using reference::Frame;

Wide<128> ToWide(reference::Ip ip) {
  Wide<128> wide{};
  for (int i = 0; i < 16; ++i) wide[i] = (i < 8 ? ip.low : ip.high) >> 8 * (i % 8);
  return wide;
}

std::uint16_t VlanOf(const Frame& frame) { return frame.vlan_tag.value_or(0) & 0xFFF; }

abi_pkg::service_e ServiceOf(std::uint8_t opcode) {
  if (reference::IsSignal(opcode)) return abi_pkg::ServiceReliable;
  if (opcode >= 0x60) return abi_pkg::ServiceDatagram;
  return opcode >= 0x20 ? abi_pkg::ServiceUnreliable : abi_pkg::ServiceReliable;
}

roce_pkg::opcode_e OpcodeOf(const Frame& frame) {
  return static_cast<roce_pkg::opcode_e>(reference::IsSignal(frame.opcode) ? frame.opcode
                                                                           : frame.opcode & 0x1F);
}

roce_pkg::syndrome_t SyndromeOf(const Frame& frame) {
  return {.kind = static_cast<roce_pkg::ack_kind_e>(frame.syndrome >> 5),
          .code = static_cast<std::uint8_t>(frame.syndrome & 0x1F)};
}

// Sets the fields that the frame has. The others may hold anything.
void CopyTransport(const Frame& frame, engine_pkg::rx_packet_t& packet) {
  packet.is_foreign = frame.opcode >= 0x20 && !reference::IsSignal(frame.opcode) &&
                      std::ranges::count(reference::KnownOpcodes(), frame.opcode) == 0;
  if (!packet.is_foreign) packet.service = ServiceOf(frame.opcode);
  packet.opcode = OpcodeOf(frame);
  packet.marked = (frame.traffic_class & 3) == 3;
  packet.solicited = frame.solicited;
  packet.pkey = frame.pkey;
  packet.qpn = frame.qpn;
  packet.ack_request = frame.ack_request;
  packet.psn = frame.psn;

  const reference::Headers headers = reference::HeadersOf(frame.opcode);
  if (headers.deth) {
    packet.rkey = frame.qkey;
    packet.dma_length = frame.source_qpn;
  }
  if (headers.reth || headers.atomic_eth) {
    packet.address = frame.address;
    packet.rkey = frame.rkey;
  }
  if (headers.reth) packet.dma_length = frame.dma_length;
  if (headers.atomic_eth) {
    packet.operands.swap_or_add = frame.swap_or_add;
    packet.operands.compare = frame.compare;
  }
  if (headers.aeth) packet.syndrome = SyndromeOf(frame);
  if (headers.atomic_ack_eth) packet.operands.swap_or_add = frame.original;
  if (headers.immediate) packet.immediate = frame.immediate;
}

}  // namespace

Bytes Flipped(Bytes bytes, std::size_t offset, std::uint8_t bits) {
  bytes.at(offset) ^= bits;
  return bytes;
}

Bytes Sealed(Bytes bytes) {
  reference::Seal(bytes);
  return bytes;
}

PortTest::PortTest() {
  address_.mac = kPortMac;
  address_.raw.qpn = kRawQpn;
  for (std::size_t i = 0; i < kLocals.size(); ++i) SetLocal(i, kLocals[i]);
  payload_.set_stall_probability(0);
}

void PortTest::SetLocal(std::size_t index, const Local& local, bool valid) {
  address_.locals.at(index) = {
      .valid = valid, .is_ipv6 = local.ipv6, .vlan = local.vlan, .ip = ToWide(local.ip)};
  Set(dut.port_address_i, address_);
}

void PortTest::SetOnlyAddress(std::uint64_t mac, reference::Ip ip, const Frame& frame) {
  address_ = {.mac = mac};
  SetLocal(RandomLocal(), {.ipv6 = frame.ipv6, .vlan = VlanOf(frame), .ip = ip});
}

void PortTest::EnableRawQp() {
  address_.raw.enabled = true;
  Set(dut.port_address_i, address_);
}

std::uint8_t PortTest::IndexOf(reference::Ip ip, const Frame& frame) const {
  const engine_pkg::local_address_t wanted = {
      .valid = true, .is_ipv6 = frame.ipv6, .vlan = VlanOf(frame), .ip = ToWide(ip)};
  const auto* found = std::ranges::find(address_.locals, wanted);
  if (found == address_.locals.end()) throw std::logic_error("the port has no such address");
  return found - address_.locals.begin();
}

std::uint8_t PortTest::RandomOpcode() {
  return reference::KnownOpcodes()[Random(0, reference::KnownOpcodes().size() - 1)];
}

void PortTest::Encapsulate(Frame& frame, const Local& local, reference::Ip& ours,
                           reference::Ip& theirs) {
  frame.ipv6 = local.ipv6;
  if (local.vlan != 0) frame.vlan_tag = Random(0, 7) << 13 | local.vlan;
  ours = local.ip;
  if (local.ipv6) theirs = {Random(0, ~0UL), Random(0, ~0UL)};
}

Frame PortTest::Incoming(std::uint8_t opcode, std::size_t length, std::size_t local) {
  Frame frame = reference::RandomFrame(Random(0, ~0UL), opcode, length);
  frame.destination_mac = kPortMac;
  Encapsulate(frame, kLocals.at(local), frame.destination_ip, frame.source_ip);
  return frame;
}

Frame PortTest::Outgoing(std::uint8_t opcode, std::size_t length, std::size_t local) {
  Frame frame = reference::RandomFrame(Random(0, ~0UL), opcode, length);
  frame.source_mac = kPortMac;
  Encapsulate(frame, kLocals.at(local), frame.source_ip, frame.destination_ip);
  return frame;
}

Frame PortTest::Looped(std::uint8_t opcode, std::size_t length, std::size_t local) {
  Frame frame = Outgoing(opcode, length, local);
  frame.destination_mac = kPortMac;
  frame.destination_ip = local < 2 ? kLocals[local + 4].ip : frame.source_ip;
  return frame;
}

std::vector<Frame> PortTest::Encapsulations(const Frame& frame) {
  std::vector<Frame> frames(kEncapsulations, frame);
  for (std::size_t i = 0; i < kEncapsulations; ++i) {
    Encapsulate(frames[i], kLocals[i], frames[i].destination_ip, frames[i].source_ip);
  }
  return frames;
}

Bytes PortTest::RawFrame(std::size_t size, std::uint64_t destination) {
  Bytes bytes = RandomBytes(std::max(size, 6UL));
  reference::Store(bytes, 0, 6, destination);
  bytes.resize(size);
  return bytes;
}

void PortTest::Arrive(const Frame& frame, const std::string& verdict) {
  Arrive(reference::Build(frame), verdict);
}

void PortTest::Arrive(const Bytes& bytes, const std::string& verdict) {
  std::vector<MacBeat> beats = ToBeats<MacBeat>(*this, bytes);
  for (MacBeat& beat : beats) beat.error = beat.last ? verdict == kBadFcs : Chance(0.5);
  ArriveAsBeats(beats, bytes, verdict);
}

void PortTest::ArriveAsBeats(const std::vector<MacBeat>& beats, const Bytes& bytes,
                             const std::string& verdict) {
  mac_.SendAll(beats);
  arrived_.emplace_back(bytes, verdict);
  if (verdict == kDelivered || verdict == kDeliveredRaw) {
    owed_from_wire_.push_back({bytes, verdict == kDeliveredRaw, dut.time_ns_i});
  }
}

engine_pkg::tx_packet_t PortTest::PacketFor(const Frame& frame) const {
  const reference::Headers headers = reference::HeadersOf(frame.opcode);
  engine_pkg::tx_packet_t packet = {
      .service = ServiceOf(frame.opcode),
      .opcode = OpcodeOf(frame),
      .pkey = frame.pkey,
      .qpn = frame.qpn,
      .solicited = frame.solicited,
      .ack_request = frame.ack_request,
      .psn = frame.psn,
      .address = headers.atomic_ack_eth ? frame.original : frame.address,
      .rkey = headers.deth ? frame.qkey : frame.rkey,
      .dma_length = headers.deth ? frame.source_qpn : frame.dma_length,
      .immediate = frame.immediate,
      .syndrome = SyndromeOf(frame),
      .msn = frame.msn,
      .payload_length = static_cast<std::uint16_t>(frame.payload.size()),
  };
  packet.operands.swap_or_add = frame.swap_or_add;
  packet.operands.compare = frame.compare;
  packet.path.mac = frame.destination_mac;
  packet.path.udp_source_port = frame.source_port;
  packet.path.ip_high = frame.destination_ip.high;
  packet.path.ip_low = frame.destination_ip.low;
  packet.path.flow_label = frame.flow_label;
  packet.path.local_address = IndexOf(frame.source_ip, frame);
  packet.path.vlan_priority = frame.vlan_tag.value_or(0xFFFF) >> 13;  // It must not bring a tag.
  packet.path.traffic_class = frame.traffic_class;
  packet.path.hop_limit = frame.hop_limit;
  return packet;
}

void PortTest::Owe(const Owed& owed) {
  if (reference::Load(owed.bytes, 0, 6) == address_.mac) {
    owed_from_loop_.push_back(owed);
  } else {
    owed_to_link_.push_back(owed.bytes);
  }
}

void PortTest::Transmit(const Frame& frame) {
  TransmitHeader(frame);
  TransmitPayload(frame.payload);
}

void PortTest::TransmitHeader(Frame frame) {
  packets_.Send(PacketFor(frame));
  frame.ip_id = next_id_++;
  Owe({reference::Build(frame)});
}

void PortTest::TransmitPayload(const Bytes& payload) {
  if (payload.empty()) return;
  for (const auto& beat : ToBeats<AxiStreamBeat>(*this, payload)) payload_.Send(beat.data);
}

void PortTest::TransmitRaw(const Bytes& bytes) {
  auto packet = RandomValue<engine_pkg::tx_packet_t>();
  packet.discard = false;
  packet.service = abi_pkg::ServiceRaw;
  packet.payload_length = bytes.size();
  if (Chance(0.5)) packet.path.mac = address_.mac;  // Only the frame's own counts.
  packets_.Send(packet);
  TransmitPayload(bytes);
  Owe({bytes, true});
}

Bytes PortTest::ReceiveFrame() {
  const std::vector<LinkBeat> beats = ReceiveBeats(link_);
  Bytes frame = FromBeats(beats);
  for (const LinkBeat& beat : beats) {
    EXPECT_EQ(beat.size, frame.size());
    EXPECT_EQ(beat.keep, ~0UL >> (beat.last ? -frame.size() % 64 : 0));
  }
  return frame;
}

testing::AssertionResult PortTest::Matches(const Delivery& delivery, const Owed& owed) const {
  engine_pkg::rx_packet_t packet = delivery.packet;
  Bytes payload = owed.bytes;
  std::size_t beats_skipped = 0;
  packet.header_length = 0;
  if (owed.is_raw) {
    CopyTransport({.opcode = roce_pkg::OpSendOnly, .pkey = 0xFFFF, .qpn = kRawQpn}, packet);
    packet.service = abi_pkg::ServiceRaw;
    packet.psn = delivery.packet.psn;
    // Its stamp is the low word of a time between its sending and now.
    const auto now = static_cast<std::uint32_t>(dut.time_ns_i);
    const std::uint64_t oldest = owed.sent_ns != 0 ? dut.time_ns_i - owed.sent_ns : 0;
    packet.immediate = now - delivery.packet.immediate <= oldest ? delivery.packet.immediate : now;
  } else {
    const Frame frame = reference::Parse(owed.bytes);
    CopyTransport(frame, packet);
    if (frame.opcode == reference::kProbe) {
      packet.address = frame.address >> 32 << 32 | static_cast<std::uint32_t>(dut.time_ns_i);
    }
    packet.source_ip = ToWide(frame.source_ip);
    packet.is_ipv6 = frame.ipv6;
    packet.local_address = IndexOf(frame.destination_ip, frame);
    payload = frame.payload;
    if (const auto headers = reference::HeadersOf(frame.opcode); headers.deth) {
      packet.header_length = (frame.ipv6 ? 40 : 20) + 8 + 12 + (headers.immediate ? 12 : 8);
      const std::uint8_t* ip = &owed.bytes.at(reference::IpOffset(owed.bytes));
      payload.assign(ip, ip + packet.header_length + frame.payload.size());
    } else if (frame.ipv6 && frame.vlan_tag && !payload.empty()) {
      beats_skipped = 1;
    }
  }
  packet.payload_length = payload.size();

  if (delivery.packet != packet) {
    return testing::AssertionFailure() << delivery.packet << "\nshould be\n" << packet;
  }
  if (delivery.payload != payload) return testing::AssertionFailure() << "payload of " << packet;
  if (delivery.beats_skipped != beats_skipped) {
    return testing::AssertionFailure() << "a beat was lost or wasted before " << packet;
  }
  return testing::AssertionSuccess();
}

void PortTest::ExpectVerdicts() {
  std::deque<std::string>& verdicts = watcher_.verdicts();
  for (; !arrived_.empty(); arrived_.pop_front(), verdicts.pop_front()) {
    RunUntil([&] { return !verdicts.empty(); });
    ASSERT_EQ(verdicts.front(), arrived_.front().second)
        << arrived_.front().first.size() << " bytes, " << arrived_.size() << " frames from the end";
  }
}

// Each source keeps its order, and the two may interleave in any way.
void PortTest::ExpectDeliveries() {
  std::deque<Delivery>& deliveries = host_.deliveries();
  for (; !owed_from_wire_.empty() || !owed_from_loop_.empty(); deliveries.pop_front()) {
    RunUntil([&] { return !deliveries.empty(); });
    const bool looped =
        owed_from_wire_.empty() ||
        (!owed_from_loop_.empty() && Matches(deliveries.front(), owed_from_loop_.front()));
    std::deque<Owed>& owed = looped ? owed_from_loop_ : owed_from_wire_;
    ASSERT_TRUE(Matches(deliveries.front(), owed.front()));
    owed.pop_front();
  }
}

void PortTest::ExpectAll() {
  const std::size_t looped = owed_from_loop_.size();
  if (looped == 0) {
    ASSERT_NO_FATAL_FAILURE(ExpectVerdicts());
  }
  ASSERT_NO_FATAL_FAILURE(ExpectDeliveries());
  for (; !owed_to_link_.empty(); owed_to_link_.pop_front()) {
    ASSERT_EQ(ReceiveFrame(), owed_to_link_.front());
  }
  packets_.Flush();
  mac_.Flush();
  Tick(100);

  EXPECT_EQ(watcher_.verdicts().size(), arrived_.size() + looped);
  watcher_.verdicts().clear();
  arrived_.clear();
  EXPECT_TRUE(host_.deliveries().empty() && host_.packets().received().empty());
  EXPECT_TRUE(link_.received().empty());
  EXPECT_EQ(payload_.pending(), 0);
  EXPECT_EQ(dut.busy_o, 0);
}

}  // namespace skerry::bench
