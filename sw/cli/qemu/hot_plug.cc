#include "sw/cli/qemu/hot_plug.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <chrono>
#include <thread>

#include "sw/cli/base/errors.h"
#include "sw/daemon/pci/monitor.h"

namespace skerry::cli {
namespace {

constexpr std::chrono::milliseconds kPollInterval{100};

// The line that answers it. Fails with kNotFound once QEMU has ended.
Result<std::string> Execute(const remote::Descriptor& monitor, const std::string& command,
                            const std::string& arguments = "{}") {
  const std::string request =
      fmt::format(R"({{"execute": "{}", "arguments": {}}})", command, arguments);
  (void)send(monitor.get(), request.data(), request.size(), MSG_NOSIGNAL);
  std::string line;
  for (char byte = 0; recv(monitor.get(), &byte, 1, 0) == 1;) {
    if (byte != '\n') {
      line += byte;
    } else if (line.starts_with(R"({"return")")) {
      return line;
    } else if (line.starts_with(R"({"error")")) {
      return Failed("QEMU refused " + command + ": " + line);
    } else {
      line.clear();  // The greeting, or an event.
    }
  }
  return Error(ErrorCode::kNotFound, "QEMU has ended");
}

Result<void> AwaitTranslation(const remote::Descriptor& monitor) {
  while (true) {
    SKERRY_ASSIGN_OR_RETURN(
        const std::string answer,
        Execute(monitor, "human-monitor-command",
                fmt::format(R"({{"command-line": "{}"}})", daemon::pci::kReadIommuCommand)));
    SKERRY_ASSIGN_OR_RETURN(const auto registers, daemon::pci::ParseIommuRegisters(answer));
    if (registers.translating()) {
      return {};
    }
    std::this_thread::sleep_for(kPollInterval);
  }
}

Result<void> Plug(const remote::Descriptor& monitor, const std::vector<std::string>& devices) {
  SKERRY_RETURN_IF_ERROR(Execute(monitor, "qmp_capabilities"));
  SKERRY_RETURN_IF_ERROR(AwaitTranslation(monitor));
  // QEMU deadlocks if the guest reaches a proxy that another of its threads is talking to.
  SKERRY_RETURN_IF_ERROR(Execute(monitor, "stop"));
  Result<std::string> added = std::string();
  for (auto device = devices.begin(); added && device != devices.end(); ++device) {
    added = Execute(monitor, "device_add", *device);
  }
  SKERRY_RETURN_IF_ERROR(Execute(monitor, "cont"));
  return added ? Result<void>() : added.error();
}

}  // namespace

Result<void> PlugOnceTheIommuIsOn(const remote::Descriptor& monitor,
                                  const std::vector<std::string>& devices) {
  Result<void> plugged = Plug(monitor, devices);
  return !plugged && plugged.error().code() == ErrorCode::kNotFound ? Result<void>() : plugged;
}

}  // namespace skerry::cli
