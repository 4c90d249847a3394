// The list of devices, and what a device says of itself and of its port.

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstring>
#include <list>
#include <span>

#include "driver/cm/messages.h"
#include "sw/verbs/congestion.h"
#include "sw/verbs/context.h"
#include "sw/verbs/limits.h"
#include "sw/verbs/visible_devices.h"

#undef ibv_query_port

namespace skerry::verbs {
namespace {

// "SK". perftest changes its ways for parts it knows.
constexpr std::uint32_t kPart = 0x534B;
constexpr std::uint64_t kPageBytes = 4096;
constexpr std::uint64_t kClockKhz = 1'000'000;
constexpr std::uint16_t kDefaultPkey = 0xFFFF;
constexpr std::uint8_t kPolling = 2;
constexpr std::uint8_t kLinkUp = 5;

struct ListedDevice {
  ibv_device device{};
  // Vendors' libraries look for their own tables just behind the public part.
  std::array<std::byte, 256> zeros{};
  __be64 guid = 0;
  int index = 0;
};

ListedDevice& Listed(ibv_device* device) { return *reinterpret_cast<ListedDevice*>(device); }

// A device keeps its address for the life of the process, since librdmacm knows it by that.
ibv_device* Remember(const DeviceListing& listing) {
  static std::mutex mutex;
  static auto& known = *new std::list<ListedDevice>;
  __be64 guid = 0;
  std::memcpy(&guid, &IpAddress::LinkLocal(listing.mac).gid()[sizeof(guid)], sizeof(guid));

  const std::lock_guard lock(mutex);
  for (ListedDevice& entry : known) {
    if (entry.guid == guid && listing.name == entry.device.name) {
      return &entry.device;
    }
  }
  const int index = static_cast<int>(known.size());
  ibv_device& device = known.emplace_back(ListedDevice{.guid = guid, .index = index}).device;
  device.node_type = IBV_NODE_CA;
  device.transport_type = IBV_TRANSPORT_IB;
  listing.name.copy(device.name, sizeof(device.name) - 1);
  (void)std::snprintf(device.dev_name, sizeof(device.dev_name), "uverbs_skerry%d", index);
  (void)std::snprintf(device.dev_path, sizeof(device.dev_path),
                      "/sys/class/infiniband_verbs/uverbs_skerry%d", index);
  (void)std::snprintf(device.ibdev_path, sizeof(device.ibdev_path), "/sys/class/infiniband/%s",
                      listing.name.c_str());
  return &device;
}

ibv_device_attr DescribeDevice(ibv_context* context) {
  Context::Of(context).RequireAlive();
  const DeviceLimits& limits = Context::Of(context).device().limits();
  const auto count = [](std::uint32_t value) { return static_cast<int>(value); };
  return {
      .fw_ver = "0.0.0",
      .node_guid = Listed(context->device).guid,
      .sys_image_guid = Listed(context->device).guid,
      .max_mr_size = UINT64_MAX,
      .page_size_cap = ~(kPageBytes - 1),
      .vendor_id = cm::kVendor,
      .vendor_part_id = kPart,
      .max_qp = count(limits.queue_pairs),
      .max_qp_wr = count(MaxQueueDepth(limits)),
      .device_cap_flags = IBV_DEVICE_BAD_PKEY_CNTR | IBV_DEVICE_BAD_QKEY_CNTR |
                          IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN |
                          IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_MGT_EXTENSIONS |
                          IBV_DEVICE_MEM_WINDOW_TYPE_2B | IBV_DEVICE_MANAGED_FLOW_STEERING,
      .max_sge = count(MaxSgesOfAnyQueue(limits)),
      .max_sge_rd = count(MaxSgesOfAnyQueue(limits)),
      .max_cq = count(limits.completion_queues),
      .max_cqe = count(limits.completion_queue_depth),
      .max_mr = count(limits.memory_regions),
      .max_pd = count(limits.protection_domains),
      .max_qp_rd_atom = count(limits.reads),
      .max_res_rd_atom = count(limits.reads * limits.queue_pairs),
      .max_qp_init_rd_atom = count(limits.reads),
      .atomic_cap = IBV_ATOMIC_HCA,
      .max_mw = count(limits.memory_regions),
      .max_mcast_grp = count(limits.group_members),
      .max_mcast_qp_attach = count(limits.group_members),
      .max_total_mcast_qp_attach = count(limits.group_members),
      .max_ah = INT_MAX,
      .max_srq = count(limits.queue_pairs),
      .max_srq_wr = count(limits.receive_depth),
      .max_srq_sge = count(limits.receive_sges),
      .max_pkeys = 1,
      .phys_port_cnt = 1,
  };
}

Device& DeviceWithPort(ibv_context* context, std::uint32_t port) {
  Require(port == kPort, "the only port is 1");
  Context::Of(context).RequireAlive();
  return Context::Of(context).device();
}

// Verbs codes a rate as InfiniBand lanes and their speed.
struct Rate {
  double gbps;
  std::uint8_t width;
  std::uint8_t speed;
};

Rate RateAtMost(double gbps) {
  constexpr std::array<Rate, 7> kFaster{{
      {10, 1, 4},
      {25, 1, 32},
      {40, 2, 4},
      {50, 1, 64},
      {100, 2, 32},
      {200, 2, 64},
      {400, 2, 128},
  }};
  Rate best{2.5, 1, 1};
  for (const Rate& rate : kFaster) {
    best = rate.gbps <= gbps ? rate : best;
  }
  return best;
}

ibv_port_attr DescribePort(const Device& device) {
  const auto counter = [&](std::string_view name) {
    return static_cast<std::uint32_t>(
        std::min<std::uint64_t>(Take(device.ReadCounter(name)), UINT32_MAX));
  };
  const Rate rate = RateAtMost(device.link_gbps());
  const bool link = Take(device.LinkIsUp());
  return {
      .state = link ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
      .max_mtu = IBV_MTU_4096,
      .active_mtu = ToVerbs(device.mtu()),
      .gid_tbl_len = static_cast<int>(device.limits().local_addresses),
      .port_cap_flags = IBV_PORT_IP_BASED_GIDS,
      .max_msg_sz = static_cast<std::uint32_t>(device.limits().message_bytes),
      .bad_pkey_cntr = counter("rx_wrong_pkey"),
      .qkey_viol_cntr = counter("rx_wrong_qkey"),
      .pkey_tbl_len = 1,
      .max_vl_num = 1,
      .active_width = rate.width,
      .active_speed = rate.speed,
      .phys_state = link ? kLinkUp : kPolling,
      .link_layer = IBV_LINK_LAYER_ETHERNET,
      .flags = IBV_QPF_GRH_REQUIRED,
  };
}

// Empty for a place in the table that holds no address.
std::optional<ibv_gid_entry> GidEntry(ibv_context* context, std::uint32_t port,
                                      std::uint32_t index) {
  const Device& device = DeviceWithPort(context, port);
  Require(index < device.limits().local_addresses, "the index is beyond the GID table");
  if (index >= device.addresses().size()) {
    return std::nullopt;
  }
  ibv_gid_entry entry{.gid_index = index, .port_num = kPort, .gid_type = IBV_GID_TYPE_ROCE_V2};
  std::ranges::copy(device.addresses()[index].ip.gid(), entry.gid.raw);
  return entry;
}

// The program's struct is as long as its version of the header makes it.
template <typename Struct>
void CopyOut(const Struct& ours, void* theirs, std::size_t their_size) {
  std::memset(theirs, 0, their_size);
  std::memcpy(theirs, &ours, std::min(their_size, sizeof(ours)));
}

int QueryPort(ibv_context* context, std::uint8_t port, ibv_port_attr* out, std::size_t size) {
  return ErrnoOf("ibv_query_port",
                 [&] { CopyOut(DescribePort(DeviceWithPort(context, port)), out, size); });
}

int QueryDeviceEx(ibv_context* context, const ibv_query_device_ex_input* /*input*/,
                  ibv_device_attr_ex* out, std::size_t size) {
  return ErrnoOf("ibv_query_device_ex", [&] {
    const ibv_device_attr basics = DescribeDevice(context);
    CopyOut(ibv_device_attr_ex{.orig_attr = basics,
                               .completion_timestamp_mask = UINT64_MAX,
                               .hca_core_clock = kClockKhz,
                               .device_cap_flags_ex = basics.device_cap_flags,
                               .packet_pacing_caps = PacingOf(Context::Of(context).device()),
                               .phys_port_cnt_ex = basics.phys_port_cnt},
            out, size);
  });
}

int QueryClock(ibv_context* context, ibv_values_ex* values) {
  return ErrnoOf("ibv_query_rt_values_ex", [&] {
    Require((values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK) == 0, "comp_mask has unknown bits");
    if (values->comp_mask != 0) {
      // In ticks, as other devices give it, so that it compares with a completion's timestamp.
      values->raw_clock = {0, Take(Context::Of(context).device().ReadClock()).count()};
    }
  });
}

}  // namespace

void AddQueryVerbs(verbs_context& table) {
  table.query_port = QueryPort;
  table.query_device_ex = QueryDeviceEx;
  table.query_rt_values = QueryClock;
}

extern "C" {

ibv_device** ibv_get_device_list(int* num_devices) {
  if (num_devices != nullptr) {
    *num_devices = 0;
  }
  return ObjectOf(__func__, [&] {
    const std::vector<DeviceListing> listings = Take(VisibleDevices());
    auto list = std::make_unique<ibv_device*[]>(listings.size() + 1);
    std::ranges::transform(listings, list.get(), Remember);
    if (num_devices != nullptr) {
      *num_devices = static_cast<int>(listings.size());
    }
    return list.release();
  });
}

void ibv_free_device_list(ibv_device** list) { delete[] list; }
const char* ibv_get_device_name(ibv_device* device) { return device->name; }
int ibv_get_device_index(ibv_device* device) { return Listed(device).index; }
__be64 ibv_get_device_guid(ibv_device* device) { return Listed(device).guid; }

int ibv_query_device(ibv_context* context, ibv_device_attr* device_attr) {
  return ErrnoOf(__func__, [&] { *device_attr = DescribeDevice(context); });
}

int ibv_query_port(ibv_context* context, std::uint8_t port_num, _compat_ibv_port_attr* port_attr) {
  return QueryPort(context, port_num, reinterpret_cast<ibv_port_attr*>(port_attr),
                   offsetof(ibv_port_attr, port_cap_flags2));
}

int ibv_query_gid(ibv_context* context, std::uint8_t port_num, int index, ibv_gid* gid) {
  return StatusOf(__func__, [&] {
    *gid = GidEntry(context, port_num, static_cast<std::uint32_t>(index))
               .value_or(ibv_gid_entry{})
               .gid;
  });
}

// In no public header, but ibv_devinfo, perftest and pyverbs call it. 1 is RoCE v2.
int ibv_query_gid_type(ibv_context* context, std::uint8_t port_num, unsigned index, int* type) {
  return StatusOf(__func__, [&] { *type = GidEntry(context, port_num, index) ? 1 : 0; });
}

int _ibv_query_gid_ex(ibv_context* context, std::uint32_t port_num, std::uint32_t gid_index,
                      ibv_gid_entry* entry, std::uint32_t flags, std::size_t entry_size) {
  return ErrnoOf("ibv_query_gid_ex", [&] {
    Require(flags == 0, "flags must be 0");
    const std::optional<ibv_gid_entry> found = GidEntry(context, port_num, gid_index);
    if (!found) {
      Refuse(ENODATA, "the port has no address at that index");
    }
    CopyOut(*found, entry, entry_size);
  });
}

ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries, std::size_t max_entries,
                             std::uint32_t flags, std::size_t entry_size) {
  const std::size_t count = Context::Of(context).device().addresses().size();
  const int error = ErrnoOf("ibv_query_gid_table", [&] {
    Require(flags == 0, "flags must be 0");
    Require(max_entries >= count, "max_entries is less than the number of addresses");
    for (std::uint32_t index = 0; index < count; ++index) {
      CopyOut(*GidEntry(context, kPort, index),
              reinterpret_cast<std::byte*>(entries) + index * entry_size, entry_size);
    }
  });
  return error == 0 ? static_cast<ssize_t>(count) : -error;
}

int ibv_query_pkey(ibv_context* context, std::uint8_t port_num, int index, __be16* pkey) {
  return StatusOf(__func__, [&] {
    DeviceWithPort(context, port_num);
    Require(index == 0, "the only P_Key index is 0");
    *pkey = htons(kDefaultPkey);
  });
}

int ibv_get_pkey_index(ibv_context* context, std::uint8_t port_num, __be16 pkey) {
  return StatusOf(__func__, [&] {
    DeviceWithPort(context, port_num);
    Require(ntohs(pkey) == kDefaultPkey, "the only P_Key is 0xFFFF");
  });
}

}  // extern "C"
}  // namespace skerry::verbs
