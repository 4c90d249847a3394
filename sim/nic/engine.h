#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "sim/nic/pins.h"

class VerilatedContext;
class Vskerry_nic;

namespace skerry::sim {

// Made by rtl_name.bzl.
extern const char* const kRtlName;

// The Verilated RTL.
class Engine {
 public:
  // Registers and RAMs start with random values if there is a seed, and otherwise with zeros.
  // Without a context to share, the engine makes its own.
  Engine(const std::string& name, std::optional<std::uint64_t> power_up_seed,
         VerilatedContext* shared_context);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // The two halves of a cycle.
  void LowerClock(const Inputs& in);
  void RaiseClock(Outputs& out);

  // Whether an assertion has failed, and Verilator's account of it.
  bool failed() const;
  std::string failure() const;

 private:
  void Evaluate();

  std::unique_ptr<VerilatedContext> own_context_;
  VerilatedContext& context_;
  std::unique_ptr<Vskerry_nic> model_;
  std::string printed_;
};

}  // namespace skerry::sim
