// A plain driver program: each device of the daemon WRITEs its name to the next one, whose address
// it finds by ARP.

#include <chrono>
#include <cstring>
#include <deque>
#include <iostream>

#include "driver/skerry.h"

using namespace skerry;

namespace {

constexpr std::chrono::seconds kPatience{100};
constexpr std::size_t kBytes = 1000;

struct Host {
  explicit Host(const std::string& name) : device(Device::Open(name).value()) {}

  Device device;
  ProtectionDomain domain = ProtectionDomain::Create(device).value();
  MemoryRegion outbox = MemoryRegion::Allocate(domain, kBytes).value();
  MemoryRegion inbox = MemoryRegion::Allocate(domain, kBytes, {.remote_write = true}).value();
  CompletionQueue completions = CompletionQueue::Create(device).value();
  QueuePair to_next = QueuePair::Create(domain, completions).value();
  QueuePair to_previous = QueuePair::Create(domain, completions).value();
};

}  // namespace

int main() {
  std::deque<Host> hosts;
  for (const DeviceListing& listing : Device::List().value()) {
    hosts.emplace_back(listing.name);
  }
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    Host& from = hosts[index];
    Host& to = hosts[(index + 1) % hosts.size()];
    Endpoint peer = to.to_previous.endpoint();
    peer.mac = from.device.Resolve(peer.ip, {}, kPatience).value();
    from.to_next.Connect(peer).value();
    to.to_previous.Connect(from.to_next.endpoint()).value();

    std::memcpy(from.outbox.bytes().data(), from.device.name().data(), from.device.name().size());
    const SendRequest write{
        .opcode = Opcode::kWrite, .local = from.outbox.whole(), .remote = to.inbox.remote().At(0)};
    from.to_next.PostSend(write).value();
    if (const auto done = from.completions.Wait(kPatience); !done || !done->ok()) {
      return 1;
    }
    std::cout << to.device.ip() << " heard " << reinterpret_cast<char*>(to.inbox.bytes().data())
              << '\n';
  }
  return hosts.empty() ? 1 : 0;
}
