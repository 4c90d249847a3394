#include "sw/onesided/internal/description.h"

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>
#include <utility>

#include "sw/onesided/internal/errors.h"

namespace skerry::onesided::internal {
namespace {

// Big-endian 32-bit words: these two, kFields, and the number of ranks. Then each endpoint follows
// its length, in the driver's encoding.
constexpr std::uint32_t kMagic = 0x534B'4F53;  // SKOS
constexpr std::uint32_t kVersion = 1;
constexpr std::array kFields = {&Member::rank,        &Member::windows, &Member::queues,
                                &Member::queue_depth, &Member::mtu,     &Member::max_reads_in};

void AppendWord(Description& out, std::size_t word) {
  for (int shift = 24; shift >= 0; shift -= 8) {
    out.push_back(static_cast<std::byte>(word >> shift));
  }
}

Result<std::span<const std::byte>> TakeBytes(std::span<const std::byte>& rest, std::size_t count) {
  if (rest.size() < count) {
    return Invalid("it is cut short");
  }
  return std::exchange(rest, rest.subspan(count)).first(count);
}

Result<std::uint32_t> TakeWord(std::span<const std::byte>& rest) {
  SKERRY_ASSIGN_OR_RETURN(const auto bytes, TakeBytes(rest, 4));
  std::uint32_t word = 0;
  for (const std::byte byte : bytes) {
    word = word << 8 | std::to_integer<std::uint32_t>(byte);
  }
  return word;
}

Result<Member> Decode(std::span<const std::byte> rest) {
  if (const auto magic = TakeWord(rest); !magic || *magic != kMagic) {
    return Invalid("it is not the description of a rank");
  }
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t version, TakeWord(rest));
  if (version != kVersion) {
    return MakeError(ErrorCode::kUnsupported, "it has version ", version, ", not ", kVersion);
  }
  Member member;
  for (const auto field : kFields) {
    SKERRY_ASSIGN_OR_RETURN(member.*field, TakeWord(rest));
  }
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t ranks, TakeWord(rest));
  while (member.endpoints.size() < ranks) {
    SKERRY_ASSIGN_OR_RETURN(const std::uint32_t length, TakeWord(rest));
    SKERRY_ASSIGN_OR_RETURN(const auto bytes, TakeBytes(rest, length));
    SKERRY_ASSIGN_OR_RETURN(const Endpoint endpoint, Endpoint::Decode(bytes));
    member.endpoints.push_back(endpoint);
  }
  if (!rest.empty()) {
    return Invalid("it has bytes behind its end");
  }
  if (member.rank >= ranks || !std::has_single_bit(member.mtu) || member.mtu < Raw(Mtu::k256) ||
      member.max_reads_in == 0) {
    return Invalid("its rank, MTU or max_reads_in is impossible");
  }
  return member;
}

Result<void> CheckAgreement(const Member& other, const Member& self) {
  using Setting = std::tuple<const char*, std::size_t, std::size_t>;
  for (const auto& [name, theirs, ours] :
       {Setting{"ranks", other.endpoints.size(), self.endpoints.size()},
        Setting{"windows", other.windows, self.windows},
        Setting{"queues", other.queues, self.queues},
        Setting{"queue_depth", other.queue_depth, self.queue_depth}}) {
    if (theirs != ours) {
      return Invalid(name, " is ", theirs, " at rank ", other.rank, ", and ", ours, " here");
    }
  }
  if (other.rank == self.rank && other.endpoints != self.endpoints) {
    return Invalid("another member also calls itself rank ", self.rank);
  }
  return {};
}

}  // namespace

Description Encode(const Member& member) {
  Description out;
  AppendWord(out, kMagic);
  AppendWord(out, kVersion);
  for (const auto field : kFields) {
    AppendWord(out, member.*field);
  }
  AppendWord(out, member.endpoints.size());
  for (const Endpoint& endpoint : member.endpoints) {
    const std::vector<std::byte> bytes = endpoint.Encode();
    AppendWord(out, bytes.size());
    out.insert(out.end(), bytes.begin(), bytes.end());
  }
  return out;
}

Result<std::vector<Member>> DecodeGroup(std::span<const Description> descriptions,
                                        const Member& self) {
  std::vector<Member> members(self.endpoints.size());
  if (descriptions.size() != members.size()) {
    return Invalid("a group of ", members.size(), " ranks needs as many descriptions, not ",
                   descriptions.size());
  }
  for (std::size_t index = 0; index < descriptions.size(); ++index) {
    Result<Member> member = Decode(descriptions[index]);
    if (!member) {
      return MakeError(member.error().code(), "description ", index, ": ", member.error());
    }
    SKERRY_RETURN_IF_ERROR(CheckAgreement(*member, self));
    Member& place = members[member->rank];
    if (!place.endpoints.empty()) {
      return Invalid("rank ", member->rank, " is described twice");
    }
    place = std::move(*member);
  }
  return members;
}

}  // namespace skerry::onesided::internal
