#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "driver/remote/descriptor.h"
#include "driver/result.h"

// What QEMU's x-pci-proxy-dev says, in the byte order and padding of its x86-64 build.
namespace skerry::daemon::pci {

enum class Command : std::uint32_t {
  kShareRam,  // It has no reply.
  kReply,
  kWriteConfig,
  kReadConfig,
  kWriteBar,
  kReadBar,
  kShareInterrupt,  // It has no reply, and works only under KVM.
  kReset,
};

struct Header {
  Command command;
  std::uint32_t padding = 0;
  std::uint64_t body_bytes = 0;
};

inline constexpr std::size_t kMaxRamRanges = 8;

// A descriptor comes with each range that is in use.
struct RamRanges {
  std::array<std::uint64_t, kMaxRamRanges> addresses{};
  std::array<std::uint64_t, kMaxRamRanges> sizes{};
  std::array<std::uint64_t, kMaxRamRanges> file_offsets{};
};

struct ConfigAccess {
  std::uint32_t offset;
  std::uint32_t value;
  std::uint32_t size;
};

struct BarAccess {
  std::uint64_t address;  // The guest's physical one.
  std::uint64_t value;
  std::uint32_t size;
  std::uint32_t is_memory = 1;
};

struct Message {
  // Of the type that the command has.
  template <typename Body>
  Body body() const {
    Body copy{};
    std::memcpy(&copy, bytes.data(), sizeof copy);
    return copy;
  }

  Header header{};
  std::array<std::byte, sizeof(RamRanges)> bytes{};
  std::vector<remote::Descriptor> descriptors{};
};

// The device's end of the connection. It never blocks.
class MessageStream {
 public:
  explicit MessageStream(remote::Descriptor socket) : socket_(std::move(socket)) {}

  int descriptor() const { return socket_.get(); }

  // Empty until a whole message has come. Every error is final, and is kNotFound if QEMU left
  // between two messages.
  Result<std::optional<Message>> Receive();
  Result<void> Reply(std::uint64_t value);

 private:
  // False if the socket has nothing more.
  Result<bool> ReadSome(std::byte* into, std::size_t size);

  remote::Descriptor socket_;
  Message next_;
  std::size_t received_ = 0;  // Of its header and body.
};

}  // namespace skerry::daemon::pci
