#include "sw/cli/serve/summary.h"

#include <algorithm>
#include <string>

#include "sw/cli/base/output.h"

namespace skerry::cli {
namespace {

using remote::Report;
using std::chrono::nanoseconds;

double MillionsPerSecond(std::uint64_t frames, nanoseconds busy) {
  return 1e3 * static_cast<double>(frames) / static_cast<double>(busy.count());
}

std::string Describe(std::uint64_t frames, std::uint64_t bytes, nanoseconds busy) {
  if (frames == 0 || busy.count() == 0) {
    return FormatCount(frames, "frame");
  }
  return fmt::format("{} ({}, {:.2f} Gb/s, {:.2f} Mpps)", FormatCount(frames, "frame"),
                     FormatBytes(bytes), GigabitsPerSecond(bytes, busy),
                     MillionsPerSecond(frames, busy));
}

// Nothing counts their bytes.
std::string DescribeLooped(std::uint64_t frames, nanoseconds busy) {
  if (frames == 0 || busy.count() == 0) {
    return "";
  }
  return fmt::format(", looped {} to itself ({:.2f} Mpps)", FormatCount(frames, "frame"),
                     MillionsPerSecond(frames, busy));
}

void PrintSummaryOfCards(const Report& report, nanoseconds wall_time) {
  for (const remote::PortReport& port : report.ports) {
    PrintLine(stderr, "skerry: in {}, {} sent {}, received {}, and looped {} to itself",
              FormatTime(wall_time), port.name, FormatCount(port.frames_sent, "frame"),
              port.frames_received, port.frames_looped);
  }
}

}  // namespace

Report Since(const Report& start, Report now) {
  now.simulated_ns -= start.simulated_ns;
  for (std::size_t nic = 0; nic < now.ports.size() && nic < start.ports.size(); ++nic) {
    remote::PortReport& port = now.ports[nic];
    // A card's counters are read one after the other, so their differences may step back.
    port.frames_sent -= std::min(port.frames_sent, start.ports[nic].frames_sent);
    port.bytes_sent -= start.ports[nic].bytes_sent;
    port.frames_received -= std::min(port.frames_received, start.ports[nic].frames_received);
    port.bytes_received -= start.ports[nic].bytes_received;
    port.frames_looped -= std::min(port.frames_looped, start.ports[nic].frames_looped);
    port.busy_ns -= start.ports[nic].busy_ns;
  }
  return now;
}

void PrintSummary(const Report& report, nanoseconds wall_time) {
  if (!report.simulated) {
    return PrintSummaryOfCards(report, wall_time);
  }
  PrintLine(stderr, "skerry: {} of simulated time passed in {}; idle time follows the wall clock",
            FormatTime(nanoseconds(report.simulated_ns)), FormatTime(wall_time));
  for (const remote::PortReport& port : report.ports) {
    const nanoseconds busy(port.busy_ns);
    PrintLine(stderr, "  {}: busy for {}, sent {}, received {}{}", port.name, FormatTime(busy),
              Describe(port.frames_sent, port.bytes_sent, busy),
              Describe(port.frames_received, port.bytes_received, busy),
              DescribeLooped(port.frames_looped, busy));
  }
  PrintLine(stderr,
            "  These rates are simulated, over each NIC's busy time. A program's own clock shows "
            "the simulator's speed.");
}

}  // namespace skerry::cli
