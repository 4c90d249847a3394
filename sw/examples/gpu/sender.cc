// A persistent kernel, in which each thread sends its frame again and again until a signal comes.

#include <iostream>
#include <span>

#include "sw/examples/gpu/frames.h"
#include "sw/examples/gpu/station.h"

using namespace skerry;
using namespace skerry::gpu;
using namespace skerry::gpu::examples;

struct Tally {
  std::uint64_t frames;
  Status status;
};

SKERRY_KERNEL void SendUntilExit(Scope scope, SendQueue queue, Local frames, ExitFlag exit,
                                 Tally* tallies) {
  Tally tally{};
  while (tally.status == Status::kOk && !ShouldExit(scope, exit)) {
    tally.status = Send(scope, queue, NthFrame(frames, ThreadIndex())).status;
    tally.frames += tally.status == Status::kOk ? 1 : 0;
  }
  tallies[ThreadIndex()] = tally;
}

SKERRY_KERNEL void Drain(SendQueue queue, Status* status) { *status = WaitForAll(queue); }

int main(int count, char** words) {
  ThisProcessor processor;
  std::uint32_t size = 1024;
  std::uint32_t threads = 32;
  const auto work = [&](const Station& station) -> Result<void> {
    Context& context = station.context;
    SKERRY_ASSIGN_OR_RETURN(const auto frames, StageFrames(processor, context, station.place,
                                                           station.device.mac(), size, threads));
    SKERRY_ASSIGN_OR_RETURN(
        const auto sender,
        Sender::ForFrames(context, {.place = station.place, .doorbells = station.doorbells}));
    SKERRY_ASSIGN_OR_RETURN(const auto results,
                            processor.Allocate(threads * sizeof(Tally), Place::kHost));
    auto* tallies = reinterpret_cast<Tally*>(results.get());

    std::cout << "Sending until SIGINT or SIGTERM." << std::endl;
    SKERRY_RETURN_IF_ERROR(processor.Run(1, threads, SendUntilExit, station.scope, sender.queue(),
                                         frames.local(0, size), context.exit_flag(), tallies));
    std::uint64_t sent = 0;
    for (const Tally& tally : std::span(tallies, threads)) {
      SKERRY_RETURN_IF_ERROR(Check(tally.status));
      sent += tally.frames;
    }

    context.SetExitFlag(false);
    SKERRY_RETURN_IF_ERROR(processor.Run(1, 1, Drain, sender.queue(), &tallies->status));
    SKERRY_RETURN_IF_ERROR(Check(tallies->status));
    std::cout << (tallies->status == Status::kOk ? "Sent " : "Posted ") << sent << " frames of "
              << size << " bytes.\n";
    return {};
  };
  return Main({words, words + count}, processor,
              {{"--size", &size, "Bytes in a frame"}, {"--threads", &threads, "Threads that send"}},
              work);
}
