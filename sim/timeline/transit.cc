#include "sim/timeline/transit.h"

#include <algorithm>
#include <array>
#include <functional>
#include <string_view>

#include "sim/link/headers.h"

namespace skerry::sim::timeline {
namespace {

// A frame in the switch's queue keeps its receiver busy. So one is missing if it has been under way
// this long, and its receiver has heard nothing for as long.
constexpr Time kLongSilence{5'000};
// The end of a run says less than a second copy does, as a cable may be long.
constexpr Time kFinalSilence{1'000'000};
// More than the default switch holds, in frames of 512 bytes.
constexpr std::size_t kMostExpected = 1 << 15;

}  // namespace

std::size_t Transit::Fingerprint(std::span<const std::byte> head, std::size_t bytes,
                                 const Fate& fate) {
  std::array<std::byte, Packet::kHeadBytes> copy{};
  std::ranges::copy(head.first(std::min(head.size(), copy.size())), copy.begin());
  if (fate.flipped_bit && *fate.flipped_bit / 8 % bytes < copy.size()) {
    copy[*fate.flipped_bit / 8 % bytes] ^= std::byte{1} << (*fate.flipped_bit % 8);
  }
  MarkCongested(copy);
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(copy.data()), copy.size()}) +
         bytes;
}

void Transit::Expect(const FrameRecord& frame, std::size_t fingerprint, std::uint64_t lane) {
  if (expected_.size() == kMostExpected) {
    expected_.pop_front();
  }
  expected_.push_back({frame, fingerprint, lane, 1 + std::max(frame.fate.duplicates, 0)});
}

std::optional<FrameRecord> Transit::Arrive(std::size_t fingerprint, Interval when) {
  // The first copy that is still likely, or else the first of all.
  auto match = expected_.end();
  for (auto next = expected_.begin(); next != expected_.end(); ++next) {
    const Time due = next->frame.sending.end + next->frame.fate.delay;
    if (next->fingerprint != fingerprint || due > when.begin) {
      continue;
    }
    const bool likely = !IsOverdue(*next, when.begin - kLongSilence);
    match = likely || match == expected_.end() ? next : match;
    if (likely) {
      break;
    }
  }
  last_arrival_ = when.end;
  if (match == expected_.end()) {
    return std::nullopt;
  }

  const FrameRecord frame = match->frame;
  const std::uint64_t lane = match->lane;
  const auto behind = --match->copies == 0 ? expected_.erase(match) : match;
  // A lane's frames keep their order, but for those that the link holds back.
  const auto overtaken = [&](const Expected& earlier) {
    const bool gone = earlier.frame.sender == frame.sender && earlier.lane == lane &&
                      earlier.frame.sending.end + earlier.frame.fate.delay < frame.sending.end;
    if (gone) {
      GiveUp(earlier);
    }
    return gone;
  };
  expected_.erase(std::remove_if(expected_.begin(), behind, overtaken), behind);
  return frame;
}

void Transit::Finish(Time end) {
  for (const Expected& expected : expected_) {
    if (IsOverdue(expected, end - kFinalSilence)) {
      GiveUp(expected);
    }
  }
  expected_.clear();
}

bool Transit::IsOverdue(const Expected& expected, Time now) const {
  return std::max(expected.frame.sending.end + expected.frame.fate.delay, last_arrival_) < now;
}

void Transit::GiveUp(const Expected& expected) {
  const bool came_once = expected.copies <= expected.frame.fate.duplicates;
  if (expected.frame.receiver == nic_ && !came_once) {
    listener_.OnDropped(expected.frame);
  }
}

}  // namespace skerry::sim::timeline
