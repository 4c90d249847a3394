#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "driver/device.h"
#include "driver/result.h"
#include "driver/vfio/opennic.h"

// A card's name: "vfio:", its PCI address, and any of the settings in docs/cards.md, as in
// "vfio:0000:03:00.0,bar=2,offset=0x100000,shell=opennic,ip=10.0.0.1/24".
namespace skerry::vfio {

// A larger packet would be lost without a word on a link that has no jumbo frames.
inline constexpr Mtu kDefaultMtu = Mtu::k1024;

enum class Shell { kOpenNic, kNone };

// The best that the function offers is taken, from the one asked for down.
enum class InterruptKind { kMsix, kMsi, kIntx, kNone };

struct BusSettings {
  std::string address{};  // As in sysfs: "0000:03:00.0".
  // Linux resets a function when it is opened, so one of another vendor is not even opened.
  std::uint16_t vendor = opennic::kVendor;
  std::uint32_t bar = opennic::kBar;
  std::uint64_t offset = opennic::kUserBox;
  Shell shell = Shell::kOpenNic;
  std::uint32_t port = 0;  // The shell's MAC that the engine is wired to.
  bool fec = true;
  InterruptKind interrupt = InterruptKind::kMsix;
  // Between two looks for events, for as long as no interrupt has come.
  std::chrono::microseconds poll{1000};
  // For a reset or a command.
  std::chrono::milliseconds timeout{10'000};
};

struct CardName {
  BusSettings bus;
  // Complete: its one address is in `addresses`, and is link-local if the name gives none.
  DeviceOptions device;
};

bool NamesACard(std::string_view name);

// A later setting overrides an earlier one. Fails with kInvalidArgument, and names the setting.
Result<CardName> ParseName(std::string_view name);

// A card has no MAC address of its own. This one is locally administered, as unique on its link as
// the end of the IP address, and the same at every start.
MacAddress MacFor(const IpAddress& ip);

// "MSI-X", "MSI", "INTx" or "none".
const char* ToString(InterruptKind kind);

}  // namespace skerry::vfio
