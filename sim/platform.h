#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <systemc>
#include <vector>

#include "driver/result.h"
#include "sim/base/picos.h"
#include "sim/events.h"
#include "sim/host/host.h"
#include "sim/identity.h"
#include "sim/link/link.h"
#include "sim/link/outside_port.h"
#include "sim/link/switch.h"
#include "sim/nic/nic.h"
#include "sim/options.h"
#include "sim/recording/file.h"
#include "sim/run_files.h"
#include "sim/setup/topology.h"
#include "sim/statistics.h"

namespace skerry::sim {

// What stands in for the hosts' memory in a replay.
struct Playback {
  std::shared_ptr<const recording::File> file{};
  // As Host::DmaHook.
  std::function<void(int nic, DeviceAddress, std::span<std::byte>, DmaEvent::Outcome&)>
      answer_dma{};
};

// The modules of a fabric, wired up, and what records them. It lives in the scope of one Kernel.
class Platform {
 public:
  // What may end a run before its time.
  enum News : unsigned { kNoNews = 0, kMemoryChanged = 1, kHostNews = 2, kFrameSent = 4 };

  static Result<std::unique_ptr<Platform>> Create(const FabricOptions& options,
                                                  const std::vector<NicIdentity>& identities,
                                                  const Playback& playback);

  Platform(const Platform&) = delete;
  Platform& operator=(const Platform&) = delete;
  ~Platform();

  Host& host(int nic) { return nodes_.at(nic)->host; }
  Links& links() { return links_; }
  OutsidePort& outside_port(int port) { return *outside_ports_.at(port); }
  void set_outside_listener(OutsideListener listener);
  RunFiles& files() { return *files_; }

  // What enters from outside goes through these, so that it is recorded. The first two are as
  // Host's.
  void WriteRegister(int nic, std::uint32_t offset, std::uint32_t value);
  void ReadRegister(int nic, std::uint32_t offset, std::optional<std::uint32_t>& value);
  // Into a NIC's receiver, or from an outside port.
  void Send(int station, std::span<const std::byte> frame, bool bad_fcs);
  void EnableMac(int nic, bool transmit, bool receive);

  // Runs up to `time`, or until there is news of a wanted kind or a failure.
  void RunTo(Picos time, unsigned wanted);
  bool running() const { return running_; }

  // Whether nothing will happen before NextTimer, unless software acts.
  bool IsQuiet() const;
  Picos NextTimer() const;

  std::uint64_t interrupts_raised() const;
  std::uint64_t dma_writes() const { return dma_writes_; }
  const std::optional<std::string>& failure() const { return failure_; }
  const std::vector<DmaEvent>& dma_faults() const { return dma_faults_; }
  Statistics statistics() const;

  void Observe(FrameObserver observer) { frame_observers_.push_back(std::move(observer)); }
  void Observe(DmaObserver observer) { dma_observers_.push_back(std::move(observer)); }
  void Observe(QueueObserver observer) { queue_observers_.push_back(std::move(observer)); }

  // Reports the same error each time.
  Result<void> CloseFiles();

 private:
  struct Node {
    Node(const std::string& name, NicOptions nic_options, Host::Options host_options);

    Nic nic;
    Host host;
    sc_core::sc_signal<bool> interrupt;
    std::uint64_t dma_faults = 0;
  };

  Platform(const FabricOptions& options, const std::vector<NicIdentity>& identities,
           std::unique_ptr<RunFiles> files);

  void AddNode(const FabricOptions& options, const NicIdentity& identity, const Playback& playback);
  Host::DmaHook DmaHookOf(int nic, const Playback& playback);
  void AddOutsidePort(const FabricOptions& options);
  void AddSwitches(const FabricOptions& options, const Topology& topology);
  void OnFrame(const Frame& frame, const Fate& fate);
  void OnDma(int nic, DmaEvent event);
  void OnFailure(int nic, const std::string& message);
  void Announce(News news);
  void Pause();

  std::unique_ptr<RunFiles> files_;
  Links links_;
  std::unique_ptr<Switches> switches_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<std::unique_ptr<OutsidePort>> outside_ports_;
  // Shared, so that a listener may replace itself.
  std::shared_ptr<const OutsideListener> outside_listener_;

  bool running_ = false;
  Picos happened_before_{0};  // Beyond the kernel's time, if a pause came after that time's events.
  unsigned wanted_ = kNoNews;
  std::optional<std::string> failure_;
  std::uint64_t dma_writes_ = 0;
  std::vector<DmaEvent> dma_faults_;
  // Lists, because an observer may add another while it runs.
  std::list<FrameObserver> frame_observers_;
  std::list<DmaObserver> dma_observers_;
  std::list<QueueObserver> queue_observers_;
};

}  // namespace skerry::sim
