#include "tests/soak/round.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <list>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <utility>
#include <vector>

#include "tests/cosim/workload/message_traffic.h"
#include "tests/cosim/workload/raw_traffic.h"
#include "tests/cosim/workload/reliable_traffic.h"
#include "tests/soak/conditions.h"
#include "tests/support/frame.h"
#include "tests/support/must.h"

namespace skerry::soak {
namespace {

using namespace cosim;
using Victim = ReliableTraffic::Victim;

// They take turns. None stands for a whole MessageTraffic.
constexpr std::array<std::optional<Victim>, 8> kVictims = {
    Victim::kWindow, std::nullopt,    Victim::kQueuePair, Victim::kTarget,
    Victim::kReset,  Victim::kWindow, Victim::kSource,    Victim::kError};

// The NICs' counters that the report has, by group.
constexpr std::array<std::pair<const char*, const char*>, 13> kReported = {{
    {"recovery", "tx_resent"},
    {"recovery", "timeouts"},
    {"recovery", "rx_sequence_naks"},
    {"recovery", "rx_rnr_naks"},
    {"recovery", "rx_duplicates"},
    {"recovery", "rx_atomic_replays"},
    {"recovery", "rx_overflow"},
    {"recovery", "rx_icrc_bad"},
    {"throttling", "rate_waits"},
    {"throttling", "pause_waits"},
    {"throttling", "rx_cnps"},
    {"throttling", "rx_probe_replies"},
    {"throttling", "congestion_events"},
}};

constexpr std::array kNeverCounted = {"cq_overruns",           "bad_descriptors",
                                      "bad_send_doorbells",    "bad_cq_doorbells",
                                      "bad_receive_doorbells", "congestion_faults"};

std::string InSnakeCase(std::string name) {
  for (char& letter : name) {
    letter = letter == ' ' || letter == '-' ? '_' : static_cast<char>(std::tolower(letter));
  }
  return name;
}

class Round {
 public:
  explicit Round(const RoundOptions& options);

  Counts Run();

 private:
  struct Flow {
    std::unique_ptr<Traffic> traffic;
    Time last_progress;
  };

  std::unique_ptr<sim::Fabric> PowerUp(const RoundOptions& options);
  void Judge(const sim::Frame& frame);
  template <typename Kind>
  Kind* Add(Nic& one, Nic& other, int queue_pairs);
  void AddConnection() { connections_.push_back(Add<ReliableTraffic>(one_, other_, 1)); }
  void DoomNext();
  void Retire(Flow& flow);
  void StepAll();
  void CheckPlatform() const;
  void CountFaultsAndRecoveries();
  void Work();

