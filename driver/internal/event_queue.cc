#include "driver/internal/event_queue.h"

#include <algorithm>

#include "driver/internal/codes.h"

namespace skerry::internal {

Result<void> EventQueue::Fetch(bool all) {
  // The device holds each event once, so these reads reach all that were there at the start.
  std::size_t reads_left = (qps_.size() + cqs_.size()) << abi::EventWord::kKindBits;
  for (; reads_left > 0 && (all || waiting_.empty()); --reads_left) {
    abi::EventWord word;
    SKERRY_ASSIGN_OR_RETURN(word.words[0], registers_.Read(abi::kRegEvent));
    if (!word.valid()) {
      break;
    }
    const std::optional<EventKind> kind = FromCode(word.kind());
    const bool of_cq = kind == EventKind::kCompletion || kind == EventKind::kCqOverrun;
    const std::vector<ObjectId>& sources = of_cq ? cqs_ : qps_;
    if (!kind || word.index() >= sources.size() || sources[word.index()] == ObjectId{}) {
      continue;
    }
    const Event event{*kind, sources[word.index()]};
    if (std::ranges::find(waiting_, event) == waiting_.end()) {
      waiting_.push_back(event);
    }
  }
  return {};
}

void EventQueue::Forget(ObjectId source) {
  (void)Fetch(/*all=*/true);  // A device that fails here never gives another event.
  std::erase_if(waiting_, [source](const Event& event) { return event.source == source; });
}

Result<std::optional<Event>> EventQueue::Take() {
  SKERRY_RETURN_IF_ERROR(registers_.CheckAlive());
  SKERRY_RETURN_IF_ERROR(Fetch(/*all=*/false));
  if (waiting_.empty()) {
    return std::nullopt;
  }
  const Event event = waiting_.front();
  waiting_.pop_front();
  return event;
}

}  // namespace skerry::internal
