#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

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

  // Before the run: leaves out all but these scopes and signals below `nic`, and its pins.
  void Select(const std::string& nic, const std::vector<std::string>& scopes);

  // Completes the file. One with an end reaches that or `now`, though the NICs fell idle before.
  // Fails with kIo if it could not be written whole.
  Result<void> Close(Time now = Time{0});

  // When recording reached WaveOptions::max_cycles, if it did.
  std::optional<Time> cut_at() const { return cut_at_; }

  // The rest is for the NIC. Verilator traces to one file only from one context.
  VerilatedContext& context() { return *context_; }
  // Whether cycles from `from` to `to` may have to be shown.
  bool Wants(Picos from, Picos to) const {
    return !closed_ && !cut_at_ && Nanos(to) >= options_.start && Nanos(from) <= end_;
  }
  // Precedes each change of a traced model. Times never decrease.
  void WillChange(Picos time);

 private:
  explicit Waveform(WaveOptions options);

  void Dump(Time time);
  void DumpChanges();

  WaveOptions options_;
  Time end_;
  std::vector<std::pair<int, std::string>> selection_;  // Depths and scopes.
  std::unique_ptr<VerilatedContext> context_;
  std::unique_ptr<VerilatedFstC> file_;
  std::optional<Time> changed_at_;  // Not yet dumped, as other NICs may change at the same time.
  Time dumped_at_{0};
  std::uint64_t dumps_ = 0;
  bool ended_ = false;
  std::optional<Time> cut_at_;
  bool closed_ = false;
};

}  // namespace skerry::sim
