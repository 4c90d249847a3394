#include "tests/support/nic.h"

#include <algorithm>
#include <stdexcept>

#include "sim/open.h"
#include "tests/support/must.h"

namespace skerry::cosim {
namespace {

DeviceOptions OptionsOf(const sim::Fabric& fabric, int index, Random& random) {
  DeviceOptions options = sim::DeviceOptionsOf(fabric, index);
  options.seed = random.Next();
  options.command_timeout = kPatience;
  options.address_resolution = false;
  return options;
}

}  // namespace

Nic::Nic(sim::Fabric& fabric, int index, Random& random)
    : fabric_(fabric),
      index_(index),
      random_(random),
      bus_(fabric.bus(index)),
      device_(Must(Device::Open(bus_, OptionsOf(fabric, index, random)))),
      domain_(Must(ProtectionDomain::Create(device_))) {}

MemoryRegion Nic::Allocate(std::size_t size, MemoryOptions options) {
  return Allocate(domain_, size, options);
}

MemoryRegion Nic::Allocate(ProtectionDomain& domain, std::size_t size, MemoryOptions options) {
  options.virtual_address = options.virtual_address.value_or(
      options.remote_atomic ? next_address_ / 8 * 8 : next_address_);
  next_address_ += std::uint64_t{1} << 33;
  MemoryRegion region = Must(MemoryRegion::Allocate(domain, size, options));
  std::ranges::fill(region.bytes(), kPoison);
  return region;
}

std::uint64_t Nic::Count(std::string_view counter) { return Must(device_.ReadCounter(counter)); }

std::vector<Event> Nic::TakeEvents() {
  Settle();
  std::vector<Event> events;
  while (const std::optional<Event> event = Must(device_.PollEvent())) {
    events.push_back(*event);
    if (events.size() > 4 * std::size_t{device_.limits().queue_pairs}) {
      throw std::runtime_error("events never stop coming");
    }
  }
  return events;
}

void Nic::Settle() {
  fabric_.RunFor(2us);
  if (!fabric_.RunUntilIdle(kPatience)) {
    throw std::runtime_error("the fabric does not go idle");
  }
}

}  // namespace skerry::cosim
