#include "sw/cli/bench/stream.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

using Clock = Host::Clock;

// By the wall clock. A card is through a workload's own count of messages in under a millisecond.
constexpr std::chrono::milliseconds kLeastTime{250};
constexpr std::chrono::milliseconds kTick{1};
// Receives are posted this many times as far ahead as SENDs.
constexpr std::uint32_t kReceiveLead = 2;

// Times completions by their timestamps.
class Stopwatch {
 public:
  explicit Stopwatch(const Workload& workload)
      : warm_up_(workload.warm_up), measured_(workload.measured) {}

  void Note(std::uint64_t completed, std::chrono::nanoseconds time) {
    if (!start_ && completed >= warm_up_) {
      start_ = {completed, time, Clock::now()};
    }
    if (!start_ || rate_) {
      return;
    }
    const auto count = static_cast<double>(completed - start_->completed);
    const std::chrono::duration<double> wall_time = Clock::now() - start_->wall_time;
    done_ = std::min(count / static_cast<double>(measured_), wall_time / kLeastTime);
    if (done_ >= 1) {
      rate_ = count / std::chrono::duration<double>(time - start_->time).count();
    }
  }

  double done() const { return std::min(done_, 1.0); }
  const std::optional<double>& rate() const { return rate_; }

 private:
  struct Mark {
    std::uint64_t completed;
    std::chrono::nanoseconds time;
    Clock::time_point wall_time;
  };

  std::uint64_t warm_up_;
  std::uint64_t measured_;
  std::optional<Mark> start_;
  double done_ = 0;
  std::optional<double> rate_;
};

// A host cannot write and compare fresh bytes at a card's speed. So every chain carries the first
// half of one end's memory into the second half of the other's, which is compared at the end.
class Stream {
 public:
  Stream(Host& host, const Workload& workload, MemoryRegion memory, CompletionQueue completions)
      : host_(host),
        traffic_(workload.traffic),
        requests_(host.leads() || workload.duplex),
        responds_(!host.leads() || workload.duplex),
        memory_(std::move(memory)),
        completions_(std::move(completions)),
        stopwatch_(workload) {}

  Result<void> Connect() {
    const QueuePairOptions options{
        .send_depth = std::max(traffic_.posted / traffic_.queue_pairs, traffic_.per_doorbell),
        .receive_depth = receives() ? kReceiveLead * traffic_.posted : 1,
        .max_send_sges = 1,
        .max_inline_bytes = 0,
        .max_reads_in = traffic_.connection.max_reads_in};
    while (queue_pairs_.size() < traffic_.queue_pairs) {
      SKERRY_ASSIGN_OR_RETURN(auto made, QueuePair::Create(host_.domain(), completions_, options));
      queue_pairs_.push_back(std::move(made));
    }
    FillWithPattern(memory_.bytes().first(half()), host_.leads());
    SKERRY_ASSIGN_OR_RETURN(const RemoteBuffer remote,
                            host_.Connect(queue_pairs_, memory_, traffic_.connection));
    const bool reads = traffic_.opcode == Opcode::kRead;
    for (std::size_t offset = 0; offset < half(); offset += traffic_.message_bytes) {
      const Sge landing = memory_.Slice(half() + offset, traffic_.message_bytes);
      chain_.push_back({.opcode = traffic_.opcode,
                        .local = reads ? landing : memory_.Slice(offset, traffic_.message_bytes),
                        .remote = remote.At(reads ? offset : half() + offset),
                        .signalled = offset + traffic_.message_bytes == half()});
      receive_chain_.push_back({.local = landing});
    }
    SKERRY_RETURN_IF_ERROR(PostReceives());
    return host_.Synchronise();
  }

  // Requests stay posted until both ends have stopped their clocks.
  Result<double> Run(const Progress& progress) {
    bool said_timed = false;
    bool said_result = false;
    for (auto active = Clock::now(); !said_result || !peers_rate_;) {
      const bool timed = !requests_ || stopwatch_.rate();
      if (timed && !std::exchange(said_timed, true)) {
        host_.peer().Send({Kind::kTimed});
      }
      if (requests_ && !(timed && peer_timed_)) {
        SKERRY_RETURN_IF_ERROR(PostChains());
      } else if (outstanding_ == 0 && !std::exchange(said_result, true)) {
        const double rate = stopwatch_.rate().value_or(0);
        host_.peer().Send({Kind::kResult, {std::bit_cast<std::uint64_t>(rate)}});
        continue;
      }
      if (!peers_rate_ && (host_.peer().has_message() || (outstanding_ == 0 && !receives()))) {
        SKERRY_RETURN_IF_ERROR(HearPeer());
        continue;
      }
      SKERRY_ASSIGN_OR_RETURN(const bool moved, Retire());
      active = moved ? Clock::now() : active;
      SKERRY_RETURN_IF_ERROR(host_.CheckWait(active));
      progress(stopwatch_.done());
    }
    SKERRY_RETURN_IF_ERROR(Compare());
    SKERRY_RETURN_IF_ERROR(host_.Synchronise());
    const double own = stopwatch_.rate().value_or(*peers_rate_);
    return responds_ ? std::min(own, *peers_rate_) : own;
  }

