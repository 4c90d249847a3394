// Flows, each of which is one steering rule.

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <optional>

#include "sw/verbs/qp.h"

namespace skerry::verbs {
namespace {

constexpr std::uint16_t kIpv4 = 0x0800;
constexpr std::uint16_t kIpv6 = 0x86DD;

template <typename Mask>
bool IsAll(const Mask& mask, unsigned char value) {
  const auto bytes = std::bit_cast<std::array<unsigned char, sizeof mask>>(mask);
  return std::ranges::all_of(bytes, [value](unsigned char byte) { return byte == value; });
}

// Whether a field takes part.
template <typename Mask>
bool IsGiven(const Mask& mask) {
  RequireSupported(IsAll(mask, 0) || IsAll(mask, 0xFF), "a mask for a part of a field");
  return !IsAll(mask, 0);
}

template <typename Spec>
Spec Read(const std::byte* bytes, std::size_t size) {
  Require(size == sizeof(Spec), "a spec's size is not that of its type");
  Spec spec;
  std::memcpy(&spec, bytes, sizeof spec);
  return spec;
}

void SetEthertype(SteeringRule& rule, std::uint16_t ethertype) {
  Require(rule.ethertype.value_or(ethertype) == ethertype, "the specs name two EtherTypes");
  rule.ethertype = ethertype;
}

void Add(SteeringRule& rule, const ibv_flow_spec_eth& spec) {
  RequireSupported(IsAll(spec.mask.src_mac, 0) && spec.mask.vlan_tag == 0,
                   "steering by source MAC address or VLAN");
  if (IsGiven(spec.mask.dst_mac)) {
    rule.mac = std::to_array(spec.val.dst_mac);
  }
  if (IsGiven(spec.mask.ether_type)) {
    SetEthertype(rule, ntohs(spec.val.ether_type));
  }
}

void Add(SteeringRule& rule, const ibv_flow_spec_tcp_udp& spec) {
  RequireSupported(spec.mask.src_port == 0 && IsGiven(spec.mask.dst_port),
                   "steering of UDP by other than the destination port");
  rule.udp_port = ntohs(spec.val.dst_port);
}

// Gives the spec's size.
std::size_t AddSpec(SteeringRule& rule, const std::byte* bytes) {
  decltype(ibv_flow_spec::hdr) header{};
  std::memcpy(&header, bytes, sizeof header);
  constexpr const char* kIpFields = "steering by the fields of an IP header";
  switch (header.type) {
    case IBV_FLOW_SPEC_ETH:
      Add(rule, Read<ibv_flow_spec_eth>(bytes, header.size));
      break;
    case IBV_FLOW_SPEC_IPV4:
      RequireSupported(IsAll(Read<ibv_flow_spec_ipv4>(bytes, header.size).mask, 0), kIpFields);
      SetEthertype(rule, kIpv4);
      break;
    case IBV_FLOW_SPEC_IPV6: {
      const auto mask = Read<ibv_flow_spec_ipv6>(bytes, header.size).mask;
      RequireSupported(
          IsAll(mask.src_ip, 0) && IsAll(mask.dst_ip, 0) &&
              (mask.flow_label | mask.next_hdr | mask.traffic_class | mask.hop_limit) == 0,
          kIpFields);
      SetEthertype(rule, kIpv6);
      break;
    }
    case IBV_FLOW_SPEC_UDP:
      Add(rule, Read<ibv_flow_spec_tcp_udp>(bytes, header.size));
      break;
    default:
      Refuse(EOPNOTSUPP, "specs other than Ethernet, IPv4, IPv6 and UDP");
  }
  return header.size;
}

// The specs lie behind the attributes.
SteeringRule RuleOf(const ibv_flow_attr& attributes) {
  Require(attributes.comp_mask == 0, "comp_mask must be 0");
  Require(attributes.port == kPort, "the only port is 1");
  RequireSupported(attributes.flags == 0, "a flow's flags");
  if (attributes.type == IBV_FLOW_ATTR_ALL_DEFAULT) {
    return {.priority = UINT16_MAX};
  }
  RequireSupported(attributes.type == IBV_FLOW_ATTR_NORMAL, "sniffers and multicast defaults");
  SteeringRule rule{.priority = attributes.priority};
  const auto* bytes = reinterpret_cast<const std::byte*>(&attributes + 1);
  for (int spec = 0; spec < attributes.num_of_specs; ++spec) {
    bytes += AddSpec(rule, bytes);
  }
  return rule;
}

class Flow : public Object, public ibv_flow {
 public:
  Flow(Context& owner, Qp& qp, const SteeringRule& rule)
      : ibv_flow{.context = &owner.context}, qp_(qp), use_(qp.use()), rule_(rule) {
    qp.Steer(rule);
  }

  void Retire() override { qp_.Unsteer(rule_); }

 private:
  Qp& qp_;
  Use use_;
  SteeringRule rule_;
};

}  // namespace

void AddFlowVerbs(verbs_context& table) {
  table.ibv_create_flow = [](ibv_qp* qp, ibv_flow_attr* attributes) -> ibv_flow* {
    return ObjectOf("ibv_create_flow",
                    [&] { return Qp::Of(qp).owner().Make<Flow>(Qp::Of(qp), RuleOf(*attributes)); });
  };
  table.ibv_destroy_flow = [](ibv_flow* flow) {
    return Context::Of(flow->context).Destroy("ibv_destroy_flow", *static_cast<Flow*>(flow));
  };
}

}  // namespace skerry::verbs
