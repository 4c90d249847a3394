#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>

#include "hw/abi/abi.h"

namespace skerry::internal {

// The memory of a completion queue, by running position. The device writes it meanwhile.
class CqEntries {
 public:
  explicit CqEntries(std::span<std::byte> ring)
      : entries_(reinterpret_cast<abi::Completion*>(ring.data()),
                 ring.size() / sizeof(abi::Completion)) {}

  std::uint32_t size() const { return static_cast<std::uint32_t>(entries_.size()); }
  void* data() const { return entries_.data(); }

  // For a zeroed ring. Where the first lap's phase is 0, its entries would pass for completions.
  void PresetPhases(std::uint64_t first) const {
    for (std::uint64_t position = first; position < first + size(); ++position) {
      if (!PhaseAt(position)) {
        At(position).set_phase(true);
      }
    }
  }

  bool Landed(std::uint64_t position) const {
    // The phase lands last, and the rest of the entry is read only after it.
    constexpr std::size_t kPhaseWord = abi::Completion::kPhaseOffset / 64;
    abi::Completion probe;
    probe.words[kPhaseWord] =
        std::atomic_ref(At(position).words[kPhaseWord]).load(std::memory_order_acquire);
    return probe.phase() == PhaseAt(position);
  }

  // The position behind the completions that have landed from `first` on.
  std::uint64_t EndOfLanded(std::uint64_t first) const {
    std::uint64_t end = first;
    while (end < first + size() && Landed(end)) {
      ++end;
    }
    return end;
  }

  abi::Completion Load(std::uint64_t position) const { return At(position); }

  void Store(std::uint64_t position, abi::Completion entry) const {
    entry.set_phase(PhaseAt(position));
    for (std::size_t word = 0; word < std::size(entry.words); ++word) {
      // A poll may be looking at the phase.
      std::atomic_ref(At(position).words[word]).store(entry.words[word]);
    }
  }

 private:
  abi::Completion& At(std::uint64_t position) const { return entries_[position & (size() - 1)]; }
  bool PhaseAt(std::uint64_t position) const { return (position & size()) == 0; }

  std::span<abi::Completion> entries_;
};

}  // namespace skerry::internal