 private:
  std::size_t half() const { return memory_.size() / 2; }
  bool receives() const { return responds_ && traffic_.opcode == Opcode::kSend; }

  // A queue pair that is still recovering from a loss misses its turn.
  Result<void> PostChains() {
    for (std::size_t missed = 0; outstanding_ < traffic_.posted && missed < queue_pairs_.size();) {
      QueuePair& queue_pair = queue_pairs_[turn_++ % queue_pairs_.size()];
      if (queue_pair.send_room() < chain_.size()) {
        ++missed;
        continue;
      }
      SKERRY_RETURN_IF_ERROR(queue_pair.PostSend(chain_));
      outstanding_ += traffic_.per_doorbell;
    }
    return {};
  }

  Result<void> PostReceives() {
    while (receives() && queue_pairs_.front().receive_room() >= receive_chain_.size()) {
      SKERRY_RETURN_IF_ERROR(queue_pairs_.front().PostReceive(receive_chain_));
    }
    return {};
  }

  // Returns whether anything had completed.
  Result<bool> Retire() {
    const std::size_t count = completions_.Wait(polled_, kTick);
    for (const Completion& completion : std::span(polled_).first(count)) {
      SKERRY_RETURN_IF_ERROR(host_.CheckSuccess(completion));
      if (completion.opcode != Opcode::kReceive) {
        outstanding_ -= traffic_.per_doorbell;
        stopwatch_.Note(completed_ += traffic_.per_doorbell, completion.timestamp);
      } else if (completion.length != traffic_.message_bytes) {
        return Failed("a SEND arrived with the wrong length");
      }
    }
    SKERRY_RETURN_IF_ERROR(PostReceives());
    return count > 0;
  }

  Result<void> HearPeer() {
    SKERRY_ASSIGN_OR_RETURN(const Message message,
                            host_.Receive(peer_timed_ ? Kind::kResult : Kind::kTimed));
    if (std::exchange(peer_timed_, true)) {
      peers_rate_ = std::bit_cast<double>(message.numbers[0]);
      if (responds_ && (!std::isfinite(*peers_rate_) || *peers_rate_ <= 0)) {
        return BrokenProtocol("its figure is no rate");
      }
    }
    return {};
  }

  Result<void> Compare() const {
    std::vector<std::byte> expected(half());
    if (traffic_.opcode == Opcode::kRead ? requests_ : responds_) {
      FillWithPattern(expected, !host_.leads());
    }
    if (!std::ranges::equal(memory_.bytes().last(half()), expected)) {
      return Failed("the bytes that arrived are not those that were sent");
    }
    return {};
  }

  Host& host_;
  Traffic traffic_;
  bool requests_;
  bool responds_;
  MemoryRegion memory_;
  CompletionQueue completions_;
  std::vector<QueuePair> queue_pairs_;
  std::vector<SendRequest> chain_;
  std::vector<ReceiveRequest> receive_chain_;
  std::array<Completion, 256> polled_;
  Stopwatch stopwatch_;
  std::size_t turn_ = 0;
  std::uint32_t outstanding_ = 0;
  std::uint64_t completed_ = 0;
  bool peer_timed_ = false;
  std::optional<double> peers_rate_;
};

}  // namespace

Result<double> MeasureStream(Host& host, Workload workload, const Progress& progress) {
  Traffic& traffic = workload.traffic;
  // The workload's time-out suits only the reference platform's short cable.
  traffic.connection.timeout = ConnectionOptions{}.timeout;
  traffic.connection.min_rnr_timer = 1;
  if (host.route().loopback && traffic.queue_pairs > 1) {
    traffic.queue_pairs /= 2;  // One NIC holds both ends of each.
  }
  const std::size_t chain_bytes = traffic.per_doorbell * traffic.message_bytes;
  SKERRY_ASSIGN_OR_RETURN(auto memory, host.Allocate(2 * chain_bytes));
  const CompletionQueueOptions depth{.depth = 2 * kReceiveLead * traffic.posted};
  SKERRY_ASSIGN_OR_RETURN(auto completions, CompletionQueue::Create(host.device(), depth));
  Stream stream(host, workload, std::move(memory), std::move(completions));
  SKERRY_RETURN_IF_ERROR(stream.Connect());
  return stream.Run(progress);
}

}  // namespace skerry::cli
