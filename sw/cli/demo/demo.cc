#include "sw/cli/demo/demo.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "driver/skerry.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/testbed.h"

namespace skerry::cli {
namespace {

constexpr std::size_t kMemoryBytes = std::size_t{16} << 10;
constexpr ConnectionOptions kConnection{.mtu = Mtu::k4096, .timeout = 4};

// A host's side of the connection.
struct Side {
  MemoryRegion memory;
  CompletionQueue completions;
  QueuePair queue_pair;
};

Result<Side> OpenSide(Testbed& testbed, Node& node) {
  SKERRY_ASSIGN_OR_RETURN(auto memory, testbed.Allocate(node, kMemoryBytes));
  SKERRY_ASSIGN_OR_RETURN(auto completions, CompletionQueue::Create(node.device));
  SKERRY_ASSIGN_OR_RETURN(auto queue_pair, QueuePair::Create(node.domain, completions));
  return Side{std::move(memory), std::move(completions), std::move(queue_pair)};
}

Result<void> Expect(bool condition, const char* otherwise) {
  return condition ? Result<void>() : Failed(otherwise);
}

// Each step does one thing from the first NIC to the second, checks it, and says what happened.
class Tour {
 public:
  using Step = Result<std::string> (Tour::*)();

  Tour(Testbed& testbed, Side near, Side far)
      : testbed_(testbed), near_(std::move(near)), far_(std::move(far)) {}

  Endpoint near_endpoint() const { return near_.queue_pair.endpoint(near_.memory); }
  Endpoint far_endpoint() const { return far_.queue_pair.endpoint(far_.memory); }

  // Makes the two memories differ everywhere, so that no step passes on an earlier one's bytes.
  void RefillMemories() {
    FillWithPattern(near_.memory.bytes(), ++fills_);
    FillWithPattern(far_.memory.bytes(), ++fills_);
  }

  Result<std::string> Connect() {
    SKERRY_ASSIGN_OR_RETURN(const Endpoint near, Endpoint::Decode(near_endpoint().Encode()));
    SKERRY_ASSIGN_OR_RETURN(const Endpoint far, Endpoint::Decode(far_endpoint().Encode()));
    SKERRY_RETURN_IF_ERROR(near_.queue_pair.Connect(far, testbed_.Fit(kConnection)));
    SKERRY_RETURN_IF_ERROR(far_.queue_pair.Connect(near, testbed_.Fit(kConnection)));
    offered_ = far.buffer;
    return "each side is given the other's endpoint";
  }

  Result<std::string> Write() {
    SKERRY_RETURN_IF_ERROR(Run(WholeMemory(Opcode::kWrite)));
    SKERRY_RETURN_IF_ERROR(ExpectSameMemory(kMemoryBytes));
    return fmt::format("{} land in {}'s memory, with no work for its host",
                       FormatBytes(kMemoryBytes), far_name());
  }

  Result<std::string> Read() {
    SKERRY_RETURN_IF_ERROR(Run(WholeMemory(Opcode::kRead)));
    SKERRY_RETURN_IF_ERROR(ExpectSameMemory(kMemoryBytes));
    return FormatBytes(kMemoryBytes) + " come back the same way";
  }

  Result<std::string> Send() {
    constexpr std::size_t kBytes = 5000;
    SKERRY_ASSIGN_OR_RETURN(
        const Completion receive,
        RunIntoReceive({.opcode = Opcode::kSend, .local = near_.memory.Slice(0, kBytes)}));
    SKERRY_RETURN_IF_ERROR(Expect(receive.length == kBytes, "the receive has the wrong length"));
    SKERRY_RETURN_IF_ERROR(ExpectSameMemory(kBytes));
    return fmt::format("{} bytes fill a receive that {} posted", receive.length, far_name());
  }

