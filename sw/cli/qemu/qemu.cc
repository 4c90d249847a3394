#include "sw/cli/qemu/qemu.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "driver/remote/socket.h"
#include "driver/vfio/opennic.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"
#include "sw/cli/qemu/hot_plug.h"

namespace skerry::cli {
namespace {

using remote::Descriptor;

// With a slot's number it names a root port, so it should not be one that users choose.
constexpr int kChassis = 0x53;

// QEMU's command line, and the descriptors that it inherits.
struct Launch {
  int HandOn(Descriptor descriptor) {
    fcntl(descriptor.get(), F_SETFD, 0);
    return inherited.emplace_back(std::move(descriptor)).get();
  }

  void AddMonitor(Descriptor connection) {
    const int number = HandOn(std::move(connection));
    words.insert(words.end(), {"-chardev", fmt::format("socket,id=skerry-qmp{0},fd={0}", number),
                               "-mon", fmt::format("chardev=skerry-qmp{},mode=control", number)});
  }

  std::vector<std::string> words;
  std::vector<Descriptor> inherited{};
};

Result<Descriptor> Connect(const std::string& path) {
  Result<Descriptor> connection = remote::ConnectStream(path);
  if (!connection) {
    return BadInput(connection.error().message() + "; start 'skerry serve' with that --pci");
  }
  return connection;
}

// It goes on in a process of its own, which is not QEMU's child and ends no later than QEMU.
Result<void> StartPlugging(Launch& launch, const std::vector<std::string>& devices) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return remote::SystemError("create a socket");
  }
  const Descriptor monitor(ends[0]);
  launch.AddMonitor(Descriptor(ends[1]));
  const pid_t child = fork();
  if (child == 0) {
    const pid_t grandchild = fork();
    if (grandchild == 0) {
      launch.inherited.clear();
      if (const Result<void> plugged = PlugOnceTheIommuIsOn(monitor, devices); !plugged) {
        PrintLine(stderr, "skerry: cannot plug the card in: {}", plugged.error().message());
      }
    }
    _exit(grandchild < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
  }
  int status = 0;
  if (child < 0 || (waitpid(child, &status, 0) == child && status != 0)) {
    return Failed("cannot start a process");
  }
  return {};
}

}  // namespace

Error BecomeQemu(const QemuOptions& options) {
  if (options.command.empty()) {
    return BadInput("COMMAND is missing\nSee 'skerry qemu --help'.");
  }
  Launch launch{options.command};
  std::vector<std::string> devices;
  for (const std::string& path : options.sockets) {
    SKERRY_ASSIGN_OR_RETURN(Descriptor device, Connect(path));
    SKERRY_ASSIGN_OR_RETURN(Descriptor monitor, Connect(path));
    launch.AddMonitor(std::move(monitor));
    const std::string port = fmt::format("skerry-port{}", devices.size());
    launch.words.insert(
        launch.words.end(),
        {"-device", fmt::format("pcie-root-port,id={},chassis={},slot={},mem-reserve={}", port,
                                kChassis, devices.size(), vfio::opennic::kBarBytes)});
    devices.push_back(fmt::format(R"({{"driver": "x-pci-proxy-dev", "bus": "{}", "fd": "{}"}})",
                                  port, launch.HandOn(std::move(device))));
  }
  SKERRY_RETURN_IF_ERROR(StartPlugging(launch, devices));

  std::vector<char*> arguments;
  for (std::string& word : launch.words) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());
  return BadInput(Cannot("run", arguments.front(), errno));
}

}  // namespace skerry::cli
