#include "sim/link/link.h"

#include <algorithm>
#include <string>
#include <utility>

#include "sim/link/fate.h"
#include "sim/link/headers.h"

namespace skerry::sim {
namespace {

// Of frames that are due together, those that were held go first, and then by sender.
constexpr int kHeldRank = Frame::kInjected - 1;

constexpr std::size_t kSourceAddressBegin = 6;
constexpr std::size_t kSourceAddressEnd = 12;

// No faster than the wire, nor than a receiver's port, which takes 64 bytes a cycle.
Picos InjectionTime(std::size_t bytes, double gbps) {
  const auto beats = static_cast<std::int64_t>((bytes + 63) / 64);
  return std::max<Picos>(FrameTime(bytes, gbps), beats * kClockPeriod);
}

bool DamagesSourceAddress(const Fate& fate) {
  return fate.flipped_bit && *fate.flipped_bit / 8 >= kSourceAddressBegin &&
         *fate.flipped_bit / 8 < kSourceAddressEnd;
}

void Count(std::size_t bytes, Picos last_bit, double gbps, Traffic& traffic) {
  if (traffic.frames++ == 0) {
    traffic.first = Nanos(last_bit - FrameTime(bytes, gbps));
  }
  traffic.bytes += bytes;
  traffic.last = Nanos(last_bit);
}

void Count(const Fate& fate, FaultCounts& counts) {
  if (fate.lost) {
    ++counts.frames_lost;
    return;
  }
  counts.frames_corrupted += fate.corrupted() ? 1 : 0;
  counts.frames_duplicated += fate.duplicates > 0 ? 1 : 0;
  counts.frames_delayed += fate.delay > Time{0} ? 1 : 0;
}

}  // namespace

Links::End::End(Links& links, int index, int peer, const LinkOptions& link, std::uint64_t seed)
    : from(("from" + std::to_string(index)).c_str()),
      to(("to" + std::to_string(index)).c_str()),
      receiver([&links, index, peer](std::span<const std::byte> frame, bool bad_fcs, Picos time) {
        links.Accept(index, peer, frame, bad_fcs, time);
      }),
      options(link),
      random(Random(seed).At(index)) {
  from.bind(receiver);
  to.bind(sender);
}

Links::Links(const sc_core::sc_module_name& name, const Layout& layout, std::uint64_t seed,
             FrameObserver observer)
    : sc_module(name),
      nics_(layout.nics),
      observer_(std::move(observer)),
      ends_(2 * layout.cables.size()) {
  for (const auto& [one, other, options] : layout.cables) {
    ends_.at(one) = std::make_unique<End>(*this, one, other, options, seed);
    ends_.at(other) = std::make_unique<End>(*this, other, one, options, seed);
  }
  SC_METHOD(RunAgenda);
  sensitive << agenda_.event();
}

void Links::set_script(FrameScript script) {
  script_ = script ? std::make_shared<const FrameScript>(std::move(script)) : nullptr;
}

void Links::Enable(int end, Enables enables) {
  End& changed = *ends_.at(end);
  changed.old_enables = changed.EnablesAt(KernelTime());
  changed.enables = enables;
  changed.enabled_at = KernelTime();
}

void Links::Inject(int to_end, std::span<const std::byte> frame, bool bad_fcs) {
  End& end = *ends_.at(to_end);
  end.injector_free_at =
      std::max(end.injector_free_at, KernelTime()) + InjectionTime(frame.size(), end.options.gbps);
  Accept(Frame::kInjected, to_end, frame, bad_fcs, end.injector_free_at);
}

void Links::Accept(int sender, int receiver, std::span<const std::byte> frame, bool bad_fcs,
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

void Links::RunAgenda() {
  agenda_.RunDue([this](Parcel* parcel, Picos now) {
    if (parcel->held) {
      Deliver(*parcel, now);
    } else {
      Depart(*parcel, now);
    }
  });
}

void Links::DecideFate(Parcel& parcel, const Frame& frame) {
  End& sender = *ends_[parcel.sender];
  Fate& fate = parcel.fate;
  const bool sent_bad = fate.bad_fcs;
  fate = DrawFate(sender.faults, frame.bytes.size(), sender.random);
  // A flipped bit can make one NIC's address of another's. A switch that learnt it would cut that
  // NIC off until it next sends, which is too much for one bad frame.
  fate.bad_fcs = fate.bad_fcs || sent_bad || (ends_.size() > 2 && DamagesSourceAddress(fate));
  if (const auto script = script_) {
    (*script)(frame, fate);
  }
  Count(fate, sender.statistics);
}

void Links::Depart(Parcel& parcel, Picos now) {
  const Frame frame{.sender = parcel.sender, .time = Nanos(now), .bytes = parcel.bytes};
  const Fate& fate = parcel.fate;
  End& receiver = *ends_[parcel.receiver];
  if (IsNic(parcel.sender)) {
    if (!ends_[parcel.sender]->EnablesAt(now).transmit) {
      free_parcels_.push_back(&parcel);
      return;
    }
    DecideFate(parcel, frame);
    Count(frame.bytes.size(), now, receiver.options.gbps, ends_[parcel.sender]->statistics.sent);
  }
  if (IsNic(parcel.sender) || parcel.sender == Frame::kInjected) {
    observer_(frame, fate);
  } else if (PauseFrame::Of(frame.bytes)) {
    observer_({Frame::kSwitch, frame.time, frame.bytes, parcel.sender - nics_}, fate);
  }
  if (fate.lost) {
    free_parcels_.push_back(&parcel);
    return;
  }

  if (fate.flipped_bit) {
    parcel.bytes[*fate.flipped_bit / 8 % parcel.bytes.size()] ^= std::byte{1}
                                                                 << (*fate.flipped_bit % 8);
  }
  const Picos delay = std::clamp(SaturatedPicos(fate.delay), Picos{0}, kNever - now);
  const Picos enters_cable = std::max(now + delay, receiver.blocked_until);
  if (fate.keeps_order) {
    receiver.blocked_until = enters_cable;
  }
  // A long cable holds more frames than a MAC would.
  const Picos release = enters_cable + receiver.options.latency - kLookahead;
  if (release == now) {
    Deliver(parcel, now);
  } else {
    parcel.held = true;
    agenda_.Add(release, &parcel, kHeldRank);
  }
}

void Links::Deliver(Parcel& parcel, Picos now) {
  End& end = *ends_.at(parcel.receiver);
  if (end.to.size() != 0 && end.EnablesAt(now).receive) {
    for (int copy = 0; copy <= std::max(parcel.fate.duplicates, 0); ++copy) {
      end.sender.Send(*end.to[0], parcel.bytes, parcel.fate.bad_fcs, now + kLookahead);
      Count(parcel.bytes.size(), now + kLookahead, end.options.gbps, end.statistics.received);
    }
  }
  free_parcels_.push_back(&parcel);
}

}  // namespace skerry::sim
