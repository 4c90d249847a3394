// Writes a greeting from one simulated NIC into the memory behind another.

#include <chrono>
#include <cstring>
#include <iostream>

#include "driver/skerry.h"
#include "sim/fabric.h"

using namespace skerry;

// One end of the connection. On an error, value() ends the program with its message.
struct Host {
  Host(Bus& bus, const sim::NicIdentity& nic)
      : device(Device::Open(bus, {.mac = nic.mac, .ip = nic.ip}).value()) {}

  Device device;
  ProtectionDomain domain = ProtectionDomain::Create(device).value();
  MemoryRegion memory = MemoryRegion::Allocate(domain, 4096, {.remote_write = true}).value();
  CompletionQueue completions = CompletionQueue::Create(device).value();
  QueuePair qp = QueuePair::Create(domain, completions).value();
};

int main() {
  const auto fabric = sim::Fabric::Create().value();
  Host alice(fabric->bus(0), fabric->identity(0));
  Host bob(fabric->bus(1), fabric->identity(1));
  Connect(alice.qp, bob.qp).value();

  const char greeting[] = "Hello over RoCEv2";
  std::memcpy(alice.memory.bytes().data(), greeting, sizeof(greeting));
  const SendRequest write{.opcode = Opcode::kWrite,
                          .local = alice.memory.Slice(0, sizeof(greeting)),
                          .remote = bob.memory.remote().At(0)};
  alice.qp.PostSend(write).value();

  const auto done = alice.completions.Wait(std::chrono::microseconds(100));
  const char* arrived = reinterpret_cast<const char*>(bob.memory.bytes().data());
  std::cout << "WRITE: " << (done ? ToString(done->status) : "timed out") << '\n'
            << "Bob's memory holds: " << arrived << '\n';
  return done && done->ok() && std::strcmp(arrived, greeting) == 0 ? 0 : 1;
}
