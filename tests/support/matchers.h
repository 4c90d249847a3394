#pragma once

#include <gmock/gmock.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "driver/work.h"
#include "tests/support/packet.h"

namespace skerry::cosim {

using enum CompletionStatus;

// These take a Completion, or the optional one that a wait returns.
using CompletionMatcher = testing::Matcher<const std::optional<Completion>&>;

// Fields that are left out may hold anything.
struct CompletionFields {
  std::optional<std::uint64_t> id{};
  std::optional<Opcode> opcode{};
  std::optional<std::size_t> length{};
  std::optional<std::uint32_t> immediate{};
};

CompletionMatcher CompletedOk(const CompletionFields& fields = {});
CompletionMatcher CompletedWith(CompletionStatus status, std::optional<std::uint64_t> id = {});

using PacketMatcher = testing::Matcher<const Packet&>;

PacketMatcher PacketAt(WireOpcode opcode, Psn psn);
// An acknowledgement with any credit count.
PacketMatcher AckOf(Psn psn, std::optional<std::uint32_t> msn = {});
PacketMatcher NakAt(Psn psn, std::uint8_t syndrome);
PacketMatcher AtomicAckOf(Psn psn, std::uint64_t original);
inline PacketMatcher SequenceErrorAt(Psn psn) { return NakAt(psn, kSequenceNak); }
// The same services, opcodes, PSNs, addresses, keys, lengths, immediates, operands, results,
// solicited bits and payloads.
testing::Matcher<const Packets&> SamePackets(Packets expected);
// The last packet matches, and any before it are acknowledgements, which a NIC may coalesce.
testing::Matcher<const Packets&> AcksEndingIn(const PacketMatcher& last);

using MemoryMatcher = testing::Matcher<std::span<const std::byte>>;

MemoryMatcher SameBytes(std::span<const std::byte> expected);
// The message lies at `offset`, and every other byte is still poisoned.
MemoryMatcher HoldsOnly(std::span<const std::byte> message, std::size_t offset = 0);
inline MemoryMatcher Untouched() { return HoldsOnly({}); }

}  // namespace skerry::cosim