  Result<std::string> Immediate() {
    SendRequest request = WholeMemory(Opcode::kWriteWithImmediate);
    request.immediate = 0xC0FFEE;
    SKERRY_ASSIGN_OR_RETURN(const Completion receive, RunIntoReceive(request));
    SKERRY_RETURN_IF_ERROR(Expect(receive.immediate == request.immediate, "the value is wrong"));
    SKERRY_RETURN_IF_ERROR(ExpectSameMemory(kMemoryBytes));
    return fmt::format("a WRITE also hands {} the value {:#x}", far_name(), *receive.immediate);
  }

  Result<std::string> Parameters() {
    const ParameterMessage sent({1729, 42, 7});
    SKERRY_ASSIGN_OR_RETURN(const Completion receive,
                            RunIntoReceive({.opcode = Opcode::kSend, .inline_data = sent.bytes()}));
    SKERRY_ASSIGN_OR_RETURN(const auto received,
                            ParameterMessage::FromBytes(far_.memory.bytes().first(receive.length)));
    SKERRY_RETURN_IF_ERROR(Expect(received == sent, "other words arrived than were sent"));
    const auto words = received.words();
    return fmt::format("the words {}, {} and {} arrive as an inline SEND", words[0], words[1],
                       words[2]);
  }

  Result<std::string> LostFrame() {
    Device& device = testbed_.node(0).device;
    SKERRY_ASSIGN_OR_RETURN(const auto resent_before, device.ReadCounter("tx_resent"));
    testbed_.fabric().SetScript([sent = 0](const sim::Frame& frame, sim::Fate& fate) mutable {
      if (frame.sender == 0 && ++sent == 2) {
        fate.lost = true;
      }
    });
    SKERRY_RETURN_IF_ERROR(Run(WholeMemory(Opcode::kWrite)));
    testbed_.fabric().SetScript(nullptr);
    SKERRY_RETURN_IF_ERROR(ExpectSameMemory(kMemoryBytes));
    SKERRY_ASSIGN_OR_RETURN(const auto resent, device.ReadCounter("tx_resent"));
    SKERRY_RETURN_IF_ERROR(Expect(resent > resent_before, "nothing was sent again"));
    return fmt::format("the link drops packet 2 of a WRITE; {} resends {}", testbed_.node(0).name,
                       FormatCount(resent - resent_before, "packet"));
  }

  Result<std::string> WrongKey() {
    const std::vector before(far_.memory.bytes().begin(), far_.memory.bytes().end());
    SendRequest request = WholeMemory(Opcode::kWrite);
    request.remote.key = RemoteKey{Raw(offered_.key) ^ 1};
    SKERRY_RETURN_IF_ERROR(near_.queue_pair.PostSend(request));
    SKERRY_ASSIGN_OR_RETURN(const Completion refusal, testbed_.AwaitCompletion(near_.completions));
    // The peer refuses once and then falls silent, so a lossy link can turn that into a time-out.
    const sim::LinkFaults& faults = testbed_.fabric().identity(1).faults;
    const bool refusal_lost = (faults.loss > 0 || faults.corruption > 0) &&
                              refusal.status == CompletionStatus::kRetryExceeded;
    SKERRY_RETURN_IF_ERROR(
        Expect(refusal.status == CompletionStatus::kRemoteAccessError || refusal_lost,
               "the WRITE was not refused for its key"));
    SKERRY_RETURN_IF_ERROR(
        Expect(std::ranges::equal(before, far_.memory.bytes()), "the WRITE changed memory"));
    return fmt::format("a WRITE ends in \"{}\" and changes nothing", ToString(refusal.status));
  }

 private:
  const std::string& far_name() const { return testbed_.node(1).name; }

  SendRequest WholeMemory(Opcode opcode) const {
    return {.opcode = opcode, .local = near_.memory.whole(), .remote = offered_.At(0)};
  }

  Result<Completion> Run(const SendRequest& request) {
    SKERRY_RETURN_IF_ERROR(near_.queue_pair.PostSend(request));
    return testbed_.AwaitSuccess(near_.completions);
  }

