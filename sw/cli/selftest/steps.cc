#include "sw/cli/selftest/steps.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

#include "driver/internal/common.h"
#include "driver/internal/identity.h"
#include "driver/network/neighbour_cache.h"
#include "driver/skerry.h"
#include "hw/abi/abi.h"
#include "sw/cli/base/signals.h"

namespace skerry::cli::selftest {
namespace {

using internal::FailedWith;
using std::chrono::nanoseconds;

// Waits are cut into these, so that a signal ends them.
constexpr std::chrono::milliseconds kSlice{50};
// The driver asks for a neighbour for a second, and a switch may open a new link later than that.
constexpr int kRounds = 5;
// Many packets at any MTU, and neither end on a boundary.
constexpr std::size_t kMessageBytes = 16 * 1024 + 37;

// How the counters have moved since it was made. A daemon's other clients move them too.
class Movement {
 public:
  explicit Movement(Device& device) : device_(device), before_(device.ReadCounters()) {}

  bool operator()(std::string_view name) const {
    const Result<std::uint64_t> now = device_.ReadCounter(name);
    return before_ && now && std::ranges::any_of(*before_, [&](const Counter& counter) {
             return counter.name == name && counter.value != *now;
           });
  }

 private:
  Device& device_;
  Result<std::vector<Counter>> before_;
};

// Two queue pairs of one device, connected to each other.
struct Loop {
  ProtectionDomain domain;
  CompletionQueue completions;
  QueuePair near;
  QueuePair far;
};

Result<Loop> OpenLoop(Device& device) {
  SKERRY_ASSIGN_OR_RETURN(auto domain, ProtectionDomain::Create(device));
  SKERRY_ASSIGN_OR_RETURN(auto completions, CompletionQueue::Create(device, {.depth = 16}));
  SKERRY_ASSIGN_OR_RETURN(auto near, QueuePair::Create(domain, completions));
  SKERRY_ASSIGN_OR_RETURN(auto far, QueuePair::Create(domain, completions));
  // Nothing is sent twice, so no loss goes unseen.
  SKERRY_RETURN_IF_ERROR(Connect(near, far, {.mtu = device.mtu(), .timeout = 0}));
  return Loop{std::move(domain), std::move(completions), std::move(near), std::move(far)};
}

std::optional<Completion> Await(CompletionQueue& completions, nanoseconds timeout) {
  std::optional<Completion> completion;
  for (; !completion && timeout.count() > 0 && !StopRequested(); timeout -= kSlice) {
    completion = completions.Wait(std::min<nanoseconds>(timeout, kSlice));
  }
  return completion;
}

Finding Explain(const Error& error) {
  if (error.code() == ErrorCode::kDeviceFailure) {
    return {error.message(),
            "the device stopped in mid-test: it lost its PCIe link or its clock, or a DMA never "
            "ended. See dmesg"};
  }
  if (error.code() == ErrorCode::kTableFull) {
    return {error.message(), "other programs hold all that the device has"};
  }
  return {error.message(), "the host refuses memory for DMA; see 'skerry devices' and dmesg"};
}

Finding OrExplain(const Result<Finding>& finding) {
  return finding ? *finding : Explain(finding.error());
}

// Empty if the host has refused nothing.
std::string DmaErrorCause(const Movement& moved) {
  if (!moved("dma_read_errors") && !moved("dma_write_errors")) {
    return {};
  }
  return "the host refuses the engine's DMA: the bridge changes or cuts addresses, or bus "
         "mastering is off. dmesg shows the IOMMU's faults and their addresses";
}

std::string DmaCause(const Movement& moved, bool completed) {
  if (std::string cause = DmaErrorCause(moved); !cause.empty()) {
    return cause;
  }
  if (!moved("doorbells")) {
    return "the doorbell did not reach the engine: the shell must pass it all 20 address bits";
  }
  if (completed || moved("bad_descriptors")) {
    return "the engine's reads return wrong data: the bridge changes addresses or byte lanes";
  }
  if (!moved("completions")) {
    return "the engine's reads are never answered. The stock OpenNIC shell has no way to host "
           "memory: it needs the QDMA's slave bridge";
  }
  return "the engine's writes do not land in host memory. dmesg shows whether the IOMMU blocks "
         "them; if not, check the bridge's write channel";
}

Result<Finding> TryDma(Device& device, nanoseconds timeout,
                       const std::function<std::string()>& after_event) {
  SKERRY_ASSIGN_OR_RETURN(Loop loop, OpenLoop(device));
  const Movement moved(device);
  loop.completions.Arm();
  // No region has key 0, so the engine refuses this as soon as it has read it.
  SKERRY_RETURN_IF_ERROR(loop.near.PostSend({.local = Sge{0, 1, LocalKey{0}}}));
  const std::optional<Completion> completion = Await(loop.completions, timeout);
  SKERRY_RETURN_IF_ERROR(device.ReadClock());
  if (!completion) {
    return Finding{"a request did not complete", DmaCause(moved, false)};
  }
  if (completion->status != CompletionStatus::kLocalProtectionError) {
    return Finding{"the engine misread a descriptor", DmaCause(moved, true)};
  }
  return Finding{"a descriptor was read and its completion written" +
                 (after_event ? "; " + after_event() : "")};
}

Finding Move(Loop& loop, const SendRequest& request, nanoseconds timeout, const Movement& moved) {
  if (const PostResult posted = loop.near.PostSend(request); !posted) {
    return Explain(posted.error());
  }
  for (int left = request.opcode == Opcode::kSend ? 2 : 1; left > 0; --left) {
    const std::optional<Completion> completion = Await(loop.completions, timeout);
    if (completion && completion->ok()) {
      continue;
    }
    std::string cause = DmaErrorCause(moved);
    if (cause.empty()) {
      cause = moved("rx_icrc_bad") ? "frames are corrupted inside the engine: it misses timing"
                                   : "single reads work and many at once do not: the bridge loses "
                                     "long or overlapping bursts, or the design misses timing";
    }
    return {fmt::format("a {} {}", ToString(request.opcode),
                        completion ? std::string("failed: ") + ToString(completion->status)
                                   : "did not complete"),
            cause};
  }
  return {};
}

Result<Finding> TryLoopback(Device& device, nanoseconds timeout) {
  // The source, then the target with a margin on each side that must stay as it is.
  constexpr std::size_t kFrom = 3;
  constexpr std::size_t kTo = kFrom + kMessageBytes + 71;
  std::vector<std::byte> memory(kTo + kMessageBytes + 64);
  SKERRY_ASSIGN_OR_RETURN(Loop loop, OpenLoop(device));
  SKERRY_ASSIGN_OR_RETURN(
      const auto region,
      MemoryRegion::Register(loop.domain, memory, {.remote_write = true, .remote_read = true}));
  const Sge source = region.Slice(kFrom, kMessageBytes);
  const Sge target = region.Slice(kTo, kMessageBytes);
  SKERRY_RETURN_IF_ERROR(loop.far.PostReceive({.local = target}));
  const Movement moved(device);
  std::minstd_rand random;  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed)
  for (const SendRequest& request :
       {SendRequest{.opcode = Opcode::kWrite, .local = source, .remote = region.remote().At(kTo)},
        SendRequest{.opcode = Opcode::kRead, .local = target, .remote = region.remote().At(kFrom)},
        SendRequest{.opcode = Opcode::kSend, .local = source}}) {
    std::ranges::generate(memory, [&] { return static_cast<std::byte>(random() >> 8); });
    std::vector<std::byte> expected = memory;
    std::copy_n(&memory[kFrom], kMessageBytes, &expected[kTo]);
    if (Finding finding = Move(loop, request, timeout, moved); !finding.passed()) {
      SKERRY_RETURN_IF_ERROR(device.ReadClock());
      return finding;
    }
    if (const auto wrong = std::ranges::mismatch(memory, expected).in1; wrong != memory.end()) {
      return Finding{fmt::format("after a {}, byte {} of the target is wrong",
                                 ToString(request.opcode), wrong - (memory.begin() + kTo)),
                     "the bridge ignores write strobes or lets a completion pass its data, or the "
                     "design misses timing"};
    }
  }
  return Finding{fmt::format("a WRITE, a READ and a SEND of {} bytes came back intact, at MTU {}",
                             kMessageBytes, Raw(device.mtu()))};
}

}  // namespace

