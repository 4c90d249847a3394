#include "sim/timeline/send_queue.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

#include "sim/base/picos.h"

namespace skerry::sim::timeline {
namespace {

// Far enough from zero that Unwrap cannot pass it.
constexpr std::uint64_t kFirstLap = std::uint64_t{1} << abi::kRingIndexBits;

template <typename Layout>
Layout LayoutAt(const std::vector<std::byte>& bytes, std::size_t offset) {
  Layout layout;
  if (offset + sizeof(layout) <= bytes.size()) {
    std::memcpy(layout.words, &bytes[offset], sizeof(layout));
  }
  return layout;
}

}  // namespace

SendQueue::SendQueue(const Surroundings& around)
    : around_(around), producer_(kFirstLap + around.config.first_index()), next_unit_(producer_) {}

void SendQueue::OnNote(std::uint16_t index, std::uint64_t id) {
  if (notes_.size() == ring_units()) {
    notes_.pop_front();
  }
  notes_.push_back({index, id});
}

void SendQueue::OnDoorbell(Time time, std::uint16_t index) {
  const auto units = static_cast<std::uint16_t>(index - producer_);
  if (units == 0 || units > ring_units()) {
    return;
  }
  producer_ += units;
  doorbells_.push_back({producer_, time});
  // The host has posted over these, so it knows that they have ended.
  while (doorbells_.front().index + ring_units() <= producer_) {
    doorbells_.pop_front();
  }
  while (!requests_.empty() && requests_.front().index + ring_units() < producer_) {
    RetireOldest(Request::Ending::kUnsignalled, time);
  }
}

void SendQueue::OnUnitRead(std::size_t place, const Beat& unit, Interval when) {
  const std::uint64_t wanted = next_unit_ + descriptor_.size() / abi::kUnitBytes;
  // A read from before the doorbell is of the last lap, and a queue that is a lap behind is lost.
  if (wanted >= producer_ || wanted + ring_units() < producer_ || wanted % ring_units() != place ||
      when.begin < PostingTime(wanted)) {
    return;
  }
  descriptor_.insert(descriptor_.end(), unit.begin(), unit.end());
  const auto header = LayoutAt<abi::SendHeader>(descriptor_, 0);
  if (descriptor_.size() < header.units() * std::size_t{abi::kUnitBytes}) {
    return;
  }
  if (header.opcode() != abi::WorkOpcode::kPad) {
    AddDescriptor(when);
  }
  next_unit_ = wanted + 1;
  descriptor_.clear();
}

void SendQueue::OnUnitPushed(const Beat& unit, Time time) {
  OnUnitRead((producer_ - 1) % ring_units(), unit, {time, time});
}

std::uint64_t SendQueue::Unwrap(std::uint16_t index) const {
  return producer_ - 1 - static_cast<std::uint16_t>(producer_ - 1 - index);
}

Time SendQueue::PostingTime(std::uint64_t index) const {
  const auto doorbell = std::ranges::upper_bound(doorbells_, index, {}, &Doorbell::index);
  return doorbell == doorbells_.end() ? Time{0} : doorbell->time;
}

Progress SendQueue::Begin(std::uint64_t index) {
  Progress progress{.request{.nic = around_.nic,
                             .qpn = around_.config.qpn(),
                             .service = around_.config.service(),
                             .when{.begin = PostingTime(index)}},
                    .index = index};
  while (!notes_.empty() && static_cast<std::int16_t>(index - notes_.front().index) >= 0) {
    if (notes_.front().index == static_cast<std::uint16_t>(index)) {
      progress.request.id = notes_.front().id;
    }
    notes_.pop_front();
  }
  return progress;
}

void SendQueue::AddDescriptor(Interval fetch) {
  const auto header = LayoutAt<abi::SendHeader>(descriptor_, 0);
  const abi::Service service = around_.config.service();
  const bool datagram = service == abi::Service::kDatagram;
  const bool local = header.opcode() == abi::WorkOpcode::kBind ||
                     header.opcode() == abi::WorkOpcode::kInvalidate ||
                     header.opcode() == abi::WorkOpcode::kWait;
  const abi::Path path = datagram ? LayoutAt<abi::Path>(descriptor_, sizeof(header)) : around_.path;

  Progress& progress = requests_.emplace_back(Begin(next_unit_));
  progress.fetch = fetch;
  progress.signalled = header.signalled();
  progress.looped = !local && service != abi::Service::kRaw && path.mac() == around_.own_mac;
  progress.has_frames = !local && !progress.looped;
  Request& request = progress.request;
  request.opcode = header.opcode();
  request.length = local ? 0 : header.length();
  request.first_psn = next_psn_;
  if (!local && service != abi::Service::kRaw) {
    request.psns = datagram ? 1 : PsnsFor(request.length, around_.config.mtu());
  }
  next_psn_ = (next_psn_ + request.psns) & kPsnMask;

  const std::size_t list = sizeof(header) + (datagram ? sizeof(path) : 0);
  for (std::size_t i = 0; i < header.sge_count() && !progress.awaits_responses(); ++i) {
    if (const auto sge = LayoutAt<abi::Sge>(descriptor_, list + i * sizeof(abi::Sge));
        sge.length() > 0) {
      progress.first_line = around_.memory.LineOf(sge);
      break;
    }
  }
}

void SendQueue::AddUnseenBefore(std::uint64_t index) {
  while (!notes_.empty() && static_cast<std::int16_t>(index - notes_.front().index) > 0) {
    requests_.push_back(Begin(Unwrap(notes_.front().index)));
  }
}

std::deque<Progress>::iterator SendQueue::FindByPsn(std::uint32_t psn) {
  if (requests_.empty()) {
    return requests_.end();
  }
  // Measured from the oldest, as more than half of the PSN space may have been fetched.
  const std::uint32_t base = requests_.front().request.first_psn;
  const std::uint32_t offset = (psn - base) & kPsnMask;
  const auto found = std::ranges::partition_point(requests_, [&](const Progress& progress) {
    return ((progress.request.first_psn - base) & kPsnMask) + progress.request.psns <= offset;
  });
  return found != requests_.end() && found->request.psns > 0 ? found : requests_.end();
}

// Datagrams and raw frames leave in order, each once. Those that do not show were looped back.
std::deque<Progress>::iterator SendQueue::FindUnsent(const FrameRecord& frame) {
  const bool raw = around_.config.service() == abi::Service::kRaw;
  const auto found = std::ranges::find_if(requests_, [&](const Progress& progress) {
    const std::size_t length = progress.request.length;
    return progress.has_frames && !progress.all_sent &&
           (raw ? std::max(length, kMinFrameBytes) == frame.bytes
                : length == frame.packet.payload_bytes);
  });
  for (auto earlier = requests_.begin(); found != requests_.end() && earlier != found; ++earlier) {
    if (earlier->has_frames && !earlier->all_sent) {
      earlier->has_frames = false;
      earlier->looped = true;
    }
  }
  return found;
}

void SendQueue::MarkResend(FrameRecord& frame) {
  const Packet& packet = frame.packet;
  frame.resent = PsnDistance(unsent_psn_, packet.psn) < 0;
  // A READ that resumes can have a higher PSN than when it began.
  const bool goes_on = latest_psn_ && PsnDistance(*latest_psn_, packet.psn) > 0;
  if (frame.resent && !goes_on) {
    frame.retry = std::exchange(next_cause_, RetryCause::kTimeout);
    went_back_ = went_back_ && frame.retry != RetryCause::kTimeout;
  }
  const std::uint32_t psns =
      packet.kind == Packet::Kind::kRead ? PsnsFor(packet.read_bytes, around_.config.mtu()) : 1;
  latest_psn_ = packet.psn + psns - 1;
  if (!frame.resent) {
    unsent_psn_ = packet.psn + psns;
  }
}

void SendQueue::OnSending(FrameRecord& frame) {
  const abi::Service service = around_.config.service();
  const bool connected = service == abi::Service::kReliable || service == abi::Service::kUnreliable;
  if (is_reliable()) {
    MarkResend(frame);
  }
  const auto found = connected ? FindByPsn(frame.packet.psn) : FindUnsent(frame);
  if (found == requests_.end()) {
    return;
  }
  frame.request_id = found->request.id;
  if (found->first_line && (frame.packet.first || !connected)) {
    // A resend claims its read too, so that a later request with the same buffer does not.
    const auto read = around_.memory.ClaimRead(*found->first_line, found->fetch->end);
    found->gather = found->request.sent ? found->gather : read;
  }
  found->NoteSending(frame, frame.packet.last || !connected);
  for (auto earlier = found; earlier != requests_.begin() && !(--earlier)->has_frames;) {
    if (!earlier->signalled && !earlier->passed) {
      earlier->passed = frame.sending.begin;
    }
  }
  RetireWhatIsOver();
}

void SendQueue::OnDelivered(const FrameRecord& frame, int nic, Time arrived) {
  if (const auto found = FindByPsn(frame.packet.psn); found != requests_.end()) {
    found->NoteDelivery({frame.sending.end, arrived, nic});
  }
}

void SendQueue::OnAnswer(const FrameRecord& frame, Time arrived) {
  const Packet& packet = frame.packet;
  if (!is_reliable() || PsnDistance(unsent_psn_, packet.psn) >= 0) {
    return;
  }
  Acknowledge(frame, arrived);
  if (packet.kind == Packet::Kind::kSequenceNak) {
    next_cause_ = RetryCause::kSequenceNak;
  } else if (packet.kind == Packet::Kind::kRnrNak) {
    next_cause_ = RetryCause::kRnrNak;
  } else if (const auto refused = FindByPsn(packet.psn);
             packet.kind == Packet::Kind::kErrorNak && refused != requests_.end()) {
    refused->signalled = true;  // As every error is.
    refused->answer_began = frame.sending.begin;
    refused->request.answered = arrived;
  }
  RetireWhatIsOver();
}

void SendQueue::Acknowledge(const FrameRecord& frame, Time arrived) {
  const Packet& packet = frame.packet;
  const bool response = packet.kind == Packet::Kind::kResponse;
  const std::uint32_t beyond = packet.psn + (packet.is_nak() ? 0 : 1);
  for (auto next = std::ranges::lower_bound(requests_, unanswered_, {}, &Progress::index);
       next != requests_.end(); unanswered_ = next++->index + 1) {
    Request& request = next->request;
    if (!next->has_frames) {
      continue;
    }
    if (!request.sent) {
      return;
    }
    if (!next->awaits_responses()) {
      if (PsnDistance(request.first_psn + request.psns, beyond) < 0) {
        return;
      }
      next->answer_began = frame.sending.begin;
    } else {
      const std::int32_t covered = PsnDistance(request.first_psn + next->responses, beyond);
      if (!response || covered != 1) {
        if (covered > 0 && !std::exchange(went_back_, true)) {
          next_cause_ = RetryCause::kMissingResponse;
        }
        return;
      }
      went_back_ = false;
      next->answer_began = packet.first ? frame.sending.begin : next->answer_began;
      if (++next->responses < request.psns) {
        return;
      }
    }
    request.answered = arrived;
    went_back_ = false;
  }
}

void SendQueue::OnCompletion(const abi::Completion& entry, Interval when) {
  const std::uint64_t index = Unwrap(static_cast<std::uint16_t>(entry.index()));
  if (index + ring_units() < producer_) {
    return;
  }
  if (index >= next_unit_) {
    AddUnseenBefore(index);
    requests_.push_back(Begin(index));
    descriptor_.clear();
  }
  for (auto next = requests_.begin(); next != requests_.end() && next->index <= index; ++next) {
    if (next->index == index) {
      next->completion = when;
      next->request.status = entry.status();
    } else if (!next->passed) {
      next->passed = when.begin;
    }
  }
  RetireWhatIsOver();
}

void SendQueue::RetireOldest(Request::Ending otherwise, Time now) {
  around_.listener.OnRequest(requests_.front().Conclude(otherwise, now));
  requests_.pop_front();
}

void SendQueue::RetireWhatIsOver() {
  while (!requests_.empty() && requests_.front().IsOver()) {
    RetireOldest(Request::Ending::kUnfinished, Time{0});
  }
}

void SendQueue::Close(Request::Ending ending, Time now) {
  AddUnseenBefore(producer_);
  while (!requests_.empty()) {
    RetireOldest(ending, now);
  }
}

}  // namespace skerry::sim::timeline
