#include "sim/recording/pin_digest.h"

#include <array>
#include <cstring>
#include <string_view>
#include <utility>

namespace skerry::sim::recording {
namespace {

// By their bits in PinsRecord::channels. The first kOffers of them carry what the digest covers.
constexpr std::array<std::string_view, 12> kChannels = {"offer a beat of a frame",
                                                        "offer DMA write data",
                                                        "ask for a DMA read",
                                                        "ask for a DMA write",
                                                        "answer a register read",
                                                        "answer a register write",
                                                        "take DMA read data",
                                                        "take a DMA write's response",
                                                        "take a register write's address",
                                                        "take a register write's data",
                                                        "take a register read",
                                                        "change its interrupt line"};
constexpr std::uint32_t kOffers = 6;

class Hash {
 public:
  std::uint32_t value() const { return static_cast<std::uint32_t>(state_ >> 32); }

  void Add(std::uint64_t word) {
    state_ = (state_ ^ word) * 0x9E37'79B9'7F4A'7C15;
    state_ ^= state_ >> 29;
  }

  void Add(const AxiAddress& burst) {
    if (burst.valid) {
      Add(burst.address);
      Add(burst.id | burst.len << 8 | burst.size << 16 | burst.burst << 24);
    }
  }

  void Add(const DataBeat& beat) {
    if (!beat.valid) {
      return;
    }
    std::array<std::uint64_t, kBeatBytes / 8> words{};
    std::memcpy(words.data(), beat.data.data(), kBeatBytes);
    for (std::size_t word = 0; beat.lanes != kAllLanes && word < words.size(); ++word) {
      words[word] &= ByteMask(beat.lanes >> 8 * word & 0xFF);
    }
    for (const std::uint64_t word : words) {
      Add(word);
    }
    Add(beat.lanes);
    Add(beat.user << 1 | static_cast<int>(beat.last));
  }

 private:
  // Makes each of 8 bits a byte of the same value.
  static std::uint64_t ByteMask(std::uint64_t bits) {
    const std::uint64_t spread = bits * 0x0101'0101'0101'0101 & 0x8040'2010'0804'0201;
    return ((spread + 0x7F7F'7F7F'7F7F'7F7F) >> 7 & 0x0101'0101'0101'0101) * 0xFF;
  }

  std::uint64_t state_ = 0;
};

std::string List(std::uint32_t channels, const std::string& conjunction) {
  std::string list;
  for (std::size_t bit = 0; bit < kChannels.size(); ++bit) {
    if ((channels >> bit & 1) != 0) {
      list += (list.empty() ? "" : " " + conjunction + " ") + std::string(kChannels[bit]);
    }
  }
  return list;
}

}  // namespace

PinsRecord PinDigest::Step(const Inputs& in, const Outputs& out) {
  const std::array<bool, kChannels.size()> active = {out.tx.valid,
                                                     out.w.valid,
                                                     out.ar.valid,
                                                     out.aw.valid,
                                                     out.control.r.valid,
                                                     out.control.b.valid,
                                                     in.r.valid && out.r_ready,
                                                     in.b.valid && out.b_ready,
                                                     in.control.aw_valid && out.control.aw_ready,
                                                     in.control.w_valid && out.control.w_ready,
                                                     in.control.ar_valid && out.control.ar_ready,
                                                     std::exchange(interrupt_, out.irq) != out.irq};
  PinsRecord pins;
#pragma GCC unroll 12
  for (std::size_t bit = 0; bit < active.size(); ++bit) {
    pins.channels |= static_cast<std::uint32_t>(active[bit]) << bit;
  }
  Hash hash;
  hash.Add(out.tx);
  hash.Add(out.w);
  hash.Add(out.ar);
  hash.Add(out.aw);
  if (out.control.r.valid) {
    hash.Add(std::uint64_t{out.control.r.resp} << 32 | out.control.r.word);
  }
  if (out.control.b.valid) {
    hash.Add(out.control.b.resp);
  }
  pins.digest = hash.value();
  return pins;
}

std::string DescribeDifference(const PinsRecord& recorded, const PinsRecord& replayed) {
  const std::string extra = List(replayed.channels & ~recorded.channels, "and");
  const std::string missing = List(recorded.channels & ~replayed.channels, "or");
  if (!extra.empty()) {
    return "did " + extra + ", unlike in the recording" +
           (missing.empty() ? "" : ", and did not " + missing);
  }
  if (!missing.empty()) {
    return "did not " + missing + ", unlike in the recording";
  }
  return "did " + List(replayed.channels & ((1U << kOffers) - 1), "and") +
         " as in the recording, but with other contents";
}

}  // namespace skerry::sim::recording
