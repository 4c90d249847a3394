// A host_interface with completion queues, and the bytes that they should write.

#pragma once

#include <cstdint>
#include <vector>

#include "hw/host/host_fixture.h"

namespace skerry::bench {

class CompletionFixture : public HostFixture {
 protected:
  using Events = std::vector<engine_pkg::notice_t>;

  static constexpr std::uint16_t kCq = 3;
  static constexpr std::uint8_t kPage = 9;
  static constexpr std::uint32_t kFirst = (1 << abi_pkg::CqIndexBits) - 2;
  static constexpr std::uint64_t kRing = 0xABCD'FFFF'F000;
  static constexpr std::uint64_t kNow = 0x0123'4567'89AB'CDEF;
  static constexpr engine_pkg::notice_t kCompletionEvent{.kind = abi_pkg::EventKindCompletion,
                                                         .index = kCq};
  static constexpr engine_pkg::notice_t kOverrunEvent{.kind = abi_pkg::EventKindCqOverrun,
                                                      .index = kCq};

  CompletionFixture() { dut.time_ns_i = kNow; }

  abi_pkg::cq_config_t Create(std::uint8_t entries_log2, std::uint16_t cq = kCq) {
    const abi_pkg::cq_config_t config{.ring = kRing + ((cq - kCq) * 1LL << 32),
                                      .first_index = kFirst,
                                      .entries_log2 = entries_log2,
                                      .owner_page = kPage,
                                      .cq = cq};
    EXPECT_EQ(RunCommand(abi_pkg::CommandCreateCq, config), abi_pkg::CommandResultOk);
    return config;
  }

  void Complete(int count, std::uint16_t cq = kCq, std::uint32_t qpn = 0) {
    for (int i = 0; i < count; ++i) cq_requests_.Send({.cq = cq, .qpn = qpn});
  }

  // Sends a random completion, which should become the queue's entry of that index.
  void CompleteAt(const abi_pkg::cq_config_t& config, std::uint32_t index) {
    auto request = RandomValue<engine_pkg::cq_request_t>();
    request.barrier = request.announces = false;
    request.cq = config.cq;
    cq_requests_.Send(request);

    // A frame's request has the low word of its arrival time in place of immediate data.
    const bool is_frame = request.kind == abi_pkg::CompletionKindFrame;
    const std::uint32_t age = is_frame ? static_cast<std::uint32_t>(kNow) - request.immediate : 0;
    Bytes entry(32);
    Pack(abi_pkg::completion_t{.phase = (index >> config.entries_log2 & 1) == 0,
                               .local_address = request.local_address,
                               .source_qpn = request.source_qpn,
                               .timestamp = kNow - age,
                               .immediate = is_frame ? 0 : request.immediate,
                               .length = request.length,
                               .solicited = request.solicited,
                               .index = request.index,
                               .status = request.status,
                               .kind = request.kind,
                               .qpn = request.qpn},
         Signal(entry.data(), 256));
    std::uint64_t address = config.ring + 32ULL * (index % (1U << config.entries_log2));
    for (const std::uint8_t byte : entry) expected_.emplace_back(address++, byte);
  }

  Events EventsWhenQuiet() {
    Quiesce();
    return TakeEvents();
  }
  std::size_t entries_landed() const { return memory_.landed.size() / 32; }

  StreamSink<std::uint16_t> failures_{
      *this, {&dut.cq_failure_valid_o, &dut.cq_failure_ready_i, {&dut.cq_failure_qp_o}}};
  AxiMemory::WrittenBytes expected_;
};

}  // namespace skerry::bench
