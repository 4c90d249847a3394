#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "driver/bus.h"

namespace skerry::daemon::pci {

// BAR 2 of the OpenNIC shell: the engine in its user box, and those registers of its first MAC that
// bring a link up. The rest reads as zero.
class Shell {
 public:
  using EnableMac = std::function<void(bool transmit, bool receive)>;

  // The MAC starts disabled.
  Shell(Bus& engine, EnableMac enable_mac);

  std::uint32_t Read(std::uint32_t offset);
  void Write(std::uint32_t offset, std::uint32_t value);

  void ResetMac();
  void ResetEngine();

 private:
  bool IsEnabled(std::uint32_t config) const;

  Bus& engine_;
  EnableMac enable_mac_;
  std::map<std::uint32_t, std::uint32_t> mac_settings_;  // By their offset in the BAR.
  bool engine_written_ = false;
};

}  // namespace skerry::daemon::pci
