#pragma once

#include <cstdint>
#include <string>

#include "driver/internal/inspection.h"
#include "driver/remote/protocol.h"

// The part of the protocol that says what a device is doing.
namespace skerry::remote {

template <typename Layout>
requires std::is_array_v<decltype(Layout::words)>
void Members(Codec auto& codec, Layout& value) {
  for (auto& word : value.words) {
    codec(word);
  }
}

void Members(Codec auto& codec, internal::CqInspection& value) {
  auto& [index, entries, report] = value;
  codec(index, entries, report);
}

void Members(Codec auto& codec, internal::QpInspection& value) {
  auto& [number, service, process_id, shared, attributes, state, failure, ring, ack, receive,
         send_cq, receive_cq] = value;
  codec(number, service, process_id, shared, attributes, state, failure, ring, ack, receive,
        send_cq, receive_cq);
}

void Members(Codec auto& codec, internal::QpInspections& value) {
  auto& [qps, next_index] = value;
  codec(qps, next_index);
}

void Members(Codec auto& codec, internal::SilentNeighbour& value) {
  auto& [ip, vlan, questions, given_up] = value;
  codec(ip, vlan, questions, given_up);
}

void Members(Codec auto& codec, internal::PortInspection& value) {
  auto& [name, mac, addresses, link_up, mac_blocked, last_drop, counters, neighbours, faults] =
      value;
  codec(name, mac, addresses, link_up, mac_blocked, last_drop, counters, neighbours, faults);
}

// Each names its device, which need not be open, so that they work when no doorbell page is free.
namespace inspection_call {

inline constexpr Call<internal::PortInspection, std::string> kPort{96};
inline constexpr Call<internal::QpInspections, std::string, std::uint32_t> kQps{97};
inline constexpr Call<std::uint64_t, std::string, abi::Counter> kCounter{98};

}  // namespace inspection_call
}  // namespace skerry::remote
