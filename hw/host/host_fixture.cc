#include "hw/host/host_fixture.h"

#include <stdexcept>

namespace skerry::bench {
namespace {

template <class Word>
Word As(std::uint32_t value) {
  return Unpack<Word>(Signal(&value, 32));
}

}  // namespace

HostFixture::HostFixture() {
  // As a build without cores answers.
  Set(dut.core_answer_i, engine_pkg::register_answer_t{.write_ready = true, .read_done = true});
  RunUntil([this] { return dut.busy_o == 0; });
}

void HostFixture::Post(std::uint32_t address, std::uint32_t value) {
  write_addresses_.Send(address);
  write_data_.Send(value);
}

std::uint32_t HostFixture::Read(std::uint32_t address) {
  write_addresses_.Flush();
  write_data_.Flush();
  read_addresses_.Send(address);
  return read_data_.Receive();
}

std::uint64_t HostFixture::ReadCounter(std::string_view name) {
  int index = -1;
  const abi_pkg::counts_t counts;
  abi_pkg::counts_t::ForEachField(counts, [&](const char* field, bool, int bit, int) {
    if (name == field) index = bit;
  });
  if (index < 0) throw std::invalid_argument("there is no such counter");
  const std::uint64_t low = Read(abi_pkg::RegCounters + 8 * index);
  return low | std::uint64_t{Read(abi_pkg::RegCounters + 8 * index + 4)} << 32;
}

void HostFixture::Ring(abi_pkg::doorbell_e kind, std::uint32_t page, std::uint16_t target,
                       std::uint32_t index) {
  std::uint32_t word = 0;
  Pack(abi_pkg::doorbell_word_t{.target = target, .index = index % (1 << abi_pkg::CqIndexBits)},
       Signal(&word, 32));
  Post(page * abi_pkg::PageBytes + 4 * kind, word);
}

std::vector<engine_pkg::notice_t> HostFixture::TakeEvents() {
  std::vector<engine_pkg::notice_t> events;
  while (events.size() <= 8 * host_interface::NumQps) {
    const auto word = As<abi_pkg::event_word_t>(Read(abi_pkg::RegEvent));
    if (!word.valid) return events;
    events.push_back({.kind = word.kind, .index = word.index});
  }
  throw std::runtime_error("the events do not end");
}

abi_pkg::command_status_t HostFixture::Status() {
  return As<abi_pkg::command_status_t>(Read(abi_pkg::RegCommandStatus));
}

abi_pkg::command_result_e HostFixture::AwaitCommand() {
  const std::uint64_t deadline = cycle() + kDefaultDeadline;
  while (cycle() < deadline) {
    const abi_pkg::command_status_t status = Status();
    if (!status.busy) return status.result;
    if (!drains_.received().empty() && drains_.Receive()) cq_requests_.Send({.barrier = true});
  }
  throw std::runtime_error("the command does not end");
}

void HostFixture::Quiesce() {
  constexpr std::uint64_t kQuietCycles = 16;
  std::uint64_t quiet = 0;
  RunUntil([&] {
    const std::size_t unsent = write_addresses_.pending() + write_data_.pending() +
                               pieces_.pending() + scatters_.pending() + cq_requests_.pending() +
                               notices_.pending();
    quiet = dut.busy_o != 0 || unsent != 0 ? 0 : quiet + 1;
    return quiet == kQuietCycles;
  });
}

}  // namespace skerry::bench
