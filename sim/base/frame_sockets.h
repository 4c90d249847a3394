#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <systemc>
#include <tlm>
#include <utility>

#include "sim/base/picos.h"
#include "sim/base/transport.h"

// The two ends of a socket that carries Ethernet frames.
namespace skerry::sim {

// Either may be left unbound.
using FrameInSocket =
    tlm::tlm_target_socket<32, tlm::tlm_base_protocol_types, 1, sc_core::SC_ZERO_OR_MORE_BOUND>;
using FrameOutSocket =
    tlm::tlm_initiator_socket<32, tlm::tlm_base_protocol_types, 1, sc_core::SC_ZERO_OR_MORE_BOUND>;

class FrameSender final : public Initiator {
 public:
  FrameSender() { payload_.set_extension(fcs_); }

  void Send(tlm::tlm_fw_transport_if<>& target, std::span<std::byte> frame, bool bad_fcs,
            Picos time) {
    Prepare(payload_, tlm::TLM_WRITE_COMMAND, 0, frame);
    fcs_->bad = bad_fcs;
    sc_core::sc_time delay = ToScTime(time - KernelTime());
    target.b_transport(payload_, delay);
  }

 private:
  tlm::tlm_generic_payload payload_;
  FcsExtension* fcs_ = new FcsExtension;  // Owned by the payload.
};

class FrameReceiver final : public Target {
 public:
  using Handler = std::function<void(std::span<const std::byte> frame, bool bad_fcs, Picos time)>;

  explicit FrameReceiver(Handler handler) : handler_(std::move(handler)) {}

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override {
    const std::span<const std::byte> frame = DataOf(payload);
    if (!payload.is_write()) {
      payload.set_response_status(tlm::TLM_COMMAND_ERROR_RESPONSE);
    } else if (frame.empty() || frame.size() > kMaxFrameBytes) {
      payload.set_response_status(tlm::TLM_BURST_ERROR_RESPONSE);
    } else {
      const auto* fcs = payload.get_extension<FcsExtension>();
      handler_(frame, fcs != nullptr && fcs->bad, KernelTime() + ToPicos(delay));
      payload.set_response_status(tlm::TLM_OK_RESPONSE);
    }
  }

 private:
  Handler handler_;
};

}  // namespace skerry::sim
