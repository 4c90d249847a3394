#include "sim/timeline/progress.h"

#include <algorithm>

namespace skerry::sim::timeline {
namespace {

// Gives a stage the time up to `until`, if any is left.
void Spend(Request& request, Stage stage, Time until) {
  if (until <= request.when.end) {
    return;
  }
  if (request.spans.empty() || request.spans.back().stage != stage) {
    request.spans.push_back({stage, {request.when.end, until}});
  }
  request.spans.back().when.end = request.when.end = until;
}

// Back from the frame that ended the request, along what caused it.
void SpendUntilAnswered(const Progress& progress, Request& request) {
  const auto* delivery = std::ranges::find_if(progress.deliveries, [&](const auto& copy) {
    return copy.nic != kNoStation && copy.arrived <= progress.answer_began;
  });
  if (delivery != progress.deliveries.end()) {
    Spend(request, Stage::kRetrying, delivery->left);
    Spend(request, Stage::kWire, delivery->arrived);
    request.responder = delivery->nic;
  } else if (progress.last_packet_left <= progress.answer_began) {
    Spend(request, Stage::kRetrying, progress.last_packet_left);
  }
  Spend(request, Stage::kResponder, progress.answer_began);
  Spend(request, Stage::kAnswer, *request.answered);
}

// The stage that it is in once all its known moments have passed.
Stage LastStage(const Progress& progress) {
  const Request& request = progress.request;
  if (request.answered) {
    return Stage::kCompletion;
  }
  if (!request.sent) {
    return progress.looped ? Stage::kLoopback : Stage::kQueued;
  }
  if (request.service == abi::Service::kReliable) {
    return Stage::kUnanswered;
  }
  return progress.all_sent ? Stage::kCompletion : Stage::kSending;
}

}  // namespace

bool Progress::awaits_responses() const {
  using enum abi::WorkOpcode;
  return request.opcode == kRead || request.opcode == kCompareSwap || request.opcode == kFetchAdd;
}

void Progress::NoteSending(const FrameRecord& frame, bool ends_message) {
  request.sent = request.sent.value_or(frame.sending.begin);
  if (frame.retry && ++request.retry_count <= Request::kRetriesKept) {
    request.retries.push_back({frame.sending.begin, *frame.retry});
  }
  if (ends_message) {
    all_sent = true;
    last_packet_left = frame.sending.end;
  }
  if (frame.resent) {
    last_resend = frame.sending.end;
    return;
  }
  if (last_resend > furthest && setbacks.size() < Request::kRetriesKept) {
    setbacks.push_back({furthest, last_resend});
  }
  furthest = frame.sending.end;
}

void Progress::NoteDelivery(Delivery delivery) {
  if (!request.answered) {
    deliveries = {delivery, deliveries[0]};
  }
}

bool Progress::IsOver() const {
  if (completion && request.status != abi::Status::kSuccess) {
    return true;
  }
  // The completion of an unreliable request can land before its last frame has left.
  if (has_frames && request.service != abi::Service::kReliable) {
    return all_sent && (completion || passed || !signalled);
  }
  return completion || passed || (request.answered && !signalled);
}

Request Progress::Conclude(Request::Ending otherwise, Time now) const {
  Request done = request;
  done.when.end = done.when.begin;
  if (fetch) {
    Spend(done, Stage::kQueued, fetch->begin);
    Spend(done, Stage::kDescriptor, fetch->end);
  }
  if (gather) {
    Spend(done, Stage::kQueued, gather->begin);
    Spend(done, Stage::kPayload, gather->end);
  }
  if (done.sent) {
    Spend(done, Stage::kQueued, *done.sent);
    for (const Interval& setback : setbacks) {
      Spend(done, Stage::kSending, setback.begin);
      Spend(done, Stage::kRetrying, setback.end);
    }
    Spend(done, Stage::kSending, furthest);
  }
  if (done.answered) {
    SpendUntilAnswered(*this, done);
  } else {
    Spend(done, Stage::kRetrying, last_resend);
  }

  if (completion) {
    done.ending = Request::Ending::kCompleted;
    Spend(done, LastStage(*this), completion->begin);
    Spend(done, Stage::kCompletion, completion->end);
  } else if (passed || IsOver()) {
    done.ending = Request::Ending::kUnsignalled;
    if (!done.answered && !done.sent) {
      Spend(done, LastStage(*this), passed.value_or(Time{0}));
    }
  } else {
    done.ending = otherwise;
    Spend(done, LastStage(*this), now);
  }
  return done;
}

}  // namespace skerry::sim::timeline
