#include "sw/verbs/ah.h"

#include <netinet/in.h>

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

namespace skerry::verbs {
namespace {

constexpr std::uint8_t kDefaultHopLimit = 64;
constexpr std::uint8_t kServiceLevels = 16;
constexpr std::uint8_t kVlanPriorities = 8;
constexpr std::uint16_t kNoVlan = 0xFFFF;

// Either version of the IP header ends with its destination. The longer match goes first, since the
// end of an IPv6 address may look like an IPv4 one.
auto FindDestination(const std::vector<LocalAddress>& ours, std::span<const std::byte> header) {
  const auto find = [&](bool ipv4, std::size_t size) {
    return std::ranges::find_if(ours, [&](const LocalAddress& local) {
      return local.ip.is_ipv4() == ipv4 &&
             std::ranges::equal(header.last(size),
                                std::as_bytes(std::span(local.ip.gid())).last(size));
    });
  };
  const auto ipv6 = find(false, sizeof(in6_addr));
  return ipv6 != ours.end() ? ipv6 : find(true, sizeof(in_addr));
}

}  // namespace

Path ResolvePath(Device& device, const ibv_ah_attr& vector) {
  const ibv_global_route& route = vector.grh;
  const IpAddress peer = IpAddress::FromGid(std::bit_cast<Gid>(route.dgid));
  Require(vector.is_global != 0, "RoCE needs is_global and a GID");
  Require(vector.port_num == kPort, "the only port is 1");
  Require(vector.sl < kServiceLevels, "sl is beyond 15");
  Require(route.sgid_index < device.addresses().size(), "the port has no address at sgid_index");
  Require(peer.gid() != Gid{}, "dgid is zero");
  Require(peer.is_ipv4() == device.addresses()[route.sgid_index].ip.is_ipv4(),
          "dgid and the GID at sgid_index are of different IP versions");

  const Result<MacAddress> mac = device.Resolve(peer, route.sgid_index);
  if (!mac && mac.error().code() == ErrorCode::kNotFound) {
    Refuse(ETIMEDOUT, mac.error().message());
  }
  return {.mac = Take(mac),
          .ip = peer,
          .local_address = route.sgid_index,
          .traffic_class = route.traffic_class,
          // Programs written for InfiniBand leave it 0, which Linux mends too.
          .hop_limit = route.hop_limit != 0 ? route.hop_limit : kDefaultHopLimit,
          .flow_label = route.flow_label & IB_GRH_FLOWLABEL_MASK,
          .vlan_priority = static_cast<std::uint32_t>(vector.sl % kVlanPriorities)};
}

Ah::Ah(Context& owner, Pd& domain, const ibv_ah_attr& vector)
    : ibv_ah{&owner.context, &domain},
      domain_(domain.use()),
      address_(Take(AddressHandle::Create(owner.device(), ResolvePath(owner.device(), vector)))) {}

extern "C" {

ibv_ah* ibv_create_ah(ibv_pd* pd, ibv_ah_attr* attr) {
  return ObjectOf(__func__, [&] { return Pd::Of(pd).owner().Make<Ah>(Pd::Of(pd), *attr); });
}

int ibv_destroy_ah(ibv_ah* ah) { return Context::Of(ah->context).Destroy(__func__, Ah::Of(ah)); }

int ibv_init_ah_from_wc(ibv_context* context, std::uint8_t port_num, ibv_wc* wc, ibv_grh* grh,
                        ibv_ah_attr* ah_attr) {
  return StatusOf(__func__, [&] {
    Require(port_num == kPort, "the only port is 1");
    Require((wc->wc_flags & IBV_WC_GRH) != 0 && grh != nullptr, "RoCE needs the GRH");
    const std::vector<LocalAddress>& ours = Context::Of(context).device().addresses();
    const std::span<const std::byte> header = std::as_bytes(std::span(grh, 1));

    const auto found = FindDestination(ours, header);
    Require(found != ours.end(), "the GRH is not addressed to this port");
    const auto index = static_cast<std::uint8_t>(found - ours.begin());
    const Path back = Take(Path::BackTo(
        {.local_address = index, .vlan = found->vlan, .ipv4 = found->ip.is_ipv4()}, header));

    *ah_attr = {.grh = {.dgid = std::bit_cast<ibv_gid>(back.ip.gid()),
                        .flow_label = back.flow_label,
                        .sgid_index = index,
                        .hop_limit = kDefaultHopLimit,
                        .traffic_class = static_cast<std::uint8_t>(back.traffic_class)},
                .is_global = 1,
                .port_num = kPort};
  });
}

ibv_ah* ibv_create_ah_from_wc(ibv_pd* pd, ibv_wc* wc, ibv_grh* grh, std::uint8_t port_num) {
  ibv_ah_attr back{};
  return ibv_init_ah_from_wc(pd->context, port_num, wc, grh, &back) == 0 ? ibv_create_ah(pd, &back)
                                                                         : nullptr;
}

int ibv_resolve_eth_l2_from_gid(ibv_context* context, ibv_ah_attr* attr,
                                std::uint8_t eth_mac[ETHERNET_LL_SIZE], std::uint16_t* vid) {
  return -ErrnoOf(__func__, [&] {
    Device& device = Context::Of(context).device();
    std::ranges::copy(ResolvePath(device, *attr).mac.bytes(), eth_mac);
    if (vid != nullptr) {
      const std::uint32_t vlan = device.addresses()[attr->grh.sgid_index].vlan;
      *vid = vlan != 0 ? static_cast<std::uint16_t>(vlan) : kNoVlan;
    }
  });
}

}  // extern "C"
}  // namespace skerry::verbs
