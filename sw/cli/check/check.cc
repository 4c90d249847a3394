#include "sw/cli/check/check.h"

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/json.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/testbed.h"
#include "sw/cli/capture/headers.h"
#include "sw/cli/capture/link.h"
#include "sw/cli/capture/reader.h"
#include "sw/cli/check/receiver.h"

namespace skerry::cli {
namespace {

constexpr std::size_t kBatchFrames = 64;

struct Entry {
  capture::Record record;  // Its frame has moved into `bytes`.
  std::vector<std::byte> bytes;
  bool may_be_rocev2 = false;
  Reception reception = Reception::kNotRocev2;

  // A frame that is plainly something else is not RoCEv2, however little of it was kept.
  bool is_cut() const {
    return record.missing_bytes > 0 && (reception == Reception::kBadLength ||
                                        (reception == Reception::kNotRocev2 && may_be_rocev2));
  }
};

struct Totals {
  std::uint64_t frames = 0;
  std::uint64_t icrc_ok = 0;
  std::uint64_t icrc_bad = 0;
  std::uint64_t cut = 0;
  std::uint64_t not_rocev2 = 0;
};

std::string Describe(const Entry& entry) {
  if (!entry.record.unknown_link.empty()) {
    return entry.record.unknown_link + ", which is not supported";
  }
  std::string text = capture::Headers(entry.bytes).Describe();
  if (entry.is_cut()) {
    text += fmt::format(" (the snap length cut off {})",
                        FormatCount(entry.record.missing_bytes, "byte"));
  } else if (entry.reception == Reception::kBadLength) {
    text += " (its IP, UDP and frame lengths disagree)";
  }
  return entry.record.wrong_fcs ? text + " (wrong FCS)" : text;
}

class Checker {
 public:
  Checker(Testbed& testbed, const CheckOptions& options)
      : options_(options),
        receiver_(testbed),
        // A recording should show each frame once, and in order.
        batch_limit_(testbed.options().pcap_path.empty() && testbed.options().wave.path.empty() &&
                             testbed.options().record_path.empty() &&
                             testbed.options().probes.empty()
                         ? kBatchFrames
                         : 1) {}

  Result<Totals> Run(capture::Reader& reader) {
    while (true) {
      auto record = reader.Next();
      if (!record || !*record) {
        SKERRY_RETURN_IF_ERROR(JudgeBatch());
        return record ? Conclude() : BadInput(record.error().message());
      }
      Add(std::move(**record));
      if (batch_.size() == batch_limit_) {
        SKERRY_RETURN_IF_ERROR(JudgeBatch());
      }
    }
  }

 private:
  void Add(capture::Record record) {
    const auto frame = std::exchange(record.frame, {});
    const bool known_link = record.unknown_link.empty();
    if (known_link) {
      saw_known_link_ = true;
    } else {
      unknown_link_ = record.unknown_link;
    }
    batch_.push_back({.record = std::move(record),
                      .bytes = {frame.begin(), frame.end()},
                      .may_be_rocev2 = known_link && capture::Headers(frame).may_be_rocev2()});
  }

  // The guess only groups the frames. The verdict on each is the NIC's.
  Result<void> JudgeBatch() {
    for (const bool guess : {true, false}) {
      std::vector<Entry*> group;
      std::vector<Receiver::Frame> frames;
      for (Entry& entry : batch_) {
        if (entry.may_be_rocev2 == guess && !entry.bytes.empty()) {
          group.push_back(&entry);
          frames.emplace_back(entry.bytes);
        }
      }
      SKERRY_ASSIGN_OR_RETURN(const auto receptions, receiver_.Receive(frames));
      for (std::size_t i = 0; i < group.size(); ++i) {
        group[i]->reception = receptions[i];
      }
    }
    for (const Entry& entry : batch_) {
      Tell(entry);
    }
    batch_.clear();
    if (options_.quiet || options_.json) {
      status_.Show(FormatCount(totals_.frames, "frame"));
    }
    return {};
  }

  void Tell(const Entry& entry) {
    const std::uint64_t corrupt_before = totals_.icrc_bad;
    const std::string_view verdict = Count(entry);
    if (!options_.json && (!options_.quiet || totals_.icrc_bad != corrupt_before)) {
      status_.Erase();
      PrintLine(stdout, "{:>7}  {:<10}  {}", entry.record.number, verdict, Describe(entry));
    }
  }

  std::string_view Count(const Entry& entry) {
    ++totals_.frames;
    if (entry.is_cut()) {
      ++totals_.cut;
      return "cut";
    }
    if (entry.reception == Reception::kIcrcOk) {
      ++totals_.icrc_ok;
      return "ICRC ok";
    }
    if (entry.reception == Reception::kNotRocev2 || entry.reception == Reception::kPause) {
      ++totals_.not_rocev2;
      return "not RoCEv2";
    }
    ++totals_.icrc_bad;
    return entry.reception == Reception::kIcrcBad ? "ICRC BAD" : "LENGTH BAD";
  }

  // A capture of which nothing could be looked at must not pass.
  Result<Totals> Conclude() const {
    if (unknown_link_ && !saw_known_link_) {
      return BadInput(fmt::format("cannot read '{}': {}", options_.capture,
                                  capture::UnknownLinkMessage(*unknown_link_)));
    }
    return totals_;
  }

  const CheckOptions& options_;
  Receiver receiver_;
  std::size_t batch_limit_;
  std::vector<Entry> batch_;
  Totals totals_;
  bool saw_known_link_ = false;
  std::optional<std::string> unknown_link_;
  StatusLine status_;
};

}  // namespace

Result<bool> Check(const CheckOptions& options, FabricPlan fabric) {
  auto reader = capture::Reader::Open(options.capture);
  if (!reader) {
    return BadInput(reader.error().message());
  }
  fabric.nics = 1;
  // A slow or long cable changes no verdict, and would outlast the receiver's patience.
  fabric.setups.resize(1);
  fabric.setups.front().link = sim::LinkOptions{};
  Totals totals;
  SKERRY_RETURN_IF_ERROR(Testbed::Run(fabric, [&](Testbed& testbed) -> Result<void> {
    SKERRY_ASSIGN_OR_RETURN(totals, Checker(testbed, options).Run(*reader));
    return {};
  }));
  if (options.json) {
    PrintJson({{"frames", totals.frames},
               {"icrc_ok", totals.icrc_ok},
               {"icrc_bad", totals.icrc_bad},
               {"cut", totals.cut},
               {"not_rocev2", totals.not_rocev2}});
  } else {
    PrintLine(stdout, "{}: {} ICRC ok, {} bad, {} cut, {} not RoCEv2",
              FormatCount(totals.frames, "frame"), totals.icrc_ok, totals.icrc_bad, totals.cut,
              totals.not_rocev2);
  }
  return totals.icrc_bad == 0;
}

}  // namespace skerry::cli
