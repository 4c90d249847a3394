#include "sw/daemon/pci/message.h"

#include <sys/socket.h>

#include <string>

namespace skerry::daemon::pci {
namespace {

Error Malformed(const std::string& what) { return {ErrorCode::kInvalidArgument, what}; }

Error Left() { return {ErrorCode::kNotFound, "QEMU has left"}; }

std::optional<std::size_t> BodyBytesOf(Command command) {
  switch (command) {
    case Command::kShareRam:
      return sizeof(RamRanges);
    case Command::kWriteConfig:
    case Command::kReadConfig:
      return sizeof(ConfigAccess);
    case Command::kWriteBar:
    case Command::kReadBar:
      return sizeof(BarAccess);
    case Command::kShareInterrupt:
    case Command::kReset:
      return 0;
    case Command::kReply:
      break;
  }
  return std::nullopt;
}

Result<void> Check(const Header& header) {
  const std::string name = "command " + std::to_string(static_cast<unsigned>(header.command));
  const std::optional<std::size_t> expected = BodyBytesOf(header.command);
  if (!expected) {
    return Malformed("x-pci-proxy-dev sends no " + name);
  }
  if (header.body_bytes != *expected) {
    return Malformed(name + " has " + std::to_string(*expected) + " bytes, not " +
                     std::to_string(header.body_bytes));
  }
  return {};
}

}  // namespace

Result<std::optional<Message>> MessageStream::Receive() {
  // No read goes beyond this message, so the descriptors that come with it are its own.
  while (received_ < sizeof(Header)) {
    std::byte* rest = reinterpret_cast<std::byte*>(&next_.header) + received_;
    SKERRY_ASSIGN_OR_RETURN(const bool more, ReadSome(rest, sizeof(Header) - received_));
    if (!more) {
      return std::optional<Message>();
    }
  }
  SKERRY_RETURN_IF_ERROR(Check(next_.header));
  while (received_ < sizeof(Header) + next_.header.body_bytes) {
    const std::size_t done = received_ - sizeof(Header);
    SKERRY_ASSIGN_OR_RETURN(const bool more,
                            ReadSome(&next_.bytes[done], next_.header.body_bytes - done));
    if (!more) {
      return std::optional<Message>();
    }
  }
  received_ = 0;
  return std::optional(std::exchange(next_, {}));
}

Result<bool> MessageStream::ReadSome(std::byte* into, std::size_t size) {
  iovec data{into, size};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int) * kMaxRamRanges)> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
  const ssize_t count = recvmsg(socket_.get(), &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
    return false;
  }
  if (count <= 0) {
    return received_ == 0 ? Left() : Malformed("it left in the middle of a message");
  }
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header); rights && rights->cmsg_type == SCM_RIGHTS) {
    for (std::size_t offset = 0; CMSG_LEN(offset) < rights->cmsg_len; offset += sizeof(int)) {
      int number = 0;
      std::memcpy(&number, CMSG_DATA(rights) + offset, sizeof number);
      next_.descriptors.emplace_back(number);
    }
  }
  if ((header.msg_flags & MSG_CTRUNC) != 0 || next_.descriptors.size() > kMaxRamRanges) {
    return Malformed("a message came with too many descriptors");
  }
  received_ += count;
  return true;
}

Result<void> MessageStream::Reply(std::uint64_t value) {
  const struct {
    Header header;
    std::uint64_t value;
  } reply{{.command = Command::kReply, .body_bytes = sizeof value}, value};
  const ssize_t count = send(socket_.get(), &reply, sizeof reply, MSG_DONTWAIT | MSG_NOSIGNAL);
  if (std::cmp_equal(count, sizeof reply)) {
    return {};
  }
  return count < 0 && errno != EAGAIN ? Left() : Malformed("it does not read its replies");
}

}  // namespace skerry::daemon::pci
