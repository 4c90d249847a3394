#include "sim/fabric_file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "sim/setup/defaults.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::StartsWith;

FabricOptions Parse(const std::string& text) { return ParseFabricFile(text, "f").value(); }

std::string ErrorOf(const Result<FabricOptions>& result) {
  EXPECT_TRUE(result.ok() || result.error().code() == ErrorCode::kInvalidArgument);
  return result.ok() ? "accepted" : result.error().message();
}

IpAddress Ip(const char* text) { return IpAddress::Parse(text).value(); }

std::string Repeat(const std::string& text, int times) {
  std::string all;
  while (times-- > 0) {
    all += text;
  }
  return all;
}

// Pairs of a file and the start of its message.
void ExpectErrors(const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(ErrorOf(ParseFabricFile(text, "f")), StartsWith(message));
    std::string from_windows = "\xEF\xBB\xBF";
    for (const char character : text) {
      from_windows += character == '\n' ? "\r\n" : std::string(1, character);
    }
    EXPECT_THAT(ErrorOf(ParseFabricFile(from_windows, "f")), StartsWith(message));
  }
}

TEST(FabricFileTest, TheExampleLoads) {
  const FabricOptions fabric = LoadFabricFile("sim/example/cluster.toml").value();
  const std::vector<NicIdentity> nics = IdentitiesOf(fabric);
  ASSERT_EQ(nics.size(), 4U);
  EXPECT_EQ(nics[0].name, "server");
  EXPECT_EQ(nics[0].mac.ToString(), "02:00:00:00:00:10");
  EXPECT_THAT(nics[0].addresses,
              ElementsAre(LocalAddress{Ip("10.0.0.1"), 24}, LocalAddress{Ip("fd00::1"), 64},
                          LocalAddress{Ip("10.5.0.1"), 16, 5, Ip("10.5.0.254")}));
  EXPECT_THAT(nics[0].link, FieldsAre(40, 500ns));
  EXPECT_THAT(nics[1].link, FieldsAre(100, 50ns));
  EXPECT_EQ(nics[3].mtu, 1024U);
  EXPECT_EQ(nics[3].faults.loss, 0.001);
  EXPECT_EQ(nics[2].faults.loss, 0);
}

// Stored files rely on these.
TEST(FabricFileTest, TheDefaultsOfVersion1Stand) {
  const FabricOptions fabric = Parse("");
  EXPECT_EQ(fabric.seed, 1U);
  EXPECT_FALSE(fabric.hostile || SwitchOf(fabric));
  EXPECT_THAT(fabric.pcie, FieldsAre(126, 250ns, 500ns, 250ns, 64, 64));
  // sim/link/congestion_test.cc has what the sizes that are not given stand for.
  constexpr auto kNone = std::nullopt;
  EXPECT_THAT(SwitchOf(Parse("[switch]")).value(),
              FieldsAre(300ns, kNone, kNone, FieldsAre(true, 100'000, 400'000, .2),
                        FieldsAre(true, 0xBF, kNone, kNone, kNone, false)));
  EXPECT_EQ(SwitchOf(Parse("nics = 3")).value().latency, 300ns);
  ASSERT_EQ(fabric.nics, 2);
  EXPECT_THAT(IdentitiesOf(fabric)[1],
              FieldsAre("skerry1", MacAddress::Parse("02:53:4b:00:00:02").value(), Ip("127.77.0.2"),
                        ElementsAre(LocalAddress{Ip("127.77.0.2"), 24}), 4096, FieldsAre(100, 10ns),
                        FieldsAre(0, 0, 0, 0, 0, 2000ns), "", 0));
}