  // Returns the receive's completion.
  Result<Completion> RunIntoReceive(const SendRequest& request) {
    SKERRY_RETURN_IF_ERROR(far_.queue_pair.PostReceive({.local = far_.memory.whole()}));
    SKERRY_RETURN_IF_ERROR(Run(request));
    return testbed_.AwaitSuccess(far_.completions);
  }

  Result<void> ExpectSameMemory(std::size_t size) const {
    return Expect(
        std::ranges::equal(near_.memory.bytes().first(size), far_.memory.bytes().first(size)),
        "the bytes that arrived are not those that were sent");
  }

  Testbed& testbed_;
  Side near_;
  Side far_;
  RemoteBuffer offered_;
  std::uint64_t fills_ = 0;
};

constexpr std::array<std::pair<std::string_view, Tour::Step>, 8> kSteps = {{
    {"connect", &Tour::Connect},
    {"WRITE", &Tour::Write},
    {"READ", &Tour::Read},
    {"SEND", &Tour::Send},
    {"immediate", &Tour::Immediate},
    {"parameters", &Tour::Parameters},
    {"lost frame", &Tour::LostFrame},
    {"wrong key", &Tour::WrongKey},
}};

Result<void> TakeTour(Testbed& testbed) {
  SKERRY_ASSIGN_OR_RETURN(Side near, OpenSide(testbed, testbed.node(0)));
  SKERRY_ASSIGN_OR_RETURN(Side far, OpenSide(testbed, testbed.node(1)));
  Tour tour(testbed, std::move(near), std::move(far));
  sim::Fabric& fabric = testbed.fabric();
  PrintLine(stdout, "Two simulated NICs, {} at {} Gb/s:",
            fabric.statistics().switch_ports.empty() ? "cabled" : "through a switch",
            std::min(fabric.identity(0).link.gbps, fabric.identity(1).link.gbps));
  PrintLine(stdout, "  {}  {}", testbed.node(0).name, tour.near_endpoint().ToString());
  PrintLine(stdout, "  {}  {}", testbed.node(1).name, tour.far_endpoint().ToString());
  PrintLine(stdout, "\n{:>10}  {:>6}  {}", "starts at", "frames", "step");

  for (const auto& [name, step] : kSteps) {
    tour.RefillMemories();
    const sim::Time start = fabric.Now();
    const std::uint64_t frames_before = fabric.statistics().frames_sent;
    const Result<std::string> story = (tour.*step)();
    if (!story) {
      return Failed(fmt::format("the step \"{}\" failed: {}", name, story.error().message()));
    }
    PrintLine(stdout, "{:>10}  {:>6}  {:<10}  ok  {}", FormatTime(start),
              fabric.statistics().frames_sent - frames_before, name, *story);
    (void)std::fflush(stdout);
  }
  return {};
}

}  // namespace

Result<void> Demo(const FabricPlan& fabric) {
  SKERRY_RETURN_IF_ERROR(RequireTwoNics(fabric, "demo"));
  SKERRY_RETURN_IF_ERROR(Testbed::Run(fabric, TakeTour));
  PrintLine(stdout, "\nAll {} steps passed their checks. Times are simulated.", kSteps.size());
  if (!fabric.pcap_path.empty()) {
    PrintLine(stdout, "The frames are in {}: open it with Wireshark.", fabric.pcap_path);
  }
  if (!fabric.wave.path.empty() && !fabric.wave.trigger) {
    PrintLine(stdout, "The signals are in {}: open it with GTKWave or Surfer.", fabric.wave.path);
  }
  if (fabric.pcap_path.empty() && fabric.wave.path.empty()) {
    PrintLine(stdout,
              "Add --pcap demo.pcapng for the frames, and --wave demo.fst for the signals.");
  }
  return {};
}

}  // namespace skerry::cli
