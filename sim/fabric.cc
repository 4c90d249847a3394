#include "sim/fabric.h"

#include <deque>
#include <map>
#include <utility>

#include "driver/dmabuf_view.h"
#include "sim/base/picos.h"
#include "sim/platform.h"
#include "sim/runner.h"
#include "sim/setup/defaults.h"
#include "sim/setup/flaws.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using Turn = Runner::Turn;

constexpr Time kPowerUpPatience = 10ms;
// Longer than the slowest host that the options allow. A NIC that is silent fails the run sooner.
constexpr Time kRegisterPatience = 10s;
constexpr Picos kIdlePollStep = 100ns;
// A slice ends at most this long after the fabric fell idle. Finer steps would slow a busy one.
constexpr Picos kSliceStep = 1us;
constexpr std::size_t kEthernetHeaderBytes = 14;

class SimulatedBus final : public Bus {
 public:
  SimulatedBus(Runner& runner, int nic, bool wants_notes)
      : runner_(runner), nic_(nic), wants_notes_(wants_notes) {}

  std::uint32_t ReadRegister(std::uint32_t offset) override {
    Turn turn(runner_);
    std::optional<std::uint32_t> value;
    if (AwaitRoom(turn)) {
      turn->ReadRegister(nic_, offset, value);
      // The host holds on to `value`, so only its answer or the end of the run may end this wait.
      runner_.Wait(turn, Time::max(), Platform::kHostNews,
                   [&value, &turn] { return value || turn->failure(); });
    }
    return value.value_or(kNoAnswer);
  }

  void WriteRegister(std::uint32_t offset, std::uint32_t value) override {
    Turn turn(runner_);
    if (AwaitRoom(turn)) {
      turn->WriteRegister(nic_, offset, value);
      runner_.NoteActivity();
    }
  }

  Result<DeviceAddress> MapDma(std::span<const std::byte> memory, DmaAccess access) override {
    return Turn(runner_)->host(nic_).iommu().Map(memory, access);
  }

  Result<DeviceAddress> MapDmabuf(int descriptor, std::uint64_t offset, std::uint64_t length,
                                  DmaAccess access) override {
    SKERRY_ASSIGN_OR_RETURN(DmabufView view, DmabufView::Map(descriptor, offset, length, access));
    Turn turn(runner_);
    SKERRY_ASSIGN_OR_RETURN(const DeviceAddress address,
                            turn->host(nic_).iommu().Map(view.bytes, access));
    dmabufs_[address] = std::move(view);
    return address;
  }

  Result<void> UnmapDma(DeviceAddress address) override {
    Turn turn(runner_);
    SKERRY_RETURN_IF_ERROR(turn->host(nic_).iommu().Unmap(address));
    dmabufs_.erase(address);
    return {};
  }

  BusTime Now() override { return runner_.Now(); }

  bool WaitForInterrupt(BusTime deadline) override {
    Turn turn(runner_);
    return runner_.Wait(turn, deadline, Platform::kHostNews,
                        [this, &turn] { return turn->host(nic_).interrupted(); });
  }

  bool Pause(BusTime deadline) override { return runner_.WaitForMemoryChange(deadline); }

  bool wants_notes() const override { return wants_notes_; }
  void Note(const WorkNote& note) override { Turn(runner_)->files().OnWork(nic_, note); }

 private:
  bool AwaitRoom(Turn& turn) {
    return runner_.Wait(turn, runner_.After(kRegisterPatience), Platform::kHostNews, [this, &turn] {
      return turn->host(nic_).HasRoom() || turn->failure();
    }) && !turn->failure();
  }

  Runner& runner_;
  int nic_;
  bool wants_notes_;
  std::map<DeviceAddress, DmabufView> dmabufs_;  // Guarded by the turn.
};

Result<void> Require(bool condition, const char* message) {
  return condition ? Result<void>() : Error(ErrorCode::kInvalidArgument, message);
}

}  // namespace

class Fabric::Impl {
 public:
  explicit Impl(const FabricOptions& given)
      : options(given), runner(given), identities(IdentitiesOf(given)) {
    for (int nic = 0; nic < options.nics; ++nic) {
      buses.emplace_back(runner, nic, IsWatched(options));
    }
  }

  Result<void> RequireNic(int nic) const {
    return Require(nic >= 0 && nic < options.nics, "nic: the fabric has no such NIC");
  }

