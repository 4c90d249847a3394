#include "sim/timeline/receive_queue.h"

#include <algorithm>

namespace skerry::sim::timeline {
namespace {

// More than the engine holds between its pins and its completions.
constexpr std::size_t kMessagesKept = 1024;

}  // namespace

void ReceiveQueue::OnNote(std::uint16_t index, std::uint64_t id) {
  if (unrung_.size() == depth_) {
    unrung_.pop_front();
  }
  unrung_.push_back(index);
  posted_[index] = {id, std::nullopt};
}

void ReceiveQueue::OnDoorbell(Time time, std::uint16_t index) {
  auto count = static_cast<std::uint16_t>(index - producer_);
  if (count > depth_) {
    return;
  }
  producer_ = index;
  for (; count > 0 && !unrung_.empty(); --count) {
    posted_[unrung_.front()].time = time;
    unrung_.pop_front();
  }
}

void ReceiveQueue::Take(std::uint16_t index, Receive& receive) {
  if (const auto node = posted_.extract(index)) {
    receive.id = node.mapped().id;
    receive.posted = node.mapped().time;
  }
}

void Inbox::OnArrived(const FrameRecord& frame, Interval when) {
  const Packet& packet = frame.packet;
  switch (config_.service()) {
    case abi::Service::kRaw:
      Add({when, frame.bytes});
      return;
    case abi::Service::kDatagram:
      Add({when, packet.payload_bytes + abi::kGrhBytes});
      return;
    case abi::Service::kReliable:
      if (PsnDistance(expected_psn_, packet.psn) != 0) {
        return;
      }
      expected_psn_ +=
          packet.kind == Packet::Kind::kRead ? PsnsFor(packet.read_bytes, config_.mtu()) : 1;
      break;
    default:
      break;
  }
  if (packet.first) {
    open_ = {when};
  }
  open_.when.end = when.end;
  open_.bytes += packet.payload_bytes;
  open_.last_psn = packet.psn;
  if (packet.last && packet.takes_receive) {
    Add(open_);
  }
}

void Inbox::OnAnswering(FrameRecord& frame) {
  const Packet& packet = frame.packet;
  if (packet.kind == Packet::Kind::kResponse) {
    frame.resent = PsnDistance(unanswered_psn_, packet.psn) < 0;
  } else if (packet.kind == Packet::Kind::kRnrNak || packet.kind == Packet::Kind::kSequenceNak) {
    // The engine took nothing from there on, whatever has reached its pins.
    expected_psn_ = packet.psn;
    while (!messages_.empty() && PsnDistance(packet.psn, messages_.back().last_psn) >= 0) {
      messages_.pop_back();
    }
  }
  if (!packet.is_nak() && PsnDistance(unanswered_psn_, packet.psn) >= 0) {
    unanswered_psn_ = packet.psn + 1;
  }
}

void Inbox::Add(const Message& message) {
  if (messages_.size() == kMessagesKept) {
    messages_.pop_front();
  }
  messages_.push_back(message);
}

void Inbox::Take(Receive& receive) {
  if (receive.status == abi::Status::kFlushed) {
    return;
  }
  // An unreliable message may have been dropped for want of a receive, or of one of its packets.
  const bool reliable = config_.service() == abi::Service::kReliable;
  const auto message = std::ranges::find_if(messages_, [&](const Message& candidate) {
    return reliable ||
           (candidate.when.end >= receive.posted.value_or(Time{0}) &&
            (receive.status != abi::Status::kSuccess || candidate.bytes == receive.length));
  });
  if (message != messages_.end() && message->when.end <= receive.completion.begin) {
    receive.arrival = message->when;
    messages_.erase(messages_.begin(), message + 1);
  }
}

}  // namespace skerry::sim::timeline
