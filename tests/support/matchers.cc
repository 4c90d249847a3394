#include "tests/support/matchers.h"

#include <algorithm>
#include <functional>
#include <sstream>
#include <string>
#include <tuple>
#include <utility>

#include "tests/support/nic.h"

namespace skerry::cosim {
namespace {

using testing::MatchResultListener;

template <typename... Parts>
std::string Text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

template <typename T>
std::string Mention(const char* name, const std::optional<T>& field) {
  return field ? Text(", ", name, " ", *field) : "";
}

template <typename T>
class Described final : public testing::MatcherInterface<T> {
 public:
  using Check = std::function<bool(T, MatchResultListener&)>;

  Described(std::string description, Check check)
      : description_(std::move(description)), check_(std::move(check)) {}

  bool MatchAndExplain(T value, MatchResultListener* listener) const override {
    return check_(value, *listener);
  }
  void DescribeTo(std::ostream* out) const override { *out << description_; }

 private:
  std::string description_;
  Check check_;
};

template <typename T>
testing::Matcher<T> Describe(std::string description, typename Described<T>::Check check) {
  return testing::MakeMatcher(new Described<T>(std::move(description), std::move(check)));
}

CompletionMatcher Completed(CompletionStatus status, const CompletionFields& fields) {
  return Describe<const std::optional<Completion>&>(
      Text("is a completion with status ", status, Mention("id", fields.id),
           Mention("opcode", fields.opcode), Mention("length", fields.length),
           Mention("immediate", fields.immediate)),
      [=](const std::optional<Completion>& actual, MatchResultListener&) {
        return actual && actual->status == status && fields.id.value_or(actual->id) == actual->id &&
               fields.opcode.value_or(actual->opcode) == actual->opcode &&
               fields.length.value_or(actual->length) == actual->length &&
               (!fields.immediate || fields.immediate == actual->immediate);
      });
}

bool Compare(std::span<const std::byte> actual, std::span<const std::byte> expected,
             MatchResultListener& listener) {
  if (actual.size() != expected.size()) {
    listener << "which has " << actual.size() << " bytes";
    return false;
  }
  const auto first = std::ranges::mismatch(actual, expected);
  if (first.in1 == actual.end()) {
    return true;
  }
  const auto last = std::mismatch(actual.rbegin(), actual.rend(), expected.rbegin());
  listener << "which differs from byte " << first.in1 - actual.begin() << " to byte "
           << actual.rend() - last.first - 1 << ", starting with "
           << std::to_integer<int>(*first.in1) << (*first.in1 == kPoison ? " (poison)" : "")
           << " for " << std::to_integer<int>(*first.in2);
  return false;
}

auto Headers(const Packet& packet) {
  return std::tie(packet.opcode, packet.psn, packet.solicited, packet.address, packet.rkey,
                  packet.length, packet.immediate, packet.service, packet.swap_or_add,
                  packet.compare, packet.original);
}

}  // namespace

CompletionMatcher CompletedOk(const CompletionFields& fields) {
  return Completed(kSuccess, fields);
}

CompletionMatcher CompletedWith(CompletionStatus status, std::optional<std::uint64_t> id) {
  return Completed(status, {.id = id});
}

PacketMatcher PacketAt(WireOpcode opcode, Psn psn) {
  return Describe<const Packet&>(Text("is ", opcode, " at psn 0x", std::hex, Raw(psn)),
                                 [=](const Packet& actual, MatchResultListener&) {
                                   return actual.opcode == opcode && actual.psn == psn;
                                 });
}

PacketMatcher AckOf(Psn psn, std::optional<std::uint32_t> msn) {
  return Describe<const Packet&>(
      Text("is an ACK of psn 0x", std::hex, Raw(psn), Mention("msn", msn)),
      [=](const Packet& actual, MatchResultListener&) {
        return actual.is_ack() && actual.psn == psn && msn.value_or(actual.msn) == actual.msn;
      });
}

PacketMatcher NakAt(Psn psn, std::uint8_t syndrome) {
  return Describe<const Packet&>(
      Text("is a NAK at psn 0x", std::hex, Raw(psn), " with syndrome 0x", unsigned{syndrome}),
      [=](const Packet& actual, MatchResultListener&) {
        return actual.is_nak() && actual.psn == psn && actual.syndrome == syndrome;
      });
}

PacketMatcher AtomicAckOf(Psn psn, std::uint64_t original) {
  return Describe<const Packet&>(
      Text("answers the atomic at psn 0x", std::hex, Raw(psn), " with 0x", original),
      [=](const Packet& actual, MatchResultListener&) {
        return actual.is_atomic_response() && actual.psn == psn && actual.syndrome < kRnrNak &&
               actual.original == original && actual.payload.empty();
      });
}

testing::Matcher<const Packets&> SamePackets(Packets expected) {
  return Describe<const Packets&>(
      Text("is the ", expected.size(), " expected packets"),
      [expected](const Packets& actual, MatchResultListener& listener) {
        for (std::size_t i = 0; i < std::min(actual.size(), expected.size()); ++i) {
          if (Headers(actual[i]) != Headers(expected[i]) ||
              actual[i].payload != expected[i].payload) {
            listener << "whose packet " << i << " should be " << expected[i] << "; its payload, ";
            if (Compare(actual[i].payload, expected[i].payload, listener)) {
              listener << "which is right";
            }
            return false;
          }
        }
        listener << "which has " << actual.size();
        return actual.size() == expected.size();
      });
}

testing::Matcher<const Packets&> AcksEndingIn(const PacketMatcher& last) {
  std::ostringstream description;
  last.DescribeTo(&description);
  return Describe<const Packets&>("is any ACKs, and then a packet that " + description.str(),
                                  [last](const Packets& actual, MatchResultListener&) {
                                    return !actual.empty() && last.Matches(actual.back()) &&
                                           std::all_of(actual.begin(), actual.end() - 1,
                                                       std::mem_fn(&Packet::is_ack));
                                  });
}

MemoryMatcher SameBytes(std::span<const std::byte> expected) {
  return Describe<std::span<const std::byte>>(
      Text("is the ", expected.size(), " expected bytes"),
      [copy = Bytes(expected.begin(), expected.end())](std::span<const std::byte> actual,
                                                       MatchResultListener& listener) {
        return Compare(actual, copy, listener);
      });
}

MemoryMatcher HoldsOnly(std::span<const std::byte> message, std::size_t offset) {
  return Describe<std::span<const std::byte>>(
      message.empty() ? "is untouched"
                      : Text("is untouched but for ", message.size(), " bytes at ", offset),
      [copy = Bytes(message.begin(), message.end()), offset](std::span<const std::byte> actual,
                                                             MatchResultListener& listener) {
        Bytes expected(std::max(actual.size(), offset + copy.size()), kPoison);
        std::ranges::copy(copy, expected.begin() + offset);
        return Compare(actual, expected, listener);
      });
}

}  // namespace skerry::cosim
