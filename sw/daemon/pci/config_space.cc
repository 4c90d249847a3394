#include "sw/daemon/pci/config_space.h"

#include "driver/vfio/opennic.h"

namespace skerry::daemon::pci {
namespace {

namespace opennic = vfio::opennic;

static_assert(opennic::kBar == 2);
constexpr std::uint32_t kEthernetController = 0x0200;
// QEMU's proxy is a conventional PCI device, and this capability is how those offer a reset.
constexpr std::uint32_t kAdvancedFeatures = PCI_STD_HEADER_SIZEOF;

}  // namespace

ConfigSpace::ConfigSpace() {
  Define(PCI_VENDOR_ID, 2, opennic::kVendor);
  Define(PCI_DEVICE_ID, 2, opennic::kDevice);
  Define(PCI_COMMAND, 2, 0, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
  Define(PCI_STATUS, 2, PCI_STATUS_CAP_LIST);
  Define(PCI_CLASS_DEVICE, 2, kEthernetController);
  Define(PCI_BASE_ADDRESS_2, 4, 0, ~(opennic::kBarBytes - 1));
  Define(PCI_CAPABILITY_LIST, 1, kAdvancedFeatures);
  Define(kAdvancedFeatures + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_AF);
  Define(kAdvancedFeatures + PCI_AF_LENGTH, 1, PCI_CAP_AF_SIZEOF);
  Define(kAdvancedFeatures + PCI_AF_CAP, 1, PCI_AF_CAP_TP | PCI_AF_CAP_FLR);
  Define(kAdvancedFeatures + PCI_AF_CTRL, 1, 0, PCI_AF_CTRL_FLR);
}

std::uint32_t ConfigSpace::Read(std::uint32_t offset, std::uint32_t size) const {
  std::uint32_t value = 0;
  for (std::uint32_t index = 0; index < size; ++index) {
    const std::uint64_t place = std::uint64_t{offset} + index;
    value |= (place < bytes_.size() ? bytes_[place] : 0xFFU) << (8 * index);
  }
  return value;
}

void ConfigSpace::Write(std::uint32_t offset, std::uint32_t size, std::uint32_t value) {
  for (std::uint32_t index = 0; index < size; ++index) {
    if (const std::uint64_t place = std::uint64_t{offset} + index; place < bytes_.size()) {
      const std::uint8_t writable = writable_bits_[place];
      bytes_[place] = (bytes_[place] & ~writable) | (value >> (8 * index) & writable);
    }
  }
  if (Read(kAdvancedFeatures + PCI_AF_CTRL, 1) != 0) {
    *this = {};
  }
}

void ConfigSpace::Define(std::uint32_t offset, std::uint32_t size, std::uint32_t value,
                         std::uint32_t writable) {
  for (std::uint32_t index = 0; index < size; ++index) {
    bytes_[offset + index] = value >> (8 * index);
    writable_bits_[offset + index] = writable >> (8 * index);
  }
}

}  // namespace skerry::daemon::pci
