#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "driver/bus.h"
#include "hw/abi/abi.h"
#include "sim/nic/pins.h"
#include "sim/timeline/address_space.h"
#include "sim/timeline/records.h"

namespace skerry::sim::timeline {

// Learns one NIC's queues from its commands, and takes each transaction to the queue that it is
// for.
class NicTracer {
 public:
  NicTracer(int nic, Listener& listener);
  NicTracer(const NicTracer&) = delete;
  NicTracer& operator=(const NicTracer&) = delete;
  ~NicTracer();

  void OnNote(const WorkNote& note);
  void OnRegisterWrite(Time time, std::uint32_t offset, std::uint32_t value);
  void OnRegisterRead(Time time, std::uint32_t offset, std::uint32_t value);
  void OnLineRead(DeviceAddress address, const Beat& data, Interval when);
  void OnLineWritten(DeviceAddress address, const DataBeat& beat);
  void OnBurstEnd(Burst burst);

  // Fills in what the NIC knows of its frame.
  void OnSending(FrameRecord& frame);
  // Its frame has reached `nic` unharmed.
  void OnDelivered(const FrameRecord& frame, int nic, Time arrived);
  // An unharmed frame has reached this NIC. False if it is for another.
  bool OnArrived(const FrameRecord& frame, Interval when);

  void Finish(Time end) { RemoveAll(Request::Ending::kUnfinished, end); }

 private:
  struct Qp;
  struct Push {
    std::uint32_t page = 0;
    std::uint32_t doorbell = 0;
    Beat unit{};
    std::size_t bytes = 0;
  };
  // The peer's QP number and address, and the UDP port that tells a connection's packets.
  using Route = std::tuple<std::uint32_t, std::uint64_t, std::uint32_t>;

  template <typename Layout>
  Layout Argument(std::size_t offset = 0) const;
  Qp* FindByIndex(std::uint32_t index) const;
  Qp* Find(std::uint32_t qpn) const;
  void OnDoorbell(Time time, std::uint32_t page, abi::Doorbell kind, abi::DoorbellWord word);
  void AddCompletionRing();
  void EndCommand(Time time, bool succeeded);
  void Modify(Time time);
  void Remove(std::uint32_t index, Request::Ending ending, Time time);
  void RemoveAll(Request::Ending ending, Time time);
  void Complete(const abi::Completion& entry, Interval when);

  int nic_;
  Listener& listener_;
  std::uint64_t mac_ = 0;
  abi::RawTarget raw_target_;
  Push push_;
  std::array<std::uint32_t, abi::kRegCommandArgumentsWords> arguments_{};
  std::optional<abi::Command> command_;  // Until software has read its result.
  AddressSpace memory_;
  std::map<std::uint32_t, std::unique_ptr<Qp>> qps_;  // By index; none that is in reset.
  std::map<Route, Qp*> routes_;
  std::unordered_map<std::uint32_t, DeviceAddress> completion_rings_;
  // Completions that have been written and not yet answered, each with the number of its write.
  std::deque<std::pair<std::uint64_t, abi::Completion>> landing_;
  std::uint64_t writes_sent_ = 0;
  std::uint64_t writes_ended_ = 0;
};

}  // namespace skerry::sim::timeline