  FabricOptions options;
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

const FabricOptions& Fabric::options() const { return impl_->options; }

int Fabric::nics() const { return static_cast<int>(impl_->buses.size()); }

Bus& Fabric::bus(int nic) { return impl_->buses.at(nic); }

const NicIdentity& Fabric::identity(int nic) const { return impl_->identities.at(nic); }

Result<DeviceAddress> Fabric::MapForeignDma(int nic, std::shared_ptr<ForeignMemory> memory,
                                            std::uint64_t address, std::uint64_t size,
                                            DmaAccess access) {
  SKERRY_RETURN_IF_ERROR(impl_->RequireNic(nic));
  return Turn(impl_->runner)->host(nic).iommu().Map(std::move(memory), address, size, access);
}

Result<void> Fabric::PassDmaTo(int nic, std::shared_ptr<ForeignMemory> memory) {
  SKERRY_RETURN_IF_ERROR(impl_->RequireNic(nic));
  return Turn(impl_->runner)->host(nic).iommu().PassThrough(std::move(memory));
}

Result<void> Fabric::EnableMac(int nic, bool transmit, bool receive) {
  SKERRY_RETURN_IF_ERROR(impl_->RequireNic(nic));
  Turn(impl_->runner)->EnableMac(nic, transmit, receive);
  return {};
}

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

Activity Fabric::RunSlice(Time limit) {
  Runner& runner = impl_->runner;
  Turn turn(runner);
  const auto is_idle = [&turn] { return turn->failure() || turn->IsQuiet(); };
  const std::uint64_t interrupts = turn->interrupts_raised();
  runner.Wait(
      turn, runner.After(limit), Platform::kHostNews,
      [&] { return is_idle() || turn->interrupts_raised() != interrupts; }, kSliceStep);

  Activity activity{.idle = is_idle(), .failed = turn->failure().has_value()};
  if (const Time timer = Nanos(turn->NextTimer());
      activity.idle && !activity.failed && timer < Nanos(kNever)) {
    activity.next_timer = timer;
  }
  return activity;
}

bool Fabric::interrupted(int nic) const { return Turn(impl_->runner)->host(nic).interrupted(); }

Result<void> Fabric::Inject(int nic, std::span<const std::byte> frame, bool bad_fcs) {
  SKERRY_RETURN_IF_ERROR(impl_->RequireNic(nic));
  SKERRY_RETURN_IF_ERROR(Require(!frame.empty() && frame.size() <= kMaxFrameBytes,
                                 "frame must have from 1 to 65,535 bytes"));
  const Turn turn(impl_->runner);
  if (const auto& failure = turn->failure()) {
    return Error(ErrorCode::kDeviceFailure, *failure);
  }
  turn->Send(nic, frame, bad_fcs);
  impl_->runner.NoteActivity();
  return {};
}

Result<void> Fabric::SendFromOutside(int port, std::span<const std::byte> frame) {
  SKERRY_RETURN_IF_ERROR(Require(port >= 0 && port < options().outside_ports,
                                 "port: the fabric has no such outside port"));
  SKERRY_RETURN_IF_ERROR(
      Require(frame.size() >= kEthernetHeaderBytes && frame.size() <= kMaxFrameBytes,
              "frame must have from 14 to 65,535 bytes"));
  const Turn turn(impl_->runner);
  if (const auto& failure = turn->failure()) {
    return Error(ErrorCode::kDeviceFailure, *failure);
  }
  turn->Send(nics() + port, frame, /*bad_fcs=*/false);
  impl_->runner.NoteActivity();
  return {};
}

Time Fabric::outside_backlog(int port) const {
  return Nanos(Turn(impl_->runner)->outside_port(port).backlog());
}

void Fabric::ListenOutside(OutsideListener listener) {
  Turn(impl_->runner)->set_outside_listener(std::move(listener));
}

Result<void> Fabric::SetFaults(const LinkFaults& faults) {
  SKERRY_RETURN_IF_ERROR(Validate(faults));
  const Turn turn(impl_->runner);
  for (int sender = 0; sender < nics() + options().outside_ports; ++sender) {
    turn->links().set_faults(sender, faults);
  }
  return {};
}

Result<void> Fabric::SetFaults(int nic, const LinkFaults& faults) {
  SKERRY_RETURN_IF_ERROR(impl_->RequireNic(nic));
  SKERRY_RETURN_IF_ERROR(Validate(faults));
  Turn(impl_->runner)->links().set_faults(nic, faults);
  return {};
}

void Fabric::SetScript(FrameScript script) {
  Turn(impl_->runner)->links().set_script(std::move(script));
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

void Fabric::ObserveQueues(QueueObserver observer) {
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
