// Bursts of frames that the NIC holds until their time.

#include <chrono>
#include <iostream>
#include <span>

#include "sw/examples/gpu/bursts.h"
#include "sw/examples/gpu/frames.h"
#include "sw/examples/gpu/station.h"

using namespace skerry;
using namespace skerry::gpu;
using namespace skerry::gpu::examples;
using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds kTimeToLaunch = 50ms;

int main(int count, char** words) {
  ThisProcessor processor;
  std::uint32_t size = 1024;
  std::uint32_t threads = 32;
  std::uint32_t bursts = 8;
  std::uint32_t interval_us = 100;
  const auto work = [&](const Station& station) -> Result<void> {
    const std::chrono::nanoseconds interval = interval_us * 1us;
    if (bursts == 0 || interval > std::chrono::nanoseconds(24h) / bursts) {
      return Error(ErrorCode::kInvalidArgument,
                   "--bursts must be at least 1, and all of them must fit in a day");
    }
    if (station.scope != Scope::kBlock) {
      return Error(ErrorCode::kInvalidArgument, "--scope must be block, which makes a burst");
    }
    SKERRY_ASSIGN_OR_RETURN(const auto frames,
                            StageFrames(processor, station.context, station.place,
                                        station.device.mac(), size, threads));
    SKERRY_ASSIGN_OR_RETURN(
        const auto sender,
        Sender::ForFrames(station.context, {.place = station.place,
                                            .doorbells = station.doorbells,
                                            .patience = 10s + bursts * interval}));
    SKERRY_ASSIGN_OR_RETURN(const auto results,
                            processor.Allocate(threads * sizeof(Status), Place::kHost));
    auto* statuses = reinterpret_cast<Status*>(results.get());

    SKERRY_ASSIGN_OR_RETURN(const auto now, station.device.ReadClock());
    const Schedule schedule{bursts, (now + kTimeToLaunch).count(), interval.count()};
    SKERRY_RETURN_IF_ERROR(processor.Run(1, threads, SendBursts, station.scope, sender.queue(),
                                         frames.local(0, size), schedule, statuses));
    for (const Status status : std::span(statuses, threads)) {
      SKERRY_RETURN_IF_ERROR(Check(status));
    }
    if (statuses[threads - 1] == Status::kExiting) {
      std::cout << "Stopped before the last burst.\n";
      return {};
    }
    std::cout << "Sent " << bursts << " bursts of " << threads << " frames, due every "
              << interval.count() << " ns from " << schedule.first_ns << " ns.\n";
    return {};
  };
  return Main({words, words + count}, processor,
              {{"--size", &size, "Bytes in a frame"},
               {"--threads", &threads, "Frames in a burst"},
               {"--bursts", &bursts, "How many"},
               {"--interval", &interval_us, "Microseconds from one to the next"}},
              work);
}