TEST(FabricFileTest, EachKeySetsItsOwnOption) {
  const FabricOptions fabric = Parse(
      "\xEF\xBB\xBFversion = 1\r\nseed = 9\r\nhostile = true\r\nnics = 5\r\nfirst_ip = "
      "'fd00::8'\r\n"
      R"([link]
         gbps = 2.5
         latency_ns = 1e6
         [faults]
         loss = 0.1
         corruption = 0.2
         duplication = 0.3
         reordering = 0.4
         delay = 1
         max_delay_ns = 77
         [switch]
         latency_ns = 0
         buffer_bytes = 0x8000
         [pcie]
         gbps = 16
         register_latency_ns = 21
         read_latency_ns = 22
         write_latency_ns = 23
         max_reads = 3
         max_writes = 4)");
  EXPECT_EQ(fabric.seed, 9U);
  EXPECT_TRUE(fabric.hostile);
  EXPECT_THAT(IdentitiesOf(fabric).back().addresses, ElementsAre(LocalAddress{Ip("fd00::c"), 64}));
  EXPECT_THAT(fabric.link, FieldsAre(2.5, 1ms));
  EXPECT_THAT(fabric.faults, FieldsAre(.1, .2, .3, .4, 1, 77ns));
  EXPECT_EQ(fabric.ethernet_switch.value().latency, 0ns);
  EXPECT_EQ(fabric.ethernet_switch.value().buffer_bytes, 32'768U);
  EXPECT_THAT(fabric.pcie, FieldsAre(16, 21ns, 22ns, 23ns, 3, 4));
}

TEST(FabricFileTest, ASwitchInheritsWhatItDoesNotSay) {
  const FabricOptions fabric = Parse(R"(nics_send_pauses = true
      nic = [{switch = "b"}, {sends_pauses = false}, {switch = "a"}]
      trunk = [{from = "a", to = "b", link.gbps = 10}]
      link.latency_ns = 70
      [switch]
      shared_buffer_bytes = 1e6
      ecn = {kmin_bytes = 1, kmax_bytes = 2, pmax = 0.5}
      [switch.pfc]
      priorities = [0, 3]
      xoff_bytes = 5
      xon_bytes = 4
      headroom_bytes = 6
      pause_outside = true
      [[switches]]
      name = "a"
      latency_ns = 9
      ecn = false
      pfc = {enabled = false, priorities = [7]}
      [[switches]]
      name = "b")");
  ASSERT_EQ(fabric.switches.size(), 2U);
  EXPECT_THAT(fabric.switches[0].options.value(),
              FieldsAre(9ns, std::nullopt, 1'000'000, FieldsAre(false, 1, 2, .5),
                        FieldsAre(false, 0x80, 5, 4, 6, true)));
  EXPECT_THAT(fabric.switches[1].options.value(),
              FieldsAre(300ns, std::nullopt, 1'000'000, FieldsAre(true, 1, 2, .5),
                        FieldsAre(true, 0x09, 5, 4, 6, true)));
  EXPECT_THAT(fabric.trunks, ElementsAre(FieldsAre("a", "b", FieldsAre(10, 70ns))));
  const std::vector<NicIdentity> nics = IdentitiesOf(fabric);
  EXPECT_THAT((std::array{nics[0].pause_sent, nics[1].pause_sent, nics[2].pause_sent}),
              ElementsAre(0x09, 0, 0x80));
}

TEST(FabricFileTest, MoreNicsTakeTurnsAmongTheSwitchesOfTheShippedFabrics) {
  const auto switches_of = [](const std::string& path, int nics) {
    FabricOptions fabric = LoadFabricFile(path).value();
    fabric.nics = nics;
    std::string names;
    for (const NicIdentity& nic : IdentitiesOf(fabric)) {
      names += nic.switch_name + " ";
    }
    return names;
  };
  EXPECT_EQ(switches_of("sim/example/dumbbell.toml", 9), Repeat("left right ", 4) + "left ");
  EXPECT_EQ(switches_of("sim/example/leaf-spine.toml", 12), Repeat("leaf0 leaf1 leaf2 leaf3 ", 3));
}

TEST(FabricFileTest, AMistakeInASwitchOrATrunkGetsItsLine) {
  const std::string two = "switches = ['a', 'b']\n[[trunk]]\n";
  ExpectErrors({
      {"[switch.ecn]\npmax = 5", "f:2: switch.ecn.pmax: must be from 0 to 1: 0.05 is 5%"},
      {"\n[switch.ecn]\nkmax_bytes = 5000",
       "f:2: switch.ecn: must not have kmin_bytes (100000) above kmax_bytes (5000)"},
      {"[switch]\npfc = {xoff_bytes = 1, xon_bytes = 2}",
       "f:2: switch.pfc: must not have xon_bytes (2) above xoff_bytes (1)"},
      {"[switch.pfc]\nheadroom_bytes = 2e9", "f:2: switch.pfc.headroom_bytes: must be at most"},
      {"[switch.pfc]\npriorities = [3,\n26]", "f:3: switch.pfc.priorities[1]: must be from 0 to 7"},
      {"[switch]\nshared_buffer_bytes = 12",
       "f:2: switch.shared_buffer_bytes: must be from 16,384"},
      {"[switch.ecn]\nKmin_bytes = 1", "f:2: switch.ecn.Kmin_bytes: unknown key; did you mean"},
      {"\n[[switch]]", "f:2: switch: must be one table, for all switches; each one's own is"},
      {"\nswitches = 2", "f:2: switches: must be a list of names, or tables headed"},
      {"\n[[switches]]", "f:2: switches[0]: lacks the key 'name'"},
      {"[[switches]]\nname = 'a'\necn.pmax = 2", "f:3: switches[0].ecn.pmax: must be from 0 to 1"},
      {"switches = ['a',\n'a']", "f:2: switches[1]: repeats the name a, which switch 0 has"},
      {"\nswitches = ['skerry1']", "f:2: switches[0]: repeats the name skerry1, which NIC 1"},
      {"\nswitches = ['a b']", "f:2: switches[0]: must be a letter and"},
      {"\nswitches = [" + Repeat("'a',", 65) + "]", "f:2: switches: must be at most 64"},
      {"switches = ['a',\n'b']", "f:2: switches[1]: is cut off: no trunks lead from a to b"},
      {"[[nic]]\nswitch = 'a'", "f:2: nic[0].switch: names 'a', and 'switches' has none"},
      {two + "from = 'a'", "f:2: trunk[0]: lacks the key 'to'"},
      {two + "from = 'a'\nto = 'c'", "f:4: trunk[0].to: names 'c', and 'switches' has only a, b"},
      {two + "from = 'a'\nto = 'a'", "f:4: trunk[0].to: joins a to itself"},
      {two + "from = 'a'\nto = 'b'\nlink.gbps = 400", "f:5: trunk[0].link.gbps: must be from 0.1"},
  });
}

TEST(FabricFileTest, ANicInheritsWhatItDoesNotSayWhereverThatStands) {
  const FabricOptions fabric = Parse(R"(nics = 3
      [[nic]]
      link.gbps = 25
      [nic.faults]
      loss = 0
      [link]
      latency_ns = 70
      [faults]
      loss = 0.5
      delay = 0.25)");
  const std::vector<NicIdentity> nics = IdentitiesOf(fabric);
  EXPECT_THAT(nics[0].link, FieldsAre(25, 70ns));
  EXPECT_THAT(nics[0].faults, FieldsAre(0, 0, 0, 0, .25, 2000ns));
  EXPECT_THAT(nics[2].link, FieldsAre(100, 70ns));
  EXPECT_EQ(nics[2].faults.loss, .5);
}

TEST(FabricFileTest, ACableBetweenTwoNicsHasTheLowerRateAndTheLongerDelay) {
  for (const NicIdentity& nic :
       IdentitiesOf(Parse("[[nic]]\nlink.gbps = 25\n[[nic]]\nlink.latency_ns = 900"))) {
    EXPECT_THAT(nic.link, FieldsAre(25, 900ns));
  }
}

TEST(FabricFileTest, AnAddressMayRecurOnAnotherVlanAndAGatewayMayBeLinkLocal) {
  EXPECT_EQ(Parse(R"([[nic]]
                     addresses = ["10.0.0.1", {ip = "fd00::1", gateway = "fe80::1"}]
                     [[nic]]
                     addresses = [{ip = "10.0.0.1", vlan = 2}])")
                .nics,
            2);
}

TEST(FabricFileTest, BadSyntaxGetsItsLine) {
  ExpectErrors({
      {"seed = 1\n[faults]\nloss = 0,05\n", "f:3: loss: "},
      {"[[nic]]\n  mac = 02:00:00:00:00:01\n", "f:2: mac: "},
      {"seed = 1\n\nseed = 2\n", "f:3: seed: "},
      {"\n[link\n", "f:2: syntax: "},
      {"\n# caf\xE9\nseed = 1\n", "f:2: "},
      {"\n" + Repeat("a.", 100'000) + "a = 1", "f:2: syntax: the line is too long"},
      {"a = " + Repeat("[", 100'000), "f:1: a: "},
      {std::string("\xFF\xFEs\0e\0", 6), "f:1: encoding: the file is UTF-16"},
  });
}

TEST(FabricFileTest, AnUnknownKeyGetsTheNearestRightOne) {
  ExpectErrors({
      {"\nsead = 1", "f:2: sead: unknown key; did you mean 'seed'?"},
      {"[link]\nlatency = 5", "f:2: link.latency: unknown key; did you mean 'latency_ns'?"},
      {"\n[Switch]", "f:2: Switch: unknown key; did you mean 'switch'?"},
      {"[[nic]]\n[[nic]]\naddress = 1",
       "f:3: nic[1].address: unknown key; did you mean 'addresses'?"},
      {"[link]\nzebra = 1\nape = 1",
       "f:2: link.zebra: unknown key; the keys here are gbps, latency_ns"},
      {"\n[[nics]]",
       "f:2: nics: must be the number of NICs; each NIC's own table is headed [[nic]]"},
      {"novelty = 1\nversion = 2", "f:2: version: must be 1"},
  });
}

TEST(FabricFileTest, AValueOfTheWrongTypeIsDescribed) {
  ExpectErrors({
      {"seed = '5'", "f:1: seed: must be a whole number, not the text \"5\""},
      {"seed = 1.5", "f:1: seed: must be a whole number, not a fraction"},
      {"seed = 2024-01-02", "f:1: seed: must be a whole number, not a date or time"},
      {"hostile = 1", "f:1: hostile: must be true or false, not the number 1"},
      {"link = 100", "f:1: link: must be a table, not the number 100"},
      {"[link]\ngbps = '100G'", "f:2: link.gbps: must be a number, not the text \"100G\""},
      {"[faults]\nloss = nan", "f:2: faults.loss: must be a number, not nan"},
      {"[link]\nlatency_ns = inf", "f:2: link.latency_ns: must be a whole number, not inf"},
      {"\n[nic]", "f:2: nic: must be tables headed [[nic]], not a table"},
      {"nic = [1]", "f:1: nic[0]: must be a table, not the number 1"},
      {"[[nic]]\naddresses = '10.0.0.1'", "f:2: nic[0].addresses: must be a list, such as"},
      {"[[nic]]\naddresses = [5]", "f:2: nic[0].addresses[0]: must be text in quotes"},
  });
}

TEST(FabricFileTest, AValueOutOfRangeGetsTheRange) {
  ExpectErrors({
      {"\nnics = 0", "f:2: nics: must be from 1 to 64"},
      {"\nnics = 4294967298", "f:2: nics: must be from 1 to 64"},
      {"nics = 1\n[[nic]]\n[[nic]]", "f:1: nics: must not be less than the number of [[nic]]"},
      {Repeat("[[nic]]\n", 65), "f:65: nic[64]: is one too many"},
      {"seed = -1", "f:1: seed: must not be negative"},
      {"[link]\ngbps = inf", "f:2: link.gbps: must be from 0.1 to 100"},
      {"[link]\nlatency_ns = 9", "f:2: link.latency_ns: must be from 10 ns to 100 ms"},
      {"[faults]\nloss = 5", "f:2: faults.loss: must be from 0 to 1"},
      {"[switch]\nbuffer_bytes = 512", "f:2: switch.buffer_bytes: must be from 16,384"},
      {"[pcie]\nread_latency_ns = 9223372036854775807",
       "f:2: pcie.read_latency_ns: must be from 20"},
      {"[pcie]\nmax_reads = 0", "f:2: pcie.max_reads: must be from 1"},
      {"[[nic]]\nmtu = 1500", "f:2: nic[0].mtu: must be 256, 512, 1024, 2048 or 4096"},
      {"[[nic]]\n[[nic]]\nlink.gbps = 400", "f:3: nic[1].link.gbps: must be from 0.1 to 100"},
      {"[[nic]]\nfaults.max_delay_ns = 0", "f:2: nic[0].faults.max_delay_ns: must be from 1 ns"},
      {"nics = 3\nfirst_ip = '10.0.0.253'", "f:2: first_ip: leaves no room for 3 NICs"},
      {"first_ip = 'ff02::1'", "f:1: first_ip: must be a unicast address"},
  });
}

TEST(FabricFileTest, AnAddressMayEndIn255UnlessThatMakesItABroadcast) {
  const auto options = ParseFabricFile(
      "[[nic]]\naddresses = ['10.0.0.255/23', '10.1.0.255/31', '10.2.0.255/32', 'fd00::ff/120']",
      "f");

  EXPECT_TRUE(options) << options.error();
}

TEST(FabricFileTest, ABadNameOrAddressIsRefused) {
  const auto address = [](const std::string& text) {
    return "[[nic]]\naddresses = [\n'10.0.0.1',\n" + text + "]";
  };
  const std::string second = "f:4: nic[0].addresses[1]";
  ExpectErrors({
      {"[[nic]]\nname = ''", "f:2: nic[0].name: must not be empty"},
      {"[[nic]]\nname = 'a/b'", "f:2: nic[0].name: must be a letter and"},
      {"[[nic]]\nmac = '02-00'", "f:2: nic[0].mac: \"02-00\" is not a MAC address"},
      {"[[nic]]\nmac = '01:00:5e:00:00:01'", "f:2: nic[0].mac: must not be a multicast address"},
      {"[[nic]]\nmac = '00:00:00:00:00:00'", "f:2: nic[0].mac: must not be all zeros"},
      {"[[nic]]\naddresses = []", "f:2: nic[0].addresses: must not be empty"},
      {address("'10.0.0.256'"), second + ": \"10.0.0.256\" is not an IPv4 or IPv6 address"},
      {address("'10.0.0.2/33'"), second + ": must have a prefix length from 1 to 32"},
      {address("'fd00::1/'"), second + ": must have a prefix length from 1 to 128"},
      {address("'224.0.0.1'"), second + ": must be a unicast address"},
      {address("'10.0.0.255'"), second + ": must not be the broadcast address"},
      {address("'10.0.0.7/30'"), second + ": must not be the broadcast address"},
      {address("'10.1.255.255/16'"), second + ": must not be the broadcast address"},
      {address("{ip = '10.0.0.2', gateway = '10.0.0.255'}"), second + ".gateway: must not be the"},
      {address("{vlan = 1}"), second + ": lacks the key 'ip'"},
      {address("{ip = '::'}"), second + ".ip: must be a unicast address"},
      {address("{ip = '10.0.0.2', vlan = 4095}"), second + ".vlan: must be from 0 to 4094"},
      {address("{ip = '10.0.0.2', gateway = '10.0.1.1'}"), second + ".gateway: must be another"},
      {address("{ip = '10.0.0.2', gateway = 'fe80::1'}"), second + ".gateway: must be another"},
      {address(Repeat("'10.0.0.2',", 7)), "f:2: nic[0].addresses: must be at most 7, not 8"},
  });
}

TEST(FabricFileTest, ARepeatIsBlamedOnWhatWasWritten) {
  const auto twice = [](const std::string& line) { return Repeat("[[nic]]\n" + line + "\n", 2); };
  ExpectErrors({
      {twice("name = 'a'"), "f:4: nic[1].name: repeats the name a, which NIC 0 has already"},
      {twice("mac = '02:00:00:00:00:0A'"), "f:4: nic[1].mac: repeats the MAC address 02:00:"},
      {twice("addresses = ['fd00:0::1']"), "f:4: nic[1].addresses[0]: repeats the address fd00::1"},
      {"[[nic]]\nname = 'skerry1'\n[[nic]]",
       "f:2: nic[0].name: repeats the name skerry1, which NIC 1 has by default"},
      {"[[nic]]\nmac = '02:53:4b:00:00:02'\n[[nic]]", "f:2: nic[0].mac: repeats"},
      {"[[nic]]\naddresses = ['127.77.0.2/8']\n[[nic]]", "f:2: nic[0].addresses[0]: repeats"},
      {"[[nic]]\naddresses = ['fe80::53:4bff:fe00:1']", "f:2: nic[0].addresses[0]: repeats"},
  });
}

TEST(FabricFileTest, AFileThatCannotBeReadGetsTheReason) {
  EXPECT_EQ(ErrorOf(LoadFabricFile("none.toml")),
            "none.toml: cannot read the fabric file: No such file or directory");
  EXPECT_EQ(ErrorOf(LoadFabricFile("sim")), "sim: cannot read the fabric file: Is a directory");
  EXPECT_EQ(ErrorOf(LoadFabricFile("/dev/zero")),
            "/dev/zero: cannot read the fabric file: it is larger than 1 MiB");
}

}  // namespace
}  // namespace skerry::sim
