#include "sim/timeline/records.h"

#include <array>

namespace skerry::sim::timeline {
namespace {

std::string_view NameOf(abi::WorkOpcode opcode) {
  using enum abi::WorkOpcode;
  switch (opcode) {
    case kSend:
      return "SEND";
    case kSendWithImmediate:
      return "SEND with immediate";
    case kSendWithInvalidate:
      return "SEND with invalidate";
    case kWrite:
      return "WRITE";
    case kWriteWithImmediate:
      return "WRITE with immediate";
    case kRead:
      return "READ";
    case kCompareSwap:
      return "compare and swap";
    case kFetchAdd:
      return "fetch and add";
    case kBind:
      return "bind";
    case kInvalidate:
      return "invalidate";
    case kWait:
      return "wait";
    default:
      return "malformed request";
  }
}

}  // namespace

std::string Request::Operation() const {
  const std::string prefix = service == abi::Service::kUnreliable ? "UC "
                             : service == abi::Service::kDatagram ? "UD "
                             : service == abi::Service::kRaw      ? "raw "
                                                                  : "";
  return prefix + std::string(opcode ? NameOf(*opcode) : "request");
}

std::string_view Request::Outcome() const {
  switch (ending) {
    case Ending::kCompleted:
      return NameOf(status);
    case Ending::kUnsignalled:
      return "unsignalled";
    case Ending::kDiscarded:
      return "discarded with its QP";
    default:
      return "unfinished";
  }
}

std::string_view NameOf(Stage stage) {
  constexpr std::array<std::string_view, kStages> kNames = {
      "queued",    "descriptor fetch", "payload DMA", "sending",    "retrying",  "wire",
      "responder", "answer",           "loopback",    "unanswered", "completion"};
  return kNames[static_cast<std::size_t>(stage)];
}

std::string_view NameOf(RetryCause cause) {
  constexpr std::array<std::string_view, 4> kNames = {"time-out", "sequence NAK",
                                                      "receiver not ready", "missing response"};
  return kNames[static_cast<std::size_t>(cause)];
}

std::string_view NameOf(abi::Status status) {
  using enum abi::Status;
  switch (status) {
    case kSuccess:
      return "success";
    case kLocalLengthError:
      return "local length error";
    case kLocalOperationError:
      return "local operation error";
    case kLocalProtectionError:
      return "local protection error";
    case kFlushed:
      return "flushed";
    case kBindError:
      return "bind error";
    case kBadResponse:
      return "bad response";
    case kLocalAccessError:
      return "local access error";
    case kRemoteInvalidRequest:
      return "remote invalid request";
    case kRemoteAccessError:
      return "remote access error";
    case kRemoteOperationError:
      return "remote operation error";
    case kRetryExceeded:
      return "retry exceeded";
    case kRnrRetryExceeded:
      return "RNR retry exceeded";
  }
  return "unknown status";
}

std::string_view NameOf(const Fate& fate) {
  if (fate.lost) {
    return "lost";
  }
  if (fate.corrupted()) {
    return "corrupted";
  }
  if (fate.duplicates > 0) {
    return "duplicated";
  }
  return fate.delay > Time{0} ? "delayed" : "";
}

}  // namespace skerry::sim::timeline
