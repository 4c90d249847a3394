#include "sw/cli/report/throughput.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

namespace skerry::cli::report {
namespace {

constexpr std::size_t kMostBins = 300;
constexpr int kLongestPause = 12;  // Bins. A longer one takes kCutSlots.
constexpr int kCutSlots = 4;
constexpr std::size_t kMostSenders = 4;

// In pixels.
constexpr double kLeft = 70;
constexpr double kWidth = 870;
constexpr double kTop = 18;
constexpr double kHeight = 96;
constexpr double kTickGap = 130;

}  // namespace

void Throughput::Add(const sim::timeline::FrameRecord& frame) {
  const auto [begin, end] = frame.sending;
  for (Time from = begin; from < end && frame.packet.payload_bytes > 0;) {
    const Time to = std::min(end, (from / width_ + 1) * width_);
    Bin& bin = BinOf(frame, from);
    (frame.resent ? bin.resent : bin.fresh) += static_cast<double>(frame.packet.payload_bytes) *
                                               static_cast<double>((to - from).count()) /
                                               static_cast<double>((end - begin).count());
    from = to;
  }
  if (frame.fate.lost || frame.fate.corrupted()) {
    MarkDropped(frame);
  }
  while (bins_.size() > kMostBins) {
    Widen();
  }
}

void Throughput::Widen() {
  width_ *= 2;
  for (const auto& [time, senders] : std::exchange(bins_, {})) {
    for (const auto& [sender, narrow] : senders) {
      Bin& wide = bins_[time / 2][sender];
      wide = {wide.fresh + narrow.fresh, wide.resent + narrow.resent, wide.lost + narrow.lost};
    }
  }
}

Throughput::Slots Throughput::LayOut() const {
  Slots slots;
  for (const auto& bin : bins_) {
    const std::int64_t step = slots.empty() ? 0 : bin.first - slots.rbegin()->first;
    const int last = slots.empty() ? 0 : slots.rbegin()->second;
    slots[bin.first] = last + (step > kLongestPause ? kCutSlots + 1 : static_cast<int>(step));
  }
  return slots;
}

void Throughput::DrawSender(int sender, const Slots& slots, double top_gbps,
                            std::string& page) const {
  const double pitch = kWidth / (slots.rbegin()->second + 1);
  const double floor = kTop + kHeight;
  std::string fresh;
  std::string resent;
  std::string losses;
  std::string axis;
  double next_tick = 0;
  std::int64_t previous = slots.begin()->first;
  for (const auto& [time, slot] : slots) {
    const double x = kLeft + slot * pitch;
    if (const std::int64_t step = time - std::exchange(previous, time); step > kLongestPause) {
      Put(axis,
          R"(<rect class="cut" x="{:.1f}" y="{}" width="{:.1f}" height="{}">)"
          "<title>{} cut out</title></rect>",
          x - (kCutSlots - 0.5) * pitch, kTop, (kCutSlots - 1) * pitch, kHeight,
          Duration((step - 1) * width_));
    }
    if (x >= next_tick && x < kLeft + kWidth - kTickGap / 4) {
      next_tick = x + kTickGap;
      Put(axis,
          R"(<path class="life" d="M{0:.1f} {1}v5"/><text class="tick" x="{0:.1f}" y="{2}">{3} µs</text>)",
          x, floor, floor + 18,
          width_ < Time{1000} ? Moment(time * width_) : Grouped((time * width_).count() / 1000));
    }
    const auto bin = bins_.at(time).find(sender);
    if (bin == bins_.at(time).end()) {
      continue;
    }
    const auto bar = [&](double base, double bytes, std::string& path) {
      const double height = kHeight * Gbps(bytes) / top_gbps;
      if (bytes > 0) {
        path += fmt::format("M{0:.2f} {1:.1f}v-{2:.1f}h{3:.2f}v{2:.1f}z", x, base,
                            std::max(height, 0.5), pitch);
      }
      return base - height;
    };
    bar(bar(floor, bin->second.fresh, fresh), bin->second.resent, resent);
    if (bin->second.lost > 0) {
      losses += fmt::format("M{:.1f} {}l-3.5 -7h7z", x + pitch / 2, kTop - 3);
    }
  }
  Put(page, R"(<div class="wide"><svg width="960" height="{}" role="img" aria-label="Throughput">)",
      floor + 26);
  for (const double share : {0.0, 0.5, 1.0}) {
    Put(page, R"(<path class="grid" d="M{} {}h{}"/><text class="when" x="{}" y="{}">{:g}{}</text>)",
        kLeft, floor - share * kHeight, kWidth, kLeft - 8, floor - share * kHeight + 4,
        share * top_gbps, share == 1 ? " Gb/s" : "");
  }
  Put(page,
      R"({}<path class="bars request" d="{}"/><path class="bars again" d="{}"/>)"
      R"(<path class="bars bad" d="{}"/></svg></div>)",
      axis, fresh, resent, losses);
}

void Throughput::Draw(const Names& names, std::string& page) {
  Put(page, R"(<section id="throughput"><h2>Throughput</h2>)");
  while (!bins_.empty() && std::cmp_greater(LayOut().rbegin()->second, kMostBins)) {
    Widen();
  }
  std::map<int, double> totals;
  double peak = 0;
  for (const auto& [time, senders] : bins_) {
    for (const auto& [sender, bin] : senders) {
      totals[sender] += bin.fresh + bin.resent;
      peak = std::max(peak, Gbps(bin.fresh + bin.resent));
    }
  }
  if (peak == 0) {
    Put(page, "<p>No payload was sent.</p></section>");
    return;
  }
  const std::size_t senders = totals.size();
  while (totals.size() > kMostSenders) {
    totals.erase(std::ranges::min_element(totals, {}, [](const auto& it) { return it.second; }));
  }

  Put(page, "<p>Payload as it left each sender, averaged over {} a bar.{}</p>", Duration(width_),
      senders > totals.size()
          ? fmt::format(" Only the {} busiest of {} senders are shown.", totals.size(), senders)
          : "");
  Put(page, R"(<p class="key"><span><i class="request"></i>sent once</span>)"
            R"(<span><i class="again"></i>resent</span>)"
            R"(<span><b class="bad">▼</b> frames lost or corrupted</span>)"
            R"(<span><i class="cut"></i>a pause, cut out</span></p>)");
  const Slots slots = LayOut();
  for (const auto& [sender, bytes] : totals) {
    Put(page, "<h3>{} <small>{}</small></h3>", names[sender], Count(std::llround(bytes), "byte"));
    DrawSender(sender, slots, RoundedUp(peak), page);
  }
  Put(page, "</section>");
}

}  // namespace skerry::cli::report
