#include "hw/host/axi_memory.h"

#include <algorithm>

namespace skerry::bench {
namespace {

constexpr std::uint8_t kOkay = 0;
constexpr std::uint8_t kSlaveError = 2;

void CheckBurst(const AxiAddress& burst) {
  EXPECT_EQ(burst.address % 64, 0U);
  EXPECT_LT(burst.address % 4096 / 64 + burst.more_beats, 64U) << "a burst crosses 4 KiB";
}

}  // namespace

AxiMemory::AxiMemory(BenchBase& bench, Vhost_interface& dut)
    : Agent(bench),
      ar(bench, {&dut.m_axi_arvalid_o,
                 &dut.m_axi_arready_i,
                 {&dut.m_axi_arid_o, &dut.m_axi_araddr_o, &dut.m_axi_arlen_o}}),
      r(bench, {&dut.m_axi_rvalid_i,
                &dut.m_axi_rready_o,
                {&dut.m_axi_rid_i, &dut.m_axi_rdata_i, &dut.m_axi_rresp_i, &dut.m_axi_rlast_i}}),
      aw(bench, {&dut.m_axi_awvalid_o,
                 &dut.m_axi_awready_i,
                 {&dut.m_axi_awid_o, &dut.m_axi_awaddr_o, &dut.m_axi_awlen_o}}),
      w(bench, {&dut.m_axi_wvalid_o,
                &dut.m_axi_wready_i,
                {&dut.m_axi_wdata_o, &dut.m_axi_wstrb_o, &dut.m_axi_wlast_o}}),
      b(bench, {&dut.m_axi_bvalid_i, &dut.m_axi_bready_o, {&dut.m_axi_bresp_i}}),
      dut_(dut) {}

Bytes AxiMemory::Contents(std::uint64_t address, std::size_t size) {
  Bytes bytes(size);
  for (std::uint8_t& byte : bytes) {
    const std::uint64_t mixed = address++ * 0x9E3779B97F4A7C15;
    byte = static_cast<std::uint8_t>((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9 >> 56);
  }
  return bytes;
}

void AxiMemory::Drive() {
  ServeReads();
  ServeWrites();
}

bool AxiMemory::Fails(const AxiAddress& burst) const {
  const auto line = failing_lines.lower_bound(burst.address / 64);
  return line != failing_lines.end() && *line <= burst.address / 64 + burst.more_beats;
}

void AxiMemory::ServeReads() {
  while (!ar.received().empty()) {
    const AxiAddress burst = ar.Receive();
    CheckBurst(burst);
    failed_reads += Fails(burst) ? 1 : 0;
    beats_asked_for += burst.more_beats + 1;
    reads_[burst.id].push_back({burst, bench().cycle() + latency});
  }

  const std::uint64_t first_id = bench().Random(0, reads_.size() - 1);
  for (std::size_t i = 0; i < reads_.size() && r.pending() == 0; ++i) {
    std::deque<Read>& reads = reads_[(first_id + i) % reads_.size()];
    if (reads.empty() || reads.front().due > bench().cycle()) continue;
    AxiAddress& rest = reads.front().rest;
    AxiReadBeat beat{.id = rest.id,
                     .response = failing_lines.contains(rest.address / 64) ? kSlaveError : kOkay,
                     .last = rest.more_beats == 0};
    std::ranges::copy(Contents(rest.address, 64), beat.data.begin());
    r.Send(beat);
    rest.address += 64;
    if (rest.more_beats-- == 0) reads.pop_front();
  }
}

void AxiMemory::ServeWrites() {
  while (!aw.received().empty() && w.received().size() > aw.received().front().more_beats) {
    const AxiAddress burst = aw.Receive();
    CheckBurst(burst);
    EXPECT_EQ(burst.id, 0);
    Write write{.bytes = {}, .fails = Fails(burst), .due = bench().cycle() + latency};
    for (std::uint64_t i = 0; i <= burst.more_beats; ++i) {
      const AxiStreamBeat beat = w.Receive();
      EXPECT_EQ(beat.last, i == burst.more_beats);
      for (std::size_t lane = 0; lane < 64; ++lane) {
        if ((beat.keep >> lane & 1) == 0) continue;
        write.bytes.emplace_back(burst.address + 64 * i + lane, beat.data[lane]);
      }
    }
    writes_.push_back(std::move(write));
  }

  if (answered_ < b.transfer_cycles().size()) {
    const Write& write = writes_.front();
    landed.insert(landed.end(), write.bytes.begin(), write.bytes.end());
    failed_writes += write.fails ? 1 : 0;
    writes_.pop_front();
    ++answered_;
  }
  if (answers_writes && b.pending() == 0 && !writes_.empty() &&
      writes_.front().due <= bench().cycle()) {
    b.Send(writes_.front().fails ? kSlaveError : kOkay);
  }

  if (waits_for == WaitsFor::kAddress) w.set_stall_probability(aw.received().empty() ? 1 : 0);
  if (waits_for == WaitsFor::kData) {
    aw.set_stall_probability(dut_.m_axi_wvalid_o != 0 || !w.received().empty() ? 0 : 1);
  }
}

}  // namespace skerry::bench
