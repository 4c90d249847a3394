// Plays the host and the transport to the congestion core, whose slots run witness.c.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "congestion_core_bench.h"
#include "hw/abi/abi.h"
#include "hw/testing/bench.h"
#include "hw/testing/stream.h"
#include "sw/firmware/congestion/testing/witness.h"

namespace skerry::bench {

class CongestionBench : public Bench<Vcongestion_core> {
 protected:
  using Values = std::map<std::string, std::uint32_t>;
  using Orders = std::vector<engine_pkg::flow_order_t>;

  static constexpr std::uint32_t kBuiltin = abi::kBuiltinSlot;
  static constexpr std::uint32_t kCycleNs = 4;

  CongestionBench();

  // ---- The host. Those that give a bool say whether the command was accepted. ----

  std::uint32_t Read(std::uint32_t offset);
  void Write(std::uint32_t offset, std::uint32_t value);
  bool Command(std::uint32_t slot, abi::CongestionCommand command);
  bool Load(std::uint32_t slot, const Values& parameters = {});
  bool SetParameters(std::uint32_t slot, const Values& parameters);
  std::uint32_t Peek(std::uint32_t slot, std::uint32_t address);
  void Poke(std::uint32_t slot, std::uint32_t address, std::uint32_t value);
  // A parameter or a counter.
  std::uint32_t Value(std::uint32_t slot, const std::string& name);
  abi::CongestionHealth Health() { return {{Read(abi::kRegCongestionHealth)}}; }
  // What the slot has heard since this was last asked, once the core has come to rest.
  std::vector<witness_entry> Heard(std::uint32_t slot);
  // The same, where it must be one event.
  skerry_cc_event HeardOne(std::uint32_t slot);

  // ---- The transport. Each piece of news takes one cycle. ----

  static engine_pkg::flow_change_t Settings(std::uint16_t qp, std::uint8_t slot);
  void Tell(const engine_pkg::flow_news_t& news);
  void Start(std::uint16_t qp, std::uint8_t slot) { Tell({.change = Settings(qp, slot)}); }
  void End(std::uint16_t qp) { Tell({.change = {.valid = true, .qp = qp, .ends = true}}); }
  void Depart(std::uint16_t qp, engine_pkg::departed_kind_e kind, std::uint32_t psn = 0,
              std::uint16_t bytes = 0, bool ack_request = false);
  void Arrive(std::uint16_t qp, engine_pkg::arrived_kind_e kind, std::uint32_t psn = 0);
  // Since this was last asked, once the core has come to rest.
  Orders TakeOrders();
  // Starts a flow, and forgets its first event and orders.
  void Begin(std::uint16_t qp, std::uint8_t slot);

  // ---- Time ----

  std::uint32_t now() const { return static_cast<std::uint32_t>(dut.time_ns_i); }
  void Rest();
  // Skips what is idle, as the simulator does.
  void Pass(std::uint64_t ns);

  StreamSink<engine_pkg::flow_order_t> orders{
      *this, {&dut.order_valid_o, &dut.order_ready_i, {&dut.order_o}}};
  StreamSink<engine_pkg::probe_order_t> probes{
      *this, {&dut.probe_valid_o, &dut.probe_ready_i, {&dut.probe_o}}};

 private:
  class Clock : public Agent {
   public:
    explicit Clock(CongestionBench& bench) : Agent(bench), time_ns_(bench.dut.time_ns_i) {}
    void Drive() override { time_ns_ += kCycleNs; }

   private:
    std::uint64_t& time_ns_;
  };

  Clock clock_{*this};
  std::map<std::uint32_t, std::uint32_t> reported_;  // Events of each slot.
};

}  // namespace skerry::bench
