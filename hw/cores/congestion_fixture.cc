#include "hw/cores/congestion_fixture.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <stdexcept>

#include "sw/firmware/congestion/layout.h"
#include "sw/firmware/congestion/testing/witness.elf.h"

namespace skerry::bench {
namespace {

using namespace congestion_runtime;

// As skerry_nic waits before it calls itself idle.
constexpr int kQuietCycles = 32;

template <typename T>
T FromFile(std::size_t offset) {
  T value;
  std::memcpy(&value, firmware::Witness().subspan(offset, sizeof value).data(), sizeof value);
  return value;
}

std::vector<Elf32_Phdr> Segments() {
  const auto header = FromFile<Elf32_Ehdr>(0);
  std::vector<Elf32_Phdr> segments;
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = FromFile<Elf32_Phdr>(header.e_phoff + i * sizeof(Elf32_Phdr));
    if (segment.p_type == PT_LOAD) segments.push_back(segment);
  }
  return segments;
}

Address AddressOf(const std::string& name) {
  const Elf32_Phdr segment = Segments().back();
  for (std::size_t at = 0; at < segment.p_filesz; at += sizeof(Description)) {
    const auto description = FromFile<Description>(segment.p_offset + at);
    if (description.name == name) return description.variable;
  }
  throw std::runtime_error("the witness has no " + name);
}

}  // namespace

CongestionBench::CongestionBench() {
  // The low word wraps early in every test.
  dut.time_ns_i = (std::uint64_t{1} << 32) - 60'000;
  Set(dut.port_config_i, abi_pkg::port_config_t{.byte_time = 3277});  // 40 Gb/s.
  set_stalls({.back_pressure = 0.5});
  Reset();
  Rest();
}

std::uint32_t CongestionBench::Read(std::uint32_t offset) {
  Set(dut.core_access_i, engine_pkg::register_access_t{
                             .read = true, .read_register = static_cast<std::uint16_t>(offset)});
  const auto answer = [this] { return Get<engine_pkg::register_answer_t>(dut.core_answer_o); };
  RunUntil([&] { return answer().read_done; });
  const std::uint32_t value = answer().read_data;
  Tick();
  Set(dut.core_access_i, engine_pkg::register_access_t{});
  return value;
}

void CongestionBench::Write(std::uint32_t offset, std::uint32_t value) {
  Set(dut.core_access_i,
      engine_pkg::register_access_t{true, static_cast<std::uint16_t>(offset), value, false, 0});
  RunUntil([this] { return Get<engine_pkg::register_answer_t>(dut.core_answer_o).write_ready; });
  Tick();
  Set(dut.core_access_i, engine_pkg::register_access_t{});
}

bool CongestionBench::Command(std::uint32_t slot, abi::CongestionCommand command) {
  Write(abi::kRegCongestionSlot, slot);
  Write(abi::kRegCongestionCommand, static_cast<std::uint32_t>(command));
  for (const std::uint64_t deadline = cycle() + kDefaultDeadline; cycle() < deadline;) {
    const abi::CongestionStatus status{{Read(abi::kRegCongestionStatus)}};
    if (!status.busy()) return !status.refused();
  }
  throw std::runtime_error("the command does not end");
}

bool CongestionBench::Load(std::uint32_t slot, const Values& parameters) {
  Command(slot, abi::CongestionCommand::kStop);
  for (const Elf32_Phdr& segment : Segments()) {
    Write(abi::kRegCongestionAddress, segment.p_vaddr);
    for (std::size_t at = 0; segment.p_vaddr < kDescriptions && at < segment.p_filesz; at += 4) {
      Write(abi::kRegCongestionData, FromFile<std::uint32_t>(segment.p_offset + at));
    }
  }
  for (const auto& [name, value] : parameters) Poke(slot, AddressOf(name), value);
  reported_[slot] = 0;
  return Command(slot, abi::CongestionCommand::kStart);
}

