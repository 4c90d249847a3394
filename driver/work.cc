#include "driver/work.h"

#include <cstring>
#include <ostream>
#include <string>

#include "driver/internal/common.h"

namespace skerry {
namespace {

ErrorCode CodeOf(PostStatus status) {
  switch (status) {
    case PostStatus::kQueueFull:
      return ErrorCode::kTableFull;
    case PostStatus::kWrongState:
      return ErrorCode::kWrongState;
    case PostStatus::kDeviceFailure:
      return ErrorCode::kDeviceFailure;
    default:
      return ErrorCode::kInvalidArgument;
  }
}

}  // namespace

// The driver builds on little-endian hosts only, so words lie in memory as they travel.
ParameterMessage::ParameterMessage(std::span<const std::uint64_t> words) {
  std::memcpy(bytes_.data(), words.data(), words.size_bytes());
}

Result<ParameterMessage> ParameterMessage::FromWords(std::span<const std::uint64_t> words) {
  if (words.size() != 3 && words.size() != 7 && words.size() != 8) {
    return Error(ErrorCode::kInvalidArgument,
                 "a parameter message has 3, 7 or 8 words, not " + std::to_string(words.size()));
  }
  return ParameterMessage(words);
}

Result<ParameterMessage> ParameterMessage::FromBytes(std::span<const std::byte> bytes) {
  if (bytes.size() != kBytes) {
    return Error(ErrorCode::kInvalidArgument,
                 "a parameter message has 64 bytes, not " + std::to_string(bytes.size()));
  }
  std::array<std::uint64_t, 8> words{};
  std::memcpy(words.data(), bytes.data(), kBytes);
  return FromWords(words);
}

std::array<std::uint64_t, 8> ParameterMessage::words() const {
  std::array<std::uint64_t, 8> words{};
  std::memcpy(words.data(), bytes_.data(), kBytes);
  return words;
}

Error PostResult::error() const {
  if (ok()) {
    internal::AbortOnMisusedResult("there is no error");
  }
  return {CodeOf(status), "request " + std::to_string(posted) + " of the chain (id " +
                              std::to_string(failed_id) + ") was not posted: " + ToString(status)};
}

const char* ToString(Opcode opcode) {
  switch (opcode) {
    case Opcode::kSend:
      return "SEND";
    case Opcode::kSendWithImmediate:
      return "SEND with immediate";
    case Opcode::kWrite:
      return "WRITE";
    case Opcode::kWriteWithImmediate:
      return "WRITE with immediate";
    case Opcode::kRead:
      return "READ";
    case Opcode::kCompareSwap:
      return "compare-swap";
    case Opcode::kFetchAdd:
      return "fetch-add";
    case Opcode::kSendWithInvalidate:
      return "SEND with invalidate";
    case Opcode::kBind:
      return "bind";
    case Opcode::kInvalidate:
      return "invalidate";
    case Opcode::kWait:
      return "wait";
    case Opcode::kReceive:
      return "receive";
    case Opcode::kReceiveWriteWithImmediate:
      return "receive of a WRITE with immediate";
  }
  return "unknown opcode";
}

const char* ToString(PostStatus status) {
  switch (status) {
    case PostStatus::kOk:
      return "ok";
    case PostStatus::kQueueFull:
      return "the queue is full";
    case PostStatus::kWrongState:
      return "the queue pair's state does not allow it";
    case PostStatus::kTooManySges:
      return "it has more SGEs than the queue pair was created for";
    case PostStatus::kInlineTooLong:
      return "it has more inline data than the queue pair was created for";
    case PostStatus::kBadInline:
      return "inline data goes only in a SEND or WRITE, and not together with SGEs";
    case PostStatus::kMessageTooLong:
      return "the message is longer than 2 GiB, or the datagram or frame longer than the MTU";
    case PostStatus::kBadOpcode:
      return "its opcode is not one that this queue pair's service sends";
    case PostStatus::kMessageTooShort:
      return "an atomic needs an SGE of 8 bytes, and a frame at least the 14 bytes of its header";
    case PostStatus::kBadDestination:
      return "a datagram needs an address handle and a QP number of 24 bits";
    case PostStatus::kSharedReceives:
      return "the queue pair takes its receives from a shared receive queue";
    case PostStatus::kDeviceFailure:
      return "the device has failed";
  }
  return "unknown status";
}

const char* ToString(CompletionStatus status) {
  switch (status) {
    case CompletionStatus::kSuccess:
      return "success";
    case CompletionStatus::kLocalLengthError:
      return "local length error";
    case CompletionStatus::kLocalOperationError:
      return "local operation error";
    case CompletionStatus::kLocalProtectionError:
      return "local protection error";
    case CompletionStatus::kFlushed:
      return "flushed";
    case CompletionStatus::kBindError:
      return "bind error";
    case CompletionStatus::kBadResponse:
      return "bad response";
    case CompletionStatus::kLocalAccessError:
      return "local access error";
    case CompletionStatus::kRemoteInvalidRequest:
      return "remote invalid request";
    case CompletionStatus::kRemoteAccessError:
      return "remote access error";
    case CompletionStatus::kRemoteOperationError:
      return "remote operation error";
    case CompletionStatus::kRetryExceeded:
      return "retry count exceeded";
    case CompletionStatus::kRnrRetryExceeded:
      return "receiver-not-ready retry count exceeded";
  }
  return "unknown status";
}

std::ostream& operator<<(std::ostream& out, Opcode opcode) { return out << ToString(opcode); }

std::ostream& operator<<(std::ostream& out, PostStatus status) { return out << ToString(status); }

std::ostream& operator<<(std::ostream& out, CompletionStatus status) {
  return out << ToString(status);
}

std::ostream& operator<<(std::ostream& out, const PostResult& result) {
  return result.ok() ? out << result.posted << " posted" : out << result.error();
}

std::ostream& operator<<(std::ostream& out, const Completion& completion) {
  out << completion.opcode << " (id " << completion.id << ") on QP " << completion.qpn << ": "
      << completion.status;
  if (completion.ok()) {
    out << ", " << completion.length << " bytes";
  }
  if (completion.immediate) {
    out << ", immediate " << internal::Hex(*completion.immediate, 8);
  }
  if (completion.invalidated) {
    out << ", invalidated " << *completion.invalidated;
  }
  if (completion.source) {
    out << ", from QP " << completion.source->qpn;
  }
  return out;
}

}  // namespace skerry
