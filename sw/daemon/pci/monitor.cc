#include "sw/daemon/pci/monitor.h"

#include <sys/socket.h>

#include <array>
#include <cstdio>

namespace skerry::daemon::pci {
namespace {

constexpr std::size_t kLongestLine = 1 << 20;

std::string HumanCommand(const std::string& command, const std::string& id) {
  return R"({"execute": "human-monitor-command", "arguments": {"command-line": ")" + command +
         R"("}, "id": )" + id + "}";
}

Result<DmaRoute> Parse(const std::string& devices, std::uint32_t bar_address,
                       const std::string& registers) {
  std::array<char, 64> bar{};
  (void)std::snprintf(bar.data(), bar.size(), "BAR2: 32 bit memory at 0x%08x ", bar_address);
  const std::size_t found = devices.find(bar.data());
  const std::size_t heading = found == std::string::npos ? found : devices.rfind("Bus ", found);
  unsigned bus = 0;
  unsigned device = 0;
  unsigned function = 0;
  if (heading == std::string::npos ||
      std::sscanf(&devices[heading], "Bus %3u, device %3u, function %1u", &bus, &device,
                  &function) != 3) {
    return Error(ErrorCode::kNotFound, "QEMU's monitor does not list the card");
  }
  SKERRY_ASSIGN_OR_RETURN(DmaRoute route, ParseIommuRegisters(registers));
  route.bus = bus;
  route.device_function = device << 3 | function;
  return route;
}

}  // namespace

Result<DmaRoute> ParseIommuRegisters(const std::string& answer) {
  const std::size_t words = answer.find(": 0x");
  unsigned status = 0;
  unsigned low = 0;
  unsigned high = 0;
  if (words == std::string::npos ||
      std::sscanf(&answer[words], ": %10x %10x %10x", &status, &low, &high) != 3) {
    return Error(ErrorCode::kUnsupported, "the guest has no IOMMU; give QEMU -device intel-iommu");
  }
  return DmaRoute{.global_status = status, .root_table = std::uint64_t{high} << 32 | low};
}

Monitor::Monitor(remote::Descriptor socket) : socket_(std::move(socket)) {
  Say(R"({"execute": "qmp_capabilities"})");
}

void Monitor::Ask(std::uint32_t bar_address) {
  ++questions_;
  bar_address_ = bar_address;
  devices_.clear();
  answer_.reset();
  Say(HumanCommand("info pci", Id("devices")));
  Say(HumanCommand(kReadIommuCommand, Id("registers")));
}

bool Monitor::Listen() {
  std::array<char, 4096> buffer{};
  const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count <= 0) {
    return count < 0 && (errno == EAGAIN || errno == EINTR);
  }
  unread_.append(buffer.data(), count);
  for (std::size_t end = 0; (end = unread_.find('\n')) != std::string::npos;) {
    Hear(unread_.substr(0, end));
    unread_.erase(0, end + 1);
  }
  return unread_.size() <= kLongestLine;
}

// If it is lost, no answer comes, and the caller has a deadline.
void Monitor::Say(const std::string& line) {
  const std::string whole = line + "\n";
  (void)send(socket_.get(), whole.data(), whole.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

// The other lines are the greeting and events.
void Monitor::Hear(const std::string& line) {
  if (line.find(Id("devices")) != std::string::npos) {
    devices_ = line;
  } else if (line.find(Id("registers")) != std::string::npos) {
    answer_ = Parse(devices_, bar_address_, line);
  }
}

std::string Monitor::Id(const char* topic) const {
  return '"' + (topic + std::to_string(questions_)) + '"';
}

}  // namespace skerry::daemon::pci
