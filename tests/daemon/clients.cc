#include "tests/daemon/clients.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace skerry::daemon_test {

Host::Host(std::string_view name, std::size_t bytes)
    : device(Must(Device::Open(name))),
      domain(Must(ProtectionDomain::Create(device))),
      memory(Must(MemoryRegion::Allocate(domain, bytes, {.remote_write = true}))),
      completions(Must(CompletionQueue::Create(device))),
      qp(Must(QueuePair::Create(domain, completions))) {}

SendRequest Host::WriteTo(const RemoteBuffer& peer) const {
  return {.opcode = Opcode::kWrite, .local = memory.whole(), .remote = peer.At(0)};
}

Completion Host::AwaitCompletion() {
  if (const std::optional<Completion> completion = completions.Wait(kPatience)) {
    return *completion;
  }
  throw std::runtime_error("no completion came");
}

Pair::Pair(const ConnectionOptions& options) { Must(Connect(alice.qp, bob.qp, options)); }

testing::AssertionResult Pair::Works() {
  for (Host* from : {&alice, &bob}) {
    const Host* to = from == &alice ? &bob : &alice;
    auto* bytes = reinterpret_cast<std::uint8_t*>(from->memory.bytes().data());
    std::iota(bytes, bytes + from->memory.size(), ++round);
    Must(from->qp.PostSend(from->WriteTo(to->memory.remote())));
    if (const Completion completion = from->AwaitCompletion(); !completion.ok()) {
      return testing::AssertionFailure() << completion;
    }
    if (!std::ranges::equal(from->memory.bytes(), to->memory.bytes())) {
      return testing::AssertionFailure() << "other bytes arrived";
    }
  }
  return testing::AssertionSuccess();
}

RawClient::RawClient(const std::string& device)
    : connection(Must(remote::Connection::Open(remote::SocketPath()))) {
  Must(connection->Ask(remote::call::kOpen, device));
  files = connection->TakeDescriptors();
  doorbells = Must(remote::UninheritedMemory::Map(files.at(1)));
}

void RawClient::Ring(std::uint32_t kind, std::uint32_t word) {
  page().entries[page().rung % remote::DoorbellPage::kEntries] = {kind, word};
  ++page().rung;
  remote::SendToken(files[2]);
}

bool RawClient::IsDropped() const { return AwaitMessage(files[2]).empty(); }

}  // namespace skerry::daemon_test
