#pragma once

#include "driver/internal/control_plane.h"
#include "driver/remote/wire.h"

// How the driver's structs cross the socket. A binding names every member, so a struct that gains
// one stops compiling here. Raise kProtocolVersion then.
namespace skerry::remote {

void Members(Codec auto& codec, LocalAddress& value) {
  auto& [ip, prefix_length, vlan, gateway] = value;
  codec(ip, prefix_length, vlan, gateway);
}

void Members(Codec auto& codec, DeviceListing& value) {
  auto& [name, mac, ip] = value;
  codec(name, mac, ip);
}

void Members(Codec auto& codec, DeviceLimits& value) {
  auto& [qps, cqs, regions, domains, cq_depth, send_depth, receive_depth, send_sges, receive_sges,
         inline_bytes, datagram_sges, datagram_inline, addresses, reads, message, members] = value;
  codec(qps, cqs, regions, domains, cq_depth, send_depth, receive_depth, send_sges, receive_sges,
        inline_bytes, datagram_sges, datagram_inline, addresses, reads, message, members);
}

void Members(Codec auto& codec, Event& value) {
  auto& [kind, source] = value;
  codec(kind, source);
}

void Members(Codec auto& codec, RemoteBuffer& value) {
  auto& [address, length, key] = value;
  codec(address, length, key);
}

void Members(Codec auto& codec, CongestionTerms& value) {
  auto& [slot, probes] = value;
  codec(slot, probes);
}

void Members(Codec auto& codec, Endpoint& value) {
  auto& [mac, ip, qpn, psn, buffer, congestion] = value;
  codec(mac, ip, qpn, psn, buffer, congestion);
}

void Members(Codec auto& codec, ConnectionOptions& value) {
  auto& [mtu, timeout, retries, rnr_retries, rnr_timer, reads_out, reads_in, write, read, atomic,
         local_address, traffic_class, hop_limit, flow_label, priority, pkey, qkey, first_msn, rate,
         slot, probes] = value;
  codec(mtu, timeout, retries, rnr_retries, rnr_timer, reads_out, reads_in, write, read, atomic,
        local_address, traffic_class, hop_limit, flow_label, priority, pkey, qkey, first_msn, rate,
        slot, probes);
}

void Members(Codec auto& codec, QueuePairAttributes& value) {
  auto& [peer, send_psn, connection] = value;
  codec(peer, send_psn, connection);
}

void Members(Codec auto& codec, internal::DeviceInfo& value) {
  auto& [name, mac, ip, addresses, mtu, link_gbps, limits, qp_indices, key_indices] = value;
  codec(name, mac, ip, addresses, mtu, link_gbps, limits, qp_indices, key_indices);
}

void Members(Codec auto& codec, internal::KeyRequest& value) {
  auto& [domain, pointer, length, address, local_write, write, read, atomic, bindable] = value;
  codec(domain, pointer, length, address, local_write, write, read, atomic, bindable);
}

void Members(Codec auto& codec, internal::CqRequest& value) {
  auto& [id, entries_log2, first_index] = value;
  codec(id, entries_log2, first_index);
}

void Members(Codec auto& codec, internal::SrqRequest& value) {
  auto& [id, domain, slots_log2, sges, first_index] = value;
  codec(id, domain, slots_log2, sges, first_index);
}

void Members(Codec auto& codec, internal::QpShape& value) {
  auto& [service, shared, send_log2, receive_log2, response_log2, stride_log2, sges, first_index] =
      value;
  codec(service, shared, send_log2, receive_log2, response_log2, stride_log2, sges, first_index);
}

void Members(Codec auto& codec, internal::QpRequest& value) {
  auto& [id, domain, send_cq, receive_cq, srq] = value;
  codec(id, domain, send_cq, receive_cq, srq);
}

}  // namespace skerry::remote
