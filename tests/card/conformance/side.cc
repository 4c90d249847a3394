#include "tests/card/conformance/side.h"

#include <algorithm>
#include <array>
#include <random>
#include <stdexcept>

namespace skerry::conformance {
namespace {

std::array<std::string, 2>& DeviceNames() {
  static std::array<std::string, 2> names;
  return names;
}

}  // namespace

Result<void> ChooseDevices(std::span<const std::string> names) {
  SKERRY_ASSIGN_OR_RETURN(const std::vector<DeviceListing> listed, Device::List());
  if (listed.empty()) {
    return Error(ErrorCode::kNotFound, "no daemon has a device; 'skerry serve' starts one");
  }
  for (const std::string& name : names) {
    if (std::ranges::find(listed, name, &DeviceListing::name) == listed.end()) {
      return Error(ErrorCode::kNotFound,
                   "the daemon has no device '" + name + "'; its first is " + listed.front().name);
    }
  }
  DeviceNames() = names.empty() ? std::array{listed.front().name, listed.front().name}
                                : std::array{names.front(), names.back()};
  return {};
}

const std::string& AlicesDevice() { return DeviceNames()[0]; }
const std::string& BobsDevice() { return DeviceNames()[1]; }

Bytes FreshBytes(std::size_t size) {
  static std::uint32_t calls = 0;
  std::mt19937 random(++calls);
  Bytes bytes(size);
  std::ranges::generate(bytes, [&random] { return static_cast<std::byte>(random()); });
  return bytes;
}

Bytes Refill(std::span<std::byte> target) {
  Bytes bytes = FreshBytes(target.size());
  std::ranges::copy(bytes, target.begin());
  return bytes;
}

testing::AssertionResult HoldsOnly(std::span<const std::byte> memory,
                                   std::span<const std::byte> expected, std::size_t offset) {
  Bytes whole(memory.size(), kPoison);
  std::ranges::copy(expected, std::span(whole).subspan(offset).begin());
  const auto [found, wanted] = std::ranges::mismatch(memory, whole);
  if (found == memory.end()) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "byte " << found - memory.begin() << " is " << std::to_integer<int>(*found)
         << " and not " << std::to_integer<int>(*wanted);
}

Side::Side(const std::string& device_name)
    : device(Must(Device::Open(device_name))),
      domain(Must(ProtectionDomain::Create(device))),
      memory(kBytes, kPoison),
      region(Must(MemoryRegion::Register(domain, memory, kEveryRight))),
      completions(Must(CompletionQueue::Create(device, {.depth = 64}))),
      qp(Must(QueuePair::Create(domain, completions, {.send_depth = 16, .max_reads_in = 16}))) {}

void Side::Poison() { std::ranges::fill(memory, kPoison); }

Completion Side::Await() {
  if (const std::optional<Completion> completion = completions.Wait(kPatience)) {
    return *completion;
  }
  throw std::runtime_error(device.failed() ? "the device has failed" : "no completion came");
}

Completion Side::Run(const SendRequest& request) {
  Must(qp.PostSend(request));
  return Await();
}

ConnectedTest::ConnectedTest() { Must(Connect(alice_.qp, bob_.qp, alice_.options())); }

void ConnectedTest::Reconnect(const ConnectionOptions& options, const QueuePairOptions& bobs) {
  alice_.qp = Must(QueuePair::Create(alice_.domain, alice_.completions, {.service = bobs.service}));
  bob_.qp = Must(QueuePair::Create(bob_.domain, bob_.completions, bobs));
  if (bobs.service == Service::kDatagram) {
    Must(alice_.qp.Activate(options));
    Must(bob_.qp.Activate(options));
  } else {
    Must(Connect(alice_.qp, bob_.qp, options));
  }
}

testing::AssertionResult ConnectedTest::Works() {
  const Bytes message = Refill(alice_.memory);
  const Completion done = alice_.Run({.opcode = Opcode::kWrite,
                                      .local = alice_.region.whole(),
                                      .remote = bob_.region.remote().At(0)});
  return done.ok() ? HoldsOnly(bob_.memory, message) : testing::AssertionFailure() << done;
}

}  // namespace skerry::conformance
