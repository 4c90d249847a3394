#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "driver/nic/plane.h"
#include "driver/remote/protocol.h"

// The part of the protocol that carries a NicPlane.
namespace skerry::remote {

void Members(Codec auto& codec, internal::NicInfo& value) {
  auto& [cores, code_bytes, memory_bytes] = value;
  codec(cores, code_bytes, memory_bytes);
}

void Members(Codec auto& codec, internal::ProgramStart& value) {
  auto& [code_bytes, watchdog_cycles, stack_limits] = value;
  codec(code_bytes, watchdog_cycles, stack_limits);
}

void Members(Codec auto& codec, internal::ProgramState& value) {
  auto& [status, fault_pc, fault_value] = value;
  codec(status, fault_pc, fault_value);
}

void Members(Codec auto& codec, internal::StreamStart& value) {
  auto& [slot_log2, qp, send_cq, receive_cq, key] = value;
  codec(slot_log2, qp, send_cq, receive_cq, key);
}

namespace nic_call {

using Address = internal::CoreAddress;
using Bytes = std::vector<std::byte>;

inline constexpr Call<internal::NicInfo> kInfo{128};
inline constexpr Call<Address, internal::NicUse, std::uint64_t> kAllocate{129};
inline constexpr Call<void, Address> kFree{130};
inline constexpr Call<void, Address, Bytes> kWrite{131};
inline constexpr Call<Bytes, Address, std::uint32_t> kRead{132};
inline constexpr Call<void, Address, std::uint32_t> kClear{133};
inline constexpr Call<call::Key, internal::KeyRequest> kCreateKey{134};
inline constexpr Call<call::Index, internal::CqRequest, Address> kCreateCq{135};
inline constexpr Call<call::Index, internal::QpShape, Address, Address> kReserveQpSlot{136};
inline constexpr Call<void, internal::ProgramStart> kStartProgram{137};
inline constexpr Call<void> kStopProgram{138};
inline constexpr Call<internal::ProgramState> kQueryProgram{139};
inline constexpr Call<void, internal::StreamStart> kStartStream{140};

}  // namespace nic_call
}  // namespace skerry::remote
