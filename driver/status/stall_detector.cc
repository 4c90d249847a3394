#include "driver/status/stall_detector.h"

#include <algorithm>

#include "driver/status/explain.h"
#include "driver/status/words.h"

namespace skerry::status {
namespace {

using Counted = abi::Counter;

// Whether a program can be waiting for it in vain. One that only has receives posted is not.
bool IsStuck(const Qp& qp) {
  return IsBusy(qp) || IsUnread(qp) || HasFailed(qp) ||
         (qp.service == Service::kReliable && LacksReceive(qp));
}

std::set<std::string> StuckWork(const std::vector<Nic>& nics, const std::set<std::string>& told) {
  std::set<std::string> work;
  for (const Nic& nic : nics) {
    for (const Qp& qp : nic.qps) {
      if (IsStuck(qp)) {
        // Nobody acknowledges an unreliable packet, so leaving is its progress.
        const std::uint32_t psn =
            qp.service == Service::kReliable ? qp.ack.oldest_psn() : qp.ack.next_psn();
        work.insert(Text(nic.port.name, " ", qp.number, " ", qp.ack.oldest_index(), " ", psn, " ",
                         qp.receive.expected_psn()));
      }
    }
    for (const internal::SilentNeighbour& neighbour : nic.port.silent_neighbours) {
      // A program that asks again and again is in one stall, also between two searches.
      std::string name = Text(nic.port.name, " ", neighbour.ip, " ", neighbour.vlan);
      if (!neighbour.given_up || told.contains(name)) {
        work.insert(std::move(name));
      }
    }
  }
  return work;
}

}  // namespace

Result<std::uint64_t> StallDetector::Sum(std::initializer_list<abi::Counter> counters) const {
  std::uint64_t sum = 0;
  for (const abi::Counter counter : counters) {
    SKERRY_ASSIGN_OR_RETURN(const std::uint64_t count, source_.count(counter));
    sum += count;
  }
  return sum;
}

Result<std::optional<Status>> StallDetector::Look() {
  // No resend or refusal moves these. The raw queue pair's frames are no program's progress.
  SKERRY_ASSIGN_OR_RETURN(const std::uint64_t taken,
                          Sum({Counted::kRxRequests, Counted::kRxAcks, Counted::kRxReadResponses}));
  SKERRY_ASSIGN_OR_RETURN(const std::uint64_t raw, Sum({Counted::kRxRawFrames}));
  if (std::exchange(progress_, taken - raw) != taken - raw) {
    suspects_.clear();
    attempts_.reset();
    return std::optional<Status>();
  }
  if (!suspects_.empty() && ++looks_ < kLooks) {
    return std::optional<Status>();
  }
  // No work gets stuck without moving one of these.
  SKERRY_ASSIGN_OR_RETURN(const std::uint64_t attempts,
                          Sum({Counted::kTxFrames, Counted::kStallLinkCycles,
                               Counted::kStallDescriptorCycles, Counted::kQpErrors}));
  if (std::exchange(attempts_, attempts) == attempts && suspects_.empty()) {
    return std::optional<Status>();
  }
  return LookClosely();
}

Result<std::optional<Status>> StallDetector::LookClosely() {
  SKERRY_ASSIGN_OR_RETURN(const std::vector<Nic> nics, source_.inspect());
  std::set<std::string> stuck = StuckWork(nics, told_);
  const auto is_stuck = [&stuck](const std::string& work) { return stuck.contains(work); };
  if (std::ranges::any_of(std::exchange(suspects_, {}), is_stuck)) {
    told_ = std::move(stuck);
    return std::optional(Explain(nics, /*stood_still=*/true));
  }
  std::erase_if(told_, std::not_fn(is_stuck));
  std::erase_if(stuck, [this](const std::string& work) { return told_.contains(work); });
  suspects_ = std::move(stuck);
  looks_ = 0;
  return std::optional<Status>();
}

}  // namespace skerry::status
