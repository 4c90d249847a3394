#include "sim/nic/control_target.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

namespace skerry::sim {
namespace {

constexpr unsigned kRegisterBytes = sizeof(std::uint32_t);

tlm::tlm_response_status Judge(const tlm::tlm_generic_payload& payload) {
  if (!payload.is_read() && !payload.is_write()) {
    return tlm::TLM_COMMAND_ERROR_RESPONSE;
  }
  if (payload.get_address() >= ControlPort::kBytes || payload.get_address() % kRegisterBytes != 0) {
    return tlm::TLM_ADDRESS_ERROR_RESPONSE;
  }
  if (payload.get_data_length() != kRegisterBytes) {
    return tlm::TLM_BURST_ERROR_RESPONSE;
  }
  if (payload.get_byte_enable_ptr() != nullptr) {
    return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
  }
  return tlm::TLM_OK_RESPONSE;
}

}  // namespace

ControlTarget::ControlTarget(tlm::tlm_target_socket<>& socket,
                             std::function<void(Picos)> on_request)
    : socket_(socket),
      on_request_(std::move(on_request)),
      port_([this](const RegisterAccess& access) { Answer(access); }) {
  socket_.bind(*this);
}

void ControlTarget::b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  sc_core::sc_event answered;
  if (Accept({.payload = &payload, .blocked_caller = &answered}, delay)) {
    sc_core::wait(answered);
    delay = sc_core::SC_ZERO_TIME;
  }
}

tlm::tlm_sync_enum ControlTarget::nb_transport_fw(tlm::tlm_generic_payload& payload,
                                                  tlm::tlm_phase& phase, sc_core::sc_time& delay) {
  if (phase == tlm::END_RESP) {
    responding_ = false;
    response_taken_.notify(delay);
    return tlm::TLM_COMPLETED;
  }
  if (phase != tlm::BEGIN_REQ) {
    return tlm::TLM_ACCEPTED;
  }
  if (!Accept({.payload = &payload}, delay)) {
    return tlm::TLM_COMPLETED;
  }
  phase = tlm::END_REQ;
  return tlm::TLM_UPDATED;
}

bool ControlTarget::Accept(const Request& request, const sc_core::sc_time& delay) {
  tlm::tlm_generic_payload& payload = *request.payload;
  if (const auto status = Judge(payload); status != tlm::TLM_OK_RESPONSE) {
    payload.set_response_status(status);
    return false;
  }
  RegisterAccess access{.time = KernelTime() + ToPicos(delay),
                        .write = payload.is_write(),
                        .offset = static_cast<std::uint32_t>(payload.get_address())};
  if (access.write) {
    std::memcpy(&access.value, payload.get_data_ptr(), kRegisterBytes);
  }
  requests_.Push() = request;
  port_.Add(access);
  on_request_(access.time);
  return true;
}

void ControlTarget::Answer(const RegisterAccess& access) {
  Request request = requests_.front();
  requests_.Pop();
  request.answered_at = access.time;
  request.payload->set_response_status(access.failed ? tlm::TLM_GENERIC_ERROR_RESPONSE
                                                     : tlm::TLM_OK_RESPONSE);
  if (!access.write) {
    std::memcpy(request.payload->get_data_ptr(), &access.value, kRegisterBytes);
  }
  if (request.blocked_caller != nullptr) {
    request.blocked_caller->notify(ToScTime(access.time - KernelTime()));
    return;
  }
  responses_.Push() = request;
  SendResponses();
}

void ControlTarget::SendResponses() {
  while (!responding_ && !responses_.empty()) {
    const Request request = responses_.front();
    responses_.Pop();
    tlm::tlm_phase phase = tlm::BEGIN_RESP;
    sc_core::sc_time delay = ToScTime(std::max(request.answered_at - KernelTime(), Picos{0}));
    responding_ = true;
    if (socket_->nb_transport_bw(*request.payload, phase, delay) != tlm::TLM_ACCEPTED) {
      responding_ = false;
    }
  }
}

}  // namespace skerry::sim