Finding CheckBus(Bus& bus) {
  if (const Result<void> identity = internal::CheckIdentity(bus); !identity) {
    return ExplainStart(identity.error());
  }
  for (std::uint32_t bit = 1; bit != 0; bit <<= 1) {
    bus.WriteRegister(abi::kRegScratch, bit);
    if (const std::uint32_t read = bus.ReadRegister(abi::kRegScratch); read != bit) {
      return {fmt::format("a register reads {:#010x} after {:#010x} was written", read, bit),
              "writes do not reach the engine whole: check the control port's write channels, and "
              "the constraints of its clock crossing"};
    }
  }
  return {};
}

// One error code stands for several of these.
Finding ExplainStart(const Error& error) {
  const auto says = [&](const char* words) {
    return error.message().find(words) != std::string::npos;
  };
  const char* cause = "the host is not set up for this device; see 'skerry devices'";
  if (says("not a Skerry NIC")) {
    cause = "the card holds another design, or the engine is not where bar= and offset= say";
  } else if (says("does not answer")) {
    cause =
        "reads give all ones: the card was programmed after the host started and needs a warm "
        "reboot, or it has lost its PCIe link, or nothing is at offset=";
  } else if (says("no OpenNIC MAC")) {
    cause = "the engine is in another shell, or port= is wrong";
  } else if (says("interface version")) {
    cause = "the bitstream and this program are of different releases";
  } else if (error.code() == ErrorCode::kDeviceFailure) {
    cause =
        "the card answers but does not work: a clock is missing, or a DMA from before never "
        "ended. Program it again";
  } else if (error.code() == ErrorCode::kBusy) {
    cause = "another program has the card. If that is 'skerry serve', test its device instead";
  } else if (error.code() == ErrorCode::kNotFound) {
    cause = "the name is wrong, or its daemon is not running; see 'skerry devices'";
  }
  return {error.message(), cause};
}

