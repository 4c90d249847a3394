// Two Skerry NICs in a SystemC platform of one's own. One computer writes into the other's memory.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <systemc>

#include "driver/skerry.h"
#include "sim/example/computer.h"

namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMessageBytes = 10'000;

// The driver's objects on one computer. `value()` ends the program with any error's message.
struct Peer {
  Peer(Computer& computer, std::uint8_t number)
      : device(skerry::Device::Open(computer,
                                    {.mac = {{2, 0, 0, 0, 0, number}}, .ip = {{10, 0, 0, number}}})
                   .value()) {}

  skerry::Device device;
  skerry::ProtectionDomain domain = skerry::ProtectionDomain::Create(device).value();
  skerry::MemoryRegion region =
      skerry::MemoryRegion::Allocate(domain, kMessageBytes, {.remote_write = true}).value();
  skerry::CompletionQueue completions = skerry::CompletionQueue::Create(device).value();
  skerry::QueuePair queue_pair = skerry::QueuePair::Create(domain, completions).value();
};

class Top : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Top);
  explicit Top(const sc_core::sc_module_name& name) : sc_module(name) {
    left_.nic.transmit.bind(right_.nic.receive);
    right_.nic.transmit.bind(left_.nic.receive);
    SC_THREAD(RunSoftware);
    set_stack_size(1 << 20);
  }

  bool succeeded() const { return succeeded_; }

 private:
  void RunSoftware() {
    succeeded_ = WriteAcross();
    sc_core::sc_stop();
  }

  bool WriteAcross() {
    Peer alice(left_, 1);
    Peer bob(right_, 2);
    skerry::Connect(alice.queue_pair, bob.queue_pair).value();
    std::ranges::generate(alice.region.bytes(),
                          [n = 0]() mutable { return static_cast<std::byte>(++n % 251); });

    const skerry::BusTime start = left_.Now();
    alice.queue_pair
        .PostSend({.opcode = skerry::Opcode::kWrite,
                   .local = alice.region.whole(),
                   .remote = bob.region.remote().At(0)})
        .value();
    const auto completion = alice.completions.Wait(1ms);
    if (!completion || !completion->ok() ||
        !std::ranges::equal(alice.region.bytes(), bob.region.bytes())) {
      std::cerr << "The WRITE failed.\n";
      return false;
    }
    std::cout << "Wrote " << kMessageBytes << " bytes in " << (left_.Now() - start).count()
              << " ns of simulated time.\n";
    return true;
  }

  Computer left_{"left"};
  Computer right_{"right"};
  bool succeeded_ = false;
};

}  // namespace

int sc_main(int /*argc*/, char* /*argv*/[]) {
  Top top("top");
  sc_core::sc_start();
  return top.succeeded() ? EXIT_SUCCESS : EXIT_FAILURE;
}
