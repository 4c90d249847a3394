#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "driver/result.h"
#include "sim/base/picos.h"
#include "sim/options.h"

class VerilatedContext;
class VerilatedFstC;

namespace skerry::sim {

// One FST file for the NICs that name it in their options. It outlives them, and is closed before
// they are destroyed.
class Waveform {
 public:
  // Fails with kIo if the file cannot be created.
  static Result<std::unique_ptr<Waveform>> Create(const WaveOptions& options);

  Waveform(const Waveform&) = delete;
  Waveform& operator=(const Waveform&) = delete;
  ~Waveform();

  // Completes the file. Fails with kIo if it could not be written whole.
  Result<void> Close();

  // When recording reached WaveOptions::max_cycles, if it did.
  std::optional<Time> cut_at() const { return cut_at_; }

  // The rest is for the NIC. Verilator traces to one file only from one context.
  VerilatedContext& context() { return *context_; }
  bool wanted() const { return !closed_ && !cut_at_; }
  // Precedes each change of a traced model. Times never decrease.
  void WillChange(Picos time);

 private:
  explicit Waveform(WaveOptions options);

  void Dump();

  WaveOptions options_;
  std::unique_ptr<VerilatedContext> context_;
  std::unique_ptr<VerilatedFstC> file_;
  std::optional<Time> changed_at_;  // Not yet dumped, as other NICs may change at the same time.
  std::uint64_t dumps_ = 0;
  std::optional<Time> cut_at_;
  bool closed_ = false;
};

}  // namespace skerry::sim
