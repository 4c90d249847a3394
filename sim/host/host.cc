#include "sim/host/host.h"

#include <algorithm>
#include <span>
#include <utility>

#include "driver/bus.h"

namespace skerry::sim {
namespace {

// A request is taken this long before its turn on the link: the bridge buffers about 1 KiB.
constexpr Picos kRequestBuffering{64'000};

constexpr double kHoldUpChance = 0.25;
constexpr Picos kLongestHoldUp{800'000};

}  // namespace

Host::Host(const sc_core::sc_module_name& name, Options options)
    : sc_module(name), options_(std::move(options)) {
  control.bind(static_cast<Initiator&>(*this));
  dma.bind(static_cast<Target&>(*this));
  for (RegisterPayload& payload : accesses_) {
    free_accesses_.push_back(&payload);
  }

  SC_METHOD(RunAgenda);
  sensitive << agenda_.event();
  SC_METHOD(ForwardInterrupt);
  sensitive << interrupt;
  dont_initialize();
}

void Host::WriteRegister(std::uint32_t offset, std::uint32_t value) {
  Access(tlm::TLM_WRITE_COMMAND, offset, value, nullptr);
}

void Host::ReadRegister(std::uint32_t offset, std::optional<std::uint32_t>& value) {
  Access(tlm::TLM_READ_COMMAND, offset, 0, &value);
}

void Host::Repeat(bool write, std::uint32_t offset, std::uint32_t value) {
  if (!HasRoom()) {
    free_accesses_.push_back(&accesses_.emplace_back());
  }
  Access(write ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND, offset, value, nullptr);
}

void Host::Access(tlm::tlm_command command, std::uint32_t offset, std::uint32_t value,
                  std::optional<std::uint32_t>* destination) {
  RegisterPayload& payload = *free_accesses_.back();
  free_accesses_.pop_back();
  payload.value = value;
  payload.destination = destination;
  Prepare(payload, command, offset, std::as_writable_bytes(std::span(&payload.value, 1)));

  const Picos now = KernelTime();
  const Picos sent = to_nic_.Send(now, payload.is_write() ? sizeof(value) : 0);
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay = ToScTime(sent + options_.pcie.register_latency - now);
  if (control->nb_transport_fw(payload, phase, delay) == tlm::TLM_COMPLETED) {
    ReturnRegisterAnswer(payload, now + ToPicos(delay));
  }
}

tlm::tlm_sync_enum Host::nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                         sc_core::sc_time& delay) {
  if (phase != tlm::BEGIN_RESP) {
    return tlm::TLM_ACCEPTED;
  }
  ReturnRegisterAnswer(payload, KernelTime() + ToPicos(delay));
  return tlm::TLM_COMPLETED;
}

// A posted write returns only its credit, which takes no time on the link.
void Host::ReturnRegisterAnswer(tlm::tlm_generic_payload& payload, Picos time) {
  const Picos sent = payload.is_read() ? to_host_.Send(time, payload.get_data_length()) : time;
  agenda_.Add(sent + options_.pcie.register_latency, {Step::kRegisterAnswer, &payload});
}

tlm::tlm_sync_enum Host::nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                         sc_core::sc_time& delay) {
  if (phase != tlm::BEGIN_REQ) {
    return tlm::TLM_COMPLETED;
  }
  const std::size_t id = BurstOf(payload).axi_id;
  const bool opens_burst = BurstOf(payload).opens_burst;
  const Picos now = KernelTime();
  const Picos ready = now + ToPicos(delay);
  const Picos taken = std::max(ready, to_host_.StartOf(ready) - kRequestBuffering);

  payload.acquire();
  if (payload.is_write()) {
    const Picos sent = to_host_.Send(ready, payload.get_data_length());
    const Picos lands =
        Arrival(write_streams_.at(id), opens_burst, sent + options_.pcie.write_latency);
    agenda_.Add(lands - kLookahead, {Step::kAnswerWrite, &payload});
  } else {
    // One request asks for the whole burst, so its later pieces arrive with the first.
    Stream& stream = read_streams_.at(id);
    if (opens_burst) {
      Arrival(stream, true, to_host_.Send(ready, 0) + Picos{options_.pcie.read_latency} / 2);
    }
    agenda_.Add(stream.last_arrival, {Step::kRead, &payload});
  }
  phase = tlm::END_REQ;
  delay = ToScTime(taken - now);
  return tlm::TLM_UPDATED;
}

Picos Host::Arrival(Stream& stream, bool opens_burst, Picos earliest) {
  if (options_.hostile_seed && opens_burst) {
    const Picos hold_up(random_.Below(kLongestHoldUp.count()));
    stream.hold_up = random_.Chance(kHoldUpChance) ? hold_up : Picos{0};
  }
  stream.last_arrival = std::max(stream.last_arrival, earliest + stream.hold_up);
  return stream.last_arrival;
}

void Host::RunAgenda() {
  agenda_.RunDue([this](const Task& task, Picos now) { Do(task, now); });
}

void Host::Do(const Task& task, Picos now) {
  tlm::tlm_generic_payload* payload = task.payload;
  switch (task.step) {
    case Step::kRead: {
      Iommu::Access access = options_.has_memory ? memory_.Read(*payload) : Iommu::Access{};
      const Picos sent = to_nic_.Send(now, payload->get_data_length());
      Answer(*payload, access, sent + Picos{options_.pcie.read_latency} / 2 - now);
      Report(*payload, access, now);
      payload->release();
      break;
    }
    case Step::kAnswerWrite: {
      Iommu::Access access = options_.has_memory ? memory_.AnswerWrite(*payload) : Iommu::Access{};
      Answer(*payload, access, kLookahead);
      agenda_.Add(now + kLookahead, {Step::kLandWrite, payload, access.outcome}, /*rank=*/-1);
      break;
    }
    case Step::kLandWrite:
      Report(*payload, options_.has_memory ? memory_.LandWrite() : Iommu::Access{task.outcome},
             now);
      payload->release();
      break;
    case Step::kRegisterAnswer:
      FinishRegisterAccess(static_cast<RegisterPayload&>(*payload));
      break;
    case Step::kRaise:
      interrupted_ = true;
      ++interrupts_raised_;
      options_.on_news();
      break;
    case Step::kLower:
      interrupted_ = false;
      break;
  }
}

void Host::Answer(tlm::tlm_generic_payload& payload, Iommu::Access& access, Picos delay) {
  if (options_.on_answer) {
    options_.on_answer(payload.get_address(),
                       payload.is_read() ? DataOf(payload) : std::span<std::byte>(),
                       access.outcome);
  }
  payload.set_response_status(access.refused() ? tlm::TLM_ADDRESS_ERROR_RESPONSE
                                               : tlm::TLM_OK_RESPONSE);
  tlm::tlm_phase phase = tlm::BEGIN_RESP;
  sc_core::sc_time annotation = ToScTime(delay);
  dma->nb_transport_bw(payload, phase, annotation);
}

void Host::Report(const tlm::tlm_generic_payload& payload, const Iommu::Access& access,
                  Picos now) const {
  options_.on_dma({.time = Nanos(now),
                   .write = payload.is_write(),
                   .address = payload.get_address(),
                   .size = payload.get_data_length(),
                   .memory = access.memory,
                   .outcome = access.outcome});
}

void Host::FinishRegisterAccess(RegisterPayload& payload) {
  if (payload.destination != nullptr) {
    *payload.destination = payload.is_response_ok() ? payload.value : Bus::kNoAnswer;
  }
  if (payload.destination != nullptr || !HasRoom()) {
    options_.on_news();
  }
  free_accesses_.push_back(&payload);
}

void Host::ForwardInterrupt() {
  agenda_.Add(KernelTime() + options_.pcie.register_latency,
              {interrupt.read() ? Step::kRaise : Step::kLower});
}

}  // namespace skerry::sim
