// `skerry cc` against a daemon whose NIC was built without cores, as the wrapper's model is.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>
#include <string>

#include "sw/daemon/listener.h"
#include "sw/daemon/server.h"
#include "tests/shell/card.h"
#include "tests/support/must.h"

namespace skerry::shell {
namespace {

using cosim::Must;
using testing::HasSubstr;

class NoRegions final : public daemon::ClientMemory {
 public:
  Result<DeviceAddress> MapRegion(std::uint64_t /*pointer*/, std::uint64_t /*length*/,
                                  DmaAccess /*access*/) override {
    return Error(ErrorCode::kUnsupported, "this test's clients register no memory");
  }
  Result<void> UnmapRegion(DeviceAddress /*address*/) override { return {}; }
};

// Its time passes only while the daemon reads a register.
class OneCard final : public daemon::Backend {
 public:
  int nics() const override { return 1; }
  Bus& bus(int /*nic*/) override { return card_; }
  DeviceOptions options(int /*nic*/) const override {
    DeviceOptions options{
        .mac{{0x02, 0, 0, 0, 0, 1}}, .ip{{127, 77, 0, 1}}, .address_resolution = false};
    options.name = "plain";
    return options;
  }
  std::shared_ptr<daemon::ClientMemory> MemoryOf(
      int /*nic*/, std::shared_ptr<daemon::ClientProcess> /*client*/) override {
    return std::make_shared<NoRegions>();
  }
  Result<daemon::Progress> Work(std::chrono::nanoseconds /*limit*/) override {
    return daemon::Progress{.idle = true};
  }
  void PassIdleTime(std::chrono::nanoseconds /*time*/) override {}
  bool interrupted(int /*nic*/) const override { return false; }
  std::chrono::nanoseconds Watch(std::vector<pollfd>& /*watched*/) const override {
    return std::chrono::seconds{1};
  }
  void Notice(std::span<const pollfd> /*watched*/) override {}
  remote::Report Report() const override { return {.ports = {{.name = "plain"}}}; }

 private:
  Card card_;
};

class NoCoresTest : public testing::Test {
 protected:
  // Serves the command until it ends. Gives all that it printed, and then its exit code.
  std::string Cc(const std::string& words) {
    const std::string command = "timeout 120 sw/cli/skerry cc " + words + " --socket " +
                                listener_->path() + " 2>&1; echo exit $?";
    const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(command.c_str(), "re"), &pclose);
    const int output = fileno(pipe.get());
    std::string text;
    while (true) {
      Must(server_->ServeUntilReadable({&output, 1}));
      std::array<char, 1024> piece{};
      const ssize_t size = read(output, piece.data(), piece.size());
      if (size <= 0) {
        return text;
      }
      text.append(piece.data(), size);
    }
  }

 private:
  OneCard backend_;
  std::unique_ptr<daemon::Listener> listener_ = Must(daemon::Listener::Open("no_cores_socket"));
  std::unique_ptr<daemon::Server> server_ = Must(daemon::Server::Create(
      backend_, listener_->socket(), [](const std::string& line) { ADD_FAILURE() << line; }));
};

TEST_F(NoCoresTest, EveryActionOnAlgorithmsSaysThatQueuePairsKeepTheirRate) {
  const std::string why = "has no congestion core, so its queue pairs keep their configured rate\n";
  for (const char* words : {"", "list", "get", "counters", "use none"}) {
    EXPECT_EQ(Cc(words), "plain: it " + why + "exit 0\n") << words;
  }
  for (const char* words : {"load timely", "load dcqcn", "use timely", "use dcqcn", "unload 0",
                            "get dcqcn", "set g=4", "counters 15"}) {
    EXPECT_THAT(Cc(words), testing::EndsWith(why + "exit 1\n")) << words;
  }
  EXPECT_THAT(Cc("--json"), HasSubstr(R"("has_core":false,"default_slot":null)"));
  EXPECT_THAT(Cc("port cnp_dscp=7"), testing::ContainsRegex("cnp_dscp +7 .*exit 0"));
}

}  // namespace
}  // namespace skerry::shell
