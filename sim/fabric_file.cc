#include "sim/fabric_file.h"

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <memory>
#include <system_error>
#include <vector>

#include "sim/setup/flaws.h"
#include "sim/setup/reader.h"
#include "sim/setup/toml.h"

namespace skerry::sim {
namespace {

// Files are kept, so a key never changes its meaning or its default within a version.
constexpr int kVersion = 1;
constexpr std::size_t kMaxFileBytes = std::size_t{1} << 20;
constexpr int kLastPriority = 7;

// Each of these changes only what the table names.

LinkOptions ReadLink(const Entry& table, LinkOptions link) {
  table.AllowKeys({"gbps", "latency_ns"});
  table.Key("gbps").Read(link.gbps);
  table.Key("latency_ns", "latency").Read(link.latency);
  return link;
}

LinkFaults ReadFaults(const Entry& table, LinkFaults faults) {
  table.AllowKeys({"loss", "corruption", "duplication", "reordering", "delay", "max_delay_ns"});
  table.Key("loss").Read(faults.loss);
  table.Key("corruption").Read(faults.corruption);
  table.Key("duplication").Read(faults.duplication);
  table.Key("reordering").Read(faults.reordering);
  table.Key("delay").Read(faults.delay);
  table.Key("max_delay_ns", "max_delay").Read(faults.max_delay);
  return faults;
}

// `ecn = false` is short for `ecn.enabled = false`.
EcnOptions ReadEcn(const Entry& table, EcnOptions ecn) {
  if (table.Is(TomlValue::Type::kBoolean)) {
    table.Read(ecn.enabled);
    return ecn;
  }
  table.AllowKeys({"enabled", "kmin_bytes", "kmax_bytes", "pmax"});
  table.Key("enabled").Read(ecn.enabled);
  table.Key("kmin_bytes").Read(ecn.kmin_bytes);
  table.Key("kmax_bytes").Read(ecn.kmax_bytes);
  table.Key("pmax").Read(ecn.pmax);
  return ecn;
}

std::uint8_t ReadPriorities(const Entry& list) {
  std::uint8_t bits = 0;
  for (const Entry& entry : list.Elements("a list, such as [0, 3]")) {
    int priority = 0;
    entry.Read(priority);
    if (priority > kLastPriority) {
      entry.Fail("must be from 0 to 7: a priority is a DSCP divided by 8");
    } else {
      bits |= 1U << priority;
    }
  }
  return bits;
}

PfcOptions ReadPfc(const Entry& table, PfcOptions pfc) {
  if (table.Is(TomlValue::Type::kBoolean)) {
    table.Read(pfc.enabled);
    return pfc;
  }
  table.AllowKeys(
      {"enabled", "priorities", "xoff_bytes", "xon_bytes", "headroom_bytes", "pause_outside"});
  table.Key("enabled").Read(pfc.enabled);
  if (const Entry list = table.Key("priorities"); list.present()) {
    pfc.priorities = ReadPriorities(list);
  }
  table.Key("xoff_bytes").Read(pfc.xoff_bytes);
  table.Key("xon_bytes").Read(pfc.xon_bytes);
  table.Key("headroom_bytes").Read(pfc.headroom_bytes);
  table.Key("pause_outside").Read(pfc.pause_outside);
  return pfc;
}

SwitchOptions ReadSwitchOptions(const Entry& table, SwitchOptions options) {
  table.Key("latency_ns", "latency").Read(options.latency);
  table.Key("buffer_bytes").Read(options.buffer_bytes);
  table.Key("shared_buffer_bytes").Read(options.shared_buffer_bytes);
  options.ecn = ReadEcn(table.Key("ecn"), options.ecn);
  options.pfc = ReadPfc(table.Key("pfc"), options.pfc);
  return options;
}

// A name, or a table with it.
SwitchSetup ReadSwitch(const Entry& entry, const FabricOptions& fabric) {
  SwitchSetup setup;
  if (!entry.Is(TomlValue::Type::kTable)) {
    entry.Part("name").Read(setup.name);
    return setup;
  }
  entry.AllowKeys({"name", "latency_ns", "buffer_bytes", "shared_buffer_bytes", "ecn", "pfc"});
  if (!entry.Key("name").present()) {
    entry.Fail("lacks the key 'name'");
  }
  entry.Key("name").Read(setup.name);
  setup.options =
      ReadSwitchOptions(entry.Part("options"), fabric.ethernet_switch.value_or(SwitchOptions{}));
  return setup;
}

Trunk ReadTrunk(const Entry& table, const FabricOptions& fabric) {
  Trunk trunk;
  table.AllowKeys({"from", "to", "link"});
  for (const char* key : {"from", "to"}) {
    if (!table.Key(key).present()) {
      table.Fail("lacks the key '" + std::string(key) + "'");
    }
  }
  table.Key("from", "one").Read(trunk.one);
  table.Key("to", "other").Read(trunk.other);
  trunk.link = ReadLink(table.Key("link"), fabric.link);
  return trunk;
}

void ReadSwitches(const Entry& root, FabricOptions& fabric) {
  if (const Entry table = root.Key("switch", "ethernet_switch"); table.present()) {
    if (table.Is(TomlValue::Type::kArray)) {
      table.Fail("must be one table, for all switches; each one's own is headed [[switches]]");
    }
    table.AllowKeys({"latency_ns", "buffer_bytes", "shared_buffer_bytes", "ecn", "pfc"});
    fabric.ethernet_switch = ReadSwitchOptions(table, {});
  }
  for (const Entry& entry :
       root.Key("switches").Elements("a list of names, or tables headed [[switches]]")) {
    fabric.switches.push_back(ReadSwitch(entry, fabric));
  }
  for (const Entry& table : root.Key("trunk", "trunks").Elements("tables headed [[trunk]]")) {
    fabric.trunks.push_back(ReadTrunk(table, fabric));
  }
}

PcieOptions ReadPcie(const Entry& table) {
  PcieOptions pcie;
  table.AllowKeys({"gbps", "register_latency_ns", "read_latency_ns", "write_latency_ns",
                   "max_reads", "max_writes"});
  table.Key("gbps").Read(pcie.gbps);
  table.Key("register_latency_ns", "register_latency").Read(pcie.register_latency);
  table.Key("read_latency_ns", "read_latency").Read(pcie.read_latency);
  table.Key("write_latency_ns", "write_latency").Read(pcie.write_latency);
  table.Key("max_reads").Read(pcie.max_reads);
  table.Key("max_writes").Read(pcie.max_writes);
  return pcie;
}

// "10.0.0.1" or "10.0.0.1/24"
LocalAddress ReadIpAndPrefix(const Entry& entry) {
  std::string text;
  entry.Read(text);
  const std::size_t slash = text.find('/');
  const auto ip = IpAddress::Parse(text.substr(0, slash));
  if (!ip) {
    entry.Fail(ip.error().message());
    return {};
  }
  LocalAddress address{.ip = *ip};
  if (slash != std::string::npos) {
    const std::uint32_t bits = ip->is_ipv4() ? 32 : 128;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data() + slash + 1, end, address.prefix_length).ptr != end ||
        address.prefix_length == 0 || address.prefix_length > bits) {
      entry.Fail("must have a prefix length from 1 to " + std::to_string(bits) + " after the '/'");
    }
  }
  return address;
}

