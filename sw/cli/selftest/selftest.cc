#include "sw/cli/selftest/selftest.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <utility>

#include "driver/device.h"
#include "driver/vfio/name.h"
#include "driver/vfio/vfio_bus.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/base/json.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/signals.h"
#include "sw/cli/selftest/steps.h"

namespace skerry::cli {
namespace {

using selftest::Finding;

class Report {
 public:
  explicit Report(bool json) : json_(json) {}

  // Whether to go on. A step that a signal cut short has found nothing.
  bool Add(const char* step, const Finding& finding, const char* if_passed = "ok") {
    if (StopRequested()) {
      return false;
    }
    const std::string result = finding.passed() ? if_passed : "failed";
    JsonMembers members{{"step", step}, {"result", result}, {"what", finding.what}};
    if (!finding.passed()) {
      members.emplace_back("cause", finding.cause);
    }
    steps_.push_back({std::move(members)});
    if (!json_) {
      PrintLine(stdout, "{:<11}{:<9}{}", step, result, finding.what);
      if (!finding.passed()) {
        PrintLine(stdout, "Likely cause: {}.", finding.cause);
      }
      (void)std::fflush(stdout);
    }
    return finding.passed();
  }

  const JsonList& steps() const { return steps_; }

 private:
  bool json_;
  JsonList steps_;
};

// What is under test. A daemon's device has no bus here.
struct Subject {
  std::unique_ptr<vfio::VfioBus> bus;
  std::optional<Device> device;
};

Finding Adopt(Result<Device> device, Subject& subject) {
  if (!device) {
    return selftest::ExplainStart(device.error());
  }
  return selftest::CheckClock(subject.device.emplace(*std::move(device)));
}

Finding OpenCard(const vfio::CardName& card, Subject& subject) {
  auto bus = vfio::VfioBus::Open(card.bus);
  if (!bus) {
    return selftest::ExplainStart(bus.error());
  }
  subject.bus = *std::move(bus);
  const Finding finding = selftest::CheckBus(*subject.bus);
  return finding.passed() ? Adopt(Device::Open(*subject.bus, card.device), subject) : finding;
}

std::string DescribeInterrupt(vfio::Interrupt& interrupt) {
  if (interrupt.kind() == vfio::InterruptKind::kNone) {
    return "there is no interrupt, so the driver polls";
  }
  return fmt::format(
      "its {} interrupt {}", ToString(interrupt.kind()),
      interrupt.Wait(std::chrono::seconds{1}) ? "came" : "never came, so the driver polls");
}

Result<bool> RunSteps(const SelftestOptions& options, const Subject& subject, Device& device,
                      Report& report) {
  if (options.peer) {
    SKERRY_RETURN_IF_ERROR(device.LocalAddressFor(*options.peer));
    const std::vector<LocalAddress>& own = device.addresses();
    if (options.peer->is_multicast() ||
        std::ranges::find(own, *options.peer, &LocalAddress::ip) != own.end()) {
      return BadInput("--peer must be the address of another host");
    }
  }
  std::function<std::string()> interrupt;
  if (subject.bus) {
    interrupt = [&] { return DescribeInterrupt(subject.bus->interrupt()); };
  }
  if (!report.Add("dma", selftest::CheckDma(device, options.timeout, interrupt)) ||
      !report.Add("loopback", selftest::CheckLoopback(device, options.timeout))) {
    return false;
  }
  if (subject.bus && subject.bus->settings().shell == vfio::Shell::kNone && !options.peer) {
    return report.Add("link", {"this shell does not tell; give --peer"}, "skipped");
  }
  const Finding link = selftest::CheckLink(device, options.timeout);
  return report.Add("link", link.passed() && options.peer
                                ? selftest::CheckPeer(device, *options.peer, options.timeout)
                                : link);
}

}  // namespace

std::vector<Flag> SelftestFlags(SelftestOptions& options) {
  const auto peer = [&options](const std::string& text) {
    const Result<IpAddress> ip = IpAddress::Parse(text);
    options.peer = ip ? *ip : IpAddress();
    return ip.ok();
  };
  const auto timeout = [&options](const std::string& text) {
    options.timeout = std::chrono::seconds{ParseNumber<std::uint16_t>(text).value_or(0)};
    return options.timeout.count() > 0;
  };
  return {
      {{"--device", "NAME", "a device's name", "Such as vfio:0000:03:00.0, or skerry0"},
       OutputPath(options.device)},
      {{"--peer", "ADDRESS", "an IPv4 or IPv6 address", "A host that the link must reach"}, peer},
      {{"--timeout", "SECONDS", "a whole number from 1 to 65535",
        "How long to wait for a transfer or the link (default: 10)"},
       timeout}};
}

Result<bool> Selftest(const SelftestOptions& options) {
  Subject subject;
  Finding registers;
  if (vfio::NamesACard(options.device)) {
    SKERRY_ASSIGN_OR_RETURN(const vfio::CardName card, vfio::ParseName(options.device));
    registers = OpenCard(card, subject);
  } else {
    registers = Adopt(Device::Open(options.device), subject);
  }
  Report report(options.json);
  bool passed = report.Add("registers", registers);
  if (passed && subject.device) {
    SKERRY_ASSIGN_OR_RETURN(passed, RunSteps(options, subject, *subject.device, report));
  }
  SKERRY_RETURN_IF_ERROR(CheckNotStopped());
  if (options.json) {
    PrintJson({{"device", options.device}, {"passed", passed}, {"steps", report.steps()}});
  }
  return passed;
}

}  // namespace skerry::cli