bool CongestionBench::SetParameters(std::uint32_t slot, const Values& parameters) {
  Poke(slot, kMailbox + offsetof(Mailbox, request),
       static_cast<std::uint32_t>(Request::kSetParameters));
  Write(abi::kRegCongestionData, parameters.size());
  for (const auto& [name, value] : parameters) {
    Write(abi::kRegCongestionData, AddressOf(name));
    Write(abi::kRegCongestionData, value);
  }
  return Command(slot, abi::CongestionCommand::kCall);
}

std::uint32_t CongestionBench::Peek(std::uint32_t slot, std::uint32_t address) {
  Write(abi::kRegCongestionSlot, slot);
  Write(abi::kRegCongestionAddress, address);
  return Read(abi::kRegCongestionData);
}

void CongestionBench::Poke(std::uint32_t slot, std::uint32_t address, std::uint32_t value) {
  Write(abi::kRegCongestionSlot, slot);
  Write(abi::kRegCongestionAddress, address);
  Write(abi::kRegCongestionData, value);
}

std::uint32_t CongestionBench::Value(std::uint32_t slot, const std::string& name) {
  return Peek(slot, AddressOf(name));
}

std::vector<witness_entry> CongestionBench::Heard(std::uint32_t slot) {
  Rest();
  const std::uint32_t heard = Value(slot, "heard");
  const Address log = Value(slot, "log_address");
  std::uint32_t& next = reported_[slot];
  if (heard - next > WITNESS_LOG_ENTRIES) throw std::runtime_error("the log has overflowed");
  std::vector<witness_entry> entries;
  for (; next != heard; ++next) {
    Write(abi::kRegCongestionAddress, log + next % WITNESS_LOG_ENTRIES * sizeof(witness_entry));
    std::array<std::uint32_t, sizeof(witness_entry) / 4> words{};
    for (std::uint32_t& word : words) word = Read(abi::kRegCongestionData);
    entries.push_back(std::bit_cast<witness_entry>(words));
  }
  return entries;
}

skerry_cc_event CongestionBench::HeardOne(std::uint32_t slot) {
  const std::vector<witness_entry> entries = Heard(slot);
  if (entries.size() != 1) {
    throw std::runtime_error("heard " + std::to_string(entries.size()) + " events, and not one");
  }
  return entries[0].event;
}

engine_pkg::flow_change_t CongestionBench::Settings(std::uint16_t qp, std::uint8_t slot) {
  return {.valid = true,
          .qp = qp,
          .starts = true,
          .qpn = 0xAB0000U + qp,
          .governed = true,
          .slot = slot,
          .probes = true,
          .mtu = abi_pkg::Mtu1024};
}

void CongestionBench::Tell(const engine_pkg::flow_news_t& news) {
  Set(dut.flow_news_i, news);
  Tick();
  Set(dut.flow_news_i, engine_pkg::flow_news_t{});
}

void CongestionBench::Depart(std::uint16_t qp, engine_pkg::departed_kind_e kind, std::uint32_t psn,
                             std::uint16_t bytes, bool ack_request) {
  Tell({.departed = {true, qp, kind, ack_request, psn, bytes}});
}

void CongestionBench::Arrive(std::uint16_t qp, engine_pkg::arrived_kind_e kind, std::uint32_t psn) {
  Tell({.arrived = {.valid = true, .qp = qp, .kind = kind, .psn = psn}});
}

CongestionBench::Orders CongestionBench::TakeOrders() {
  Rest();
  return orders.ReceiveMany(orders.received().size());
}

void CongestionBench::Begin(std::uint16_t qp, std::uint8_t slot) {
  Start(qp, slot);
  Heard(slot);
  TakeOrders();
}

void CongestionBench::Rest() {
  int quiet = 0;
  RunUntil([&] {
    quiet = dut.busy_o != 0 ? 0 : quiet + 1;
    return quiet > kQuietCycles;
  });
}

void CongestionBench::Pass(std::uint64_t ns) {
  for (const std::uint64_t end = dut.time_ns_i + ns; dut.time_ns_i < end;) {
    Rest();
    dut.time_ns_i = std::max(dut.time_ns_i, std::min(end, dut.wake_at_o));
  }
}

}  // namespace skerry::bench
