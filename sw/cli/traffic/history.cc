#include "sw/cli/traffic/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "sw/cli/base/output.h"

namespace skerry::cli {
namespace {

template <typename Merge>
void MergePairs(std::vector<std::uint64_t>& values, Merge merge) {
  for (std::size_t i = 0; i < values.size(); i += 2) {
    values[i / 2] = merge(values[i], i + 1 < values.size() ? values[i + 1] : 0);
  }
  values.resize((values.size() + 1) / 2);
}

}  // namespace

std::string Curves::ToCsv() const {
  std::string text = "time_us,queue_bytes";
  for (std::size_t flow = 1; flow <= flows.size(); ++flow) {
    text += fmt::format(",flow{}_gbps", flow);
  }
  for (std::size_t point = 0; point < queue_bytes.size(); ++point) {
    text += fmt::format("\n{},{}", static_cast<double>(point * interval.count()) / 1000,
                        queue_bytes[point]);
    for (const Flow& flow : flows) {
      text += fmt::format(",{:.4f}", flow.gbps[point]);
    }
  }
  return text + '\n';
}

std::size_t History::IntervalOf(sim::Time time) {
  for (; static_cast<std::size_t>(time / interval_) >= most_intervals_; interval_ *= 2) {
    for (std::vector<std::uint64_t>& bytes : sent_) {
      MergePairs(bytes, std::plus());
    }
    for (Port& port : ports_) {
      MergePairs(port.peaks, std::ranges::max);
    }
  }
  return time / interval_;
}

void History::AddSent(std::size_t flow, sim::Time time, std::uint64_t bytes) {
  sent_[flow].resize(IntervalOf(time) + 1);
  sent_[flow].back() += bytes;
}

void History::SetQueue(std::size_t port, sim::Time time, std::uint64_t bytes) {
  Port& queue = ports_[port];
  queue.peaks.resize(IntervalOf(time) + 1, queue.bytes);
  queue.peaks.back() = std::max(queue.peaks.back(), bytes);
  queue.bytes = bytes;
}

Curves History::Until(sim::Time end, std::size_t port) {
  const std::size_t points = IntervalOf(end - sim::Time{1}) + 1;
  Curves curves{.interval = interval_, .end = end, .queue_bytes = ports_[port].peaks};
  curves.queue_bytes.resize(points, ports_[port].bytes);
  for (const std::vector<std::uint64_t>& bytes : sent_) {
    std::vector<double>& gbps = curves.flows.emplace_back().gbps;
    gbps.resize(points);
    for (std::size_t point = 0; point < std::min(points, bytes.size()); ++point) {
      const sim::Time left = end - static_cast<sim::Time::rep>(point) * interval_;
      gbps[point] = GigabitsPerSecond(bytes[point], std::min(interval_, left));
    }
  }
  return curves;
}

}  // namespace skerry::cli
