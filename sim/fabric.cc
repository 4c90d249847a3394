#include "sim/fabric.h"

#include <deque>
#include <utility>

#include "sim/base/picos.h"
#include "sim/link/fate.h"
#include "sim/platform.h"
#include "sim/runner.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using Turn = Runner::Turn;

constexpr Time kPowerUpPatience = 10ms;
// Longer than the slowest host that the options allow. A NIC that is silent fails the run sooner.
constexpr Time kRegisterPatience = 10s;
constexpr Picos kIdlePollStep = 100ns;

class SimulatedBus final : public Bus {
 public:
  SimulatedBus(Runner& runner, int nic) : runner_(runner), nic_(nic) {}

  std::uint32_t ReadRegister(std::uint32_t offset) override {
    Turn turn(runner_);
    std::optional<std::uint32_t> value;
    if (AwaitRoom(turn)) {
      turn->host(nic_).ReadRegister(offset, value);
      // The host holds on to `value`, so only its answer or the end of the run may end this wait.
      runner_.Wait(turn, Time::max(), Platform::kHostNews,
                   [&value, &turn] { return value || turn->failure(); });
    }
    return value.value_or(kNoAnswer);
  }

  void WriteRegister(std::uint32_t offset, std::uint32_t value) override {
    Turn turn(runner_);
    if (AwaitRoom(turn)) {
      turn->host(nic_).WriteRegister(offset, value);
      runner_.NoteActivity();
    }
  }

  Result<DeviceAddress> MapDma(std::span<const std::byte> memory, DmaAccess access) override {
    return Turn(runner_)->host(nic_).iommu().Map(memory, access);
  }

  Result<void> UnmapDma(DeviceAddress address) override {
    return Turn(runner_)->host(nic_).iommu().Unmap(address);
  }

  BusTime Now() override { return runner_.Now(); }

  bool WaitForInterrupt(BusTime deadline) override {
    Turn turn(runner_);
    return runner_.Wait(turn, deadline, Platform::kHostNews,
                        [this, &turn] { return turn->host(nic_).interrupted(); });
  }

  bool Pause(BusTime deadline) override { return runner_.WaitForMemoryChange(deadline); }

 private:
  bool AwaitRoom(Turn& turn) {
    return runner_.Wait(turn, runner_.After(kRegisterPatience), Platform::kHostNews, [this, &turn] {
      return turn->host(nic_).HasRoom() || turn->failure();
    }) && !turn->failure();
  }

  Runner& runner_;
  int nic_;
};

Result<void> Require(bool condition, const char* message) {
  return condition ? Result<void>() : Error(ErrorCode::kInvalidArgument, message);
}

bool IsLatency(Time latency) { return latency >= 2 * kLookahead && latency <= 1ms; }

Result<void> Validate(const FabricOptions& options) {
  const PcieOptions& pcie = options.pcie;
  for (const Result<void>& check : {
           Require(options.nics == 1 || options.nics == Link::kEnds, "nics must be 1 or 2"),
           Require(pcie.gbps >= 0.1 && pcie.gbps <= 10'000, "pcie.gbps must be from 0.1 to 10,000"),
           Require(IsLatency(pcie.register_latency),
                   "pcie.register_latency must be from 20 ns to 1 ms"),
           Require(IsLatency(pcie.read_latency), "pcie.read_latency must be from 20 ns to 1 ms"),
           Require(IsLatency(pcie.write_latency), "pcie.write_latency must be from 20 ns to 1 ms"),
           Require(pcie.max_reads > 0, "pcie.max_reads must be at least 1"),
           Require(pcie.max_writes > 0, "pcie.max_writes must be at least 1"),
           Require(options.wave.start >= 0ns, "wave.start must not be negative"),
           Require(options.pcap_path.empty() || options.pcap_path != options.wave.path,
                   "the capture and the waveform need different files"),
       }) {
    SKERRY_RETURN_IF_ERROR(check);
  }
  return Validate(options.faults);
}

NicIdentity IdentityOf(int nic) {
  const auto number = static_cast<std::uint8_t>(nic + 1);
  return {.name = "skerry" + std::to_string(nic),
          .mac = {0x02, 'S', 'K', 0, 0, number},
          .ip = {127, 77, 0, number}};
}

}  // namespace

