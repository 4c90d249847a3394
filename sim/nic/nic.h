#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <systemc>
#include <tlm>

#include "sim/options.h"

namespace skerry::sim {

class Waveform;
struct Cycle;

struct NicOptions {
  int max_reads = 64;  // AXI bursts outstanding.
  int max_writes = 64;
  double link_gbps = 100;  // At most 100.
  bool hostile = false;    // See FabricOptions. The seed matters only then.
  std::uint64_t seed = 1;
  bool skip_idle = true;
  // The platform's promise that its calls annotate at least this delay. The NIC then evaluates as
  // far ahead in one activation. An input that breaks the promise is seen up to that much later.
  Time lookahead{0};
  Waveform* waveform = nullptr;
  bool time_model = false;
  // Sees the pins before each edge that is evaluated after reset.
  std::function<void(const Cycle&)> on_cycle{};
  // Hears of a failed assertion or a broken bus rule, after which the NIC stands still. The default
  // is SC_REPORT_ERROR.
  std::function<void(const std::string& message)> on_failure{};
};

struct NicStatistics {
  std::uint64_t cycles_evaluated = 0;
  std::uint64_t cycles_busy = 0;  // Those that idle skipping evaluates too.
  std::uint64_t frames_overrun = 0;
  std::chrono::nanoseconds model_time{0};
};

// The RTL engine with a PCIe bridge and a MAC around it. It clocks and resets itself. Every
// socket speaks the TLM-2.0 base protocol. SystemC's time resolution must be its default, 1 ps.
class Nic : public sc_core::sc_module {
 public:
  // Aligned 32-bit reads and writes of the 1 MiB of registers, blocking or not.
  tlm::tlm_target_socket<> control{"control"};
  // Non-blocking reads and writes of up to 256 bytes. Reads cover whole 64-byte lines, and writes
  // may have byte enables. Writes must land in the order in which they were sent.
  tlm::tlm_initiator_socket<> dma{"dma"};
  // A frame without FCS is one b_transport write, timed at its last bit. Neither side waits.
  tlm::tlm_initiator_socket<> transmit{"transmit"};
  tlm::tlm_target_socket<> receive{"receive"};
  sc_core::sc_out<bool> interrupt{"interrupt"};

  explicit Nic(const sc_core::sc_module_name& name, NicOptions options = {});
  ~Nic() override;

  // Whether the engine has nothing to do now and has no input waiting, and when its next timer is
  // due if so.
  bool IsQuiet() const;
  Time NextTimer() const;

  NicStatistics statistics() const;

 private:
  class Core;

  std::unique_ptr<Core> core_;
};

}  // namespace skerry::sim
