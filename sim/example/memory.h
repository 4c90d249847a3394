#pragma once

#include <tlm_utils/simple_target_socket.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <systemc>
#include <tlm>

// A loosely timed memory, in which a buffer of this process can be placed at any free address.
class Memory : public sc_core::sc_module {
 public:
  // The socket turns the NIC's non-blocking calls into calls of Transport.
  tlm_utils::simple_target_socket<Memory> socket{"socket"};
  sc_core::sc_event written;

  explicit Memory(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.register_b_transport(this, &Memory::Transport);
  }

  // The address keeps the buffer's offset within a page, as the driver expects.
  std::uint64_t Place(std::span<std::byte> buffer) {
    const std::uint64_t address =
        next_page_ + reinterpret_cast<std::uintptr_t>(buffer.data()) % kPageBytes;
    next_page_ += (buffer.size() / kPageBytes + 2) * kPageBytes;
    buffers_[address] = buffer;
    return address;
  }

  bool Remove(std::uint64_t address) { return buffers_.erase(address) == 1; }

 private:
  static constexpr std::uint64_t kPageBytes = 4096;

  std::byte* Find(std::uint64_t address) {
    auto after = buffers_.upper_bound(address);
    if (after == buffers_.begin()) {
      return nullptr;
    }
    const auto& [start, buffer] = *--after;
    return address - start < buffer.size() ? &buffer[address - start] : nullptr;
  }

  // Reads cover whole 64-byte lines, so bytes outside every buffer read as zero.
  void Transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
    auto* data = reinterpret_cast<std::byte*>(payload.get_data_ptr());
    const unsigned char* enables = payload.get_byte_enable_ptr();
    for (unsigned i = 0; i < payload.get_data_length(); ++i) {
      std::byte* cell = Find(payload.get_address() + i);
      if (payload.is_read()) {
        data[i] = cell != nullptr ? *cell : std::byte{0};
      } else if (cell != nullptr && (enables == nullptr || enables[i] == TLM_BYTE_ENABLED)) {
        *cell = data[i];
      }
    }
    if (payload.is_write()) {
      written.notify(delay);
    }
    delay += sc_core::sc_time(10, sc_core::SC_NS);
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  std::map<std::uint64_t, std::span<std::byte>> buffers_;
  std::uint64_t next_page_ = 0x8000'0000;
};
