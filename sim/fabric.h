#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "driver/bus.h"
#include "driver/result.h"
#include "sim/events.h"
#include "sim/foreign_memory.h"
#include "sim/identity.h"
#include "sim/options.h"
#include "sim/statistics.h"

namespace skerry::sim {

// Where a fabric stands.
struct Activity {
  // Nothing will happen before `next_timer`, unless software acts. Also true once it has failed.
  bool idle = false;
  std::optional<Time> next_timer{};  // Only while idle. None: no timer is running.
  bool failed = false;               // See FabricOptions::on_failure.
};

// Simulated NICs, each with a host, and the links between them. Time passes only inside the Run
// calls and the waits of a bus. Every call is thread-safe; with one thread, a run is a pure
// function of the options and the calls. A process may hold several fabrics.
class Fabric {
 public:
  // Powers the NICs up and waits until they are idle. Fails with kInvalidArgument for a bad option,
  // and with kIo when one of its files cannot be created.
  static Result<std::unique_ptr<Fabric>> Create(const FabricOptions& options = {});

  Fabric(const Fabric&) = delete;
  Fabric& operator=(const Fabric&) = delete;
  ~Fabric();

  const FabricOptions& options() const;
  int nics() const;
  // Valid as long as the fabric. Both throw std::out_of_range for a NIC that does not exist.
  Bus& bus(int nic);
  const NicIdentity& identity(int nic) const;

  // Bus::MapDma for `size` bytes at `address` in `memory`. Bus::UnmapDma ends the mapping, and no
  // call to `memory` comes of it afterwards.
  Result<DeviceAddress> MapForeignDma(int nic, std::shared_ptr<ForeignMemory> memory,
                                      std::uint64_t address, std::uint64_t size, DmaAccess access);

  // For a host with an IOMMU of its own: all of the NIC's DMA goes to `memory`, at the addresses
  // that the NIC gave. Fails with kInvalidArgument if anything is mapped, and nothing can be
  // afterwards.
  Result<void> PassDmaTo(int nic, std::shared_ptr<ForeignMemory> memory);

  // A MAC's enable bits, both on at first. Frames that it does not send are not captured either.
  Result<void> EnableMac(int nic, bool transmit, bool receive);

  Time Now() const;
  void RunFor(Time duration);
  // Tries `done` now, and after every frame, DMA write and interrupt. False if time ran out.
  bool RunUntil(const std::function<bool()>& done, Time timeout);
  // Runs until nothing is in flight and every NIC is idle, though its timers may be running. False
  // if time ran out.
  bool RunUntilIdle(Time timeout);
  // For an event loop: runs until the fabric is idle, an interrupt rises or `limit` has passed. It
  // never jumps over idle time; RunFor does that, at the pace that the caller chooses.
  Activity RunSlice(Time limit);
  // The level of a NIC's interrupt line at its host. Throws as `bus` does.
  bool interrupted(int nic) const;

  // Queues a frame of 1 to 65,535 bytes, without FCS, for a NIC's receiver. It arrives as it is, at
  // line rate after those injected before it. It is captured and observed, but spared every fault.
  Result<void> Inject(int nic, std::span<const std::byte> frame, bool bad_fcs = false);

  // Queues a frame of 14 to 65,535 bytes, without FCS, at an outside port. It is padded, and goes
  // to the switch at line rate as a NIC's frame does: captured, observed and open to faults.
  Result<void> SendFromOutside(int port, std::span<const std::byte> frame);
  // How long the port needs for the frames that it has been given. Its queue has no limit, so a
  // fast sender waits for this to fall. Throws std::out_of_range for a port that does not exist.
  Time outside_backlog(int port) const;
  // Hears the frames that the switch sends to outside ports. It replaces any earlier listener.
  void ListenOutside(OutsideListener listener);

  // For the frames that every NIC and outside port sends, or one NIC.
  Result<void> SetFaults(const LinkFaults& faults);
  Result<void> SetFaults(int nic, const LinkFaults& faults);
  // The script sees each frame that is sent with the fate drawn for it, and may change that
  // fate. It replaces any earlier script; null removes it.
  void SetScript(FrameScript script);
  // Observers add up, and stay for the fabric's life.
  void ObserveFrames(FrameObserver observer);
  void ObserveDma(DmaObserver observer);
  void ObserveQueues(QueueObserver observer);

  // The first 64 accesses of each NIC whose outcome was not kOk.
  std::vector<DmaEvent> dma_faults() const;
  Statistics statistics() const;

  // Completes the files and the probes, as destruction does, and reports what went wrong: a
  // failure of the run (kDeviceFailure) or of a file (kIo). The fabric runs on, unrecorded.
  Result<void> Finish();

 private:
  class Impl;
  explicit Fabric(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace skerry::sim
