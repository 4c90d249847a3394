#include "hw/testing/stream.h"

#include <utility>

namespace skerry::bench {
namespace {

Signal LaneOf(const BenchBase& bench, const StreamPorts& ports, const void* member) {
  return bench.port(member).signal.Lane(ports.lane, bench.port(ports.valid).signal.width());
}

void Copy(Signal from, Signal to) {
  Bytes bytes((from.width() + 7) / 8);
  from.ReadBytes(bytes);
  to.WriteBytes(bytes);
}

}  // namespace

StreamBase::StreamBase(BenchBase& bench, const StreamPorts& ports)
    : Agent(bench), name_(bench.port(ports.valid).name), valid_(LaneOf(bench, ports, ports.valid)) {
  if (ports.ready != nullptr) ready_ = LaneOf(bench, ports, ports.ready);
  for (const void* member : ports.payload) {
    payload_.push_back(LaneOf(bench, ports, member));
    payload_width_ += payload_.back().width();
  }
}

Bytes StreamBase::ReadPayload() const {
  Bytes bytes((payload_width_ + 7) / 8);
  const Signal whole(bytes.data(), payload_width_);
  int lsb = payload_width_;
  for (const Signal& part : payload_) {
    lsb -= part.width();
    Copy(part, whole.Slice(lsb, part.width()));
  }
  return bytes;
}

void StreamBase::Sample() {
  std::optional<Bytes> offer;
  if (valid_.Read() != 0) offer = ReadPayload();
  if (stalled_offer_ && offer != stalled_offer_ && !allows_retraction_) {
    ADD_FAILURE() << "The stalled offer on " << name_ << (offer ? " changed" : " was withdrawn")
                  << " in cycle " << bench().cycle();
  }
  stalled_offer_.reset();
  if (!offer) return;
  if (ready_ && ready_->Read() == 0) {
    stalled_offer_ = std::move(offer);
    return;
  }
  transfer_cycles_.push_back(bench().cycle());
  OnTransfer(Signal(offer->data(), payload_width_));
}

void StreamBase::Reset() {
  stalled_offer_.reset();
  transfer_cycles_.clear();
}

void StreamBase::Offer(const Bytes* payload) {
  if (stalled_offer_) return;
  valid_.Write(payload != nullptr ? 1 : 0);
  if (payload == nullptr) {
    for (const Signal& part : payload_) bench().Randomize(part);
    return;
  }
  Bytes bytes = *payload;
  const Signal whole(bytes.data(), payload_width_);
  int lsb = payload_width_;
  for (const Signal& part : payload_) {
    lsb -= part.width();
    Copy(whole.Slice(lsb, part.width()), part);
  }
}

void StreamBase::SetReady(bool ready) {
  if (ready_) ready_->Write(ready ? 1 : 0);
}

bool StreamBase::Stalls(double unless_overridden) {
  return bench().Chance(stall_probability_.value_or(unless_overridden));
}

}  // namespace skerry::bench
