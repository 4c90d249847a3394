// A persistent kernel that receives up to 2,048 frames at a time, or what comes in 500 µs.

#include <iostream>
#include <span>

#include "sw/examples/gpu/frames.h"
#include "sw/examples/gpu/station.h"

using namespace skerry;
using namespace skerry::gpu;
using namespace skerry::gpu::examples;

constexpr std::uint32_t kBatchFrames = 2048;
constexpr std::int64_t kTimeoutNanoseconds = 500'000;
constexpr std::uint32_t kInjectedFrames = 5000;
constexpr std::uint32_t kInjectedBytes = 64;

struct Tally {
  std::uint64_t bytes;  // Of the frames that this thread looked at.
  std::uint64_t frames;
  std::uint64_t full_batches;
  std::uint64_t short_batches;
  Status status;
};

SKERRY_KERNEL void ReceiveUntilExit(Scope scope, ReceiveQueue queue, std::uint64_t enough,
                                    ExitFlag exit, Tally* tallies) {
  Tally tally{};
  while (tally.status == Status::kOk && tally.frames < enough && !ShouldExit(scope, exit)) {
    const Batch batch = Receive(scope, queue, kBatchFrames, kTimeoutNanoseconds);
    for (std::uint32_t index = RankIn(scope); index < batch.count; index += ThreadsOf(scope)) {
      tally.bytes += FrameOf(queue, batch, index).length;
    }
    tally.frames += batch.count;
    tally.full_batches += batch.count == kBatchFrames ? 1 : 0;
    tally.short_batches += batch.count % kBatchFrames != 0 ? 1 : 0;
    tally.status = batch.status;
  }
  tallies[ThreadIndex()] = tally;
}

// A simulated NIC of its own has no sender, so the frames are injected.
Result<void> Inject(sim::Fabric& fabric, std::uint32_t frames) {
  if (frames > ReceiverOptions().slots) {
    return Error(ErrorCode::kInvalidArgument, "--frames must be at most 16384 without --device");
  }
  for (std::uint32_t number = 0; number < frames; ++number) {
    SKERRY_RETURN_IF_ERROR(
        fabric.Inject(0, MakeFrame(MacAddress({2, 0, 0, 0, 0, 9}), kInjectedBytes, number)));
  }
  return {};
}

int main(int count, char** words) {
  ThisProcessor processor;
  std::uint32_t enough = 0;
  const auto work = [&](const Station& station) -> Result<void> {
    const std::uint32_t threads = station.scope == Scope::kThread ? 1
                                  : station.scope == Scope::kWarp ? kWarpThreads
                                                                  : 2 * kWarpThreads;
    SKERRY_ASSIGN_OR_RETURN(
        auto receiver, Receiver::Create(station.context, {.ethertype = kEtherType},
                                        {.place = station.place, .doorbells = station.doorbells}));
    SKERRY_ASSIGN_OR_RETURN(const auto results,
                            processor.Allocate(threads * sizeof(Tally), Place::kHost));
    auto* tallies = reinterpret_cast<Tally*>(results.get());
    if (station.fabric != nullptr) {
      enough = enough > 0 ? enough : kInjectedFrames;
      SKERRY_RETURN_IF_ERROR(Inject(*station.fabric, enough));
    }

    std::cout << "Receiving EtherType 0x88B5." << std::endl;
    SKERRY_RETURN_IF_ERROR(processor.Run(1, threads, ReceiveUntilExit, station.scope,
                                         receiver.queue(), enough > 0 ? enough : UINT64_MAX,
                                         station.context.exit_flag(), tallies));
    SKERRY_RETURN_IF_ERROR(Check(tallies->status));
    std::uint64_t bytes = 0;
    for (const Tally& tally : std::span(tallies, threads)) {
      bytes += tally.bytes;
    }
    SKERRY_ASSIGN_OR_RETURN(const auto overflows, receiver.raw_queue().ReadOverflows());
    std::cout << "Received " << tallies->frames << " frames with " << bytes << " bytes, in "
              << tallies->full_batches << " full batches and " << tallies->short_batches
              << " short ones. " << overflows << " found no slot.\n";
    return {};
  };
  return Main({words, words + count}, processor,
              {{"--frames", &enough,
                "Stop after this many. 0 is at a signal with --device, and otherwise 5000"}},
              work);
}
