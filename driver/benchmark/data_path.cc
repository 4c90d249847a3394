// What posting and polling cost a processor, for each request. No NIC runs: the completions are
// written while the clock stands, and a doorbell is a store to memory.

#include <benchmark/benchmark.h>

#include <atomic>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "driver/testing/fixture.h"

namespace skerry {
namespace {

constexpr std::uint32_t kDepth = 1024;
constexpr std::size_t kMessageBytes = 64;

// Recording a doorbell would cost more than the post.
class ForgetfulBus final : public MockBus {
 public:
  void WriteRegister(std::uint32_t offset, std::uint32_t value) override {
    if (offset < abi::kPageBytes) {
      MockBus::WriteRegister(offset, value);
    } else {
      doorbell_.store(value, std::memory_order_release);
    }
  }

 private:
  std::atomic<std::uint32_t> doorbell_;
};

// Each step takes a whole queue of requests, `batch` in a call. All are signalled.
class Queues {
 public:
  Queues(std::size_t batch, bool sends_inline)
      : sends_(batch, {.opcode = Opcode::kWrite, .remote = memory_.remote().At(0)}),
        receives_(batch, {.local = memory_.Slice(0, kMessageBytes)}),
        completions_(batch) {
    qp_.Connect(kPeer).value();
    for (SendRequest& send : sends_) {
      if (sends_inline) {
        send.inline_data = memory_.bytes().first(8);
      } else {
        send.local = memory_.Slice(0, kMessageBytes);
      }
    }
  }

  void Post(abi::CompletionKind kind) {
    for (std::size_t posted = 0; posted < kDepth; posted += sends_.size()) {
      (kind == abi::CompletionKind::kReceive ? qp_.PostReceive(receives_) : qp_.PostSend(sends_))
          .value();
    }
  }

  void Complete(abi::CompletionKind kind) {
    for (std::uint32_t request = 0; request < kDepth; ++request) {
      bus_.Complete(
          0, abi::Completion().set_qpn(Raw(qp_.number())).set_kind(kind).set_index(index_++));
    }
  }

  void Poll() {
    for (std::size_t polled = 0; polled < kDepth; polled += completions_.size()) {
      if (cq_.Poll(completions_) != completions_.size() || !completions_.back().ok()) {
        throw std::runtime_error("a completion is missing or has failed");
      }
    }
  }

  CompletionQueue& cq() { return cq_; }

 private:
  ForgetfulBus bus_;
  Device device_ = Device::Open(bus_, kNic).value();
  ProtectionDomain domain_ = ProtectionDomain::Create(device_).value();
  MemoryRegion memory_ = MemoryRegion::Allocate(domain_, kMessageBytes).value();
  CompletionQueue cq_ = CompletionQueue::Create(device_, {.depth = kDepth}).value();
  QueuePair qp_ = QueuePair::Create(domain_, cq_,
                                    {.send_depth = kDepth,
                                     .receive_depth = kDepth,
                                     .max_send_sges = 1,
                                     .max_inline_bytes = 8})
                      .value();
  std::vector<SendRequest> sends_;
  std::vector<ReceiveRequest> receives_;
  std::vector<Completion> completions_;
  std::uint16_t index_ = 0;
};

constexpr abi::CompletionKind kReceive = abi::CompletionKind::kReceive;
constexpr abi::CompletionKind kWrite = abi::CompletionKind::kSendQueue;

void Post(benchmark::State& state, abi::CompletionKind kind, bool sends_inline = false) {
  Queues queues(state.range(0), sends_inline);
  while (state.KeepRunningBatch(kDepth)) {
    queues.Post(kind);
    state.PauseTiming();
    queues.Complete(kind);
    queues.Poll();
    state.ResumeTiming();
  }
}

void Poll(benchmark::State& state, abi::CompletionKind kind) {
  Queues queues(state.range(0), /*sends_inline=*/false);
  while (state.KeepRunningBatch(kDepth)) {
    state.PauseTiming();
    queues.Post(kind);
    queues.Complete(kind);
    state.ResumeTiming();
    queues.Poll();
  }
}

void PollEmpty(benchmark::State& state) {
  Queues queues(1, /*sends_inline=*/false);
  for ([[maybe_unused]] const auto turn : state) {
    benchmark::DoNotOptimize(queues.cq().Poll().has_value());
  }
}

BENCHMARK_CAPTURE(Post, write, kWrite)->Arg(1)->Arg(32);
BENCHMARK_CAPTURE(Post, inline_write, kWrite, true)->Arg(1)->Arg(32);
BENCHMARK_CAPTURE(Post, receive, kReceive)->Arg(1)->Arg(32);
BENCHMARK_CAPTURE(Poll, write, kWrite)->Arg(1)->Arg(32);
BENCHMARK_CAPTURE(Poll, receive, kReceive)->Arg(1)->Arg(32);
BENCHMARK(PollEmpty);

}  // namespace
}  // namespace skerry

BENCHMARK_MAIN();
