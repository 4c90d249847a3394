#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>

#include "sim/nic/pins.h"
#include "sim/timeline/records.h"

namespace skerry::sim::timeline {

// Turns the handshakes on one NIC's pins into transactions.
class PinDecoder {
 public:
  class Client {
   public:
    virtual void OnRegisterWrite(Time time, std::uint32_t offset, std::uint32_t value) = 0;
    virtual void OnRegisterRead(Time time, std::uint32_t offset, std::uint32_t value) = 0;
    // `when` runs from the burst's address to this line.
    virtual void OnLineRead(DeviceAddress address, const Beat& data, Interval when) = 0;
    virtual void OnLineWritten(DeviceAddress address, const DataBeat& beat) = 0;
    // Without its NIC and purpose. Writes end in the order of their lines.
    virtual void OnBurstEnd(Burst burst) = 0;
    virtual void OnFrameArrived(std::span<const std::byte> head, std::size_t bytes, bool bad_fcs,
                                Interval when) = 0;

   protected:
    ~Client() = default;
  };

  explicit PinDecoder(Client& client) : client_(client) {}

  void Step(Time time, const Inputs& in, const Outputs& out);

 private:
  struct OpenBurst {
    Burst burst;
    std::uint32_t beats_seen = 0;

    DeviceAddress NextLine() { return (burst.address / kBeatBytes + beats_seen++) * kBeatBytes; }
  };

  void StepControl(Time time, const Inputs::Control& in, const Outputs::Control& out);
  void StepReads(Time time, const Inputs& in, const Outputs& out);
  void StepWrites(Time time, const Inputs& in, const Outputs& out);
  void StepReceiver(Time time, const DataBeat& beat);

  Client& client_;
  // An address and its data travel on channels of their own, and either may come first.
  std::deque<std::uint32_t> register_addresses_;
  std::deque<std::uint32_t> register_data_;
  std::deque<std::uint32_t> register_reads_;
  std::array<std::deque<OpenBurst>, kAxiIds> reads_;
  std::deque<OpenBurst> writes_;  // The engine writes on one ID.
  std::size_t writes_with_data_ = 0;
  std::deque<DataBeat> write_data_;

  std::array<std::byte, Packet::kHeadBytes> head_{};
  std::size_t frame_bytes_ = 0;
  Time frame_began_{0};
};

}  // namespace skerry::sim::timeline
