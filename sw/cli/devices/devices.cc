#include "sw/cli/devices/devices.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <string_view>
#include <vector>

#include "driver/device.h"
#include "driver/vfio/host.h"
#include "driver/vfio/opennic.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/base/json.h"
#include "sw/cli/base/output.h"

namespace skerry::cli {
namespace {

// With less, a card opens, but ordinary programs cannot register their buffers.
constexpr std::uint64_t kEnoughLockedMemory = std::uint64_t{1} << 30;

struct Card {
  std::string name;
  vfio::FunctionInfo function;
  std::vector<vfio::Obstacle> obstacles;
  bool can_open = false;
};

std::vector<Card> FindCards(const vfio::Host& host, std::uint16_t vendor) {
  const std::string setting =
      vendor == vfio::opennic::kVendor ? "" : fmt::format(",vendor={:#06x}", vendor);
  const std::optional<std::uint64_t> limit = vfio::LockedMemoryLimit();
  std::vector<Card> cards;
  for (const vfio::FunctionInfo& function : host.Functions()) {
    if (function.vendor != vendor) {
      continue;
    }
    Card card{"vfio:" + function.address + setting, function, host.Obstacles(function)};
    card.can_open = card.obstacles.empty();
    if (limit && *limit < kEnoughLockedMemory) {
      card.obstacles.push_back(vfio::LockedMemoryObstacle(*limit));
    }
    cards.push_back(std::move(card));
  }
  return cards;
}

std::string IdOf(const vfio::FunctionInfo& function) {
  return fmt::format("{:04x}:{:04x}", function.vendor, function.device);
}

JsonObject ToJson(const Card& card) {
  JsonList problems;
  for (const auto& [kind, what, remedy] : card.obstacles) {
    problems.push_back({{{"kind", kind}, {"what", what}, {"remedy", remedy}}});
  }
  return {{{"name", card.name},
           {"id", IdOf(card.function)},
           {"driver", card.function.driver},
           {"iommu_group", card.function.group},
           {"can_open", card.can_open},
           {"problems", problems}}};
}

void PrintAsJson(const std::vector<Card>& cards, const std::vector<DeviceListing>& served) {
  JsonList card_list;
  for (const Card& card : cards) {
    card_list.push_back(ToJson(card));
  }
  JsonList served_list;
  for (const auto& [name, mac, ip] : served) {
    served_list.push_back({{{"name", name}, {"mac", mac.ToString()}, {"ip", ip.ToString()}}});
  }
  PrintJson({{"cards", card_list}, {"served", served_list}});
}

void Print(const Card& card) {
  PrintLine(stdout, "{}  {}  {}", card.name, IdOf(card.function),
            card.can_open ? "can be opened" : "cannot be opened");
  for (const vfio::Obstacle& obstacle : card.obstacles) {
    PrintLine(stdout, "  - {}\n    {}", obstacle.what, obstacle.remedy);
  }
}

}  // namespace

std::vector<Flag> DevicesFlags(DevicesOptions& options) {
  const auto vendor = [&options](std::string_view text) {
    text.remove_prefix(text.starts_with("0x") ? 2 : 0);
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, options.vendor.emplace(), 16);
    return error == std::errc() && stop == end;
  };
  return {{{"--vendor", "ID", "four hexadecimal digits", "The cards' PCI vendor (default: 10ee)"},
           vendor},
          {{"--root", "FOLDER", "a folder's name", "Where sys and dev are, if not in /"},
           OutputPath(options.root)}};
}

Result<void> ListDevices(const DevicesOptions& options) {
  if (!options.root.empty() && access((options.root + "/sys").c_str(), X_OK) != 0) {
    return BadInput(Cannot("read", options.root + "/sys", errno));
  }
  const std::uint16_t vendor = options.vendor.value_or(vfio::opennic::kVendor);
  const std::vector<Card> cards = FindCards(vfio::Host(options.root), vendor);
  Result<std::vector<DeviceListing>> served = Device::List();
  if (!served) {  // That must not hide the cards.
    PrintLine(stderr, "skerry: {}", served.error().message());
    served = std::vector<DeviceListing>();
  }
  if (options.json) {
    PrintAsJson(cards, *served);
    return {};
  }
  for (const Card& card : cards) {
    Print(card);
  }
  for (const auto& [name, mac, ip] : *served) {
    PrintLine(stdout, "{}  {}  {}  served by the daemon", name, mac.ToString(), ip.ToString());
  }
  if (cards.empty()) {
    PrintLine(stdout,
              "No card of vendor {:04x} was found. One that was programmed after the host started "
              "appears only after a warm reboot; --vendor finds a shell with another ID.",
              vendor);
  } else {
    PrintLine(stdout, "'skerry selftest --device NAME' tells whether a card holds Skerry.");
  }
  return {};
}

}  // namespace skerry::cli
