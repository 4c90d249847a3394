#include "sw/cli/base/testbed.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <optional>
#include <utility>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/signals.h"

namespace skerry::cli {
namespace {

// Longer than any request of these commands takes, with all its retries on a very lossy link.
constexpr sim::Time kPatience = std::chrono::seconds{1};
constexpr std::uint64_t kAddressAlignment = 0x10'0000;

// The finaliser of SplitMix64.
std::uint64_t Mix(std::uint64_t value) {
  value = (value ^ value >> 30) * 0xBF58'476D'1CE4'E5B9;
  value = (value ^ value >> 27) * 0x94D0'49BB'1331'11EB;
  return value ^ value >> 31;
}

}  // namespace

Result<std::unique_ptr<Testbed>> Testbed::Create(sim::FabricOptions options) {
  options.on_failure = [](const std::string& /*message*/) {};  // Finish reports it.
  std::unique_ptr<Testbed> testbed(new Testbed(options));
  auto fabric = sim::Fabric::Create(options);
  if (!fabric) {
    const Error& error = fabric.error();
    return error.code() == ErrorCode::kIo ? BadInput(error.message()) : error;
  }
  testbed->fabric_ = std::move(*fabric);
  for (int nic = 0; nic < options.nics; ++nic) {
    const sim::NicIdentity& identity = testbed->fabric_->identity(nic);
    auto device = Device::Open(testbed->fabric_->bus(nic),
                               {.mac = identity.mac, .ip = identity.ip, .seed = options.seed});
    if (!device) {
      return testbed->Finish(device.error()).error();
    }
    SKERRY_ASSIGN_OR_RETURN(auto domain, ProtectionDomain::Create(*device));
    testbed->nodes_.push_back({identity.name, std::move(*device), std::move(domain)});
  }
  return testbed;
}

Result<void> Testbed::Run(const sim::FabricOptions& options,
                          const std::function<Result<void>(Testbed&)>& work) {
  SKERRY_ASSIGN_OR_RETURN(const auto testbed, Create(options));
  return testbed->Finish(work(*testbed));
}

Result<MemoryRegion> Testbed::Allocate(Node& node, std::size_t size) {
  const std::uint64_t address = next_address_;
  next_address_ += (size / kAddressAlignment + 1) * kAddressAlignment;
  return MemoryRegion::Allocate(
      node.domain, size, {.remote_write = true, .remote_read = true, .virtual_address = address});
}

Result<void> Testbed::Await(const std::function<bool()>& done) {
  if (!fabric_->RunUntil([&done] { return StopRequested() || done(); }, kPatience)) {
    return Failed(
        fmt::format("the NICs made no progress in {} of simulated time", FormatTime(kPatience)));
  }
  return CheckNotStopped();
}

Result<Completion> Testbed::AwaitCompletion(CompletionQueue& completions) {
  std::optional<Completion> completion;
  SKERRY_RETURN_IF_ERROR(Await([&] { return completion || (completion = completions.Poll()); }));
  return *completion;
}

Result<Completion> Testbed::AwaitSuccess(CompletionQueue& completions) {
  SKERRY_ASSIGN_OR_RETURN(const Completion completion, AwaitCompletion(completions));
  SKERRY_RETURN_IF_ERROR(CheckSuccess(completion));
  return completion;
}

Result<void> Testbed::CheckSuccess(const Completion& completion) const {
  if (completion.ok()) {
    return {};
  }
  std::string message = fmt::format("a {} completed with the status \"{}\"",
                                    ToString(completion.opcode), ToString(completion.status));
  if (const sim::Statistics link = fabric_->statistics(); link.frames_lost > 0) {
    message += fmt::format(": the link lost {} of {}", link.frames_lost,
                           FormatCount(link.frames_sent, "frame"));
  }
  return Failed(message);
}

Result<void> Testbed::Finish(const Result<void>& outcome) {
  const Result<void> finished = fabric_->Finish();
  if (const auto cut_at = fabric_->statistics().wave_cut_at) {
    PrintLine(stderr,
              "skerry: the waveform ends at {}, after {} busy cycles; see --wave-cycles and "
              "--wave-from",
              FormatTime(*cut_at), options_.wave.max_cycles);
  }
  if (!finished && finished.error().code() == ErrorCode::kDeviceFailure) {
    return Failed("the simulation failed: " + finished.error().message());
  }
  return outcome ? finished : outcome;
}

void FillWithPattern(std::span<std::byte> bytes, std::uint64_t key) {
  const std::uint64_t start = Mix(key + 1);
  for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof(std::uint64_t)) {
    const std::uint64_t word = Mix(start + offset);
    std::memcpy(&bytes[offset], &word, std::min(sizeof word, bytes.size() - offset));
  }
}

}  // namespace skerry::cli
