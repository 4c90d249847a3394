// A host_interface between a model of the host and the transport's streams.

#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "host_interface_bench.h"
#include "hw/host/axi_memory.h"
#include "hw/testing/bench.h"
#include "hw/testing/stream.h"

namespace skerry::bench {

class HostFixture : public Bench<Vhost_interface> {
 protected:
  // Waits until the tables are clear.
  HostFixture();

  // Only queues the write.
  void Post(std::uint32_t address, std::uint32_t value);
  // Goes out once the posted writes have been taken, without waiting for their responses.
  std::uint32_t Read(std::uint32_t address);
  std::uint64_t ReadCounter(std::string_view name);
  void Ring(abi_pkg::doorbell_e kind, std::uint32_t page, std::uint16_t target,
            std::uint32_t index);
  // Takes every waiting event.
  std::vector<engine_pkg::notice_t> TakeEvents();

  template <class Arguments>
  void StartCommand(abi_pkg::command_e command, const Arguments& arguments) {
    std::vector<std::uint32_t> words(Arguments::kWidth / 32);
    Pack(arguments, Signal(words.data(), Arguments::kWidth));
    for (std::uint32_t i = 0; i < words.size(); ++i) {
      Post(abi_pkg::RegCommandArguments + 4 * i, words[i]);
    }
    Post(abi_pkg::RegCommand, command);
  }
  abi_pkg::command_status_t Status();
  // Answers a drain as the transport does.
  abi_pkg::command_result_e AwaitCommand();
  template <class Arguments>
  abi_pkg::command_result_e RunCommand(abi_pkg::command_e command, const Arguments& arguments) {
    StartCommand(command, arguments);
    return AwaitCommand();
  }

  // Ticks until everything has been sent and busy_o has been low for a while, which is when the
  // simulator would stop the clock. So whatever busy_o forgets is missing afterwards.
  void Quiesce();

  AxiMemory memory_{*this, dut};

  StreamSource<std::uint32_t> write_addresses_{
      *this, {&dut.s_axil_awvalid_i, &dut.s_axil_awready_o, {&dut.s_axil_awaddr_i}}};
  StreamSource<std::uint32_t> write_data_{
      *this, {&dut.s_axil_wvalid_i, &dut.s_axil_wready_o, {&dut.s_axil_wdata_i}}};
  StreamSink<std::uint8_t> write_responses_{
      *this, {&dut.s_axil_bvalid_o, &dut.s_axil_bready_i, {&dut.s_axil_bresp_o}}};
  StreamSource<std::uint32_t> read_addresses_{
      *this, {&dut.s_axil_arvalid_i, &dut.s_axil_arready_o, {&dut.s_axil_araddr_i}}};
  StreamSink<std::uint32_t> read_data_{
      *this, {&dut.s_axil_rvalid_o, &dut.s_axil_rready_i, {&dut.s_axil_rdata_o}}};

  StreamSource<engine_pkg::gather_t> pieces_{
      *this, {&dut.gather_valid_i, &dut.gather_ready_o, {&dut.gather_i}}};
  StreamSource<engine_pkg::scatter_t> scatters_{
      *this, {&dut.scatter_valid_i, &dut.scatter_ready_o, {&dut.scatter_i}}};
  StreamSource<engine_pkg::cq_request_t> cq_requests_{
      *this, {&dut.cq_request_valid_i, &dut.cq_request_ready_o, {&dut.cq_request_i}}};
  StreamSource<engine_pkg::notice_t> notices_{
      *this, {&dut.notice_valid_i, &dut.notice_ready_o, {&dut.notice_i}}};
  StreamMonitor<bool> drains_{*this, {&dut.drain_o, nullptr, {&dut.drain_o}}};
};

// For TEST_P tests that run under each of AllStalls().
template <class Fixture>
class Stalled : public Fixture, public testing::WithParamInterface<Stalls> {
 protected:
  Stalled() { this->set_stalls(GetParam()); }
};

}  // namespace skerry::bench
