#include "driver/congestion/slots.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstddef>
#include <utility>

#include "driver/internal/common.h"
#include "driver/nic/program_core.h"

namespace skerry::internal {
namespace {

namespace layout = congestion_runtime;
using Command = abi::CongestionCommand;

constexpr std::uint32_t kWordBytes = 4;
constexpr std::size_t kMaxRefusalBytes = 256;

std::vector<std::uint32_t> WordsOf(std::span<const std::byte> bytes) {
  std::vector<std::uint32_t> words((bytes.size() + kWordBytes - 1) / kWordBytes);
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(words)).begin());
  return words;
}

const char* NameOf(abi::CongestionEvent event) {
  constexpr std::array kNames{"start", "raised",     "CNP",      "transmit", "ACK",
                              "NACK",  "round-trip", "ACK-sent", "timer"};
  static_assert(kNames.size() == static_cast<std::size_t>(abi::CongestionEvent::kTimer) + 1);
  const auto index = static_cast<std::size_t>(event);
  return index < kNames.size() ? kNames[index] : "unknown";
}

}  // namespace

Result<void> CongestionSlots::Load(std::uint32_t slot, AlgorithmImage image) {
  const auto former = loaded_.find(slot);
  std::optional<Values> kept;
  if (former != loaded_.end()) {
    SKERRY_ASSIGN_OR_RETURN(const std::optional<std::string> fault, FaultOf(slot));
    if (!fault) {
      SKERRY_RETURN_IF_ERROR(Select(slot));
      SKERRY_ASSIGN_OR_RETURN(kept, ReadValues(former->second));
    }
  }
  Result<void> started = Install(slot, image, {});
  if (started) {
    loaded_.insert_or_assign(slot, std::move(image));
  } else if (!kept || !Install(slot, former->second, *kept)) {
    (void)Unload(slot);
  }
  return started;
}

Result<void> CongestionSlots::Unload(std::uint32_t slot) {
  loaded_.erase(slot);
  SKERRY_RETURN_IF_ERROR(Select(slot));
  SKERRY_RETURN_IF_ERROR(Run(Command::kStop));
  return {};
}

Result<Algorithm> CongestionSlots::Describe(std::uint32_t slot) {
  const AlgorithmImage& image = loaded_.at(slot);
  Algorithm algorithm = image.description;
  algorithm.slot = slot;
  SKERRY_ASSIGN_OR_RETURN(algorithm.fault, FaultOf(slot));
  SKERRY_RETURN_IF_ERROR(Select(slot));
  SKERRY_ASSIGN_OR_RETURN(const Values values, ReadValues(image));
  for (std::size_t i = 0; i < image.parameters.size(); ++i) {
    algorithm.parameters[i].value = values.at(image.parameters[i]);
  }
  for (std::size_t i = 0; i < image.counters.size(); ++i) {
    algorithm.counters[i].value = values.at(image.counters[i]);
  }
  return algorithm;
}

Result<std::optional<std::string>> CongestionSlots::FaultOf(std::uint32_t slot) {
  return ReadFault(slot, loaded_.at(slot));
}

Result<void> CongestionSlots::SetParameters(std::uint32_t slot, const Values& values) {
  return Call(slot, layout::Request::kSetParameters, values);
}

Result<void> CongestionSlots::ClearCounters(std::uint32_t slot) {
  return Call(slot, layout::Request::kClearCounters, {});
}

Result<void> CongestionSlots::Select(std::uint32_t slot) {
  SKERRY_RETURN_IF_ERROR(WaitUntilNotBusy());
  bus_.WriteRegister(abi::kRegCongestionSlot, slot);
  return {};
}

Result<abi::CongestionStatus> CongestionSlots::WaitUntilNotBusy() {
  SKERRY_RETURN_IF_ERROR(registers_.CheckAlive());
  const BusTime deadline = DeadlineAfter(bus_.Now(), command_timeout_);
  // The clock is read first, so that a thread that was descheduled looks once more.
  for (bool late = false; !late;) {
    late = bus_.Now() >= deadline;
    abi::CongestionStatus status;
    SKERRY_ASSIGN_OR_RETURN(status.words[0], registers_.Read(abi::kRegCongestionStatus));
    if (!status.busy()) {
      return status;
    }
  }
  return registers_.Fail("the congestion core was still busy after its command_timeout of " +
                         std::to_string(command_timeout_.count()) + " ns");
}

Result<void> CongestionSlots::Install(std::uint32_t slot, const AlgorithmImage& image,
                                      const Values& values) {
  SKERRY_RETURN_IF_ERROR(Select(slot));
  SKERRY_RETURN_IF_ERROR(Run(Command::kStop));
  for (const ElfSegment& segment : image.elf.segments) {
    Store(segment.address, WordsOf(segment.bytes));
  }
  for (const auto& [address, value] : values) {
    Store(address, {&value, 1});
  }
  return RunAlgorithm(Command::kStart, slot, image, "to start");
}

