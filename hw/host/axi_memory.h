// The host's memory, as the tests of host_interface see it.

#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <set>
#include <utility>
#include <vector>

#include "host_interface_bench.h"
#include "hw/testing/beats.h"
#include "hw/testing/bench.h"
#include "hw/testing/stream.h"

namespace skerry::bench {

struct AxiAddress {
  std::uint8_t id = 0;
  std::uint64_t address = 0;
  std::uint8_t more_beats = 0;

  static void ForEachField(auto& self, auto visit) {
    visit("id", self.id, 72, 3);
    visit("address", self.address, 8, 64);
    visit("more_beats", self.more_beats, 0, 8);
  }
};

struct AxiReadBeat {
  std::uint8_t id = 0;
  Wide<512> data{};
  std::uint8_t response = 0;
  bool last = false;

  static void ForEachField(auto& self, auto visit) {
    visit("id", self.id, 515, 3);
    visit("data", self.data, 3, 512);
    visit("response", self.response, 1, 2);
    visit("last", self.last, 0, 1);
  }
};

// Checks the AXI rules, interleaves the read beats of different IDs, and logs what is written.
// What a read returns depends on its address alone.
class AxiMemory : public Agent {
 public:
  using WrittenBytes = std::vector<std::pair<std::uint64_t, std::uint8_t>>;
  // AXI lets a slave wait for either write channel before it takes from the other.
  enum class WaitsFor { kNeither, kAddress, kData };

  AxiMemory(BenchBase& bench, Vhost_interface& dut);

  static Bytes Contents(std::uint64_t address, std::size_t size);
  void Drive() override;

  std::uint64_t latency = 4;
  bool answers_writes = true;
  WaitsFor waits_for = WaitsFor::kNeither;
  std::set<std::uint64_t> failing_lines;  // Addresses over 64.

  WrittenBytes landed;  // Of the bursts that have been answered, failed ones too.
  std::uint64_t failed_reads = 0;
  std::uint64_t failed_writes = 0;
  std::uint64_t beats_asked_for = 0;

  StreamSink<AxiAddress> ar;
  StreamSource<AxiReadBeat> r;
  StreamSink<AxiAddress> aw;
  StreamSink<AxiStreamBeat> w;
  StreamSource<std::uint8_t> b;

 private:
  struct Read {
    AxiAddress rest;
    std::uint64_t due = 0;
  };
  struct Write {
    WrittenBytes bytes;
    bool fails = false;
    std::uint64_t due = 0;
  };

  bool Fails(const AxiAddress& burst) const;
  void ServeReads();
  void ServeWrites();

  Vhost_interface& dut_;
  std::array<std::deque<Read>, 8> reads_;
  std::deque<Write> writes_;
  std::size_t answered_ = 0;
};

}  // namespace skerry::bench
