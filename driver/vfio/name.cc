#include "driver/vfio/name.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <initializer_list>
#include <optional>
#include <utility>

#include "driver/internal/common.h"
#include "driver/internal/paths.h"
#include "driver/internal/qp_rules.h"
#include "driver/network/address_kinds.h"
#include "hw/abi/abi.h"

namespace skerry::vfio {
namespace {

constexpr std::string_view kPrefix = "vfio:";

Error Bad(const std::string& why) { return {ErrorCode::kInvalidArgument, why}; }

// Takes what is before the first `separator` off `text`, and the separator too.
std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::optional<std::uint64_t> Digits(std::string_view text, int base) {
  std::uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

// lspci leaves out a domain of zero.
Result<std::string> ParseAddress(std::string_view text) {
  std::string_view rest = text;
  const auto domain = std::ranges::count(text, ':') == 2 ? Digits(TakeUntil(rest, ':'), 16) : 0;
  const auto bus = Digits(TakeUntil(rest, ':'), 16);
  const auto slot = Digits(TakeUntil(rest, '.'), 16);
  const auto function = Digits(rest, 16);
  if (!domain || !bus || !slot || !function || *domain > 0xFFFF'FFFF || *bus > 0xFF ||
      *slot > 0x1F || *function > 7) {
    return Bad("\"" + std::string(text) + "\" is not a PCI address such as 0000:03:00.0");
  }
  std::array<char, 32> address{};
  (void)std::snprintf(address.data(), address.size(), "%04x:%02x:%02x.%x",
                      static_cast<unsigned>(*domain), static_cast<unsigned>(*bus),
                      static_cast<unsigned>(*slot), static_cast<unsigned>(*function));
  return std::string(address.data());
}

struct Setting {
  std::string key;
  std::string_view value;

  template <typename T>
  Result<void> ToNumber(T& target, std::uint64_t least, std::uint64_t most) const {
    const auto number = value.starts_with("0x") ? Digits(value.substr(2), 16) : Digits(value, 10);
    if (!number) {
      return Bad(key + " is \"" + std::string(value) + "\", which is not a number");
    }
    SKERRY_RETURN_IF_ERROR(internal::CheckRange(key, *number, least, most));
    target = static_cast<T>(*number);
    return {};
  }

  template <typename T>
  Result<void> ToChoice(T& target, std::initializer_list<std::pair<const char*, T>> choices) const {
    std::string names;
    for (const auto& [name, choice] : choices) {
      if (value == name) {
        target = choice;
        return {};
      }
      names += (names.empty() ? "" : ", ") + std::string(name);
    }
    return Bad(key + " is \"" + std::string(value) + "\", and must be one of " + names);
  }

  template <typename Address, typename T>
  Result<void> ToAddress(T& target) const {
    const auto address = Address::Parse(value);
    if (!address) {
      return Bad(key + ": " + address.error().message());
    }
    target = *address;
    return {};
  }
};

Result<void> SetIp(std::string_view text, LocalAddress& address) {
  const bool has_prefix = text.find('/') != std::string_view::npos;
  SKERRY_RETURN_IF_ERROR((Setting{"ip", TakeUntil(text, '/')}.ToAddress<IpAddress>(address.ip)));
  address.prefix_length = 0;
  return has_prefix ? Setting{"the prefix of ip", text}.ToNumber(address.prefix_length, 1, 128)
                    : Result<void>();
}

Result<void> ApplyToPort(const Setting& setting, DeviceOptions& device) {
  LocalAddress& address = device.addresses.front();
  if (setting.key == "ip") {
    return SetIp(setting.value, address);
  }
  if (setting.key == "gateway") {
    return setting.ToAddress<IpAddress>(address.gateway);
  }
  if (setting.key == "vlan") {
    return setting.ToNumber(address.vlan, 0, 4094);
  }
  if (setting.key == "mac") {
    SKERRY_RETURN_IF_ERROR(setting.ToAddress<MacAddress>(device.mac));
    return internal::IsUnicast(device.mac)
               ? Result<void>()
               : Bad("mac is " + device.mac.ToString() + ", which no port can have");
  }
  if (setting.key == "mtu") {
    SKERRY_RETURN_IF_ERROR(setting.ToNumber(device.mtu, Raw(Mtu::k256), Raw(Mtu::k4096)));
    return internal::CheckMtu(device.mtu);
  }
  return Bad("a card has no setting \"" + setting.key +
             "\". It has ip, gateway, vlan, mac, mtu, bar, offset, vendor, shell, port, fec, "
             "interrupt, poll_us and timeout_ms");
}

Result<void> Apply(const Setting& setting, CardName& card) {
  BusSettings& bus = card.bus;
  if (setting.key == "bar") {
    return setting.ToNumber(bus.bar, 0, 5);
  }
  if (setting.key == "offset") {
    SKERRY_RETURN_IF_ERROR(setting.ToNumber(bus.offset, 0, std::uint64_t{1} << 40));
    return bus.offset % abi::kPageBytes == 0 ? Result<void>()
                                             : Bad("offset must be a multiple of 4096");
  }
  if (setting.key == "vendor") {
    return setting.ToNumber(bus.vendor, 0, 0xFFFF);
  }
  if (setting.key == "shell") {
    return setting.ToChoice(bus.shell, {{"opennic", Shell::kOpenNic}, {"none", Shell::kNone}});
  }
  if (setting.key == "port") {
    return setting.ToNumber(bus.port, 0, opennic::kPorts - 1);
  }
  if (setting.key == "fec") {
    return setting.ToChoice(bus.fec, {{"rs", true}, {"off", false}});
  }
  if (setting.key == "interrupt") {
    return setting.ToChoice(bus.interrupt, {{"msix", InterruptKind::kMsix},
                                            {"msi", InterruptKind::kMsi},
                                            {"intx", InterruptKind::kIntx},
                                            {"none", InterruptKind::kNone}});
  }
  if (setting.key == "poll_us") {
    return setting.ToNumber(bus.poll, 1, 1'000'000);
  }
  if (setting.key == "timeout_ms") {
    return setting.ToNumber(bus.timeout, 1, 3'600'000);
  }
  return ApplyToPort(setting, card.device);
}

// FNV-1a, which unlike std::hash is the same in every build.
std::uint64_t Digest(std::string_view text) {
  std::uint64_t digest = 0xCBF2'9CE4'8422'2325;
  for (const char letter : text) {
    digest = (digest ^ static_cast<std::uint8_t>(letter)) * 0x100'0000'01B3;
  }
  return digest;
}

// In the part of 169.254.0.0/16 that hosts may take (RFC 3927, 2.1).
LocalAddress DefaultAddress(const std::string& pci_address) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::uint64_t number = 256 + Digest(host.data() + pci_address) % (std::uint64_t{254} * 256);
  return {.ip = IpAddress({169, 254, static_cast<std::uint8_t>(number >> 8),
                           static_cast<std::uint8_t>(number)}),
          .prefix_length = 16};
}

}  // namespace

bool NamesACard(std::string_view name) { return name.starts_with(kPrefix); }

Result<CardName> ParseName(std::string_view name) {
  if (!NamesACard(name)) {
    return Bad("\"" + std::string(name) + "\" is not a card's name, such as vfio:0000:03:00.0");
  }
  name.remove_prefix(kPrefix.size());
  CardName card;
  SKERRY_ASSIGN_OR_RETURN(card.bus.address, ParseAddress(TakeUntil(name, ',')));
  card.device.mtu = kDefaultMtu;
  card.device.addresses = {DefaultAddress(card.bus.address)};
  while (!name.empty()) {
    std::string_view value = TakeUntil(name, ',');
    std::string key(TakeUntil(value, '='));
    SKERRY_RETURN_IF_ERROR(Apply({std::move(key), value}, card));
  }
  if (card.device.mac == MacAddress()) {
    card.device.mac = MacFor(card.device.addresses.front().ip);
  }
  card.device.name = std::string(kPrefix) + card.bus.address;
  card.device.command_timeout = card.bus.timeout;
  // A peer may still hold packets of an earlier run, so starting PSNs must differ from run to run.
  card.device.seed =
      static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
  SKERRY_RETURN_IF_ERROR(internal::GidTableOf(card.device));
  return card;
}

MacAddress MacFor(const IpAddress& ip) {
  const Gid& gid = ip.gid();
  return {{0x02, 0x52, gid[12], gid[13], gid[14], gid[15]}};
}

const char* ToString(InterruptKind kind) {
  constexpr std::array kNames{"MSI-X", "MSI", "INTx", "none"};
  return kNames[static_cast<std::size_t>(kind)];
}

}  // namespace skerry::vfio
