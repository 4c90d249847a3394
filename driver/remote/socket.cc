#include "driver/remote/socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cstdlib>
#include <filesystem>

namespace skerry::remote {
namespace {

constexpr int kSocketType = SOCK_SEQPACKET | SOCK_CLOEXEC;
constexpr int kStreamType = SOCK_STREAM | SOCK_CLOEXEC;
constexpr timeval kConnectPatience{.tv_sec = 60};
constexpr int kMaxTokens = 16;

using DescriptorBuffer = std::array<char, CMSG_SPACE(sizeof(int) * kMaxMessageDescriptors)>;

struct Address {
  sockaddr_un name{.sun_family = AF_UNIX};
  socklen_t size = 0;
  Descriptor folder;  // Stands for the folder of a path that is too long for `name`.

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&name); }
};

// False sets errno.
bool Locate(std::string path, Address& address) {
  if (IsAbstract(path)) {
    path.front() = '\0';
  } else if (const std::filesystem::path whole = path;
             path.size() >= sizeof address.name.sun_path && whole.has_parent_path()) {
    address.folder = Descriptor(open(whole.parent_path().c_str(), O_PATH | O_CLOEXEC));
    if (!address.folder) {
      return false;
    }
    path = "/proc/thread-self/fd/" + std::to_string(address.folder.get()) + "/" +
           whole.filename().string();
  }
  if (path.size() >= sizeof address.name.sun_path) {
    errno = ENAMETOOLONG;
    return false;
  }
  path.copy(address.name.sun_path, path.size());
  address.size = offsetof(sockaddr_un, sun_path) + path.size();
  return true;
}

bool ConnectTo(const Descriptor& socket, const Address& address) {
  // It waits only while the listener's backlog is full.
  setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &kConnectPatience, sizeof kConnectPatience);
  return TEMP_FAILURE_RETRY(connect(socket.get(), address.get(), address.size)) == 0;
}

}  // namespace

std::string DefaultSocketPath() {
  const char* runtime = std::getenv("XDG_RUNTIME_DIR");
  struct stat folder {};
  // After su, the variable may still name the first user's folder.
  if (runtime != nullptr && runtime[0] == '/' && stat(runtime, &folder) == 0 &&
      folder.st_uid == geteuid()) {
    return std::string(runtime) + "/skerry/socket";
  }
  return "/tmp/skerry-" + std::to_string(geteuid()) + "/socket";
}

std::string SocketPath() {
  const char* path = std::getenv(kSocketVariable);
  return path != nullptr && path[0] != '\0' ? path : DefaultSocketPath();
}

Result<Descriptor> Connect(const std::string& path) {
  Descriptor connection(socket(AF_UNIX, kSocketType, 0));
  if (Address address; connection && Locate(path, address) && ConnectTo(connection, address)) {
    return connection;
  }
  if (errno == ENOENT || errno == ECONNREFUSED) {
    return Error(ErrorCode::kNotFound, "no daemon is listening at '" + path + "'");
  }
  return SystemError("connect to '" + path + "'");
}

Result<Descriptor> ConnectStream(const std::string& path) {
  Descriptor connection(socket(AF_UNIX, kStreamType | SOCK_NONBLOCK, 0));
  if (Address address; connection && Locate(path, address) && ConnectTo(connection, address)) {
    return connection;
  }
  return SystemError("connect to '" + path + "'");
}

Result<Descriptor> Listen(const std::string& path, Carries carries) {
  const int type = carries == Carries::kStream ? kStreamType : kSocketType;
  Descriptor listener(socket(AF_UNIX, type | SOCK_NONBLOCK, 0));
  // The file gets the mode that the socket has when it is bound.
  if (Address address; listener && fchmod(listener.get(), S_IRUSR | S_IWUSR) == 0 &&
                       Locate(path, address) &&
                       bind(listener.get(), address.get(), address.size) == 0 &&
                       listen(listener.get(), SOMAXCONN) == 0) {
    return listener;
  }
  const ErrorCode code = errno == EADDRINUSE ? ErrorCode::kBusy : ErrorCode::kIo;
  return SystemError("listen at '" + path + "'", code);
}

Result<std::pair<Descriptor, Descriptor>> SocketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, kSocketType, 0, ends.data()) != 0) {
    return SystemError("create a socket");
  }
  return std::pair(Descriptor(ends[0]), Descriptor(ends[1]));
}

Result<pid_t> PeerOf(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return SystemError("identify the other end of a socket");
  }
  if (peer.uid != geteuid()) {
    return Error(ErrorCode::kIo, "a daemon serves only its own user, and the two ends are users " +
                                     std::to_string(peer.uid) + " and " +
                                     std::to_string(geteuid()));
  }
  return peer.pid;
}

bool Send(const Descriptor& socket, std::span<const std::byte> bytes,
          std::span<const Descriptor> descriptors) {
  iovec data{const_cast<std::byte*>(bytes.data()), bytes.size()};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  alignas(cmsghdr) DescriptorBuffer buffer{};
  if (descriptors.size() > kMaxMessageDescriptors) {
    return false;
  }
  if (!descriptors.empty()) {
    header.msg_control = buffer.data();
    header.msg_controllen = CMSG_SPACE(sizeof(int) * descriptors.size());
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_len = CMSG_LEN(sizeof(int) * descriptors.size());
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    for (std::size_t index = 0; index < descriptors.size(); ++index) {
      const int number = descriptors[index].get();
      std::memcpy(CMSG_DATA(rights) + index * sizeof number, &number, sizeof number);
    }
  }
  return sendmsg(socket.get(), &header, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

Arrival Receive(const Descriptor& socket, Message& message, std::size_t max_descriptors) {
  message.bytes.resize(kMaxMessageBytes);
  message.descriptors.clear();
  iovec data{message.bytes.data(), message.bytes.size()};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  alignas(cmsghdr) DescriptorBuffer buffer{};
  if (max_descriptors > 0) {
    header.msg_control = buffer.data();
    header.msg_controllen = CMSG_LEN(sizeof(int) * max_descriptors);
  }
  const ssize_t size = recvmsg(socket.get(), &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) {
    return errno == EAGAIN || errno == EINTR ? Arrival::kNothing : Arrival::kClosed;
  }
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header); rights && rights->cmsg_type == SCM_RIGHTS) {
    for (std::size_t offset = 0; CMSG_LEN(offset) < rights->cmsg_len; offset += sizeof(int)) {
      int number = 0;
      std::memcpy(&number, CMSG_DATA(rights) + offset, sizeof number);
      message.descriptors.emplace_back(number);
    }
  }
  message.bytes.resize(size);
  if ((header.msg_flags & MSG_TRUNC) != 0) {
    return Arrival::kOversized;
  }
  return size == 0 ? Arrival::kClosed : Arrival::kMessage;
}

void SendToken(const Descriptor& socket) {
  const std::array<std::byte, 1> token{};
  (void)Send(socket, token);  // A full socket is readable already.
}

void DiscardTokens(const Descriptor& socket) {
  std::byte token{};
  for (int count = 0; count < kMaxTokens; ++count) {
    if (recv(socket.get(), &token, sizeof token, MSG_DONTWAIT) <= 0) {
      return;
    }
  }
}

}  // namespace skerry::remote
