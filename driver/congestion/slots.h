#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "driver/bus.h"
#include "driver/congestion.h"
#include "driver/congestion/image.h"
#include "driver/internal/registers.h"
#include "sw/firmware/congestion/layout.h"

namespace skerry::internal {

// The congestion core's slots, as its registers reach them. The caller checks slots and ranges, and
// holds the device's lock.
class CongestionSlots {
 public:
  // Of an algorithm's variables.
  using Values = std::map<CoreAddress, std::uint32_t>;

  CongestionSlots(Bus& bus, Registers& registers, std::chrono::nanoseconds command_timeout)
      : bus_(bus), registers_(registers), command_timeout_(command_timeout) {}

  const std::map<std::uint32_t, AlgorithmImage>& loaded() const { return loaded_; }

  // If it does not start, what ran there before runs on, with its parameters and counters.
  Result<void> Load(std::uint32_t slot, AlgorithmImage image);
  Result<void> Unload(std::uint32_t slot);

  Result<Algorithm> Describe(std::uint32_t slot);
  Result<std::optional<std::string>> FaultOf(std::uint32_t slot);
  Result<void> SetParameters(std::uint32_t slot, const Values& values);
  Result<void> ClearCounters(std::uint32_t slot);

 private:
  Result<void> Select(std::uint32_t slot);
  Result<abi::CongestionStatus> WaitUntilNotBusy();
  // Stops the slot, and starts the image there with `values` instead of its own.
  Result<void> Install(std::uint32_t slot, const AlgorithmImage& image, const Values& values);
  Result<void> Call(std::uint32_t slot, congestion_runtime::Request request, const Values& values);

  // These are about the selected slot.
  Result<abi::CongestionStatus> Run(abi::CongestionCommand command);
  // Fails with the algorithm's reason or its fault. `what` is what it would refuse.
  Result<void> RunAlgorithm(abi::CongestionCommand command, std::uint32_t slot,
                            const AlgorithmImage& image, const std::string& what);
  Result<std::optional<std::string>> ReadFault(std::uint32_t slot, const AlgorithmImage& image);
  Result<std::string> ReadRefusal();
  Result<Values> ReadValues(const AlgorithmImage& image);
  Result<std::uint32_t> ReadAnyWord(std::uint32_t offset);
  Result<std::uint32_t> LoadWord(CoreAddress address);
  void Store(CoreAddress address, std::span<const std::uint32_t> words);

  Bus& bus_;
  Registers& registers_;
  const std::chrono::nanoseconds command_timeout_;
  std::map<std::uint32_t, AlgorithmImage> loaded_;
};

}  // namespace skerry::internal
