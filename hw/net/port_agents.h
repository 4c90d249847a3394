// What acts on net_port's signals in its bench: a watcher of its counters, and a host.

#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "net_port_bench.h"

namespace skerry::bench {

// A verdict is the receiver's counters that a frame moves, after rx_frames.
inline constexpr auto kDelivered = "rx_icrc_ok";
inline constexpr auto kDeliveredRaw = "rx_not_rocev2 rx_raw_frames";
inline constexpr auto kBadFcs = "rx_bad_fcs";
inline constexpr auto kPause = "rx_pause_frames";
inline constexpr auto kNotRocev2 = "rx_not_rocev2";
inline constexpr auto kBadLength = "rx_bad_length";
inline constexpr auto kIcrcBad = "rx_icrc_bad";
inline constexpr auto kBadHeader = "rx_bad_header rx_icrc_ok";
inline constexpr auto kOtherAddress = "rx_icrc_ok rx_other_address";
inline constexpr auto kOverflow = "rx_icrc_ok rx_overflow";
inline constexpr auto kRawOverflow = "rx_not_rocev2 rx_overflow";

// Collects verdicts and totals, and checks busy_o and the link's counters in every cycle.
class Watcher : public Agent {
 public:
  Watcher(BenchBase& bench, const Vnet_port& dut) : Agent(bench), dut_(dut) {}

  std::deque<std::string>& verdicts() { return verdicts_; }
  std::size_t total(std::string_view counter) { return totals_[counter]; }

  void Sample() override {
    CheckBusy();
    const auto counts = bench().Get<abi_pkg::counts_t>(dut_.counts_o);
    // A pause frame's count gives way to a looped frame's, so only their total is checked.
    EXPECT_EQ(counts.tx_frames && !counts.looped_frames && !counts.tx_pause_frames, sent_);
    EXPECT_EQ(counts.stall_link_cycles, stalled_);
    sent_ = dut_.tx_tvalid_o != 0 && dut_.tx_tready_i != 0 && dut_.tx_tlast_o != 0 && !SendsPause();
    stalled_ = dut_.tx_tvalid_o != 0 && dut_.tx_tready_i == 0;
    if (counts != abi_pkg::counts_t{}) Count(counts);
  }

 private:
  bool SendsPause() const {
    return dut_.tx_tuser_size_o == 60 && dut_.tx_tdata_o[0] == 0x00C2'8001;
  }

  void CheckBusy() {
    const bool arriving = dut_.rx_tvalid_i != 0;
    const bool must = arriving || in_frame_ || dut_.rx_packet_valid_o != 0 || dut_.tx_tvalid_o != 0;
    if (must || only_receives_) {
      EXPECT_EQ(dut_.busy_o != 0, must);
    }
    if (arriving) in_frame_ = dut_.rx_tlast_i == 0;
    if (dut_.tx_packet_valid_i != 0 || dut_.port_config_i != 0) only_receives_ = false;
  }

  void Count(const abi_pkg::counts_t& counts) {
    std::set<std::string_view> names;
    abi_pkg::counts_t::ForEachField(counts, [&](const char* name, bool counted, int, int) {
      if (counted) names.insert(name);
    });
    std::string verdict;
    for (const std::string_view name : names) {
      ++totals_[name];
      if (name.starts_with("rx_") && name != "rx_frames") {
        verdict.append(verdict.empty() ? "" : " ").append(name);
      }
    }
    EXPECT_EQ(counts.rx_frames, !verdict.empty());
    if (counts.rx_frames) verdicts_.push_back(std::move(verdict));
  }

  const Vnet_port& dut_;
  bool in_frame_ = false;
  bool only_receives_ = true;
  bool sent_ = false;
  bool stalled_ = false;
  std::deque<std::string> verdicts_;
  std::map<std::string_view, std::size_t> totals_;
};

struct Delivery {
  engine_pkg::rx_packet_t packet;
  Bytes payload;
  std::size_t beats_skipped = 0;  // In the ring, behind the payload before it.
};

// Takes packets, and reads and releases their payloads at up to a beat a cycle.
class Host : public Agent {
 public:
  Host(BenchBase& bench, Vnet_port& dut) : Agent(bench), dut_(dut) {}

  StreamSink<engine_pkg::rx_packet_t>& packets() { return packets_; }
  std::deque<Delivery>& deliveries() { return deliveries_; }
  void set_paused(bool paused) { set_speed(paused ? 0 : 1); }
  void set_speed(double beats_per_cycle) { speed_ = beats_per_cycle; }

  void Drive() override {
    if (dut_.read_i != 0) {
      const auto beat = bench().Get<Wide<512>>(dut_.read_data_o);
      beats_.insert(beats_.end(), beat.begin(), beat.end());
    }
    dut_.read_i = 0;
    if (!bench().Chance(speed_)) return;
    while (!packets_.received().empty()) {
      const engine_pkg::rx_packet_t packet = packets_.received().front();
      const std::size_t skip = packet.payload_position % 64;
      const std::size_t next = (packet.payload_position + beats_.size()) / 64 % kPositions;
      if (beats_.size() < skip + packet.payload_length) {
        dut_.read_i = 1;
        dut_.read_beat_i = next;
        return;
      }
      EXPECT_TRUE(packet.payload_length != 0 || skip == 0);
      const std::uint8_t* payload = beats_.data() + skip;
      deliveries_.push_back(
          {.packet = packets_.Receive(),
           .payload = Bytes(payload, payload + packet.payload_length),
           .beats_skipped =
               (kPositions + packet.payload_position / 64 - dut_.released_i) % kPositions});
      dut_.released_i = next;
      beats_.clear();
    }
  }

 private:
  static constexpr std::size_t kPositions = 2UL * engine_pkg::RxBufferBeats;

  Vnet_port& dut_;
  StreamSink<engine_pkg::rx_packet_t> packets_{
      bench(), {&dut_.rx_packet_valid_o, &dut_.rx_packet_ready_i, {&dut_.rx_packet_o}}};
  double speed_ = 1;
  Bytes beats_;
  std::deque<Delivery> deliveries_;
};

}  // namespace skerry::bench
