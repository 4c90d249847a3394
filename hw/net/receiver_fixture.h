// The receiver between a MAC and a host that reads and releases payloads.

#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "hw/net/reference.h"
#include "net_receiver_bench.h"

namespace skerry::bench {

struct MacBeat {
  bool error = false;
  Wide<512> data{};
  std::uint64_t keep = 0;
  bool last = false;

  static void ForEachField(auto& self, auto visit) {
    visit("error", self.error, 577, 1);
    visit("data", self.data, 65, 512);
    visit("keep", self.keep, 1, 64);
    visit("last", self.last, 0, 1);
  }
};

// A verdict is the counters that a frame moves, after rx_frames.
inline constexpr auto kDelivered = "rx_icrc_ok";
inline constexpr auto kBadFcs = "rx_bad_fcs";
inline constexpr auto kNotRocev2 = "rx_not_rocev2";
inline constexpr auto kBadLength = "rx_bad_length";
inline constexpr auto kIcrcBad = "rx_icrc_bad";
inline constexpr auto kBadHeader = "rx_bad_header rx_icrc_ok";
inline constexpr auto kOtherAddress = "rx_other_address rx_icrc_ok";
inline constexpr auto kOverflow = "rx_overflow rx_icrc_ok";

// Collects verdicts, and checks busy_o in every cycle.
class VerdictWatcher : public Agent {
 public:
  VerdictWatcher(BenchBase& bench, const Vnet_receiver& dut) : Agent(bench), dut_(dut) {}

  std::deque<std::string>& verdicts() { return verdicts_; }

  void Sample() override {
    const bool valid = dut_.rx_tvalid_i != 0;
    EXPECT_EQ(dut_.busy_o != 0, valid || in_frame_ || dut_.packet_valid_o != 0);
    if (valid) in_frame_ = dut_.rx_tlast_i == 0;

    auto counts = bench().Get<abi_pkg::counts_t>(dut_.counts_o);
    if (counts == abi_pkg::counts_t{}) return;
    EXPECT_TRUE(std::exchange(counts.rx_frames, false));
    std::string& verdict = verdicts_.emplace_back();
    abi_pkg::counts_t::ForEachField(counts, [&](const char* name, bool counted, int, int) {
      if (counted) verdict.append(verdict.empty() ? "" : " ").append(name);
    });
  }

 private:
  const Vnet_receiver& dut_;
  bool in_frame_ = false;
  std::deque<std::string> verdicts_;
};

struct Delivery {
  engine_pkg::rx_packet_t packet;
  Bytes payload;
};

// Takes packets, and reads and releases their payloads at a beat a cycle.
class Host : public Agent {
 public:
  Host(BenchBase& bench, Vnet_receiver& dut) : Agent(bench), dut_(dut) {}

  StreamSink<engine_pkg::rx_packet_t>& packets() { return packets_; }
  std::deque<Delivery>& deliveries() { return deliveries_; }
  void set_paused(bool paused) { paused_ = paused; }

  void Drive() override {
    if (dut_.read_i != 0) {
      const auto beat = bench().Get<Wide<512>>(dut_.read_data_o);
      beats_.insert(beats_.end(), beat.begin(), beat.end());
    }
    dut_.read_i = 0;
    while (!paused_ && !packets_.received().empty()) {
      const engine_pkg::rx_packet_t packet = packets_.received().front();
      const std::size_t skip = packet.payload_position % 64;
      const std::size_t next = (packet.payload_position + beats_.size()) / 64 % kPositions;
      if (beats_.size() < skip + packet.payload_length) {
        dut_.read_i = 1;
        dut_.read_beat_i = next;
        return;
      }
      EXPECT_EQ(packet.payload_position / 64, dut_.released_i) << "a beat was lost or wasted";
      EXPECT_TRUE(packet.payload_length != 0 || skip == 0);
      dut_.released_i = next;
      const std::uint8_t* payload = beats_.data() + skip;
      deliveries_.push_back({packets_.Receive(), Bytes(payload, payload + packet.payload_length)});
      beats_.clear();
    }
  }

 private:
  static constexpr std::size_t kPositions = 2UL * engine_pkg::RxBufferBeats;