Result<void> CongestionSlots::Call(std::uint32_t slot, layout::Request request,
                                   const Values& values) {
  const AlgorithmImage& image = loaded_.at(slot);
  std::vector words{static_cast<std::uint32_t>(request), static_cast<std::uint32_t>(values.size())};
  for (const auto& [address, value] : values) {
    words.insert(words.end(), {address, value});
  }
  static_assert(offsetof(layout::Mailbox, changes) ==
                offsetof(layout::Mailbox, request) + std::size_t{2} * kWordBytes);
  SKERRY_RETURN_IF_ERROR(Select(slot));
  Store(layout::kMailbox + offsetof(layout::Mailbox, request), words);
  return RunAlgorithm(Command::kCall, slot, image, "the parameters");
}

Result<abi::CongestionStatus> CongestionSlots::Run(Command command) {
  bus_.WriteRegister(abi::kRegCongestionCommand, static_cast<std::uint32_t>(command));
  return WaitUntilNotBusy();
}

Result<void> CongestionSlots::RunAlgorithm(Command command, std::uint32_t slot,
                                           const AlgorithmImage& image, const std::string& what) {
  SKERRY_ASSIGN_OR_RETURN(const abi::CongestionStatus status, Run(command));
  if (!status.refused()) {
    return {};
  }
  SKERRY_ASSIGN_OR_RETURN(const std::optional<std::string> fault, ReadFault(slot, image));
  if (fault) {
    return Error(ErrorCode::kProgramFault, image.description.name + " was stopped: " + *fault);
  }
  SKERRY_ASSIGN_OR_RETURN(const std::string reason, ReadRefusal());
  return Error(ErrorCode::kInvalidArgument,
               image.description.name + " refuses " + what + (reason.empty() ? "" : ": " + reason));
}

Result<std::optional<std::string>> CongestionSlots::ReadFault(std::uint32_t slot,
                                                              const AlgorithmImage& image) {
  abi::CongestionHealth health;
  SKERRY_ASSIGN_OR_RETURN(health.words[0], registers_.Read(abi::kRegCongestionHealth));
  if ((health.failed() >> slot & 1) == 0) {
    return std::nullopt;
  }
  SKERRY_RETURN_IF_ERROR(Select(slot));
  abi::CongestionFault report;
  SKERRY_ASSIGN_OR_RETURN(report.words[0], ReadAnyWord(abi::kRegCongestionFault));
  ProgramFault fault{CauseOf(report.cause())};
  SKERRY_ASSIGN_OR_RETURN(fault.pc, ReadAnyWord(abi::kRegCongestionFaultPc));
  SKERRY_ASSIGN_OR_RETURN(fault.value, ReadAnyWord(abi::kRegCongestionFaultValue));
  fault.function = image.elf.FunctionAt(fault.pc);
  std::string text = WhatAndWhere(fault);
  if (report.in_event()) {
    text += std::string(", at the ") + NameOf(report.event_type()) + " event of QP " +
            std::to_string(report.qpn());
  }
  return text;
}

Result<std::string> CongestionSlots::ReadRefusal() {
  SKERRY_ASSIGN_OR_RETURN(CoreAddress address,
                          LoadWord(layout::kMailbox + offsetof(layout::Mailbox, refusal)));
  std::string reason;
  for (std::uint32_t word = 0;
       address - abi::kCoreMemory < abi::kPageBytes && reason.size() < kMaxRefusalBytes;
       ++address) {
    if (reason.empty() || address % kWordBytes == 0) {
      SKERRY_ASSIGN_OR_RETURN(word, LoadWord(address - address % kWordBytes));
    }
    const auto letter = static_cast<unsigned char>(word >> 8 * (address % kWordBytes));
    if (letter == 0) {
      break;
    }
    reason += std::iscntrl(letter) != 0 ? ' ' : static_cast<char>(letter);
  }
  return reason;
}

Result<CongestionSlots::Values> CongestionSlots::ReadValues(const AlgorithmImage& image) {
  Values values;
  for (const auto* variables : {&image.parameters, &image.counters}) {
    for (const CoreAddress address : *variables) {
      SKERRY_ASSIGN_OR_RETURN(values[address], LoadWord(address));
    }
  }
  return values;
}

// It may hold what a dead device reads as.
Result<std::uint32_t> CongestionSlots::ReadAnyWord(std::uint32_t offset) {
  const std::uint32_t word = bus_.ReadRegister(offset);
  if (word == Bus::kNoAnswer) {
    SKERRY_RETURN_IF_ERROR(registers_.Read(abi::kRegCongestionStatus));
  }
  return word;
}

Result<std::uint32_t> CongestionSlots::LoadWord(CoreAddress address) {
  bus_.WriteRegister(abi::kRegCongestionAddress, address);
  return ReadAnyWord(abi::kRegCongestionData);
}

void CongestionSlots::Store(CoreAddress address, std::span<const std::uint32_t> words) {
  bus_.WriteRegister(abi::kRegCongestionAddress, address);
  for (const std::uint32_t word : words) {
    bus_.WriteRegister(abi::kRegCongestionData, word);
  }
}

}  // namespace skerry::internal
