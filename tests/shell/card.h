#pragma once

#include <verilated.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "driver/bus.h"
#include "tests/shell/shell_models.h"

namespace skerry::shell {

using Picos = std::chrono::duration<std::int64_t, std::pico>;

inline constexpr Picos kAxisPeriod{4000};

// The control port's clock. By default it is the shell's: half as fast, and in phase.
struct AxilClock {
  Picos period{8000};
  Picos phase{0};
};

// The wrapper with a small engine in it, between models of the shell, as a driver sees it. It
// powers up with random state and with the box in reset. For one thread.
class Card final : public Bus {
 public:
  explicit Card(const AxilClock& clock = {});
  ~Card() override;

  std::uint32_t ReadRegister(std::uint32_t offset) override;
  void WriteRegister(std::uint32_t offset, std::uint32_t value) override;
  Result<DeviceAddress> MapDma(std::span<const std::byte> memory, DmaAccess access) override;
  Result<void> UnmapDma(DeviceAddress address) override;
  BusTime Now() override { return std::chrono::duration_cast<BusTime>(now_); }
  bool WaitForInterrupt(BusTime deadline) override { return Pause(deadline); }
  bool Pause(BusTime deadline) override;

  // From now on, time passes for both together.
  void CableTo(Card& peer);
  // Throws if that takes long.
  void RunUntil(const std::function<bool()>& done);
  void RunFor(Picos duration);
  // The shell's pulse of one cycle on mod_rstn[0].
  void PulseUserReset();
  bool reset_done() const { return pins_->mod_rst_done == 0xFFFF; }

  Stalls& stalls() { return stalls_; }
  const Crossbar& crossbar() const { return crossbar_; }
  const Bridge& bridge() const { return bridge_; }
  const Adapter& adapter() const { return adapter_; }

 private:
  void Step();
  void NextEdge();
  void Evaluate();

  VerilatedContext context_;
  std::unique_ptr<Vskerry_box> pins_;
  Picos axil_period_;
  Picos now_{0};
  Picos axis_edge_{0};
  Picos axil_edge_;
  Card* peer_ = nullptr;
  Stalls stalls_;
  Crossbar crossbar_;
  Bridge bridge_;
  Adapter adapter_;
};

}  // namespace skerry::shell
