#include "sw/cli/bench/flow.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/signals.h"

namespace skerry::cli {
namespace {

// Receives are posted this many times as far ahead as SENDs, so that none is ever missing.
constexpr std::uint32_t kReceiveLead = 2;

}  // namespace

Result<std::unique_ptr<Flow>> Flow::Open(Testbed& testbed, int requester, const Traffic& traffic) {
  SKERRY_ASSIGN_OR_RETURN(End near, OpenEnd(testbed, testbed.node(requester), traffic));
  SKERRY_ASSIGN_OR_RETURN(End far, OpenEnd(testbed, testbed.node(1 - requester), traffic));
  for (std::size_t i = 0; i < traffic.queue_pairs; ++i) {
    SKERRY_RETURN_IF_ERROR(CheckNotStopped());
    SKERRY_RETURN_IF_ERROR(
        Connect(near.queue_pairs[i], far.queue_pairs[i], testbed.Fit(traffic.connection)));
  }
  return std::unique_ptr<Flow>(
      new Flow(testbed, requester, traffic, std::move(near), std::move(far)));
}

Result<Flow::End> Flow::OpenEnd(Testbed& testbed, Node& node, const Traffic& traffic) {
  const std::uint32_t buffers = kReceiveLead * traffic.posted;
  SKERRY_ASSIGN_OR_RETURN(auto memory, testbed.Allocate(node, buffers * traffic.message_bytes));
  SKERRY_ASSIGN_OR_RETURN(auto completions,
                          CompletionQueue::Create(node.device, {.depth = 2 * buffers}));
  End end{std::move(memory), std::move(completions), {}};
  const QueuePairOptions options{
      .send_depth = std::max(traffic.posted / traffic.queue_pairs, traffic.per_doorbell),
      .receive_depth = traffic.opcode == Opcode::kSend ? buffers : 1,
      .max_send_sges = 1,
      .max_inline_bytes = 0,
      .max_reads_in = traffic.connection.max_reads_in};
  while (end.queue_pairs.size() < traffic.queue_pairs) {
    SKERRY_ASSIGN_OR_RETURN(auto created, QueuePair::Create(node.domain, end.completions, options));
    end.queue_pairs.push_back(std::move(created));
  }
  return end;
}

Flow::Flow(Testbed& testbed, int index, const Traffic& traffic, End requester, End responder)
    : testbed_(testbed),
      index_(index),
      traffic_(traffic),
      requester_(std::move(requester)),
      responder_(std::move(responder)),
      chain_in_slot_(traffic.posted / traffic.per_doorbell) {
  for (std::size_t slot = 0; slot < chain_in_slot_.size(); ++slot) {
    free_slots_.push_back(slot);
  }
}

Result<void> Flow::Fill() {
  if (traffic_.opcode == Opcode::kSend) {
    SKERRY_RETURN_IF_ERROR(PostReceives());
  }
  for (; !free_slots_.empty(); free_slots_.pop_front()) {
    SKERRY_RETURN_IF_ERROR(PostChain(free_slots_.front()));
  }
  return {};
}

bool Flow::Poll() { return polled_ || (polled_ = requester_.completions.Poll()); }

Result<void> Flow::Retire() {
  SKERRY_RETURN_IF_ERROR(RetireReceives());
  for (; Poll(); polled_.reset()) {
    SKERRY_RETURN_IF_ERROR(testbed_.CheckSuccess(*polled_));
    const std::size_t slot = polled_->id;
    const End& target = traffic_.opcode == Opcode::kRead ? requester_ : responder_;
    if (std::memcmp(&target.memory.bytes()[TargetOffset(slot)], Origin(slot).data(),
                    chain_bytes()) != 0) {
      return Failed("the bytes that arrived are not those that were sent");
    }
    completed_ += traffic_.per_doorbell;
    free_slots_.push_back(slot);
  }
  return {};
}

Result<void> Flow::RetireReceives() {
  std::array<Completion, 64> receives;
  while (const std::size_t count = responder_.completions.Poll(receives)) {
    for (const Completion& receive : std::span(receives).first(count)) {
      SKERRY_RETURN_IF_ERROR(testbed_.CheckSuccess(receive));
      if (receive.length != traffic_.message_bytes) {
        return Failed("a SEND arrived with the wrong length");
      }
    }
  }
  return {};
}

std::span<std::byte> Flow::Origin(std::size_t slot) const {
  const End& origin = traffic_.opcode == Opcode::kRead ? responder_ : requester_;
  return origin.memory.bytes().subspan(slot * chain_bytes(), chain_bytes());
}

// A SEND lands in the next receive, whichever slot it came from.
std::size_t Flow::TargetOffset(std::size_t slot) const {
  const std::size_t places = kReceiveLead * chain_in_slot_.size();
  return (traffic_.opcode == Opcode::kSend ? chain_in_slot_[slot] % places : slot) * chain_bytes();
}

Result<void> Flow::PostChain(std::size_t slot) {
  // Every chain has other bytes, so those left by an earlier one cannot pass for its own.
  chain_in_slot_[slot] = chains_++;
  FillWithPattern(Origin(slot), 2 * chain_in_slot_[slot] + index_);

  std::vector<SendRequest> chain;
  for (std::size_t i = 0; i < traffic_.per_doorbell; ++i) {
    const std::size_t offset = slot * chain_bytes() + i * traffic_.message_bytes;
    chain.push_back({.id = slot,
                     .opcode = traffic_.opcode,
                     .local = requester_.memory.Slice(offset, traffic_.message_bytes),
                     .remote = responder_.memory.remote().At(offset),
                     .signalled = i + 1 == traffic_.per_doorbell});
  }
  // One that is still recovering from a loss misses its turn.
  for (std::size_t tries = 0; tries < traffic_.queue_pairs; ++tries) {
    QueuePair& queue_pair = requester_.queue_pairs[next_queue_pair_++ % traffic_.queue_pairs];
    if (queue_pair.send_room() >= chain.size()) {
      SKERRY_RETURN_IF_ERROR(queue_pair.PostSend(chain));
      return {};
    }
  }
  return Failed("no queue pair has room for another chain");
}

Result<void> Flow::PostReceives() {
  QueuePair& queue_pair = responder_.queue_pairs.front();
  const std::uint64_t buffers = std::uint64_t{kReceiveLead} * traffic_.posted;
  std::vector<ReceiveRequest> chain;
  // A buffer is free once its last message has been compared.
  for (; receives_ < completed_ + buffers && chain.size() < queue_pair.receive_room();
       ++receives_) {
    const std::size_t offset = receives_ % buffers * traffic_.message_bytes;
    chain.push_back({.local = responder_.memory.Slice(offset, traffic_.message_bytes)});
  }
  if (!chain.empty()) {
    SKERRY_RETURN_IF_ERROR(queue_pair.PostReceive(chain));
  }
  return {};
}

}  // namespace skerry::cli
