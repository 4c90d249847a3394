#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "hw/net/reference.h"
#include "net_transmitter_bench.h"

namespace skerry::bench {
namespace {

using reference::Frame;

struct LinkBeat {
  std::uint16_t size = 0;
  Wide<512> data{};
  std::uint64_t keep = 0;
  bool last = false;

  static void ForEachField(auto& self, auto visit) {
    visit("size", self.size, 577, 16);
    visit("data", self.data, 65, 512);
    visit("keep", self.keep, 1, 64);
    visit("last", self.last, 0, 1);
  }
};

engine_pkg::tx_packet_t PacketFor(const Frame& frame) {
  return {
      .path = {.mac = frame.destination_mac,
               .ipv4 = frame.destination_ip,
               .udp_source_port = frame.source_port,
               .traffic_class = frame.traffic_class,
               .hop_limit = frame.hop_limit,
               .pkey = frame.pkey,
               .qpn = frame.qpn},
      .opcode = static_cast<roce_pkg::opcode_e>(frame.opcode),
      .solicited = frame.solicited,
      .ack_request = frame.ack_request,
      .psn = frame.psn,
      .address = frame.address,
      .rkey = frame.rkey,
      .dma_length = frame.dma_length,
      .immediate = frame.immediate,
      .syndrome = {.kind = static_cast<roce_pkg::ack_kind_e>(frame.syndrome >> 5),
                   .code = static_cast<std::uint8_t>(frame.syndrome & 0x1F)},
      .msn = frame.msn,
      .payload_length = static_cast<std::uint16_t>(frame.payload.size()),
  };
}

// Checks the counters and busy_o against the link in every cycle.
class LinkWatcher : public Agent {
 public:
  LinkWatcher(BenchBase& bench, const Vnet_transmitter& dut) : Agent(bench), dut_(dut) {}

  void Sample() override {
    ASSERT_EQ(bench().Get<abi_pkg::counts_t>(dut_.counts_o), expected_);
    const bool valid = dut_.tx_tvalid_o != 0;
    const bool ready = dut_.tx_tready_i != 0;
    expected_.tx_frames = valid && ready && dut_.tx_tlast_o != 0;
    expected_.stall_link_cycles = valid && !ready;
    ASSERT_TRUE(!valid || dut_.busy_o != 0);
  }

 private:
  const Vnet_transmitter& dut_;
  abi_pkg::counts_t expected_;
};

class TransmitterTest : public Bench<Vnet_transmitter> {
 protected:
  TransmitterTest() {
    SetAddress(reference::kPortMac, reference::kPortIp);
    payload_.set_stall_probability(0);
  }

  void SetAddress(std::uint64_t mac, std::uint32_t ip) {
    address_ = {.mac = mac, .ipv4 = ip};
    Set(dut.port_address_i, address_);
  }

  Frame RandomFrame(std::uint8_t opcode, std::size_t payload_length) {
    Frame frame = reference::RandomFrame(Random(0, ~0UL), opcode, payload_length);
    frame.destination_mac = frame.source_mac;
    frame.destination_ip = frame.source_ip;
    return frame;
  }

  void SendHeader(Frame frame) {
    packets_.Send(PacketFor(frame));
    frame.source_mac = address_.mac;
    frame.source_ip = address_.ipv4;
    frame.ip_id = next_id_++;
    expected_.push_back(reference::Build(frame));
  }

  void SendPayload(const Bytes& payload) {
    if (payload.empty()) return;
    for (const auto& beat : ToBeats<AxiStreamBeat>(*this, payload)) payload_.Send(beat.data);
  }

  void Send(const Frame& frame) {
    SendHeader(frame);
    SendPayload(frame.payload);
  }

  Bytes ReceiveFrame() {
    const std::vector<LinkBeat> beats = ReceiveBeats(link_);
    Bytes frame = FromBeats(beats);
    for (const LinkBeat& beat : beats) {
      EXPECT_EQ(beat.size, frame.size());
      EXPECT_EQ(beat.keep, ~0UL >> (beat.last ? -frame.size() % 64 : 0));
    }
    return frame;
  }

  void ExpectAllFrames() {
    for (; !expected_.empty(); expected_.pop_front()) ASSERT_EQ(ReceiveFrame(), expected_.front());
  }

  void ExpectQuiet() {
    Tick(100);
    EXPECT_TRUE(link_.received().empty());
    EXPECT_EQ(payload_.pending(), 0);
    EXPECT_EQ(dut.busy_o, 0);
  }

  StreamSource<engine_pkg::tx_packet_t> packets_{
      *this, {&dut.packet_valid_i, &dut.packet_ready_o, {&dut.packet_i}}};
  StreamSource<Wide<512>> payload_{*this,
                                   {&dut.payload_valid_i, &dut.payload_ready_o, {&dut.payload_i}}};
  StreamSink<LinkBeat> link_{
      *this,
      {&dut.tx_tvalid_o,
       &dut.tx_tready_i,
       {&dut.tx_tuser_size_o, &dut.tx_tdata_o, &dut.tx_tkeep_o, &dut.tx_tlast_o}}};
  engine_pkg::port_address_t address_;
  std::uint16_t next_id_ = 0;
  std::deque<Bytes> expected_;
};

class StalledTransmitterTest : public TransmitterTest, public testing::WithParamInterface<Stalls> {
 protected:
  StalledTransmitterTest() { set_stalls(GetParam()); }

