#include "sim/link/link.h"

#include <algorithm>
#include <string>

#include "sim/link/fate.h"

namespace skerry::sim {
namespace {

// Of frames that are due together, those that were held go first, and then by sender.
constexpr int kHeldRank = Frame::kInjected - 1;

// No faster than the wire, nor than a receiver's port, which takes 64 bytes a cycle.
Picos InjectionTime(std::size_t bytes) {
  const auto beats = static_cast<std::int64_t>((bytes + 63) / 64);
  return std::max<Picos>(WireTime(std::max(bytes, kMinFrameBytes) + kFrameOverheadBytes),
                         beats * kClockPeriod);
}

}  // namespace

Link::End::End(Link& link, int index, std::uint64_t seed)
    : from(("from" + std::to_string(index)).c_str()),
      to(("to" + std::to_string(index)).c_str()),
      receiver([&link, index](std::span<const std::byte> frame, bool bad_fcs, Picos time) {
        link.Accept(index, 1 - index, frame, bad_fcs, time);
      }),
      random(Random(seed).At(index)) {
  from.bind(receiver);
  to.bind(sender);
}

Link::Link(const sc_core::sc_module_name& name, std::uint64_t seed, FrameObserver observer)
    : sc_module(name),
      observer_(std::move(observer)),
      ends_{std::make_unique<End>(*this, 0, seed), std::make_unique<End>(*this, 1, seed)} {
  SC_METHOD(RunAgenda);
  sensitive << agenda_.event();
}

void Link::set_script(FrameScript script) {
  script_ = script ? std::make_shared<const FrameScript>(std::move(script)) : nullptr;
}

void Link::Inject(int to_end, std::span<const std::byte> frame, bool bad_fcs) {
  Picos& free_at = ends_.at(to_end)->injector_free_at;
  free_at = std::max(free_at, KernelTime()) + InjectionTime(frame.size());
  Accept(Frame::kInjected, to_end, frame, bad_fcs, free_at);
}

void Link::Accept(int sender, int receiver, std::span<const std::byte> frame, bool bad_fcs,
                  Picos time) {
  if (free_parcels_.empty()) {
    free_parcels_.push_back(&parcels_.emplace_back());
  }
  Parcel& parcel = *free_parcels_.back();
  free_parcels_.pop_back();
  parcel.sender = sender;
  parcel.receiver = receiver;
  parcel.held = false;
  parcel.fate = {.bad_fcs = bad_fcs};
  parcel.bytes.assign(frame.begin(), frame.end());
  agenda_.Add(time, &parcel, sender);
}

void Link::RunAgenda() {
  agenda_.RunDue([this](Parcel* parcel, Picos now) {
    if (parcel->held) {
      Deliver(*parcel, now);
    } else {
      Depart(*parcel, now);
    }
  });
}

void Link::Depart(Parcel& parcel, Picos now) {
  const Frame frame{.sender = parcel.sender, .time = Nanos(now), .bytes = parcel.bytes};
  Fate& fate = parcel.fate;
  if (parcel.sender != Frame::kInjected) {
    const bool sent_bad = fate.bad_fcs;
    fate = DrawFate(faults_, frame.bytes.size(), ends_.at(parcel.sender)->random);
    fate.bad_fcs = fate.bad_fcs || sent_bad;
    if (const auto script = script_) {
      (*script)(frame, fate);
    }
  }
  observer_(frame, fate);
  if (fate.lost) {
    free_parcels_.push_back(&parcel);
    return;
  }

  if (fate.flipped_bit) {
    parcel.bytes[*fate.flipped_bit / 8 % parcel.bytes.size()] ^= std::byte{1}
                                                                 << (*fate.flipped_bit % 8);
  }
  Picos& blocked_until = ends_.at(parcel.receiver)->blocked_until;
  const Picos delay = std::clamp(SaturatedPicos(fate.delay), Picos{0}, kNever - now);
  const Picos release = std::max(now + delay, blocked_until);
  if (fate.keeps_order) {
    blocked_until = release;
  }
  if (release == now) {
    Deliver(parcel, now);
  } else {
    parcel.held = true;
    agenda_.Add(release, &parcel, kHeldRank);
  }
}

void Link::Deliver(Parcel& parcel, Picos now) {
  End& end = *ends_.at(parcel.receiver);
  if (end.to.size() != 0) {
    for (int copy = 0; copy <= std::max(parcel.fate.duplicates, 0); ++copy) {
      end.sender.Send(*end.to[0], parcel.bytes, parcel.fate.bad_fcs, now + kCableDelay);
    }
  }
  free_parcels_.push_back(&parcel);
}

}  // namespace skerry::sim
