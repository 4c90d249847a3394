#include "sim/nic/control_port.h"

#include <algorithm>

namespace skerry::sim {

void ControlPort::Step(Cycle& cycle) {
  Inputs::Control& in = cycle.in.control;
  in.b_ready = !cycle.Stalls(Channel::kControlB);
  in.r_ready = !cycle.Stalls(Channel::kControlR);
  if (cycle.out.control.b.valid) {
    TakeAnswer(cycle, cycle.out.control.b, in.b_ready, /*write=*/true);
  }
  if (cycle.out.control.r.valid) {
    TakeAnswer(cycle, cycle.out.control.r, in.r_ready, /*write=*/false);
  }

  // The pins still show the last cycle's offer. What was not taken then stays.
  const bool new_access = !offering_;
  in.aw_valid = in.aw_valid && !new_access && !address_taken_;
  in.w_valid = in.w_valid && !new_access && !data_taken_;
  in.ar_valid = in.ar_valid && !new_access;
  if (NextWork() > cycle.time) {
    return;
  }
  if (!waiting_.empty() && MayOffer(waiting_.front(), cycle.time)) {
    Offer(cycle);
  }

  const RegisterAccess& oldest = unanswered_.empty() ? waiting_.front() : unanswered_.front();
  if (cycle.time - std::max(last_progress_, oldest.time) > kPatience) {
    cycle.Violate("the control port left an access unanswered for 1 ms");
  }
}

void ControlPort::TakeAnswer(Cycle& cycle, const AxiResponse& response, bool ready, bool write) {
  if (unanswered_.empty() || unanswered_.front().write != write) {
    cycle.Violate(write ? "AXI-Lite B answers no write" : "AXI-Lite R answers no read");
    return;
  }
  if (!ready) {
    return;
  }
  RegisterAccess access = unanswered_.front();
  unanswered_.Pop();
  access.time = last_progress_ = cycle.time;
  access.failed = response.resp != kAxiOkay;
  if (!write) {
    access.value = response.word;
  }
  answer_(access);
}

bool ControlPort::MayOffer(const RegisterAccess& access, Picos now) const {
  return access.time <= now && (unanswered_.empty() || (access.write && unanswered_.front().write));
}

void ControlPort::Offer(Cycle& cycle) {
  const RegisterAccess& access = waiting_.front();
  const Outputs::Control& out = cycle.out.control;
  Inputs::Control& in = cycle.in.control;
  if (access.write) {
    in.aw_valid = !address_taken_ && (in.aw_valid || !cycle.Stalls(Channel::kControlAw));
    in.w_valid = !data_taken_ && (in.w_valid || !cycle.Stalls(Channel::kControlW));
    in.aw_address = access.offset;
    in.w_data = access.value;
    address_taken_ = address_taken_ || (in.aw_valid && out.aw_ready);
    data_taken_ = data_taken_ || (in.w_valid && out.w_ready);
    offering_ = !address_taken_ || !data_taken_;
  } else {
    in.ar_valid = in.ar_valid || !cycle.Stalls(Channel::kControlAr);
    in.ar_address = access.offset;
    offering_ = !in.ar_valid || !out.ar_ready;
  }
  if (!offering_) {
    address_taken_ = data_taken_ = false;
    unanswered_.Push() = access;
    waiting_.Pop();
  }
}

}  // namespace skerry::sim
