#include "driver/internal/event_queue.h"

#include <algorithm>
#include <utility>

#include "driver/internal/codes.h"

namespace skerry::internal {

void EventQueue::Push(const Event& event) {
  if (std::ranges::find(waiting_, event) == waiting_.end()) {
    waiting_.push_back(event);
  }
}

std::optional<Event> EventQueue::Take() {
  if (waiting_.empty()) {
    return std::nullopt;
  }
  const Event event = waiting_.front();
  waiting_.pop_front();
  return event;
}

void EventQueue::Forget(ObjectId source) {
  std::erase_if(waiting_, [source](const Event& event) { return event.source == source; });
}

Result<void> EventRouter::Fetch() {
  // The device holds each event once, so these reads reach all that were there at the start.
  std::size_t reads_left = (qps_.size() + cqs_.size()) << abi::EventWord::kKindBits;
  for (; reads_left > 0; --reads_left) {
    abi::EventWord word;
    SKERRY_ASSIGN_OR_RETURN(word.words[0], registers_.Read(abi::kRegEvent));
    if (!word.valid()) {
      break;
    }
    ++fetched_;
    const bool of_cq =
        word.kind() == abi::EventKind::kCompletion || word.kind() == abi::EventKind::kCqOverrun;
    const std::vector<EventSource>& sources = of_cq ? cqs_ : qps_;
    if (word.index() >= sources.size()) {
      continue;
    }
    const EventSource& source = sources[word.index()];
    if (const auto kind = FromCode(word.kind(), source.is_srq); kind && source.queue != nullptr) {
      source.queue->Push({*kind, source.id});
      if (*kind == EventKind::kQpEstablished) {
        established_.insert(word.index());
      }
    }
  }
  return {};
}

void EventRouter::Forget(const EventSource& source) {
  (void)Fetch();  // A device that fails here never gives another event.
  source.queue->Forget(source.id);
}

void EventRouter::Remove(EventSource& source) { Forget(std::exchange(source, {})); }

}  // namespace skerry::internal