class Fabric::Impl {
 public:
  explicit Impl(const FabricOptions& options) : runner(options) {
    for (int nic = 0; nic < options.nics; ++nic) {
      identities.push_back(IdentityOf(nic));
      buses.emplace_back(runner, nic);
    }
  }

  Runner runner;
  std::vector<NicIdentity> identities;
  std::deque<SimulatedBus> buses;
};

Result<std::unique_ptr<Fabric>> Fabric::Create(const FabricOptions& options) {
  SKERRY_RETURN_IF_ERROR(Validate(options));
  auto impl = std::make_unique<Impl>(options);
  SKERRY_RETURN_IF_ERROR(impl->runner.Build(options, impl->identities));
  std::unique_ptr<Fabric> fabric(new Fabric(std::move(impl)));
  if (!fabric->RunUntilIdle(kPowerUpPatience)) {
    SKERRY_RETURN_IF_ERROR(fabric->Finish());
    return Error(ErrorCode::kDeviceFailure, "the NICs were still busy 10 ms after reset");
  }
  return fabric;
}

Fabric::Fabric(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Fabric::~Fabric() = default;

int Fabric::nics() const { return static_cast<int>(impl_->buses.size()); }

Bus& Fabric::bus(int nic) { return impl_->buses.at(nic); }

const NicIdentity& Fabric::identity(int nic) const { return impl_->identities.at(nic); }

Time Fabric::Now() const { return impl_->runner.Now(); }

void Fabric::RunFor(Time duration) {
  Runner& runner = impl_->runner;
  Turn turn(runner);
  runner.Wait(turn, runner.After(duration), Platform::kNoNews, [] { return false; });
}

bool Fabric::RunUntil(const std::function<bool()>& done, Time timeout) {
  Runner& runner = impl_->runner;
  Turn turn(runner);
  return runner.Wait(turn, runner.After(timeout),
                     Platform::kMemoryChanged | Platform::kHostNews | Platform::kFrameSent, done);
}

bool Fabric::RunUntilIdle(Time timeout) {
  Runner& runner = impl_->runner;
  Turn turn(runner);
  return runner.Wait(
      turn, runner.After(timeout), Platform::kNoNews,
      [&turn] { return !turn->failure() && turn->IsQuiet(); }, kIdlePollStep);
}

Result<void> Fabric::Inject(int nic, std::span<const std::byte> frame, bool bad_fcs) {
  SKERRY_RETURN_IF_ERROR(Require(nic >= 0 && nic < nics(), "nic: the fabric has no such NIC"));
  SKERRY_RETURN_IF_ERROR(Require(!frame.empty() && frame.size() <= kMaxFrameBytes,
                                 "frame must have from 1 to 65,535 bytes"));
  const Turn turn(impl_->runner);
  if (const auto& failure = turn->failure()) {
    return Error(ErrorCode::kDeviceFailure, *failure);
  }
  turn->link().Inject(nic, frame, bad_fcs);
  impl_->runner.NoteActivity();
  return {};
}

Result<void> Fabric::SetFaults(const LinkFaults& faults) {
  SKERRY_RETURN_IF_ERROR(Validate(faults));
  Turn(impl_->runner)->link().set_faults(faults);
  return {};
}

void Fabric::SetScript(FrameScript script) {
  Turn(impl_->runner)->link().set_script(std::move(script));
}

void Fabric::ObserveFrames(FrameObserver observer) {
  if (observer) {
    Turn(impl_->runner)->Observe(std::move(observer));
  }
}

void Fabric::ObserveDma(DmaObserver observer) {
  if (observer) {
    Turn(impl_->runner)->Observe(std::move(observer));
  }
}

std::vector<DmaEvent> Fabric::dma_faults() const { return Turn(impl_->runner)->dma_faults(); }

Statistics Fabric::statistics() const { return Turn(impl_->runner)->statistics(); }

Result<void> Fabric::Finish() {
  const Turn turn(impl_->runner);
  Result<void> closed = turn->CloseFiles();
  if (const auto& failure = turn->failure()) {
    return Error(ErrorCode::kDeviceFailure, *failure);
  }
  return closed;
}

}  // namespace skerry::sim
