#pragma once

#include <sys/types.h>

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "driver/remote/descriptor.h"
#include "driver/result.h"

// UNIX sockets that carry whole messages. A path may have any length. One that starts with @ is a
// name in the abstract namespace, which has no file.
namespace skerry::remote {

inline constexpr const char* kSocketVariable = "SKERRY_SOCKET";
inline constexpr std::size_t kMaxMessageBytes = 8192;
inline constexpr std::size_t kMaxMessageDescriptors = 4;

// In a folder that is meant for this user alone.
std::string DefaultSocketPath();
// The variable's value, or else the default.
std::string SocketPath();

inline bool IsAbstract(const std::string& path) { return path.starts_with('@'); }

// The daemon's clients send messages. A switch port has a stream of bytes.
enum class Carries { kMessages, kStream };

// Fails with kNotFound if nothing listens there.
Result<Descriptor> Connect(const std::string& path);
// Never blocks.
Result<Descriptor> ConnectStream(const std::string& path);
// Its accept does not block. Only this user may open its file. Fails with kBusy if that exists.
Result<Descriptor> Listen(const std::string& path, Carries carries = Carries::kMessages);
Result<std::pair<Descriptor, Descriptor>> SocketPair();

// The process at the other end, by the kernel's word. Fails if it is another user's.
Result<pid_t> PeerOf(const Descriptor& socket);

struct Message {
  std::vector<std::byte> bytes;
  std::vector<Descriptor> descriptors;
};

// Never blocks. False if the peer is gone or has no room.
bool Send(const Descriptor& socket, std::span<const std::byte> bytes,
          std::span<const Descriptor> descriptors = {});

enum class Arrival { kMessage, kNothing, kOversized, kClosed };

// Never blocks. Descriptors beyond `max_descriptors` are closed unseen.
Arrival Receive(const Descriptor& socket, Message& message, std::size_t max_descriptors = 0);

// A token is a message that only makes the other end readable.
void SendToken(const Descriptor& socket);
void DiscardTokens(const Descriptor& socket);

}  // namespace skerry::remote