LocalAddress ReadAddress(const Entry& entry) {
  if (!entry.Is(TomlValue::Type::kTable)) {
    return ReadIpAndPrefix(entry.Part("ip"));
  }
  entry.AllowKeys({"ip", "vlan", "gateway"});
  if (!entry.Key("ip").present()) {
    entry.Fail("lacks the key 'ip'");
  }
  LocalAddress address = ReadIpAndPrefix(entry.Key("ip"));
  entry.Key("vlan").Read(address.vlan);
  entry.Key("gateway").Read(address.gateway);
  return address;
}

NicSetup ReadNic(const Entry& table, const FabricOptions& fabric) {
  NicSetup setup;
  table.AllowKeys({"name", "mac", "addresses", "mtu", "link", "faults", "switch", "sends_pauses"});
  table.Key("name").Read(setup.name);
  table.Key("mac").Read(setup.mac);
  const Entry addresses = table.Key("addresses");
  for (const Entry& address : addresses.Elements("a list, such as [\"10.0.0.1/24\"]")) {
    setup.addresses.push_back(ReadAddress(address));
  }
  if (addresses.present() && setup.addresses.empty()) {
    addresses.Fail("must not be empty; leave it out for the default address");
  }
  table.Key("mtu").Read(setup.mtu);
  table.Key("switch", "switch_name").Read(setup.switch_name);
  table.Key("sends_pauses").Read(setup.sends_pauses);
  if (const Entry link = table.Key("link"); link.present()) {
    setup.link = ReadLink(link, fabric.link);
  }
  if (const Entry faults = table.Key("faults"); faults.present()) {
    setup.faults = ReadFaults(faults, fabric.faults);
  }
  return setup;
}

