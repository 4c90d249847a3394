#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "driver/skerry.h"
#include "sim/fabric.h"
#include "sw/cli/base/fabric_flags.h"

namespace skerry::cli {

// A simulated NIC, opened through the driver.
struct Node {
  std::string name;
  Device device;
  ProtectionDomain domain;
};

// A fabric with its NICs open: what every command starts from.
class Testbed {
 public:
  static Result<std::unique_ptr<Testbed>> Create(FabricPlan plan);

  // Creates one, runs `work` on it and finishes it.
  static Result<void> Run(const FabricPlan& plan,
                          const std::function<Result<void>(Testbed&)>& work);

  Testbed(const Testbed&) = delete;
  Testbed& operator=(const Testbed&) = delete;

  const FabricPlan& options() const { return plan_; }
  sim::Fabric& fabric() { return *fabric_; }
  Node& node(int index) { return nodes_.at(index); }

  // For a connection between the first two NICs: lowers the MTU to their ports', and lengthens the
  // time-out if their path is too slow for it.
  ConnectionOptions Fit(ConnectionOptions connection) const;

  // Memory that the peer may read and write. Its address on the wire is the same in every run.
  Result<MemoryRegion> Allocate(Node& node, std::size_t size);

  // Lets time pass until `done`. Fails on a stop signal, and when nothing comes of waiting.
  Result<void> Await(const std::function<bool()>& done);
  // The next completion, whatever its status.
  Result<Completion> AwaitCompletion(CompletionQueue& completions);
  // The same, but an error completion is a failure.
  Result<Completion> AwaitSuccess(CompletionQueue& completions);
  // Puts an error completion into words.
  Result<void> CheckSuccess(const Completion& completion) const;

  // See FinishFabric.
  Result<void> Finish(const Result<void>& outcome);

 private:
  explicit Testbed(FabricPlan plan) : plan_(std::move(plan)) {}

  Result<void> OpenNodes();
  sim::Time RoundTrip() const;

  FabricPlan plan_;
  std::unique_ptr<sim::Fabric> fabric_;
  std::vector<Node> nodes_;
  std::uint64_t next_address_ = 0x1'0000'0000;
};

// Bytes that look random and depend only on `key`.
void FillWithPattern(std::span<std::byte> bytes, std::uint64_t key);

}  // namespace skerry::cli
