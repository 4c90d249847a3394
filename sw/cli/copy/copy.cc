#include "sw/cli/copy/copy.h"

#include <sys/stat.h>

#include <cstdint>
#include <cstdio>
#include <memory>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/json.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/testbed.h"
#include "sw/cli/copy/between_hosts.h"
#include "sw/cli/copy/channel.h"
#include "sw/cli/copy/files.h"

namespace skerry::cli {
namespace {

struct Summary {
  std::uint64_t bytes = 0;
  sim::Time time{};  // From the first post to the last completion.
  std::uint64_t frames = 0;
  std::uint64_t frames_lost = 0;

  double gbps() const { return GigabitsPerSecond(bytes, time); }
};

void ShowProgress(StatusLine& status, const Source* source, std::uint64_t bytes,
                  const std::string& remark = "") {
  if (const std::uint64_t total = source != nullptr ? source->expected_size().value_or(0) : 0) {
    status.ShowBar(static_cast<double>(bytes) / static_cast<double>(total),
                   fmt::format("{} of {}{}", FormatBytes(bytes), FormatBytes(total), remark));
  } else {
    status.Show(FormatBytes(bytes) + remark);
  }
}

Result<Summary> Transfer(Testbed& testbed, const CopyOptions& options, Source& source,
                         Destination& destination) {
  SKERRY_ASSIGN_OR_RETURN(auto channel,
                          Channel::Open(testbed, options.opcode, options.device.addresses.mtu));
  const sim::Time start = testbed.fabric().Now();
  StatusLine status;
  Summary summary;
  bool source_ended = false;
  while (!source_ended || !channel.empty()) {
    if (!source_ended && channel.has_room()) {
      SKERRY_ASSIGN_OR_RETURN(const std::size_t size, source.Read(channel.next_piece()));
      source_ended = size < Channel::kPieceBytes;
      // An empty file crosses as one empty message.
      if (size > 0 || channel.empty()) {
        SKERRY_RETURN_IF_ERROR(channel.Start(size));
      }
      continue;
    }
    SKERRY_ASSIGN_OR_RETURN(const auto piece, channel.Finish());
    SKERRY_RETURN_IF_ERROR(destination.Append(piece));
    summary.bytes += piece.size();
    summary.time = testbed.fabric().Now() - start;
    ShowProgress(status, &source, summary.bytes,
                 fmt::format(", {:.1f} Gb/s simulated", summary.gbps()));
  }
  const sim::Statistics link = testbed.fabric().statistics();
  summary.frames = link.frames_sent;
  summary.frames_lost = link.frames_lost;
  return summary;
}

void Report(const CopyOptions& options, const Summary& summary, std::FILE* stream) {
  if (options.json) {
    PrintJson({{"bytes", summary.bytes},
               {"simulated_ns", static_cast<std::uint64_t>(summary.time.count())},
               {"gbps", summary.gbps()},
               {"frames", summary.frames},
               {"frames_lost", summary.frames_lost}});
    return;
  }
  PrintLine(stream, "Copied {} by {} in {} of simulated time: {:.1f} Gb/s, {}, {} lost.",
            FormatBytes(summary.bytes), ToString(options.opcode), FormatTime(summary.time),
            summary.gbps(), FormatCount(summary.frames, "frame"), summary.frames_lost);
}

void Report(const CopyOptions& options, const Crossing& crossing, std::FILE* stream) {
  const Route& route = crossing.route;
  const double gbps = GigabitsPerSecond(crossing.bytes, crossing.time);
  if (options.json) {
    PrintJson({{"bytes", crossing.bytes},
               {route.simulated ? "simulated_ns" : "ns",
                static_cast<std::uint64_t>(crossing.time.count())},
               {"gbps", gbps},
               {"route", route.loopback ? "loopback" : "link"}});
    return;
  }
  PrintLine(stream, "Copied {} by {}{} in {} {}: {:.1f} Gb/s.", FormatBytes(crossing.bytes),
            ToString(crossing.opcode), route.loopback ? " over loopback" : "",
            FormatTime(crossing.time), route.simulated ? "of simulated time" : "by the NIC's clock",
            gbps);
}

Result<void> CopyOnFabric(const CopyOptions& options, const FabricPlan& fabric, Source& source,
                          Destination& destination, std::FILE* report) {
  Summary summary;
  SKERRY_RETURN_IF_ERROR(Testbed::Run(fabric, [&](Testbed& testbed) -> Result<void> {
    SKERRY_ASSIGN_OR_RETURN(summary, Transfer(testbed, options, source, destination));
    return {};
  }));
  SKERRY_RETURN_IF_ERROR(destination.Commit());
  Report(options, summary, report);
  return {};
}

// Of two hosts, each has one of the files.
Result<void> CopyOnDevice(const CopyOptions& options, Source* source, Destination* destination,
                          std::FILE* report) {
  const bool alone = !options.device.two_hosts();
  Crossing sent;
  Crossing received;
  const auto send = [&](Host& host) -> Result<void> {
    StatusLine status;
    const auto progress = [&](std::uint64_t bytes) { ShowProgress(status, source, bytes); };
    SKERRY_ASSIGN_OR_RETURN(sent, SendFile(host, options.opcode, *source, progress));
    return {};
  };
  const auto receive = [&](Host& host) -> Result<void> {
    StatusLine status;
    const auto progress = [&](std::uint64_t bytes) {
      if (!alone) {
        ShowProgress(status, nullptr, bytes);
      }
    };
    // Alone, this is not the main thread, and no signal could end its wait for a pipe.
    const auto finish = [&] { return alone ? Result<void>() : destination->Commit(); };
    SKERRY_ASSIGN_OR_RETURN(received, ReceiveFile(host, *destination, progress, finish));
    return {};
  };
  SKERRY_RETURN_IF_ERROR(Host::Meet(options.device, "copy", send, receive));
  if (alone) {
    SKERRY_RETURN_IF_ERROR(destination->Commit());
  }
  Report(options, source != nullptr ? sent : received, report);
  return {};
}

}  // namespace

Result<void> Copy(const CopyOptions& options, const FabricPlan& fabric) {
  SKERRY_RETURN_IF_ERROR(RequireTwoNics(fabric, "copy"));
  std::unique_ptr<Source> source;
  std::unique_ptr<Destination> destination;
  if (!options.source.empty()) {
    SKERRY_ASSIGN_OR_RETURN(source, Source::Open(options.source));
  }
  if (!options.destination.empty()) {
    const mode_t permissions = source ? source->permissions() : ACCESSPERMS;
    SKERRY_ASSIGN_OR_RETURN(destination, Destination::Open(options.destination, permissions));
  }
  const bool takes_output = destination && destination->is_standard_output();
  if (options.json && takes_output) {
    return BadInput("--json and DST cannot both have standard output");
  }
  std::FILE* report = takes_output ? stderr : stdout;
  return options.device.name.empty()
             ? CopyOnFabric(options, fabric, *source, *destination, report)
             : CopyOnDevice(options, source.get(), destination.get(), report);
}

}  // namespace skerry::cli
