#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <systemc>
#include <tlm>

#include "sim/base/picos.h"

// What the platform's modules share of SystemC and TLM-2.0. Time resolution is SystemC's default.
namespace skerry::sim {

inline Picos ToPicos(const sc_core::sc_time& time) {
  return Picos{static_cast<std::int64_t>(time.value())};
}

inline sc_core::sc_time ToScTime(Picos time) {
  return sc_core::sc_time::from_value(static_cast<std::uint64_t>(time.count()));
}

inline Picos KernelTime() { return ToPicos(sc_core::sc_time_stamp()); }

inline std::span<std::byte> DataOf(const tlm::tlm_generic_payload& payload) {
  return {reinterpret_cast<std::byte*>(payload.get_data_ptr()), payload.get_data_length()};
}

inline void Prepare(tlm::tlm_generic_payload& payload, tlm::tlm_command command,
                    std::uint64_t address, std::span<std::byte> data) {
  payload.set_command(command);
  payload.set_address(address);
  payload.set_data_ptr(reinterpret_cast<unsigned char*>(data.data()));
  payload.set_data_length(static_cast<unsigned>(data.size()));
  payload.set_streaming_width(static_cast<unsigned>(data.size()));
  payload.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
}

// An extension that is a plain value. Ours are all ignorable, so sockets keep the base protocol.
template <typename Self>
struct ValueExtension : tlm::tlm_extension<Self> {
  tlm::tlm_extension_base* clone() const override {
    return new Self(static_cast<const Self&>(*this));
  }
  void copy_from(const tlm::tlm_extension_base& other) override {
    static_cast<Self&>(*this) = static_cast<const Self&>(other);
  }
};

// On a DMA transaction: the AXI burst that it is a piece of.
struct BurstExtension : ValueExtension<BurstExtension> {
  std::uint8_t axi_id = 0;
  bool opens_burst = true;
  bool ends_burst = true;
  std::size_t bytes_left = 0;  // Of a read: from this piece's start to the burst's end.
};

// A transaction without the extension is a burst of its own.
inline const BurstExtension& BurstOf(const tlm::tlm_generic_payload& payload) {
  static const BurstExtension kAlone;
  const auto* burst = payload.get_extension<BurstExtension>();
  return burst == nullptr ? kAlone : *burst;
}

// On a frame: the receiving MAC is to find its FCS wrong.
struct FcsExtension : ValueExtension<FcsExtension> {
  bool bad = false;
};

// The two ends of a socket, without direct memory access or debug transport.
class Initiator : public tlm::tlm_bw_transport_if<> {
 public:
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& /*payload*/,
                                     tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& /*delay*/) override {
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override {}
};

class Target : public tlm::tlm_fw_transport_if<> {
 public:
  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& /*delay*/) override {
    payload.set_response_status(tlm::TLM_COMMAND_ERROR_RESPONSE);
  }
  // Right for a target whose b_transport never waits.
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& delay) override {
    b_transport(payload, delay);
    return tlm::TLM_COMPLETED;
  }
  bool get_direct_mem_ptr(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_dmi& /*dmi*/) override {
    return false;
  }
  unsigned transport_dbg(tlm::tlm_generic_payload& /*payload*/) override { return 0; }
};

}  // namespace skerry::sim
