// How ReliableTraffic ends when one of its objects is destroyed under it.

#include <algorithm>
#include <ranges>

#include "tests/cosim/workload/reliable_traffic.h"
#include "tests/support/must.h"
#include "tests/support/opcodes.h"

namespace skerry::cosim {
namespace {

bool Writes(const SendRequest& request) {
  return IsWrite(request.opcode) || IsAtomic(request.opcode);
}

}  // namespace

void ReliableTraffic::Doom(Victim victim) {
  victim_ = victim;
  for (End& end : ends_) {
    end.moved = false;
  }
}

void ReliableTraffic::StepTowardsWreck() {
  const Time now = ends_.front().side.nic().fabric().Now();
  if (phase_ == Phase::kSound) {
    End& end = ends_[random_.Between(0, ends_.size() - 1)];
    if (std::ranges::all_of(ends_, &End::moved) && !end.requests.empty() &&
        !end.peer->requests.empty() && Strike(end)) {
      phase_ = Phase::kStruck;
      // Now and then long enough for the peer to run out of retries.
      flush_at_ =
          now + (random_.OneIn(16) ? 10 * TimeoutOf(options_) : Time{random_.Between(0, 100'000)});
    }
  } else if (phase_ == Phase::kStruck && now >= flush_at_) {
    phase_ = Phase::kFlushing;
    std::ranges::for_each(ends_, [&](End& end) { Flush(end); });
  }
}

bool ReliableTraffic::Strike(End& end) {
  switch (*victim_) {
    case Victim::kQueuePair:
      DestroyQueues(end.side, end.polled);
      Count(options_, "destroyed.queue_pairs");
      Count(options_, "destroyed.completion_queues");
      break;
    case Victim::kReset:
      Must(end.side.qp().Modify(QpState::kReset));
      Count(options_, "destroyed.by_reset");
      break;
    case Victim::kError:
      Must(end.side.qp().Modify(QpState::kError));
      Count(options_, "destroyed.by_error_state");
      return true;
    case Victim::kSource:
      Must(end.side.outbox().Close());
      Count(options_, "destroyed.source_regions");
      return true;
    case Victim::kTarget:
      DestroyTarget(end);
      Count(options_, "destroyed.target_regions");
      return true;
    case Victim::kWindow:
      return DestroyWindow(end);
  }
  end.gone = true;
  for (const MemoryRegion* region : {&end.side.region(), &end.side.outbox()}) {
    holds_.push_back(options_.quarantine->Forbid(
        region->bytes(), "the memory of a reliable QP that was destroyed or reset"));
  }
  return true;
}

void ReliableTraffic::DestroyTarget(End& end) {
  // A bind that races with its region's destruction may cost the whole domain its windows.
  for (Grant& grant : end.grants) {
    if (grant.is_binding()) {
      grant.Destroy();
    }
  }
  const MemoryRegion destroyed = std::move(end.side.region());
}

bool ReliableTraffic::DestroyWindow(End& end) {
  Grant& grant = end.grants[random_.Between(0, 1)];
  const auto writes_through = [&](const Request& request) {
    return Writes(request.posted) && request.uses == &grant;
  };
  if (std::ranges::none_of(end.peer->requests, writes_through)) {
    return false;
  }
  grant.Destroy();
  Count(options_, "destroyed.windows");

  for (const Request& request : end.peer->requests | std::views::filter(writes_through)) {
    for (std::size_t i = 0; i < request.remote.length; ++i) {
      end.sealed[request.remote.offset + i] = end.memory[request.remote.offset + i];
    }
  }
  for (const Request& request : end.peer->requests) {
    if (const Piece& piece = request.remote; Writes(request.posted) && !writes_through(request)) {
      end.sealed.erase(end.sealed.lower_bound(piece.offset),
                       end.sealed.lower_bound(piece.offset + piece.length));
    }
  }
  return true;
}

void ReliableTraffic::Flush(End& end) {
  if (end.gone) {
    return;
  }
  Must(end.side.qp().Modify(QpState::kError));
  // Unsignalled requests that have succeeded need a completion behind them.
  if (end.side.qp().send_room() > 0) {
    const SendRequest marker{.id = end.side.NextId(), .opcode = Opcode::kWrite};
    end.requests.push_back({.posted = marker});
    Must(end.side.qp().PostSend(marker));
  }
}

void ReliableTraffic::Abandon(End& end, std::deque<Request>& queue, std::vector<Request>& abandoned,
                              const Completion& completion) {
  if (completion.id != queue.front().posted.id) {
    Fail(end.side, "request ", queue.front().posted.id, " was due, not ", completion);
  }
  abandoned.push_back(std::move(queue.front()));
  queue.pop_front();
  Count(options_, std::string("failed.") + ToString(completion.status));
}

// Each byte of a request that did not succeed may have landed or not. This gives the shadow
// whichever of those values the memory has, so that any other stays a difference.
void ReliableTraffic::ExcuseUnfinished(End& end) {
  std::ranges::move(end.requests, back_inserter(end.unfinished));
  std::ranges::move(end.receives, back_inserter(end.unfilled));
  for (const Request& request : std::views::reverse(end.unfinished)) {
    for (std::size_t i = 0; i < request.replaced.size(); ++i) {
      const std::size_t place = request.remote.offset + i;
      if (end.peer->memory[place] != end.peer->shadow[place]) {
        end.peer->shadow[place] = request.replaced[i];
      }
    }
  }
  for (const std::vector<Request>* list : {&end.unfinished, &end.unfilled}) {
    for (const Request& request : *list) {
      std::size_t next = IsWrite(request.posted.opcode) ? request.data.size() : 0;
      for (const Piece& piece : request.landing) {
        for (std::size_t i = 0; i < piece.length && next < request.data.size(); ++i, ++next) {
          if (end.memory[piece.offset + i] == request.data[next]) {
            end.shadow[piece.offset + i] = request.data[next];
          }
        }
      }
    }
  }
}

void ReliableTraffic::FinishWreck() {
  for (End& end : ends_) {
    ExcuseUnfinished(end);
    if (!end.gone && end.received < end.peer->delivered) {
      Fail(end.side, end.peer->delivered, " messages were acknowledged, and only ", end.received,
           " received");
    }
    for (const auto& [place, value] : end.sealed) {
      if (end.memory[place] != value) {
        Fail(end.side, "byte ", place, " was written through a window that had been destroyed");
      }
    }
  }
}

}  // namespace skerry::cosim