Finding CheckClock(Device& device) {
  const auto first = device.ReadClock();
  const auto second = device.ReadClock();
  if (!first || !second) {
    return Explain((first ? second : first).error());
  }
  if (*second <= *first) {
    return {"the engine's time does not advance", "nothing drives its time input"};
  }
  return {fmt::format("Skerry with interface version {} and {} queue pairs; its clock runs",
                      abi::kAbiVersion, device.limits().queue_pairs)};
}

Finding CheckDma(Device& device, nanoseconds timeout,
                 const std::function<std::string()>& after_event) {
  return OrExplain(TryDma(device, timeout, after_event));
}

Finding CheckLoopback(Device& device, nanoseconds timeout) {
  return OrExplain(TryLoopback(device, timeout));
}

Finding CheckLink(Device& device, nanoseconds timeout) {
  for (; !StopRequested(); timeout -= kSlice) {
    const Result<bool> up = device.LinkIsUp();
    if (!up) {
      return Explain(up.error());
    }
    if (*up) {
      return {"up"};
    }
    if (timeout.count() <= 0) {
      break;
    }
    std::this_thread::sleep_for(kSlice);
  }
  return {"the link is down",
          "there is no cable, or the other end is off, is not at 100 Gb/s without "
          "auto-negotiation, or differs in error correction: try fec=rs and fec=off"};
}

Finding CheckPeer(Device& device, const IpAddress& peer, nanoseconds timeout) {
  const Movement moved(device);
  Result<MacAddress> mac = device.Resolve(peer, {}, timeout);
  for (int round = 1; round < kRounds && !StopRequested() && FailedWith(mac, ErrorCode::kNotFound);
       ++round) {
    std::this_thread::sleep_for(internal::NeighbourCache::kFailureLifetime);
    mac = device.Resolve(peer, {}, timeout);
  }
  if (mac) {
    return {fmt::format("up, and {} is reached through {}", peer.ToString(), mac->ToString())};
  }
  if (mac.error().code() == ErrorCode::kDeviceFailure) {
    return Explain(mac.error());
  }
  const char* cause =
      "no frame arrives at all: the peer is off or on another VLAN, or the engine is wired to the "
      "card's other port";
  if (moved("rx_bad_fcs")) {
    cause = "frames arrive damaged: the cable is bad, or needs fec=rs";
  } else if (moved("rx_frames")) {
    cause = "frames arrive, but no answer: check ip=, vlan= and the peer's address";
  }
  return {mac.error().message(), cause};
}

}  // namespace skerry::cli::selftest
