#include "sw/cli/status/status.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "driver/status/status.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"
#include "sw/cli/status/json.h"

namespace skerry::cli {
namespace {

template <typename Number>
std::string OrDash(const std::optional<Number>& number) {
  return number ? std::to_string(Raw(*number)) : "-";
}

std::string FillOf(const CqStatus& cq) {
  return fmt::format("{}/{}", cq.unpolled, cq.entries != 0 ? std::to_string(cq.entries) : "?");
}

TableRow RowOf(const QpStatus& qp) {
  return {fmt::format("{} ({:#08x})", Raw(qp.number), Raw(qp.number)),
          std::to_string(qp.process_id),
          ToString(qp.service),
          ToString(qp.state),
          qp.peer_ip ? fmt::format("{} at {}", OrDash(qp.peer_qpn), qp.peer_ip->ToString()) : "-",
          OrDash(qp.oldest_psn),
          OrDash(qp.next_psn),
          OrDash(qp.expected_psn),
          std::to_string(qp.receives),
          FillOf(qp.send_cq),
          FillOf(qp.receive_cq)};
}

void PrintCounters(const std::vector<Counter>& counters) {
  constexpr std::size_t kWidth = 100;
  std::string line;
  for (const Counter& counter : counters) {
    if (counter.value == 0) {
      continue;
    }
    const std::string item = fmt::format("  {}={}", counter.name, counter.value);
    if (line.size() + item.size() > kWidth) {
      PrintLine(stdout, "{}", line);
      line.clear();
    }
    line += item;
  }
  if (!line.empty()) {
    PrintLine(stdout, "{}", line);
  }
}

void PrintDetails(const DeviceStatus& device) {
  std::vector<TableRow> rows = {{"QP", "PID", "SERVICE", "STATE", "PEER", "OLDEST", "NEXT",
                                 "EXPECTED", "RECEIVES", "SEND CQ", "RECEIVE CQ"}};
  std::size_t busy = 0;
  for (const QpStatus& qp : device.qps) {
    if (qp.process_id != 0) {
      rows.push_back(RowOf(qp));
      busy += qp.busy ? 1 : 0;
    }
  }
  PrintLine(stdout, "\n{} ({}): {}, {} busy", device.name, device.mac.ToString(),
            FormatCount(rows.size() - 1, "QP"), busy);
  if (rows.size() > 1) {
    PrintTable(rows);
  }
  PrintCounters(device.counters);
}

// The others are read all the same, as evidence.
Result<Status> Only(const Status& status, const std::string& name) {
  std::string names;
  for (const DeviceStatus& device : status.devices()) {
    if (device.name == name) {
      return Status({device});
    }
    names += (names.empty() ? ", only " : ", ") + device.name;
  }
  return BadInput(fmt::format("the daemon has no device '{}'{}", name, names));
}

}  // namespace

Result<void> PrintStatus(const StatusOptions& options) {
  Result<Status> status = Status::OfDaemon(options.socket);
  if (!status && status.error().code() == ErrorCode::kNotFound) {
    return Failed(status.error().message() + "; 'skerry serve' starts one");
  }
  if (status && !options.device.empty()) {
    status = Only(*status, options.device);
  }
  SKERRY_RETURN_IF_ERROR(status);
  if (options.json) {
    PrintLine(stdout, "{}", ToJson(status->devices()));
    return {};
  }
  const std::vector<std::string> lines = status->Lines();
  for (const std::string& line : lines) {
    PrintLine(stdout, "{}", line);
  }
  if (lines.empty()) {
    PrintLine(stdout, "Nothing waits.");
  }
  std::ranges::for_each(status->devices(), PrintDetails);
  return {};
}

}  // namespace skerry::cli