void ReadNics(const Entry& root, FabricOptions& fabric) {
  for (const Entry& nic : root.Key("nic", "setups").Elements("tables headed [[nic]]")) {
    if (fabric.setups.size() == kMaxNics) {
      nic.Fail("is one too many: a fabric has at most " + std::to_string(kMaxNics) + " NICs");
      break;
    }
    fabric.setups.push_back(ReadNic(nic, fabric));
  }
  const auto tables = static_cast<int>(fabric.setups.size());
  fabric.nics = tables == 0 ? fabric.nics : tables;
  const Entry count = root.Key("nics");
  if (count.Is(TomlValue::Type::kArray) || count.Is(TomlValue::Type::kTable)) {
    count.Fail("must be the number of NICs; each NIC's own table is headed [[nic]]");
  }
  count.Read(fabric.nics);
  if (fabric.nics < tables) {
    count.Fail("must not be less than the number of [[nic]] tables, " + std::to_string(tables));
  }
}

FabricOptions ReadFabric(const Entry& root) {
  // First, as another version may have other keys.
  int version = kVersion;
  root.Key("version").Read(version);
  if (version != kVersion) {
    root.Key("version").Fail("must be 1: this release of Skerry knows no other");
  }
  root.AllowKeys({"version", "seed", "hostile", "nics", "first_ip", "link", "faults", "switch",
                  "pcie", "nic", "switches", "trunk", "nics_send_pauses"});
  FabricOptions fabric;
  root.Key("seed").Read(fabric.seed);
  root.Key("hostile").Read(fabric.hostile);
  root.Key("nics_send_pauses").Read(fabric.nics_send_pauses);
  root.Key("first_ip").Read(fabric.first_ip);
  fabric.link = ReadLink(root.Key("link"), fabric.link);
  fabric.faults = ReadFaults(root.Key("faults"), fabric.faults);
  ReadSwitches(root, fabric);
  fabric.pcie = ReadPcie(root.Key("pcie"));
  ReadNics(root, fabric);
  return fabric;
}

Error Unreadable(const std::string& path, const std::string& cause) {
  return {ErrorCode::kInvalidArgument, path + ": cannot read the fabric file: " + cause};
}

}  // namespace

Result<FabricOptions> ParseFabricFile(std::string_view text, const std::string& path) {
  SKERRY_ASSIGN_OR_RETURN(const TomlValue root, ParseToml(text, path));
  Reading reading{.path = path};
  FabricOptions fabric = ReadFabric(Entry(reading, root));
  if (const auto flaw = FindFlaw(fabric)) {
    reading.Fail(*flaw);
  }
  if (reading.error) {
    return *reading.error;
  }
  return fabric;
}

Result<FabricOptions> LoadFabricFile(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             &std::fclose);
  std::string text(kMaxFileBytes + 1, '\0');
  if (file) {
    text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    return Unreadable(path, std::generic_category().message(errno));
  }
  if (text.size() > kMaxFileBytes) {
    return Unreadable(path, "it is larger than 1 MiB");
  }
  return ParseFabricFile(text, path);
}

}  // namespace skerry::sim
