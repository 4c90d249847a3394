#include "sw/cli/bench/limits.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "hw/abi/abi.h"

namespace skerry::cli {
namespace {

constexpr double kPreambleGapAndFcs = 24;
constexpr double kHeadersOverIpv4 = 58;  // From Ethernet's to the BTH, and the ICRC.
constexpr double kMoreForIpv6 = 20;
constexpr double kVlanTag = 4;
constexpr double kReth = 16;
constexpr double kAeth = 4;
constexpr double kPacketsForAnAck = 16;
constexpr double kTimeoutUnit = 4.096e-6;

constexpr double kTransactionOverhead = 24;
constexpr double kTransactionPayload = 256;
constexpr double kBurstBytes = 4096;
// The control port takes 4 bytes in a cycle of 4 ns.
constexpr double kPushSeconds = 1e-9 * abi::kUnitBytes;

double Seconds(sim::Time time) { return std::chrono::duration<double>(time).count(); }

double WithTransactions(double bytes) {
  return bytes + kTransactionOverhead * std::ceil(bytes / kTransactionPayload);
}

}  // namespace

std::optional<Limits> Limits::Of(Testbed& testbed) {
  return testbed.options().trunks.empty() ? std::optional(Limits(testbed)) : std::nullopt;
}

Limits::Limits(Testbed& testbed) : testbed_(&testbed), pcie_(testbed.options().pcie) {
  const sim::NicIdentity& near = testbed.fabric().identity(0);
  const sim::NicIdentity& far = testbed.fabric().identity(1);
  sender_gbps_ = near.link.gbps;
  link_gbps_ = std::min(near.link.gbps, far.link.gbps);
  delay_ = Seconds(near.link.latency);
  if (!near.switch_name.empty()) {
    const FabricPlan& plan = testbed.options();
    const sim::SwitchOptions common = plan.ethernet_switch.value_or(sim::SwitchOptions{});
    const sim::SwitchOptions own =
        plan.switches.empty() ? common : plan.switches.front().options.value_or(common);
    delay_ += Seconds(own.latency + far.link.latency);
    hops_ += link_gbps_ / std::max(near.link.gbps, far.link.gbps);
  }
  packet_bytes_ = kPreambleGapAndFcs + kHeadersOverIpv4 + (near.ip.is_ipv4() ? 0 : kMoreForIpv6) +
                  (near.addresses.front().vlan == 0 ? 0 : kVlanTag);
}

double Limits::Flight(double bytes_behind_headers) const {
  return delay_ + hops_ * OnLink(packet_bytes_ + bytes_behind_headers);
}

// The doorbell, the descriptor's read and the payload's write.
double Limits::HostDelay() const {
  return Seconds(pcie_.register_latency + pcie_.read_latency + pcie_.write_latency);
}

double Limits::DmaTime(double bytes, std::optional<double> descriptors_in_a_doorbell) const {
  const double bursts = std::ceil(bytes / kBurstBytes);
  double lane_bytes = WithTransactions(bytes);
  double reads = bursts;
  if (descriptors_in_a_doorbell) {
    const double together = std::min<double>(*descriptors_in_a_doorbell, abi::kBlockUnits);
    lane_bytes += WithTransactions(together * abi::kUnitBytes) / together;
    reads += 1 / together;
  }
  return std::max({OnPcie(lane_bytes), reads * Seconds(pcie_.read_latency) / pcie_.max_reads,
                   bursts * Seconds(pcie_.write_latency) / pcie_.max_writes});
}

double Limits::MessageRate(const Workload& workload) const {
  const Traffic& traffic = workload.traffic;
  const auto bytes = static_cast<double>(traffic.message_bytes);
  const double packets = std::ceil(bytes / Raw(testbed_->Fit(traffic.connection).mtu));
  double with_payload = bytes + packets * packet_bytes_;
  double against_it = 0;
  double outstanding = traffic.posted;
  double dma = 0;
  if (traffic.opcode == Opcode::kRead) {
    with_payload += kAeth * std::min(packets, 2.0);
    against_it = packet_bytes_ + kReth;
    outstanding = std::min<double>(outstanding, traffic.connection.max_reads_out);
    dma = DmaTime(bytes, std::nullopt);  // The descriptors come from the other host.
  } else {
    with_payload += traffic.opcode == Opcode::kWrite ? kReth : 0;
    against_it =
        (packet_bytes_ + kAeth) * std::max(packets / kPacketsForAnAck, 1.0 / traffic.per_doorbell);
    dma = DmaTime(bytes, traffic.per_doorbell);
  }
  const double link =
      OnLink(workload.duplex ? with_payload + against_it : std::max(with_payload, against_it));
  const double round_trip = 2 * Flight(0) + Seconds(pcie_.read_latency);
  return 1 / std::max({link, dma, round_trip / outstanding});
}

double Limits::MessageRateUnderLoss(const Workload& workload, double loss) const {
  const ConnectionOptions connection = testbed_->Fit(workload.traffic.connection);
  const double mtu = Raw(connection.mtu);
  const double until_the_nak = OnLink(packet_bytes_ + mtu) + Flight(mtu) + Flight(kAeth);
  const double reading_again = 2 * Seconds(pcie_.read_latency) + OnPcie(WithTransactions(mtu));
  const double if_the_nak_is_lost = kTimeoutUnit * std::exp2(connection.timeout);
  const double packets = std::ceil(static_cast<double>(workload.traffic.message_bytes) / mtu);
  return 1 / (1 / MessageRate(workload) +
              packets * loss * (until_the_nak + reading_again + loss * if_the_nak_is_lost));
}

double Limits::RawFrameRate(std::uint32_t frame_bytes) const {
  return 1 /
         std::max(OnLink(frame_bytes + kPreambleGapAndFcs), DmaTime(frame_bytes, abi::kBlockUnits));
}

double Limits::RawLineShare(std::uint32_t frame_bytes) const {
  return RawFrameRate(frame_bytes) * 8e-9 * (frame_bytes + kPreambleGapAndFcs) / sender_gbps_;
}

double Limits::WriteLatency() const { return HostDelay() + Flight(kReth + kLatencyBytes); }

double Limits::PushedWriteLatency() const {
  return WriteLatency() - Seconds(pcie_.read_latency) + kPushSeconds;
}

double Limits::HostRoundTrip() const { return 2 * HostDelay() + NicRoundTrip(); }

double Limits::NicRoundTrip() const { return 2 * Flight(kLatencyBytes); }

}  // namespace skerry::cli
