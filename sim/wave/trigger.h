#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sim/options.h"
#include "sim/probe.h"
#include "sim/statistics.h"
#include "sim/timeline/packet.h"
#include "sim/wave/host_watcher.h"

namespace skerry::sim {

// Whether a waveform with these options shows the NIC.
bool Shows(const WaveOptions& wave, const std::string& nic);

// Looks for the first moment that a WaveTrigger describes.
class TriggerProbe final : public Probe {
 public:
  TriggerProbe(WaveOptions wave, const WaveTrigger& trigger)
      : wave_(std::move(wave)), trigger_(trigger) {}

  void OnStart(std::span<const NicIdentity> nics, int outside_ports) override;
  void OnCycle(int nic, Time time, const Inputs& in, const Outputs& out) override;
  void OnFrame(const Frame& frame, const Fate& fate) override;
  void OnWork(int nic, Time time, const WorkNote& note) override;
  // In the NIC's last cycle.
  void OnFailure(int nic);

  std::optional<TriggerHit> hit() const { return hit_ ? hit_ : posted_; }
  // Whether the rest of the run can change neither the hit nor its window.
  bool IsSettled(Time now) const;
  // The options that record the window around `hit`.
  WaveOptions WindowAround(const TriggerHit& hit) const;

 private:
  struct Nic {
    bool shown = false;
    std::uint64_t mac = 0;
    Time last_cycle{0};
    HostWatcher host{};
  };

  // The packets to one QP, which is named by its port's MAC address and its number.
  using FlowKey = std::pair<std::uint64_t, std::uint32_t>;
  struct Flow {
    // False if the request has been sent before.
    bool Advance(const timeline::Packet& request);

    std::uint32_t sender_qp = 0;
    std::uint32_t mtu = 1;
    std::optional<std::uint32_t> highest_psn{};
  };

  bool Watches(int nic, Time time) const;
  void Fire(int nic, Time time, std::string what);
  void Connect(const Nic& nic, const HostWatcher::Modification& modified);
  void LookForErrors(int nic, Time time, const Inputs& in, const HostWatcher::News& news);
  bool Matches(const timeline::Packet& packet);

  const WaveOptions wave_;
  const WaveTrigger trigger_;
  std::vector<Nic> nics_;
  std::map<FlowKey, Flow> flows_;
  std::optional<TriggerHit> posted_;         // Of a work request that has yet to be fetched,
  std::optional<DeviceAddress> descriptor_;  // from here.
  std::optional<TriggerHit> hit_;
};

}  // namespace skerry::sim
