#include "sw/cli/report/latency.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>

namespace skerry::cli::report {
namespace {

using sim::timeline::kStages;
using sim::timeline::Request;
using sim::timeline::Stage;

constexpr std::array<std::string_view, kStages> kMeanings = {
    "in the NIC, behind other work",
    "its descriptor is read from the host",
    "its first bytes are read from the host",
    "its packets leave",
    "time-outs, NAKs and resends",
    "its last packet is under way",
    "the peer works on it",
    "the ACK or the responses come back",
    "inside the NIC, to its own address",
    "sent, and no answer came",
    "its completion is written to the host"};

double Percent(Time part, Time whole) {
  return 100 * static_cast<double>(part.count()) /
         static_cast<double>(std::max(whole, Time{1}).count());
}

}  // namespace

std::string Describe(const Request& request, const Names& names) {
  return fmt::format("{}{}{} on {} QP {}", request.Operation(),
                     request.opcode ? " of " + Count(request.length, "byte") : "",
                     request.id ? fmt::format(", id {},", *request.id) : "", names[request.nic],
                     request.qpn);
}

void DrawWaterfall(const Request& request, std::string& page) {
  Put(page, R"(<table class="waterfall">)");
  for (const auto& [stage, when] : request.spans) {
    const auto index = static_cast<std::size_t>(stage);
    Put(page,
        R"(<tr><th>{}<td class="number">{}<td class="lane">)"
        R"(<i class="s{}" style="margin-left:{:.2f}%;width:{:.2f}%"></i><td class="note">{})",
        NameOf(stage), Duration(when.length()), index,
        Percent(when.begin - request.when.begin, request.when.length()),
        Percent(when.length(), request.when.length()), kMeanings[index]);
  }
  Put(page, "</table>");
}

void Latency::Add(const Request& request) {
  Operation& operation = operations_[request.Operation()];
  const Time latency = request.when.length();
  ++operation.count;
  operation.bytes += request.length;
  for (const auto& [stage, when] : request.spans) {
    operation.stages[static_cast<std::size_t>(stage)] += when.length();
  }
  auto& [count, longest] =
      operation.classes[static_cast<int>(100 * std::log1p(static_cast<double>(latency.count())))];
  ++count;
  longest = std::max(longest, latency);
  if (!slowest_ || latency > slowest_->when.length()) {
    slowest_ = request;
  }
}

Time Latency::Operation::Percentile(double share) const {
  std::uint64_t seen = 0;
  for (const auto& [rank, members] : classes) {
    if (static_cast<double>(seen += members.first) >= share * static_cast<double>(count)) {
      return members.second;
    }
  }
  return Time{0};
}

void Latency::Draw(const Names& names, std::string& page) const {
  Put(page, R"(<section id="latency"><h2>Where the latency went</h2>)");
  if (!slowest_) {
    Put(page, "<p>No request succeeded.</p></section>");
    return;
  }
  Put(page,
      "<p>Of the requests that succeeded, from the doorbell's arrival to the completion, or to the "
      "answer if unsignalled. Each bar splits the mean.</p>");
  for (const auto& [name, operation] : operations_) {
    const auto count = static_cast<std::int64_t>(operation.count);
    const Time total = std::accumulate(operation.stages.begin(), operation.stages.end(), Time{0});
    Put(page,
        "<h3>{} <small>{}, on average {} · mean {} · median {} · 99% within {} · longest "
        "{}</small></h3>",
        name, Count(operation.count, "request"), Count(operation.bytes / operation.count, "byte"),
        Duration(total / count), Duration(operation.Percentile(0.5)),
        Duration(operation.Percentile(0.99)), Duration(operation.Percentile(1)));
    std::string bar;
    std::string key;
    for (std::size_t index = 0; index < kStages; ++index) {
      if (const Time time = operation.stages[index]; time > Time{0}) {
        const std::string_view stage = NameOf(static_cast<Stage>(index));
        Put(bar, R"(<i class="s{}" style="width:{:.2f}%" title="{}: {}"></i>)", index,
            Percent(time, total), stage, kMeanings[index]);
        Put(key, R"(<span><i class="s{}"></i>{} <b>{}</b></span>)", index, stage,
            Duration(time / count));
      }
    }
    Put(page, R"(<div class="stack">{}</div><p class="key">{}</p>)", bar, key);
  }
  Put(page, "<h3>The slowest took {} <small>{}, from {} µs</small></h3>",
      Duration(slowest_->when.length()), Describe(*slowest_, names), Moment(slowest_->when.begin));
  DrawWaterfall(*slowest_, page);
  Put(page, "</section>");
}

}  // namespace skerry::cli::report
