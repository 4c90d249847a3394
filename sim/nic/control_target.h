#pragma once

#include <functional>
#include <systemc>
#include <tlm>

#include "sim/base/picos.h"
#include "sim/base/ring.h"
#include "sim/base/transport.h"
#include "sim/nic/control_port.h"

namespace skerry::sim {

// Serves a socket's register accesses, blocking or not, from a control port.
class ControlTarget final : public Target {
 public:
  // `on_request` hears when each access will arrive.
  ControlTarget(tlm::tlm_target_socket<>& socket, std::function<void(Picos)> on_request);

  ControlPort& port() { return port_; }
  const ControlPort& port() const { return port_; }

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override;
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;

  // The owner calls SendResponses from a process that is sensitive to this event.
  const sc_core::sc_event& response_taken() const { return response_taken_; }
  void SendResponses();

 private:
  struct Request {
    tlm::tlm_generic_payload* payload = nullptr;
    sc_core::sc_event* blocked_caller = nullptr;
    Picos answered_at{};
  };

  bool Accept(const Request& request, const sc_core::sc_time& delay);
  void Answer(const RegisterAccess& access);

  tlm::tlm_target_socket<>& socket_;
  std::function<void(Picos)> on_request_;
  ControlPort port_;
  Ring<Request> requests_{ControlPort::kQueuedWithoutAllocating};
  Ring<Request> responses_;
  bool responding_ = false;  // The protocol allows one response at a time.
  sc_core::sc_event response_taken_;
};

}  // namespace skerry::sim
