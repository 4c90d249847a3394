#include "sim/nic/hostility.h"

#include <array>
#include <bit>
#include <cstring>

namespace skerry::sim {
namespace {

// Each channel keeps one mood for a while, so that queues both fill and drain.
constexpr Picos kMoodLength{512'000};
constexpr std::array<std::uint64_t, 8> kStallsInSixteen = {0, 0, 0, 1, 2, 4, 8, 15};

constexpr std::uint32_t kControlAddressMask = (1U << 20) - 1;

// Cycles are thousands of picoseconds apart, which leaves each room for several draws.
enum Draw : std::uint8_t { kStallDraw, kChoiceDraw, kNoiseDraw, kMoodDraw };

std::uint64_t Place(Picos time, Draw draw) {
  return static_cast<std::uint64_t>(time.count()) + draw;
}

void FillFrom(std::size_t first_lane, Beat& beat, Random& noise) {
  std::array<std::uint64_t, kBeatBytes / 8> words{};
  for (std::uint64_t& word : words) {
    word = noise.Next();
  }
  std::memcpy(beat.data() + first_lane, words.data(), kBeatBytes - first_lane);
}

void FillIfInvalid(AxiResponse& response, Random& noise) {
  if (!response.valid) {
    response.last = noise.Below(2) != 0;
    response.id = static_cast<std::uint8_t>(noise.Below(kAxiIds));
    response.resp = static_cast<std::uint8_t>(noise.Below(4));
  }
}

void FillIfInvalid(bool valid, std::uint32_t& value, std::uint32_t mask, Random& noise) {
  if (!valid) {
    value = static_cast<std::uint32_t>(noise.Next()) & mask;
  }
}

}  // namespace

void Hostility::ChooseStalls(Cycle& cycle) const {
  std::uint64_t moods = random_.At(Place(cycle.time - cycle.time % kMoodLength, kMoodDraw));
  std::uint64_t dice = random_.At(Place(cycle.time, kStallDraw));
  cycle.stalls = 0;
  for (int channel = 0; channel < static_cast<int>(Channel::kCount); ++channel) {
    cycle.stalls |= static_cast<std::uint32_t>(dice % 16 < kStallsInSixteen[moods % 8]) << channel;
    moods /= 8;
    dice /= 16;
  }
  cycle.choice = random_.At(Place(cycle.time, kChoiceDraw)) | (std::uint64_t{1} << 63);
}

void Hostility::AddNoise(Cycle& cycle) const {
  Random noise(random_.At(Place(cycle.time, kNoiseDraw)));
  Inputs& in = cycle.in;

  FillIfInvalid(in.control.aw_valid, in.control.aw_address, kControlAddressMask, noise);
  FillIfInvalid(in.control.w_valid, in.control.w_data, ~0U, noise);
  FillIfInvalid(in.control.ar_valid, in.control.ar_address, kControlAddressMask, noise);
  FillIfInvalid(in.b, noise);
  FillIfInvalid(in.r, noise);
  if (!in.r.valid) {
    FillFrom(0, in.r_data, noise);
  }

  if (!in.rx.valid) {
    in.rx.last = noise.Below(2) != 0;
    in.rx.user = static_cast<std::uint16_t>(noise.Below(2));
    in.rx.lanes = noise.Next();
    FillFrom(0, in.rx.data, noise);
  } else if (in.rx.lanes != kAllLanes) {
    FillFrom(static_cast<std::size_t>(std::popcount(in.rx.lanes)), in.rx.data, noise);
  }
}

}  // namespace skerry::sim
