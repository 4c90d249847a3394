#include "sim/nic/dma_initiator.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

namespace skerry::sim {

DmaInitiator::DmaInitiator(tlm::tlm_initiator_socket<>& socket,
                           std::function<void(Picos)> on_answer)
    : socket_(socket), on_answer_(std::move(on_answer)) {
  socket_.bind(*this);
}

Transfer& DmaInitiator::Acquire() {
  if (free_slots_.empty()) {
    Slot& slot = slots_.emplace_back();
    slot.burst = new BurstExtension;
    slot.set_extension(slot.burst);
    slot.set_mm(this);
    free_slots_.push_back(&slot);
  }
  Slot& slot = *free_slots_.back();
  free_slots_.pop_back();
  slot.acquire();
  return slot;
}

void DmaInitiator::Release(Transfer& transfer) { static_cast<Slot&>(transfer).release(); }

void DmaInitiator::free(tlm::tlm_generic_payload* payload) {
  payload->reset();
  free_slots_.push_back(static_cast<Slot*>(payload));
}

void DmaInitiator::Send(Transfer& transfer, Picos time) {
  Slot& slot = static_cast<Slot&>(transfer);
  slot.sent_at = time;
  slot.burst->axi_id = slot.id;
  slot.burst->opens_burst = slot.opens_burst;
  slot.burst->ends_burst = slot.ends_burst;
  slot.burst->bytes_left = slot.beats_left * kBeatBytes;
  slot.set_byte_enable_ptr(nullptr);
  slot.set_byte_enable_length(0);
  slot.set_dmi_allowed(false);
  if (slot.write) {
    PrepareWrite(slot);
  } else {
    Prepare(slot, tlm::TLM_READ_COMMAND, slot.address,
            std::span(slot.data).first(slot.beats * kBeatBytes));
  }
  waiting_.Push() = &slot;
  SendWaiting();
}

// The transaction spans the strobed bytes, and has byte enables only if there are holes among them.
// With no strobe at all it is one disabled byte, as TLM has no empty transaction.
void DmaInitiator::PrepareWrite(Slot& slot) {
  std::size_t begin = 0;
  std::size_t end = 1;
  std::size_t strobed = 0;
  for (std::size_t beat = 0; beat < slot.beats; ++beat) {
    const std::uint64_t strobes = slot.strobes[beat];
    if (strobes != 0) {
      begin = strobed == 0 ? beat * kBeatBytes + std::countr_zero(strobes) : begin;
      end = (beat + 1) * kBeatBytes - std::countl_zero(strobes);
      strobed += strobes == kAllLanes ? kBeatBytes : std::popcount(strobes);
    }
  }
  Prepare(slot, tlm::TLM_WRITE_COMMAND, slot.address + begin,
          std::span(slot.data).subspan(begin, end - begin));
  if (strobed == end - begin) {
    return;
  }
  for (std::size_t byte = begin; byte < end; ++byte) {
    const bool enabled = ((slot.strobes[byte / kBeatBytes] >> (byte % kBeatBytes)) & 1) != 0;
    slot.enables[byte - begin] = enabled ? TLM_BYTE_ENABLED : TLM_BYTE_DISABLED;
  }
  slot.set_byte_enable_ptr(slot.enables.data());
  slot.set_byte_enable_length(static_cast<unsigned>(end - begin));
}

void DmaInitiator::SendWaiting() {
  const Picos now = KernelTime();
  while (requesting_ == nullptr && !waiting_.empty()) {
    Slot& slot = *waiting_.front();
    waiting_.Pop();
    requesting_ = &slot;
    tlm::tlm_phase phase = tlm::BEGIN_REQ;
    sc_core::sc_time delay = ToScTime(std::max({slot.sent_at, room_at_, now}) - now);
    const tlm::tlm_sync_enum status = socket_->nb_transport_fw(slot, phase, delay);
    if (status == tlm::TLM_ACCEPTED) {
      continue;
    }
    const bool began_response = status == tlm::TLM_UPDATED && phase == tlm::BEGIN_RESP;
    Advance(slot, status == tlm::TLM_COMPLETED || began_response, now + ToPicos(delay));
    if (began_response) {
      phase = tlm::END_RESP;
      socket_->nb_transport_fw(slot, phase, delay);
    }
  }
}

tlm::tlm_sync_enum DmaInitiator::nb_transport_bw(tlm::tlm_generic_payload& payload,
                                                 tlm::tlm_phase& phase, sc_core::sc_time& delay) {
  if (phase != tlm::END_REQ && phase != tlm::BEGIN_RESP) {
    return tlm::TLM_ACCEPTED;
  }
  const bool answered = phase == tlm::BEGIN_RESP;
  Advance(static_cast<Slot&>(payload), answered, KernelTime() + ToPicos(delay));
  if (!waiting_.empty()) {
    request_taken_.notify(sc_core::SC_ZERO_TIME);
  }
  return answered ? tlm::TLM_COMPLETED : tlm::TLM_ACCEPTED;
}

// An answer ends the request too, if nothing else has.
void DmaInitiator::Advance(Slot& slot, bool answered, Picos time) {
  if (requesting_ == &slot) {
    requesting_ = nullptr;
    room_at_ = time;
  }
  if (answered) {
    slot.answered_at = time;
    slot.failed = slot.is_response_error();
    on_answer_(time);
  }
}

}  // namespace skerry::sim
