#include "tests/shell/card.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace skerry::shell {
namespace {

using namespace std::chrono_literals;

constexpr Picos kPatience = 100us;
constexpr int kRandomState = 2;
constexpr int kResetCycles = 8;

}  // namespace

Card::Card(const AxilClock& clock) : axil_period_(clock.period), axil_edge_(clock.phase) {
  context_.threads(1);
  context_.fatalOnError(false);
  context_.randReset(kRandomState);
  context_.randSeed(
      1 + static_cast<int>(cosim::SeedFromEnvironment() % std::numeric_limits<int>::max()));
  context_.assertOn(false);
  Verilated::threadContextp(&context_);
  pins_ = std::make_unique<Vskerry_box>(&context_);
  pins_->internal_box_rstn = 0;
  pins_->mod_rstn = 0xFFFF;
  crossbar_.Drive(*pins_, stalls_);
  bridge_.Drive(*pins_, stalls_);
  adapter_.Drive(*pins_, stalls_);
  for (int edge = 0; edge <= 2 * kResetCycles; ++edge) {
    pins_->axis_aclk = pins_->axil_aclk = edge % 2;
    Evaluate();
  }
  context_.assertOn(true);
}

Card::~Card() {
  if (peer_ != nullptr) {
    peer_->peer_ = nullptr;
    peer_->adapter_.CableTo(nullptr);
  }
  Verilated::threadContextp(&context_);
  pins_.reset();
  Verilated::threadContextp(Verilated::defaultContextp());
}

std::uint32_t Card::ReadRegister(std::uint32_t offset) {
  std::optional<std::uint32_t> answer;
  crossbar_.Ask(offset);
  RunUntil([&] { return (answer = crossbar_.TakeAnswer()).has_value(); });
  return answer.value_or(kNoAnswer);
}

void Card::WriteRegister(std::uint32_t offset, std::uint32_t value) {
  crossbar_.Write(offset, value);
}

Result<DeviceAddress> Card::MapDma(std::span<const std::byte> memory, DmaAccess /*access*/) {
  return bridge_.Map(memory);
}

Result<void> Card::UnmapDma(DeviceAddress address) {
  bridge_.Unmap(address);
  return {};
}

bool Card::Pause(BusTime deadline) {
  RunFor(40ns);
  return Now() < deadline;
}

void Card::CableTo(Card& peer) {
  peer_ = &peer;
  peer.peer_ = this;
  adapter_.CableTo(&peer.adapter_);
  peer.adapter_.CableTo(&adapter_);
}

void Card::RunUntil(const std::function<bool()>& done) {
  const Picos deadline = now_ + kPatience;
  while (!done()) {
    if (now_ > deadline) {
      throw std::runtime_error("the card keeps a test waiting");
    }
    Step();
  }
}

void Card::RunFor(Picos duration) {
  for (const Picos end = now_ + duration; now_ < end;) {
    Step();
  }
}

void Card::PulseUserReset() {
  pins_->mod_rstn = 0xFFFE;
  Evaluate();
  RunUntil([this, edge = axil_edge_] { return axil_edge_ != edge; });
  pins_->mod_rstn = 0xFFFF;
  Evaluate();
}

void Card::Step() {
  NextEdge();
  while (peer_ != nullptr && peer_->now_ < now_) {
    peer_->NextEdge();
  }
}

// Nothing happens on a falling edge, so each clock falls as soon as it has risen.
void Card::NextEdge() {
  now_ = std::min(axis_edge_, axil_edge_);
  const bool axis = now_ == axis_edge_;
  const bool axil = now_ == axil_edge_;
  if (axis) {
    bridge_.Sample(*pins_);
    adapter_.Sample(*pins_);
  }
  if (axil) {
    crossbar_.Sample(*pins_);
  }
  pins_->axis_aclk = axis;
  pins_->axil_aclk = axil;
  Evaluate();

  if (axis) {
    bridge_.Drive(*pins_, stalls_);
    adapter_.Drive(*pins_, stalls_);
    axis_edge_ += kAxisPeriod;
  }
  if (axil) {
    crossbar_.Drive(*pins_, stalls_);
    pins_->internal_box_rstn = now_ >= kResetCycles * axil_period_;
    axil_edge_ += axil_period_;
  }
  pins_->axis_aclk = pins_->axil_aclk = 0;
  Evaluate();
}

void Card::Evaluate() {
  Verilated::threadContextp(&context_);
  pins_->eval();
  if (context_.gotError()) {
    throw std::runtime_error("an RTL assertion failed: see above");
  }
}

}  // namespace skerry::shell
