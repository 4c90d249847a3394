#pragma once

#include <array>
#include <deque>
#include <functional>
#include <systemc>
#include <tlm>
#include <vector>

#include "sim/base/picos.h"
#include "sim/base/ring.h"
#include "sim/base/transport.h"
#include "sim/nic/dma_bridge.h"

namespace skerry::sim {

// Carries the bridges' transfers over a socket, by the four phases of the TLM-2.0 base protocol.
class DmaInitiator final : public DmaPort, public Initiator, private tlm::tlm_mm_interface {
 public:
  // `on_answer` hears when each transfer's answer will arrive.
  DmaInitiator(tlm::tlm_initiator_socket<>& socket, std::function<void(Picos)> on_answer);

  Transfer& Acquire() override;
  void Send(Transfer& transfer, Picos time) override;
  void Release(Transfer& transfer) override;
  bool HasRoom(Picos time) const override { return requesting_ == nullptr && room_at_ <= time; }

  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;

  // The owner calls SendWaiting from a process that is sensitive to this event.
  const sc_core::sc_event& request_taken() const { return request_taken_; }
  void SendWaiting();

 private:
  struct Slot : Transfer, tlm::tlm_generic_payload {
    BurstExtension* burst = nullptr;  // Owned by the payload.
    Picos sent_at{};
    std::array<unsigned char, kMaxBeats * kBeatBytes> enables{};
  };

  static void PrepareWrite(Slot& slot);
  void Advance(Slot& slot, bool answered, Picos time);
  void free(tlm::tlm_generic_payload* payload) override;

  tlm::tlm_initiator_socket<>& socket_;
  std::function<void(Picos)> on_answer_;
  std::deque<Slot> slots_;
  std::vector<Slot*> free_slots_;
  Ring<Slot*> waiting_;
  Slot* requesting_ = nullptr;  // The protocol allows one request at a time.
  Picos room_at_{0};
  sc_core::sc_event request_taken_;
};

}  // namespace skerry::sim
