// Lists to loop over, and what each operation does.

#pragma once

#include <array>
#include <vector>

#include "driver/types.h"
#include "driver/work.h"

namespace skerry::cosim {

// The reliable operations that carry any length.
inline constexpr std::array kOperations = {Opcode::kWrite, Opcode::kWriteWithImmediate,
                                           Opcode::kSend, Opcode::kSendWithImmediate,
                                           Opcode::kRead};
inline constexpr std::array kAtomics = {Opcode::kCompareSwap, Opcode::kFetchAdd};
inline constexpr std::array kServices = {Service::kReliable, Service::kUnreliable,
                                         Service::kDatagram};
inline constexpr std::array kMtus = {Mtu::k256, Mtu::k512, Mtu::k1024, Mtu::k2048, Mtu::k4096};

// With the atomics, and without those that need a window.
std::vector<Opcode> OperationsOf(Service service);
bool IsAtomic(Opcode opcode);
bool IsWrite(Opcode opcode);
bool CarriesImmediate(Opcode opcode);
bool IsSend(Opcode opcode);
bool TakesReceive(Opcode opcode);

// Whether a receive's completion has this request's kind, immediate data, key and solicited flag.
bool Announces(const Completion& received, const SendRequest& sent);

}  // namespace skerry::cosim
