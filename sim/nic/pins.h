#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// The engine's ports as plain data, so that only one file needs the Verilated model's header.
namespace skerry::sim {

inline constexpr std::size_t kBeatBytes = 64;
inline constexpr std::size_t kAxiIds = 8;
inline constexpr std::uint64_t kAllLanes = ~std::uint64_t{0};
inline constexpr std::uint8_t kAxiOkay = 0;
inline constexpr std::uint8_t kAxiSlaveError = 2;

using Beat = std::array<std::byte, kBeatBytes>;

// The AW or AR channel.
struct AxiAddress {
  bool valid = false;
  std::uint8_t id = 0;
  std::uint8_t len = 0;  // Beats, less one.
  std::uint8_t size = 0;
  std::uint8_t burst = 0;
  std::uint64_t address = 0;

  bool operator==(const AxiAddress&) const = default;
};

// The W channel, or an Ethernet stream.
struct DataBeat {
  bool valid = false;
  bool last = false;
  std::uint16_t user = 0;   // The frame's size on transmit; a bad FCS on receive.
  std::uint64_t lanes = 0;  // wstrb or tkeep.
  Beat data{};

  bool operator==(const DataBeat&) const = default;
};

// The B or R channel of either port, without the wide data.
struct AxiResponse {
  bool valid = false;
  bool last = false;
  std::uint8_t id = 0;
  std::uint8_t resp = kAxiOkay;
  std::uint32_t word = 0;  // The control port's read data.

  bool operator==(const AxiResponse&) const = default;
};

// No output depends on an input of the same cycle. Wide data is meaningful only while valid.
struct Outputs {
  bool idle = false;
  bool irq = false;
  std::uint64_t wake_at_ns = 0;

  struct Control {
    bool aw_ready = false;
    bool w_ready = false;
    bool ar_ready = false;
    AxiResponse b;
    AxiResponse r;
  } control;

  AxiAddress aw;
  AxiAddress ar;
  DataBeat w;
  bool b_ready = false;
  bool r_ready = false;

  DataBeat tx;
};

struct Inputs {
  bool in_reset = true;
  std::uint64_t time_ns = 0;

  struct Control {
    bool aw_valid = false;
    bool w_valid = false;
    bool ar_valid = false;
    bool b_ready = false;
    bool r_ready = false;
    std::uint32_t aw_address = 0;
    std::uint32_t w_data = 0;
    std::uint32_t ar_address = 0;
  } control;

  bool aw_ready = false;
  bool w_ready = false;
  bool ar_ready = false;
  AxiResponse b;
  AxiResponse r;
  Beat r_data{};

  bool tx_ready = false;
  DataBeat rx;
};

}  // namespace skerry::sim
