#include "sw/cli/status/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace skerry::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string Keyword(std::string words) {
  std::ranges::replace(words, ' ', '_');
  return words;
}

template <typename Number>
Json NumberOrNull(const std::optional<Number>& number) {
  return number ? Json(Raw(*number)) : Json(nullptr);
}

Json Describe(const Finding& finding) {
  Json causes = Json::array();
  for (const Cause cause : finding.causes) {
    causes.push_back(ToString(cause));
  }
  return {{"text", finding.text}, {"causes", causes}};
}

Json Describe(const CqStatus& cq) {
  return {{"index", cq.index},
          {"entries", cq.entries},
          {"unpolled", cq.unpolled},
          {"failed", cq.failed}};
}

Json Describe(const QpStatus& qp) {
  return {
      {"qpn", Raw(qp.number)},
      {"service", ToString(qp.service)},
      {"state", Keyword(ToString(qp.state))},
      {"pid", qp.process_id != 0 ? Json(qp.process_id) : Json(nullptr)},
      {"busy", qp.busy},
      {"peer_ip", qp.peer_ip ? Json(qp.peer_ip->ToString()) : Json(nullptr)},
      {"peer_qpn", NumberOrNull(qp.peer_qpn)},
      {"oldest_psn", NumberOrNull(qp.oldest_psn)},
      {"next_psn", NumberOrNull(qp.next_psn)},
      {"expected_psn", NumberOrNull(qp.expected_psn)},
      {"congestion_slot",
       qp.congestion && qp.congestion->slot != kNoSlot ? Json(qp.congestion->slot) : Json(nullptr)},
      {"probes", qp.congestion && qp.congestion->probes},
      {"rate", qp.rate},
      {"resends", qp.resends},
      {"receives", qp.receives},
      {"send_cq", Describe(qp.send_cq)},
      {"receive_cq", Describe(qp.receive_cq)},
      {"finding", qp.finding ? Describe(*qp.finding) : Json(nullptr)}};
}

Json Describe(const DeviceStatus& device) {
  Json object = {{"name", device.name},
                 {"mac", device.mac.ToString()},
                 {"findings", Json::array()},
                 {"qps", Json::array()},
                 {"counters", Json::object()}};
  for (const Finding& finding : device.findings) {
    object["findings"].push_back(Describe(finding));
  }
  for (const QpStatus& qp : device.qps) {
    object["qps"].push_back(Describe(qp));
  }
  for (const Counter& counter : device.counters) {
    object["counters"][std::string(counter.name)] = counter.value;
  }
  return object;
}

}  // namespace

std::string ToJson(std::span<const DeviceStatus> devices) {
  Json root = {{"devices", Json::array()}};
  for (const DeviceStatus& device : devices) {
    root["devices"].push_back(Describe(device));
  }
  return root.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace skerry::cli
