#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "driver/status/status.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {

// Every cause that a status names, once each, so that a test also sees those that it should not.
inline std::vector<Cause> CausesOf(const Status& status) {
  std::vector<Cause> causes;
  const auto add = [&causes](const Finding& finding) {
    causes.insert(causes.end(), finding.causes.begin(), finding.causes.end());
  };
  for (const DeviceStatus& device : status.devices()) {
    std::ranges::for_each(device.findings, add);
    for (const QpStatus& qp : device.qps) {
      add(qp.finding.value_or(Finding{}));
    }
  }
  std::ranges::sort(causes);
  causes.erase(std::ranges::unique(causes).begin(), causes.end());
  return causes;
}

MATCHER_P2(Blames, cause, words, std::string("blames only ") + ToString(cause) + ": " + words) {
  return CausesOf(arg) == std::vector{cause} &&
         testing::Value(arg.Lines(), testing::Contains(testing::HasSubstr(words)));
}

MATCHER(BlamesNothing, "") { return CausesOf(arg).empty(); }

inline QpStatus QpOf(const Status& status, Side& side) {
  for (const DeviceStatus& device : status.devices()) {
    const auto qp = std::ranges::find(device.qps, side.qp().number(), &QpStatus::number);
    if (device.name == side.nic().device().name() && qp != device.qps.end()) {
      return *qp;
    }
  }
  throw std::runtime_error("the status lacks the queue pair");
}

// Its time-out is 131 µs, so it has resent twice after kTwoResends, and is far from giving up.
inline constexpr Time kTwoResends = 300us;
inline constexpr Time kAllResends = 1200us;

class StatusTest : public TwoNicsTest {
 protected:
  Status Both() { return Must(Status::Of({nic(0).device(), nic(1).device()})); }
  static Status Only(Side& side) { return Must(Status::Of({side.nic().device()})); }

  // Alice is told of Bob what `mislead` makes of the truth.
  Pair Misconnect(const auto& mislead, const SideOptions& both = {.first_psn = Psn{4100}}) {
    Pair pair{Side(nic(0), both), Side(nic(1), both)};
    Endpoint told = pair.bob.endpoint();
    mislead(told);
    pair.alice.ConnectTo(told);
    pair.bob.ConnectTo(pair.alice.endpoint());
    return pair;
  }
};

}  // namespace skerry::cosim