  Vnet_receiver& dut_;
  StreamSink<engine_pkg::rx_packet_t> packets_{
      bench(), {&dut_.packet_valid_o, &dut_.packet_ready_i, {&dut_.packet_o}}};
  bool paused_ = false;
  Bytes beats_;
  std::deque<Delivery> deliveries_;
};

class ReceiverTest : public Bench<Vnet_receiver> {
 protected:
  ReceiverTest() { SetAddress(reference::kPortMac, reference::kPortIp); }

  void SetAddress(std::uint64_t mac, std::uint32_t ip) {
    Set(dut.port_address_i, engine_pkg::port_address_t{.mac = mac, .ipv4 = ip});
  }

  reference::Frame RandomFrame(std::uint8_t opcode, std::size_t payload_length) {
    return reference::RandomFrame(Random(0, ~0UL), opcode, payload_length);
  }

  // These queue a frame with the verdict that it should get.
  void Send(const reference::Frame& frame, const std::string& verdict = kDelivered) {
    Send(reference::Build(frame), verdict);
  }
  void Send(const Bytes& bytes, const std::string& verdict = kDelivered) {
    std::vector<MacBeat> beats = ToBeats<MacBeat>(*this, bytes);
    for (MacBeat& beat : beats) beat.error = beat.last ? verdict == kBadFcs : Chance(0.5);
    SendBeats(beats, bytes, verdict);
  }
  void SendBeats(const std::vector<MacBeat>& beats, const Bytes& bytes,
                 const std::string& verdict) {
    mac_.SendAll(beats);
    sent_.emplace_back(bytes, verdict);
    if (verdict == kDelivered) owed_.push_back(reference::Parse(bytes));
  }

  void ExpectVerdicts() {
    std::deque<std::string>& verdicts = watcher_.verdicts();
    for (; !sent_.empty(); sent_.pop_front(), verdicts.pop_front()) {
      RunUntil([&] { return !verdicts.empty(); });
      ASSERT_EQ(verdicts.front(), sent_.front().second)
          << sent_.front().first.size() << " bytes, " << sent_.size() << " frames from the end";
    }
  }

  // Every verdict, every delivery, and nothing else.
  void ExpectAll() {
    ASSERT_NO_FATAL_FAILURE(ExpectVerdicts());
    std::deque<Delivery>& deliveries = host_.deliveries();
    for (; !owed_.empty(); owed_.pop_front(), deliveries.pop_front()) {
      RunUntil([&] { return !deliveries.empty(); });
      const Delivery& delivery = deliveries.front();
      ASSERT_EQ(delivery.packet, Expected(owed_.front(), delivery.packet));
      ASSERT_EQ(delivery.payload, owed_.front().payload);
    }
    Tick(10);
    EXPECT_TRUE(watcher_.verdicts().empty());
    EXPECT_TRUE(deliveries.empty() && host_.packets().received().empty());
    EXPECT_EQ(dut.busy_o, 0);
  }

  StreamSource<MacBeat> mac_{
      *this,
      {&dut.rx_tvalid_i,
       nullptr,
       {&dut.rx_tuser_error_i, &dut.rx_tdata_i, &dut.rx_tkeep_i, &dut.rx_tlast_i}}};
  Host host_{*this, dut};

 private:
  // Fields that the opcode lacks may hold anything, so they stay as in `packet`.
  static engine_pkg::rx_packet_t Expected(const reference::Frame& frame,
                                          engine_pkg::rx_packet_t packet) {
    packet.source_ipv4 = frame.source_ip;
    packet.opcode = static_cast<roce_pkg::opcode_e>(frame.opcode);
    packet.solicited = frame.solicited;
    packet.pkey = frame.pkey;
    packet.qpn = frame.qpn;
    packet.ack_request = frame.ack_request;
    packet.psn = frame.psn;
    packet.payload_length = frame.payload.size();
    if (reference::HasReth(frame.opcode)) {
      packet.address = frame.address;
      packet.rkey = frame.rkey;
      packet.dma_length = frame.dma_length;
    }
    if (reference::HasImmediate(frame.opcode)) packet.immediate = frame.immediate;
    if (reference::HasAeth(frame.opcode)) {
      packet.syndrome.kind = static_cast<roce_pkg::ack_kind_e>(frame.syndrome >> 5);
      packet.syndrome.code = frame.syndrome & 0x1F;
    }
    return packet;
  }

  VerdictWatcher watcher_{*this, dut};
  std::deque<std::pair<Bytes, std::string>> sent_;
  std::deque<reference::Frame> owed_;
};

}  // namespace skerry::bench
