#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/remote/descriptor.h"
#include "driver/remote/socket.h"

namespace skerry::daemon_test {

// By the wall clock, on a machine that may be very busy. Only a failing test waits this long.
inline constexpr std::chrono::seconds kPatience{100};

bool Eventually(const std::function<bool()>& condition);
bool IsReadable(int descriptor, std::chrono::milliseconds timeout = {});

// The next message. Empty once the other end has closed.
std::vector<std::byte> AwaitMessage(const remote::Descriptor& socket);

// The parts of a process's memory whose file has this name.
std::vector<std::span<std::byte>> MappingsOf(pid_t process, std::string_view name);

// One end of the line between a test and its child.
class Line {
 public:
  Line() = default;
  explicit Line(remote::Descriptor socket) : socket_(std::move(socket)) {}

  template <typename Plain>
  void Say(const Plain& value) const {
    (void)remote::Send(socket_, std::as_bytes(std::span(&value, 1)));
  }

  template <typename Plain>
  Plain Hear() const {
    Plain value{};
    HearInto(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

 private:
  void HearInto(std::span<std::byte> bytes) const;

  remote::Descriptor socket_;
};

// A forked process, which ends with its body, or is killed by destruction or with the test.
class Child {
 public:
  explicit Child(const std::function<void(const Line&)>& body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { Kill(); }

  pid_t pid() const { return pid_; }
  const Line* operator->() const { return &line_; }

  void Kill();
  // Whether its body ended without an exception or a failed expectation.
  bool Succeeded();

 private:
  pid_t pid_ = -1;
  Line line_;
};

// A `skerry serve` of the test's own, which Device::Open finds.
class Daemon {
 public:
  Daemon();
  ~Daemon();

  const std::string& socket() const { return socket_; }
  Child& process() { return process_; }

  // Returns once it stands still.
  void Suspend() const;
  void Resume() const;

  std::size_t RingCount() const { return MappingsOf(process_.pid(), "skerry-ring").size(); }
  std::size_t DescriptorCount() const;
  std::chrono::nanoseconds CpuTime() const;

 private:
  std::string folder_;
  std::string socket_;
  Child process_;
};

}  // namespace skerry::daemon_test
