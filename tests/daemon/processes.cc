#include "tests/daemon/processes.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "driver/device.h"
#include "tests/support/must.h"

namespace skerry::daemon_test {
namespace {

using namespace std::chrono_literals;
using cosim::Must;

std::string ProcFile(pid_t process, const char* name) {
  return "/proc/" + std::to_string(process) + "/" + name;
}

std::string MakeFolder() {
  std::string path = testing::TempDir() + "daemon-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    throw std::runtime_error("cannot create " + path);
  }
  return path;
}

}  // namespace

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

bool IsReadable(int descriptor, std::chrono::milliseconds timeout) {
  pollfd wanted{descriptor, POLLIN};
  return poll(&wanted, 1, static_cast<int>(timeout.count())) > 0;
}

std::vector<std::byte> AwaitMessage(const remote::Descriptor& socket) {
  if (!IsReadable(socket.get(), kPatience)) {
    throw std::runtime_error("no message came");
  }
  remote::Message message;
  const bool arrived = remote::Receive(socket, message) == remote::Arrival::kMessage;
  return arrived ? message.bytes : std::vector<std::byte>();
}

std::vector<std::span<std::byte>> MappingsOf(pid_t process, std::string_view name) {
  std::vector<std::span<std::byte>> mappings;
  std::ifstream maps(ProcFile(process, "maps"));
  for (std::string line; std::getline(maps, line);) {
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    if (line.find("memfd:" + std::string(name)) != std::string::npos &&
        std::istringstream(line) >> std::hex >> start >> dash >> end) {
      mappings.emplace_back(reinterpret_cast<std::byte*>(start), end - start);
    }
  }
  return mappings;
}

void Line::HearInto(std::span<std::byte> bytes) const {
  const std::vector<std::byte> message = AwaitMessage(socket_);
  if (message.size() != bytes.size()) {
    throw std::runtime_error("the other process has ended");
  }
  std::ranges::copy(message, bytes.begin());
}

Child::Child(const std::function<void(const Line&)>& body) {
  auto ends = Must(remote::SocketPair());
  (void)std::fflush(nullptr);
  pid_ = fork();
  if (pid_ < 0) {
    throw std::runtime_error("cannot fork");
  }
  if (pid_ > 0) {
    line_ = Line(std::move(ends.first));
    return;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  ends.first = remote::Descriptor();
  try {
    body(Line(std::move(ends.second)));
  } catch (const std::exception& error) {
    ADD_FAILURE() << "in a child: " << error.what();
  }
  _exit(testing::Test::HasFailure() ? EXIT_FAILURE : EXIT_SUCCESS);
}

void Child::Kill() {
  if (pid_ > 0) {
    kill(pid_, SIGKILL);
    waitpid(std::exchange(pid_, -1), nullptr, 0);
  }
}

bool Child::Succeeded() {
  int status = -1;
  if (Eventually([&] { return waitpid(pid_, &status, WNOHANG) != 0; })) {
    pid_ = -1;
  }
  return status == 0;
}

Daemon::Daemon()
    : folder_(MakeFolder()), socket_(folder_ + "/socket"), process_([this](const Line&) {
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        execl("sw/cli/skerry", "skerry", "serve", "--socket", socket_.c_str(), nullptr);
      }) {
  setenv(remote::kSocketVariable, socket_.c_str(), 1);
  if (!Eventually([] { return !Must(Device::List()).empty(); })) {
    throw std::runtime_error("the daemon did not start");
  }
}

Daemon::~Daemon() {
  process_.Kill();
  std::filesystem::remove_all(folder_);
}

void Daemon::Suspend() const {
  kill(process_.pid(), SIGSTOP);
  EXPECT_TRUE(Eventually([this] {
    std::string status;
    std::getline(std::ifstream(ProcFile(process_.pid(), "stat")), status);
    return status.find(") T ") != std::string::npos;
  }));
}

void Daemon::Resume() const { kill(process_.pid(), SIGCONT); }

std::size_t Daemon::DescriptorCount() const {
  return std::ranges::distance(std::filesystem::directory_iterator(ProcFile(process_.pid(), "fd")));
}

std::chrono::nanoseconds Daemon::CpuTime() const {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process_.pid(), &clock) != 0 || clock_gettime(clock, &time) != 0) {
    throw std::runtime_error("cannot read the daemon's processor time");
  }
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace skerry::daemon_test