  std::uint64_t requests_;
  Random random_;
  Conditions conditions_;
  Tally tally_;
  std::optional<std::string> failure_;  // The first that a callback of the fabric heard of.
  std::unique_ptr<sim::Fabric> fabric_;
  Quarantine quarantine_;
  Nic one_;
  Nic other_;
  std::list<Flow> flows_;
  std::vector<std::unique_ptr<Traffic>> wrecks_;  // Their memory stays in quarantine.
  std::vector<ReliableTraffic*> connections_;     // Both without those that are doomed.
  std::vector<MessageTraffic*> groups_;
  std::size_t doomed_ = 0;
  bool winding_down_ = false;
};

Round::Round(const RoundOptions& options)
    : requests_(options.requests),
      random_(Random(options.seed).Next()),
      conditions_(ConditionsOf(options.seed, random_)),
      fabric_(PowerUp(options)),
      quarantine_(*fabric_),
      one_(*fabric_, 0, random_),
      other_(*fabric_, 1, random_) {
  conditions_.workload.tally = &tally_;
  conditions_.workload.quarantine = &quarantine_;
  fabric_->ObserveFrames([this](const sim::Frame& frame, const sim::Fate& fate) {
    Judge(frame);
    if (!fate.lost && fate.delay > Time{0}) {
      ++tally_[fate.keeps_order ? "faults.delayed" : "faults.reordered"];
    }
  });
}

std::unique_ptr<sim::Fabric> Round::PowerUp(const RoundOptions& options) {
  sim::FabricOptions& platform = conditions_.platform;
  platform.pcap_path = options.pcap_path;
  platform.record_path = options.record_path;
  platform.on_failure = [this](const std::string& message) {
    failure_ = failure_.value_or(message);
  };
  return Must(sim::Fabric::Create(platform));
}

void Round::Judge(const sim::Frame& frame) {
  constexpr int kPauseEthertype = 0x8808;
  const int ethertype =
      std::to_integer<int>(frame.bytes[12]) << 8 | std::to_integer<int>(frame.bytes[13]);
  if (failure_ || ethertype == kRawEthertype || ethertype == kPauseEthertype) {
    return;
  }
  if (const Result<Packet> packet = Decode(frame.bytes); !packet) {
    failure_ = "NIC " + std::to_string(frame.sender) +
               " sent a malformed frame: " + packet.error().message();
  }
}

template <typename Kind>
Kind* Round::Add(Nic& one, Nic& other, int queue_pairs) {
  WorkloadOptions& options = conditions_.workload;
  options.queue_pairs = queue_pairs;
  options.first_connection = static_cast<int>(random_.Between(0, 9));
  auto traffic = std::make_unique<Kind>(one, other, options);
  Kind* const added = traffic.get();
  flows_.push_back({std::move(traffic), fabric_->Now()});
  return added;
}

void Round::DoomNext() {
  const std::optional<Victim> victim = kVictims[doomed_++ % kVictims.size()];
  if (victim) {
    std::swap(connections_[random_.Between(0, connections_.size() - 1)], connections_.back());
    connections_.back()->Doom(*victim);
    connections_.pop_back();
  } else {
    groups_.back()->Doom();
    groups_.pop_back();
  }
}

// Some wrecks are cleared away and replaced under load. That keeps the host from posting for long.
void Round::Retire(Flow& flow) {
  flow.traffic->Finish();
  if (random_.OneIn(4)) {
    flow.traffic = nullptr;
    AddConnection();
  } else {
    wrecks_.push_back(std::move(flow.traffic));
  }
}

void Round::StepAll() {
  const Time longest_silence = 4ms + 9 * TimeoutOf(conditions_.workload);
  for (Flow& flow : flows_) {
    const Time now = fabric_->Now();
    if (flow.traffic->Step() || flow.traffic->Done()) {
      flow.last_progress = now;
    } else if (now - flow.last_progress > longest_silence) {
      flow.traffic->FailIfWaiting();
      throw std::runtime_error("a message never arrived");
    }
    if (!winding_down_ && flow.traffic->Done()) {
      Retire(flow);
    }
  }
  std::erase_if(flows_, [](const Flow& flow) { return flow.traffic == nullptr; });
  fabric_->RunFor(Time{random_.Between(50, 3000)});
  CheckPlatform();
}

void Round::CheckPlatform() const {
  if (failure_ || quarantine_.breach()) {
    throw std::runtime_error(failure_ ? *failure_ : *quarantine_.breach());
  }
  if (const std::vector<sim::DmaEvent> faults = fabric_->dma_faults(); !faults.empty()) {
    const sim::DmaEvent& fault = faults.front();
    std::ostringstream message;
    message << "NIC " << fault.nic << (fault.write ? " wrote " : " read ") << fault.size
            << " bytes at 0x" << std::hex << fault.address << ", which is not mapped for that";
    throw std::runtime_error(message.str());
  }
}

void Round::CountFaultsAndRecoveries() {
  const sim::Statistics statistics = fabric_->statistics();
  tally_["faults.lost"] = statistics.frames_lost;
  tally_["faults.corrupted"] = statistics.frames_corrupted;
  tally_["faults.duplicated"] = statistics.frames_duplicated;
  tally_["frames"] = statistics.frames_sent;
  tally_["cycles"] = statistics.cycles_evaluated;
  tally_[std::string("rounds.") + conditions_.name] = 1;
  for (Nic* nic : {&one_, &other_}) {
    for (const auto& [group, counter] : kReported) {
      tally_[std::string(group) + "." + counter] += nic->Count(counter);
    }
    for (const char* counter : kNeverCounted) {
      if (nic->Count(counter) != 0) {
        throw std::runtime_error("NIC " + std::to_string(nic->index()) + " counted " + counter);
      }
    }
  }
}

void Round::Work() {
  // A short round has fewer QPs, so that it is not over once their queues are full.
  const bool is_short = requests_ < 10'000;
  const std::size_t victims = (is_short ? 1 : 2) * kVictims.size();
  for (auto count = is_short ? 14 : random_.Between(24, 44); count > 0; --count) {
    AddConnection();
  }
  for (int count = is_short ? 2 : 4; count > 0; --count) {
    groups_.push_back(Add<MessageTraffic>(one_, other_, 2 * 3));
  }
  const bool from_one = random_.OneIn(2);
  Add<RawTraffic>(from_one ? one_ : other_, from_one ? other_ : one_, 1);
  one_.Settle();

  while (tally_["requests"] < requests_) {
    if (doomed_ < victims && tally_["requests"] * (victims + 3) >= requests_ * (doomed_ + 1)) {
      DoomNext();
    }
    StepAll();
  }
  winding_down_ = true;
  std::ranges::for_each(flows_, [](Flow& flow) { flow.traffic->WindDown(); });
  while (!std::ranges::all_of(flows_, [](Flow& flow) { return flow.traffic->Done(); })) {
    StepAll();
  }
  one_.Settle();
  std::ranges::for_each(flows_, [](Flow& flow) { flow.traffic->Finish(); });
  flows_.clear();
  wrecks_.clear();
  CountFaultsAndRecoveries();
  CheckPlatform();
  Must(fabric_->Finish());
}

Counts Round::Run() {
  try {
    Work();
  } catch (const std::exception& error) {
    // A fabric that has failed stands still, and so makes any call fail.
    throw std::runtime_error(failure_.value_or(error.what()) + " (" + conditions_.name + ", at " +
                             std::to_string(fabric_->Now().count()) + " ns)");
  }
  Counts counts;
  for (const auto& [name, count] : tally_) {
    counts[InSnakeCase(name)] = count;
  }
  return counts;
}

}  // namespace

Counts RunRound(const RoundOptions& options) { return Round(options).Run(); }

}  // namespace skerry::soak
