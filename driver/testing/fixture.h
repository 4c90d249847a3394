#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string_view>

#include "driver/skerry.h"
#include "driver/testing/mock_bus.h"
#include "hw/abi/abi.h"

namespace skerry {

// Without address resolution, so that every index and command is the test's own.
inline const DeviceOptions kNic{
    .mac{{0x02, 0x53, 0x4B, 0, 0, 1}}, .ip{{127, 77, 0, 1}}, .address_resolution = false};
inline constexpr Endpoint kPeer{.mac{{0x02, 0x53, 0x4B, 0, 0, 2}},
                                .ip{{127, 77, 0, 2}},
                                .qpn = QpNumber{0xABCDEF},
                                .psn = Psn{0x123456}};

inline std::uint32_t IndexOf(const QueuePair& qp) {
  return Raw(qp.number()) % (1U << abi::kQpIndexBits);
}

inline abi::EventWord EventOf(abi::EventKind kind, std::uint32_t index) {
  return abi::EventWord().set_kind(kind).set_index(index);
}

inline IpAddress Ip(std::string_view text) { return IpAddress::Parse(text).value(); }

template <typename Outcome>
testing::AssertionResult FailsWith(const Outcome& outcome, ErrorCode code,
                                   std::string_view words = "") {
  if (outcome.ok()) {
    return testing::AssertionFailure() << "it succeeded";
  }
  const Error& error = outcome.error();
  if (error.code() == code && error.message().find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "code " << static_cast<int>(error.code()) << ": " << error;
}

// An open device with a domain and completion queue 0.
class DriverTest : public testing::Test {
 protected:
  QueuePair NewQp(const QueuePairOptions& options = {}) {
    return QueuePair::Create(domain_, cq_, options).value();
  }

  QueuePair ConnectedQp(const QueuePairOptions& options = {}) {
    QueuePair qp = NewQp(options);
    qp.Connect(kPeer).value();
    return qp;
  }

  static abi::Completion SendDone(const QueuePair& qp, std::uint32_t ring_index) {
    return abi::Completion().set_qpn(Raw(qp.number())).set_index(ring_index);
  }

  static abi::Completion ReceiveDone(const QueuePair& qp, std::uint32_t ring_index) {
    return SendDone(qp, ring_index).set_kind(abi::CompletionKind::kReceive);
  }

  MockBus bus_;
  Device device_ = Device::Open(bus_, kNic).value();
  ProtectionDomain domain_ = ProtectionDomain::Create(device_).value();
  CompletionQueue cq_ = CompletionQueue::Create(device_).value();
};

}  // namespace skerry
