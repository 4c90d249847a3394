#include "sim/setup/flaws.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstddef>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "hw/abi/abi.h"
#include "sim/base/picos.h"
#include "sim/setup/defaults.h"
#include "sim/setup/topology.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLongestName = 31;
// The port keeps one for its link-local address.
constexpr std::size_t kMaxAddresses = abi::kLocalAddresses - 1;
constexpr std::uint32_t kLargestVlan = 4094;
constexpr int kLastHostByte = 254;
constexpr std::size_t kLeastBuffer = std::size_t{1} << 14;
constexpr std::size_t kLargestBuffer = std::size_t{1} << 30;
constexpr const char* kNotAName = "must be a letter and up to 30 more letters, digits, '_' and '-'";
constexpr const char* kNotBroadcast = "must not be the broadcast address of its subnet";

template <typename Value, typename Least, typename Most>
bool Within(Value value, Least least, Most most) {
  return value >= least && value <= most;
}

// It names a device, a directory of sysfs and a scope of the waveform.
bool IsName(std::string_view name) {
  const auto is_letter = [](char c) { return Within(c, 'a', 'z') || Within(c, 'A', 'Z'); };
  return Within(name.size(), 1U, kLongestName) && is_letter(name.front()) &&
         std::ranges::all_of(name, [&](char c) {
           return is_letter(c) || Within(c, '0', '9') || c == '_' || c == '-';
         });
}

bool IsUnicast(const IpAddress& ip) {
  return ip.is_ipv4() ? Within(ip.ipv4()[0], 1, 223) : ip.gid() != Gid{} && ip.gid()[0] != 0xFF;
}

// A subnet of one or two addresses has none (RFC 3021).
bool IsBroadcast(const IpAddress& ip, std::uint32_t prefix_length) {
  if (!ip.is_ipv4() || prefix_length > 30) {
    return false;
  }
  std::uint32_t number = 0;
  for (const std::uint8_t byte : ip.ipv4()) {
    number = number << 8 | byte;
  }
  return std::cmp_greater_equal(std::countr_one(number), 32 - prefix_length);
}

std::string FieldOf(int nic) { return "setups[" + std::to_string(nic) + "]."; }

std::string FieldOf(int nic, std::size_t address) {
  return FieldOf(nic) + "addresses[" + std::to_string(address) + "].";
}

std::string Element(const char* list, std::size_t index) {
  return list + ("[" + std::to_string(index) + "]");
}

std::string Describe(const LocalAddress& address) {
  return address.ip.ToString() +
         (address.vlan == 0 ? "" : " on VLAN " + std::to_string(address.vlan));
}

// Keeps the first flaw that it finds.
class Inspector {
 public:
  const std::optional<Flaw>& flaw() const { return flaw_; }

  void Inspect(const FabricOptions& options) {
    Require(Within(options.nics, 1, kMaxNics), "nics",
            "must be from 1 to " + std::to_string(kMaxNics));
    Require(Within(options.outside_ports, 0, kMaxOutsidePorts), "outside_ports",
            "must be from 0 to " + std::to_string(kMaxOutsidePorts));
    Inspect(options.pcie);
    Inspect(options.link, "link.");
    Inspect(options.faults, "faults.");
    if (options.ethernet_switch) {
      Inspect(*options.ethernet_switch, "ethernet_switch.");
    }
    InspectFiles(options);
    Require(IsUnicast(options.first_ip), "first_ip", "must be a unicast address");
    if (flaw_) {
      return;
    }
    const std::vector<NicIdentity> nics = IdentitiesOf(options);
    // What nobody wrote goes first, so that a clash is blamed on what somebody did.
    for (int nic = 0; nic < options.nics; ++nic) {
      ClaimDefaults(options, nic, nics[nic]);
    }
    for (int nic = 0; nic < options.nics; ++nic) {
      Inspect(SetupOf(options, nic), nic, nics[nic]);
    }
    InspectSwitches(options, nics);
    for (const std::string& name : options.wave.nics) {
      Require(std::ranges::find(nics, name, &NicIdentity::name) != nics.end(), "wave.nics",
              "names '" + name + "', and the fabric has no such NIC; its first is " + nics[0].name);
    }
  }