  LinkWatcher watcher_{*this, dut};
};

// One opcode for each length of headers.
const std::vector<std::uint8_t> kHeaderShapes = {roce_pkg::OpSendOnly, roce_pkg::OpReadResponseOnly,
                                                 roce_pkg::OpWriteOnly,
                                                 roce_pkg::OpWriteOnlyImmediate};

TEST_P(StalledTransmitterTest, GivesEachOpcodeItsHeaders) {
  for (std::uint8_t opcode = 0; opcode <= roce_pkg::OpAtomicAcknowledge; ++opcode) {
    Send(RandomFrame(opcode, 0));
    Send(RandomFrame(opcode, Random(1, 200)));
  }
  ExpectAllFrames();
  ExpectQuiet();
}

TEST_P(StalledTransmitterTest, PadsEveryShortPayloadWithZerosUnderTheIcrc) {
  for (std::size_t length = 0; length <= 131; ++length) {
    for (const std::uint8_t opcode : kHeaderShapes) Send(RandomFrame(opcode, length));
  }
  ExpectAllFrames();
  ExpectQuiet();
}

TEST_P(StalledTransmitterTest, SendsPayloadsAroundEveryMtu) {
  for (std::size_t mtu = 256; mtu <= 4096; mtu *= 2) {
    for (const std::size_t length : {mtu - 64, mtu - 63, mtu - 1, mtu, std::min(mtu + 1, 4096UL)}) {
      for (const std::uint8_t opcode : kHeaderShapes) Send(RandomFrame(opcode, length));
    }
  }
  ExpectAllFrames();
  ExpectQuiet();
}

TEST_P(StalledTransmitterTest, TakesTheDiscardedPayloadAndSendsNothingOfIt) {
  for (int i = 0; i < 300; ++i) {
    const Frame frame = RandomFrame(kHeaderShapes[Random(0, 3)], Chance(0.2) ? 0 : Random(1, 200));
    if (Chance(0.5)) {
      Send(frame);
      continue;
    }
    engine_pkg::tx_packet_t packet = PacketFor(frame);
    packet.discard = true;
    packets_.Send(packet);
    SendPayload(frame.payload);
  }
  ExpectAllFrames();
  ExpectQuiet();
}

INSTANTIATE_WITH_STALLS(StalledTransmitterTest);

TEST_F(TransmitterTest, HoldsBackEvenItsHeadersUntilThePayloadIsThere) {
  const Frame frame = RandomFrame(roce_pkg::OpWriteOnly, 100);
  SendHeader(frame);
  Tick(50);
  EXPECT_TRUE(link_.received().empty());
  EXPECT_EQ(dut.busy_o, 1);

  SendPayload(frame.payload);
  ExpectAllFrames();
}

TEST_F(TransmitterTest, StartsAFrameFiveCyclesAfterItsPacket) {
  Send(RandomFrame(roce_pkg::OpWriteOnly, 8));
  ExpectAllFrames();
  EXPECT_EQ(link_.transfer_cycles().front() - packets_.transfer_cycles().front(), 5);
}

TEST_F(TransmitterTest, LeavesNoCycleEmptyBetweenFrames) {
  for (int i = 0; i < 20; ++i) Send(RandomFrame(roce_pkg::OpWriteOnly, 64));
  for (int i = 0; i < 20; ++i) Send(RandomFrame(roce_pkg::OpAcknowledge, 0));
  for (int i = 0; i < 200; ++i) Send(RandomFrame(kHeaderShapes[Random(0, 3)], Random(0, 200)));
  ExpectAllFrames();

  const std::vector<std::uint64_t>& cycles = link_.transfer_cycles();
  EXPECT_EQ(cycles.back() - cycles.front() + 1, cycles.size());
}

TEST_F(TransmitterTest, HoldsFewPacketsWhileTheLinkIsStalled) {
  link_.set_stall_probability(1);
  for (int i = 0; i < 20; ++i) Send(RandomFrame(roce_pkg::OpAcknowledge, 0));
  Tick(50);
  EXPECT_LE(packets_.transfer_cycles().size(), 6);

  link_.set_stall_probability(0);
  ExpectAllFrames();
}

// Only a few ids need the second carry, and only with high addresses.
TEST_F(TransmitterTest, ChecksumsEveryIpId) {
  SetAddress(reference::kPortMac, 0xFFFF'FFFE);
  Frame frame = RandomFrame(roce_pkg::OpAcknowledge, 0);
  frame.destination_ip = 0xFFFE'FFFD;
  for (int batch = 0; batch <= 256 && !HasFailure(); ++batch) {
    for (int i = 0; i < 256; ++i) SendHeader(frame);
    ExpectAllFrames();
  }
}

TEST_F(TransmitterTest, BuildsTheFramesThatSoftRoceBuilt) {
  int compared = 0;
  for (Bytes captured : reference::ReadCaptures("tests/captures/softroce")) {
    const Frame frame = reference::Parse(captured);
    if (frame.ipv6 || frame.opcode > roce_pkg::OpAtomicAcknowledge) continue;
    // A sender may choose its IP id, and soft-RoCE leaves the migration bit clear.
    reference::Store(captured, reference::IpOffset(captured) + 4, 2, next_id_);
    captured.at(reference::UdpOffset(captured) + 9) |= 0x40;
    reference::Seal(captured);

    SetAddress(frame.source_mac, frame.source_ip);
    Send(frame);
    ASSERT_EQ(ReceiveFrame(), captured);
    ++compared;
  }
  EXPECT_GT(compared, 300);
}

}  // namespace
}  // namespace skerry::bench
