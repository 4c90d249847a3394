#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <systemc>
#include <tlm>
#include <vector>

#include "sim/base/agenda.h"
#include "sim/base/picos.h"
#include "sim/base/random.h"
#include "sim/base/transport.h"
#include "sim/events.h"
#include "sim/host/iommu.h"
#include "sim/host/memory_port.h"
#include "sim/host/pcie_lane.h"
#include "sim/options.h"

namespace skerry::sim {

// The computer around one NIC: its PCIe link, its IOMMU, and the memory behind that.
// Every call to the NIC annotates at least kLookahead.
class Host : public sc_core::sc_module, private Initiator, private Target {
 public:
  static constexpr std::size_t kMaxRegisterAccesses = 4096;

  // `data` is what a read returns, and empty for a write.
  using DmaHook = std::function<void(DeviceAddress address, std::span<std::byte> data,
                                     DmaEvent::Outcome& outcome)>;

  struct Options {
    PcieOptions pcie{};
    // With a seed, DMA is held up at random, and keeps its order only within an AXI ID.
    std::optional<std::uint64_t> hostile_seed{};
    std::function<void(const DmaEvent&)> on_dma = [](const DmaEvent&) {};
    // The interrupt rose, a register read was answered, or there is room for register accesses
    // again.
    std::function<void()> on_news = [] {};
    // Sees each answer before the NIC does. In a host without memory, it makes them.
    DmaHook on_answer{};
    bool has_memory = true;
  };

  tlm::tlm_initiator_socket<> control{"control"};
  tlm::tlm_target_socket<> dma{"dma"};  // Non-blocking only.
  sc_core::sc_in<bool> interrupt{"interrupt"};

  SC_HAS_PROCESS(Host);
  Host(const sc_core::sc_module_name& name, Options options);

  Iommu& iommu() { return iommu_; }
  bool interrupted() const { return interrupted_; }
  std::uint64_t interrupts_raised() const { return interrupts_raised_; }
  bool IsQuiet() const { return agenda_.empty(); }

  // Both accesses need room, as a processor needs PCIe credits. `value` is set when the answer has
  // come back, and must last until then.
  bool HasRoom() const { return !free_accesses_.empty(); }
  void WriteRegister(std::uint32_t offset, std::uint32_t value);
  void ReadRegister(std::uint32_t offset, std::optional<std::uint32_t>& value);
  // A recorded access, whose answer nobody awaits. It had its room, perhaps later in this moment.
  void Repeat(bool write, std::uint32_t offset, std::uint32_t value);

 private:
  struct RegisterPayload : tlm::tlm_generic_payload {
    std::uint32_t value = 0;
    std::optional<std::uint32_t>* destination = nullptr;
  };

  enum class Step { kRead, kAnswerWrite, kLandWrite, kRegisterAnswer, kRaise, kLower };

  struct Task {
    Step step;
    tlm::tlm_generic_payload* payload = nullptr;
    DmaEvent::Outcome outcome = DmaEvent::Outcome::kOk;  // Of a write, as it was answered.
  };

  // The DMA of one direction and one AXI ID.
  struct Stream {
    Picos hold_up{0};  // Of the current burst.
    Picos last_arrival{0};
  };

  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;

  void Access(tlm::tlm_command command, std::uint32_t offset, std::uint32_t value,
              std::optional<std::uint32_t>* destination);
  void ReturnRegisterAnswer(tlm::tlm_generic_payload& payload, Picos time);
  Picos Arrival(Stream& stream, bool opens_burst, Picos earliest);

  void RunAgenda();
  void Do(const Task& task, Picos now);
  void Answer(tlm::tlm_generic_payload& payload, Iommu::Access& access, Picos delay);
  void Report(const tlm::tlm_generic_payload& payload, const Iommu::Access& access,
              Picos now) const;
  void FinishRegisterAccess(RegisterPayload& payload);
  void ForwardInterrupt();

  const Options options_;
  Iommu iommu_;
  MemoryPort memory_{iommu_};
  PcieLane to_host_{options_.pcie.gbps};
  PcieLane to_nic_{options_.pcie.gbps};
  Agenda<Task> agenda_;
  Random random_{options_.hostile_seed.value_or(0)};
  std::array<Stream, 8> read_streams_{};
  std::array<Stream, 8> write_streams_{};
  std::deque<RegisterPayload> accesses_{kMaxRegisterAccesses};
  std::vector<RegisterPayload*> free_accesses_;
  bool interrupted_ = false;
  std::uint64_t interrupts_raised_ = 0;
};

}  // namespace skerry::sim
