#pragma once

#include <string>
#include <vector>

#include "driver/remote/descriptor.h"
#include "driver/result.h"

namespace skerry::cli {

// Waits until the guest has turned its IOMMU on, and then adds the devices, each given as the JSON
// arguments of QMP's device_add. `monitor` blocks. A QEMU that ends first is no failure.
//
// Without KVM, QEMU 7.2 may crash if x-pci-proxy-dev is there when translation is turned on: the
// proxy lets go of QEMU's lock, and another thread frees the region that is being written.
Result<void> PlugOnceTheIommuIsOn(const remote::Descriptor& monitor,
                                  const std::vector<std::string>& devices);

}  // namespace skerry::cli