  void Inspect(const LinkFaults& faults, const std::string& prefix) {
    for (const auto& [name, chance] : {std::pair{"loss", faults.loss},
                                       {"corruption", faults.corruption},
                                       {"duplication", faults.duplication},
                                       {"reordering", faults.reordering},
                                       {"delay", faults.delay}}) {
      Require(Within(chance, 0, 1), prefix + name, "must be from 0 to 1");
    }
    Require(Within(faults.max_delay, 1ns, 1s), prefix + "max_delay", "must be from 1 ns to 1 s");
  }

 private:
  void Require(bool condition, std::string field, std::string cause) {
    if (!condition && !flaw_) {
      flaw_ = {std::move(field), std::move(cause)};
    }
  }

  // `what` is a name or an address, put into words.
  void Claim(const std::string& what, const std::string& field, std::string owner) {
    const auto [claim, is_new] = owners_.emplace(what, std::move(owner));
    Require(is_new, field, "repeats " + what + ", which " + claim->second);
  }

  void InspectFiles(const FabricOptions& options) {
    const WaveOptions& wave = options.wave;
    Require(wave.start >= 0ns, "wave.start", "must not be negative");
    Require(wave.end.value_or(wave.start) >= wave.start, "wave.end", "must not precede the start");
    Require(!wave.trigger || std::min(wave.trigger->before, wave.trigger->after) >= 0ns,
            "wave.trigger", "must not have a negative window");
    Require(options.pcap_path.empty() || options.pcap_path != wave.path, "wave.path",
            "must not be the capture's file");
    Require(options.record_path.empty() ||
                (options.record_path != wave.path && options.record_path != options.pcap_path),
            "record_path", "must not be the capture's or the waveform's file");
    Require(std::ranges::count(options.probes, nullptr) == 0, "probes", "must not be null");
  }

