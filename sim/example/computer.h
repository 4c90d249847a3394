#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <cstdint>
#include <span>
#include <systemc>
#include <tlm>

#include "driver/bus.h"
#include "sim/example/memory.h"
#include "sim/nic/nic.h"

// A NIC, a memory, and the Bus through which a SystemC thread runs the driver on them.
class Computer : public sc_core::sc_module, public skerry::Bus {
 public:
  skerry::sim::Nic nic{"nic"};

  explicit Computer(const sc_core::sc_module_name& name) : sc_module(name) {
    processor_.bind(nic.control);
    nic.dma.bind(memory_.socket);
    nic.interrupt.bind(interrupt_);
  }

  std::uint32_t ReadRegister(std::uint32_t offset) override {
    return Access(tlm::TLM_READ_COMMAND, offset, 0);
  }

  void WriteRegister(std::uint32_t offset, std::uint32_t value) override {
    Access(tlm::TLM_WRITE_COMMAND, offset, value);
  }

  skerry::Result<skerry::DeviceAddress> MapDma(std::span<const std::byte> buffer,
                                               skerry::DmaAccess /*access*/) override {
    return memory_.Place({const_cast<std::byte*>(buffer.data()), buffer.size()});
  }

  skerry::Result<void> UnmapDma(skerry::DeviceAddress address) override {
    if (!memory_.Remove(address)) {
      return skerry::Error(skerry::ErrorCode::kNotFound, "address is not mapped");
    }
    return {};
  }

  skerry::BusTime Now() override {
    return skerry::BusTime(sc_core::sc_time_stamp().value() / 1000);
  }

  bool WaitForInterrupt(skerry::BusTime deadline) override {
    return interrupt_.read() || Await(interrupt_.posedge_event(), deadline);
  }

  bool Pause(skerry::BusTime deadline) override { return Await(memory_.written, deadline); }

 private:
  std::uint32_t Access(tlm::tlm_command command, std::uint32_t offset, std::uint32_t value) {
    tlm::tlm_generic_payload payload;
    payload.set_command(command);
    payload.set_address(offset);
    payload.set_data_ptr(reinterpret_cast<unsigned char*>(&value));
    payload.set_data_length(sizeof(value));
    payload.set_streaming_width(sizeof(value));
    sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
    processor_->b_transport(payload, delay);
    return payload.is_response_ok() ? value : kNoAnswer;
  }

  bool Await(const sc_core::sc_event& event, skerry::BusTime deadline) {
    if (Now() < deadline) {
      wait(static_cast<double>((deadline - Now()).count()), sc_core::SC_NS, event);
    }
    return Now() < deadline;
  }

  tlm_utils::simple_initiator_socket<Computer> processor_{"processor"};
  Memory memory_{"memory"};
  sc_core::sc_signal<bool> interrupt_{"interrupt"};
};
