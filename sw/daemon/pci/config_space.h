#pragma once

#include <linux/pci_regs.h>

#include <array>
#include <cstdint>

namespace skerry::daemon::pci {

// That of the OpenNIC shell's first function, with one BAR, no interrupt, and function-level reset.
class ConfigSpace {
 public:
  ConfigSpace();

  // `size` is at most 4. Beyond the space, bytes read as all ones and writes are ignored.
  std::uint32_t Read(std::uint32_t offset, std::uint32_t size) const;
  void Write(std::uint32_t offset, std::uint32_t size, std::uint32_t value);

  std::uint32_t bar_address() const { return Read(PCI_BASE_ADDRESS_2, 4); }
  bool decodes_memory() const { return (Read(PCI_COMMAND, 2) & PCI_COMMAND_MEMORY) != 0; }
  bool is_bus_master() const { return (Read(PCI_COMMAND, 2) & PCI_COMMAND_MASTER) != 0; }

 private:
  void Define(std::uint32_t offset, std::uint32_t size, std::uint32_t value,
              std::uint32_t writable = 0);

  std::array<std::uint8_t, PCI_CFG_SPACE_SIZE> bytes_{};
  std::array<std::uint8_t, PCI_CFG_SPACE_SIZE> writable_bits_{};
};

}  // namespace skerry::daemon::pci