  void Inspect(const PcieOptions& pcie) {
    Require(Within(pcie.gbps, 0.1, 10'000), "pcie.gbps", "must be from 0.1 to 10,000");
    for (const auto& [name, latency] : {std::pair{"pcie.register_latency", pcie.register_latency},
                                        {"pcie.read_latency", pcie.read_latency},
                                        {"pcie.write_latency", pcie.write_latency}}) {
      Require(latency <= 1ms && latency >= Nanos(2 * kLookahead), name,
              "must be from 20 ns to 1 ms");
    }
    Require(Within(pcie.max_reads, 1, 4096), "pcie.max_reads", "must be from 1 to 4,096");
    Require(Within(pcie.max_writes, 1, 4096), "pcie.max_writes", "must be from 1 to 4,096");
  }

  void Inspect(const LinkOptions& link, const std::string& prefix) {
    Require(Within(link.gbps, 0.1, 100), prefix + "gbps", "must be from 0.1 to 100");
    Require(Within(link.latency, Nanos(kLookahead), 100ms), prefix + "latency",
            "must be from 10 ns to 100 ms");
  }

  void Inspect(const SwitchOptions& options, const std::string& prefix) {
    const EcnOptions& ecn = options.ecn;
    const PfcOptions& pfc = options.pfc;
    Require(Within(options.latency, 0ns, 1ms), prefix + "latency", "must be from 0 to 1 ms");
    for (const auto& [name, size] : {std::pair{"buffer_bytes", options.buffer_bytes},
                                     {"shared_buffer_bytes", options.shared_buffer_bytes}}) {
      Require(!size || Within(*size, kLeastBuffer, kLargestBuffer), prefix + name,
              "must be from 16,384 (16 KiB) to 1,073,741,824 (1 GiB)");
    }
    for (const auto& [name, size] : {std::pair{"pfc.xoff_bytes", pfc.xoff_bytes},
                                     {"pfc.xon_bytes", pfc.xon_bytes},
                                     {"pfc.headroom_bytes", pfc.headroom_bytes},
                                     {"ecn.kmin_bytes", ecn.kmin_bytes},
                                     {"ecn.kmax_bytes", ecn.kmax_bytes}}) {
      Require(size <= kLargestBuffer, prefix + name, "must be at most 1,073,741,824 (1 GiB)");
    }
    Require(Within(ecn.pmax, 0, 1), prefix + "ecn.pmax", "must be from 0 to 1: 0.05 is 5%");
    Require(ecn.kmin_bytes <= ecn.kmax_bytes, prefix + "ecn",
            "must not have kmin_bytes (" + std::to_string(ecn.kmin_bytes) + ") above kmax_bytes (" +
                std::to_string(ecn.kmax_bytes) + ")");
    if (pfc.xon_bytes && pfc.xoff_bytes) {
      Require(*pfc.xon_bytes <= *pfc.xoff_bytes, prefix + "pfc",
              "must not have xon_bytes (" + std::to_string(*pfc.xon_bytes) +
                  ") above xoff_bytes (" + std::to_string(*pfc.xoff_bytes) + ")");
    }
  }

  void InspectSwitches(const FabricOptions& options, const std::vector<NicIdentity>& nics) {
    Require(options.switches.size() <= kMaxSwitches, "switches",
            "must be at most " + std::to_string(kMaxSwitches));
    Require(options.trunks.size() <= kMaxTrunks, "trunks",
            "must be at most " + std::to_string(kMaxTrunks));
    for (std::size_t index = 0; index < options.switches.size() && !flaw_; ++index) {
      const SwitchSetup& setup = options.switches[index];
      const std::string field = Element("switches", index);
      Require(IsName(setup.name), field + ".name", kNotAName);
      Claim("the name " + setup.name, field + ".name",
            "switch " + std::to_string(index) + " has already");
      if (setup.options) {
        Inspect(*setup.options, field + ".options.");
      }
    }
    for (int nic = 0; nic < options.nics; ++nic) {
      if (const std::string& name = SetupOf(options, nic).switch_name; !name.empty()) {
        RequireSwitch(options, name, FieldOf(nic) + "switch_name");
      }
    }
    for (std::size_t index = 0; index < options.trunks.size() && !flaw_; ++index) {
      const Trunk& trunk = options.trunks[index];
      const std::string field = Element("trunks", index);
      RequireSwitch(options, trunk.one, field + ".one");
      RequireSwitch(options, trunk.other, field + ".other");
      Require(trunk.one != trunk.other, field + ".other", "joins " + trunk.one + " to itself");
      Inspect(trunk.link, field + ".link.");
    }
    if (!flaw_ && !options.switches.empty()) {
      const std::vector<int> distances = TopologyOf(options, nics).DistancesFrom(0);
      for (std::size_t index = 0; index < distances.size(); ++index) {
        Require(distances[index] != Topology::kUnreachable, Element("switches", index),
                "is cut off: no trunks lead from " + options.switches[0].name + " to " +
                    options.switches[index].name);
      }
    }
  }

  void RequireSwitch(const FabricOptions& options, const std::string& name, std::string field) {
    const auto& switches = options.switches;
    if (std::ranges::find(switches, name, &SwitchSetup::name) != switches.end()) {
      return;
    }
    std::string known;
    for (const SwitchSetup& setup : switches) {
      known += (known.empty() ? "" : ", ") + setup.name;
    }
    Require(
        false, std::move(field),
        "names '" + name + "', and 'switches' has " + (known.empty() ? "none" : "only " + known));
  }

  void ClaimDefaults(const FabricOptions& options, int nic, const NicIdentity& identity) {
    const NicSetup& setup = SetupOf(options, nic);
    const std::string owner = "NIC " + std::to_string(nic) + " has by default";
    if (setup.name.empty()) {
      owners_.emplace("the name " + identity.name, owner);
    }
    if (!setup.mac) {
      owners_.emplace("the MAC address " + identity.mac.ToString(), owner);
    }
    if (setup.addresses.empty()) {
      const int last_byte = options.first_ip.gid().back() + nic;
      Require(last_byte <= kLastHostByte, "first_ip",
              "leaves no room for " + std::to_string(options.nics) +
                  " NICs: they count up in its last byte, as far as 254");
      owners_.emplace("the address " + identity.ip.ToString(), owner);
    }
    owners_.emplace("the address " + IpAddress::LinkLocal(identity.mac).ToString(), owner);
  }

  void Inspect(const NicSetup& setup, int nic, const NicIdentity& identity) {
    const std::string field = FieldOf(nic);
    const std::string owner = "NIC " + std::to_string(nic) + " has already";
    if (!setup.name.empty()) {
      Require(IsName(setup.name), field + "name", kNotAName);
      Claim("the name " + setup.name, field + "name", owner);
    }
    if (setup.mac) {
      Require((setup.mac->bytes()[0] & 1) == 0, field + "mac",
              "must not be a multicast address: its first byte must be even");
      Require(*setup.mac != MacAddress(), field + "mac", "must not be all zeros");
      Claim("the MAC address " + setup.mac->ToString(), field + "mac", owner);
    }
    Require(
        std::has_single_bit(identity.mtu) && Within(identity.mtu, 256U, 4096U), field + "mtu",
        "must be 256, 512, 1024, 2048 or 4096: it counts RDMA payload, not an Ethernet frame's");
    if (setup.link) {
      Inspect(*setup.link, field + "link.");
    }
    if (setup.faults) {
      Inspect(*setup.faults, field + "faults.");
    }
    Require(setup.addresses.size() <= kMaxAddresses, field + "addresses",
            "must be at most " + std::to_string(kMaxAddresses) + ", not " +
                std::to_string(setup.addresses.size()));
    for (std::size_t index = 0; index < setup.addresses.size(); ++index) {
      Inspect(identity.addresses[index], FieldOf(nic, index));
      Claim("the address " + Describe(identity.addresses[index]), FieldOf(nic, index) + "ip",
            owner);
    }
  }

  void Inspect(const LocalAddress& address, const std::string& prefix) {
    const std::uint32_t bits = address.ip.is_ipv4() ? 32 : 128;
    Require(IsUnicast(address.ip), prefix + "ip", "must be a unicast address");
    Require(address.prefix_length <= bits, prefix + "prefix_length",
            "must have a prefix length from 1 to " + std::to_string(bits));
    Require(!IsBroadcast(address.ip, address.prefix_length), prefix + "ip", kNotBroadcast);
    Require(address.vlan <= kLargestVlan, prefix + "vlan", "must be from 0 to 4094");
    if (const auto& gateway = address.gateway; gateway && !flaw_) {
      const bool on_link = gateway->is_ipv4() == address.ip.is_ipv4() &&
                           (address.InSubnet(*gateway) || gateway->is_link_local());
      Require(on_link && IsUnicast(*gateway) && *gateway != address.ip, prefix + "gateway",
              "must be another address in the subnet of " + address.ip.ToString() + "/" +
                  std::to_string(address.prefix_length));
      Require(!IsBroadcast(*gateway, address.prefix_length), prefix + "gateway", kNotBroadcast);
    }
  }

  std::optional<Flaw> flaw_;
  std::map<std::string, std::string> owners_;
};

Result<void> ToResult(const std::optional<Flaw>& flaw) {
  return flaw ? Error(ErrorCode::kInvalidArgument, flaw->field + " " + flaw->cause)
              : Result<void>();
}

}  // namespace

std::optional<Flaw> FindFlaw(const FabricOptions& options) {
  Inspector inspector;
  inspector.Inspect(options);
  return inspector.flaw();
}

Result<void> Validate(const FabricOptions& options) { return ToResult(FindFlaw(options)); }

Result<void> Validate(const LinkFaults& faults) {
  Inspector inspector;
  inspector.Inspect(faults, "");
  return ToResult(inspector.flaw());
}

}  // namespace skerry::sim
