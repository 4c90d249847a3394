// Byte strings as the beats of a stream. Byte 0 travels in bits 7 to 0.

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <span>
#include <vector>

#include "hw/testing/bench.h"
#include "hw/testing/signal.h"
#include "hw/testing/stream.h"

namespace skerry::bench {

// A beat has `data` and `last`, and may have `keep`, with a bit for each byte of `data`.
template <class T>
concept Beat = requires(T beat) {
  beat.data.size();
  beat.last;
};

// For a stream whose payload is the three ports {tdata, tkeep, tlast}.
struct AxiStreamBeat {
  Wide<512> data{};
  std::uint64_t keep = 0;
  bool last = false;

  static constexpr int kWidth = 577;
  static void ForEachField(auto& self, auto visit) {
    visit("data", self.data, 65, 512);
    visit("keep", self.keep, 1, 64);
    visit("last", self.last, 0, 1);
  }
  bool operator==(const AxiStreamBeat&) const = default;
  friend void PrintTo(const AxiStreamBeat& beat, std::ostream* out) { Print(beat, *out); }
};

// Cuts the bytes into at least one beat, starting `offset` bytes into the first. The other bytes
// of `data` are noise, and any further fields are copied from `pattern`.
template <Beat T>
std::vector<T> ToBeats(BenchBase& bench, std::span<const std::uint8_t> bytes,
                       std::size_t offset = 0, T pattern = {}) {
  std::vector<T> beats;
  do {
    T& beat = beats.emplace_back(pattern);
    const std::size_t count = std::min(bytes.size(), beat.data.size() - offset);
    bench.Randomize(Signal(beat.data.data(), static_cast<int>(8 * beat.data.size())));
    std::copy_n(bytes.begin(), count, beat.data.begin() + offset);
    if constexpr (requires { beat.keep; }) {
      beat.keep = count == 0 ? 0 : ~std::uint64_t{0} >> (64 - count) << offset;
    }
    bytes = bytes.subspan(count);
    beat.last = bytes.empty();
    offset = 0;
  } while (!bytes.empty());
  return beats;
}

// Joins the bytes that `keep` marks, or every byte if there is no `keep`.
template <Beat T>
Bytes FromBeats(const std::vector<T>& beats) {
  Bytes bytes;
  for (const T& beat : beats) {
    for (std::size_t i = 0; i < beat.data.size(); ++i) {
      if constexpr (requires { beat.keep; }) {
        if ((beat.keep >> i & 1) == 0) continue;
      }
      bytes.push_back(beat.data[i]);
    }
  }
  return bytes;
}

// Ticks until a beat marked `last` has arrived, and returns the beats up to it.
template <Beat T>
std::vector<T> ReceiveBeats(StreamMonitor<T>& stream) {
  std::vector<T> beats;
  do {
    beats.push_back(stream.Receive());
  } while (!beats.back().last);
  return beats;
}

}  // namespace skerry::bench
