#include "tests/support/opcodes.h"

namespace skerry::cosim {

std::vector<Opcode> OperationsOf(Service service) {
  using enum Opcode;
  switch (service) {
    case Service::kReliable:
      return {kWrite, kWriteWithImmediate, kSend,    kSendWithImmediate,
              kRead,  kCompareSwap,        kFetchAdd};
    case Service::kUnreliable:
      return {kWrite, kWriteWithImmediate, kSend, kSendWithImmediate};
    default:
      return {kSend, kSendWithImmediate};
  }
}

bool IsAtomic(Opcode opcode) {
  return opcode == Opcode::kCompareSwap || opcode == Opcode::kFetchAdd;
}

bool IsWrite(Opcode opcode) {
  return opcode == Opcode::kWrite || opcode == Opcode::kWriteWithImmediate;
}

bool CarriesImmediate(Opcode opcode) {
  return opcode == Opcode::kSendWithImmediate || opcode == Opcode::kWriteWithImmediate;
}

bool IsSend(Opcode opcode) {
  return opcode == Opcode::kSend || opcode == Opcode::kSendWithImmediate ||
         opcode == Opcode::kSendWithInvalidate;
}

bool TakesReceive(Opcode opcode) { return IsSend(opcode) || opcode == Opcode::kWriteWithImmediate; }

bool Announces(const Completion& received, const SendRequest& sent) {
  const bool invalidates = sent.opcode == Opcode::kSendWithInvalidate;
  return received.opcode ==
             (IsSend(sent.opcode) ? Opcode::kReceive : Opcode::kReceiveWriteWithImmediate) &&
         received.immediate ==
             (CarriesImmediate(sent.opcode) ? std::optional(sent.immediate) : std::nullopt) &&
         received.invalidated == (invalidates ? std::optional(sent.invalidate) : std::nullopt) &&
         received.solicited == sent.solicited;
}

}  // namespace skerry::cosim
