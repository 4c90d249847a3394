#include "sim/recording/reader.h"

#include <utility>
#include <variant>

#include "sim/setup/defaults.h"
#include "sim/setup/flaws.h"

namespace skerry::sim::recording {
namespace {

// A MAC would drop the copies beyond these.
constexpr int kMostDuplicates = 1 << 20;

void TakeSwitches(const RunRecord& run, const std::vector<Record>& setup, FabricOptions& options) {
  if (run.ethernet_switch || SwitchOf(options)) {
    const PlainSwitch plain = run.ethernet_switch.value_or(PlainSwitch{});
    options.ethernet_switch = {.latency = plain.latency,
                               .buffer_bytes = plain.buffer_bytes,
                               .ecn = {.enabled = false},
                               .pfc = {.enabled = false}};
  }
  for (const Record& record : setup) {
    if (const auto* trunk = std::get_if<TrunkRecord>(&record.body)) {
      options.trunks.push_back(trunk->trunk);
    } else if (const auto* found = std::get_if<SwitchRecord>(&record.body)) {
      if (found->setup.name.empty()) {
        options.ethernet_switch = found->setup.options;
      } else {
        options.switches.push_back(found->setup);
      }
    }
  }
}

}  // namespace

Result<Reader> Reader::Begin(std::shared_ptr<const File> file) {
  SKERRY_ASSIGN_OR_RETURN(ChunkReader chunks, ChunkReader::Begin(std::move(file)));
  Reader reader(std::move(chunks));
  SKERRY_ASSIGN_OR_RETURN(const auto setup, reader.ReadBatch());
  if (!setup) {
    return Error(ErrorCode::kInvalidArgument, "the recording '" + reader.chunks_.file().name() +
                                                  "' was cut short before its run began");
  }
  SKERRY_RETURN_IF_ERROR(reader.TakeSetup(*setup));
  return reader;
}

Result<std::shared_ptr<const Batch>> Reader::ReadBatch() {
  SKERRY_ASSIGN_OR_RETURN(std::optional<Chunk> chunk, chunks_.Next());
  if (!chunk) {
    return std::shared_ptr<const Batch>();
  }
  const auto batch = std::make_shared<Batch>(Batch{.chunk = std::move(*chunk)});
  // A chunk of a later release's kind need not hold records.
  if (batch->chunk.kind <= Chunk::Kind::kEnd) {
    auto records = ParseRecords(batch->chunk.contents);
    if (!records) {
      return chunks_.file().Corrupt("a record is malformed");
    }
    batch->records = std::move(*records);
  }
  return std::shared_ptr<const Batch>(batch);
}

Result<void> Reader::TakeSetup(const Batch& batch) {
  const RunRecord* run = nullptr;
  for (const Record& record : batch.records) {
    if (const auto* found = std::get_if<RunRecord>(&record.body)) {
      run = found;
    } else if (const auto* nic = std::get_if<NicRecord>(&record.body)) {
      nics_.push_back(nic->nic);
    } else if (const auto* local = std::get_if<AddressRecord>(&record.body);
               local != nullptr && !nics_.empty()) {
      nics_.back().addresses.push_back(local->address);
      nics_.back().ip = nics_.back().addresses.front().ip;
    } else if (const auto* port = std::get_if<PortRecord>(&record.body);
               port != nullptr && !nics_.empty()) {
      nics_.back().switch_name = port->switch_name;
      nics_.back().pause_sent = port->pause_sent;
    }
  }
  if (batch.chunk.kind != Chunk::Kind::kSetup || run == nullptr) {
    return chunks_.file().Corrupt("it does not begin with its fabric");
  }
  rtl_ = run->rtl;
  options_ = {.nics = static_cast<int>(nics_.size()),
              .seed = run->seed,
              .pcie = run->pcie,
              .link = run->link,
              .outside_ports = run->outside_ports,
              .hostile = run->hostile,
              .skip_idle = run->skip_idle,
              .title = run->title};
  TakeSwitches(*run, batch.records, options_);
  // Only what the platform needs is checked. Addresses reach the NICs through their registers.
  for (const NicIdentity& nic : nics_) {
    if (nic.name.empty()) {
      return chunks_.file().Corrupt("a NIC has no name");
    }
    options_.setups.push_back({.name = nic.name,
                               .link = nic.link,
                               .faults = nic.faults,
                               .switch_name = options_.switches.empty() ? "" : nic.switch_name});
  }
  if (const Result<void> valid = Validate(options_); !valid) {
    return chunks_.file().Corrupt("its fabric's " + valid.error().message());
  }
  return {};
}

Result<std::shared_ptr<const Batch>> Reader::Next() {
  if (ended_) {
    SKERRY_ASSIGN_OR_RETURN(const bool at_end, chunks_.AtEnd());
    if (!at_end) {
      return chunks_.file().Corrupt("it goes on behind its end");
    }
  }
  SKERRY_ASSIGN_OR_RETURN(auto batch, ReadBatch());
  if (!batch) {
    return batch;
  }
  if (batch->chunk.until < until_) {
    return chunks_.file().Corrupt("its time runs backwards");
  }
  for (const Record& record : batch->records) {
    if (record.time < until_ || record.time > batch->chunk.until + kLookahead ||
        !IsPossible(record)) {
      return chunks_.file().Corrupt("its record of type " + std::to_string(record.body.index()) +
                                    " at " + std::to_string(Nanos(record.time).count()) +
                                    " ns is impossible");
    }
    if (const auto* failure = std::get_if<FailureRecord>(&record.body)) {
      failure_ = failure->message;
    }
  }
  until_ = batch->chunk.until;
  ended_ = batch->chunk.kind == Chunk::Kind::kEnd;
  return batch;
}

bool Reader::IsPossible(const Record& record) const {
  const bool of_a_nic = record.station >= 0 && record.station < options_.nics;
  const bool of_a_station =
      record.station >= 0 && record.station < options_.nics + options_.outside_ports;
  if (const auto* frame = std::get_if<FrameRecord>(&record.body)) {
    return of_a_station && !frame->bytes.empty() && frame->bytes.size() <= kMaxFrameBytes;
  }
  if (const auto* fault = std::get_if<FateRecord>(&record.body)) {
    return of_a_station && fault->fate.duplicates <= kMostDuplicates;
  }
  if (const auto* dma = std::get_if<DmaRecord>(&record.body)) {
    return of_a_nic && dma->outcome >= DmaEvent::Outcome::kOk &&
           dma->outcome <= DmaEvent::Outcome::kUnreachable;
  }
  if (const auto* work = std::get_if<NoteRecord>(&record.body)) {
    return of_a_nic && work->note.queue <= WorkNote::Queue::kSharedReceive;
  }
  return of_a_nic || std::holds_alternative<std::monostate>(record.body);
}

}  // namespace skerry::sim::recording
