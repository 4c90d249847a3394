#include "sim/recording/script.h"

#include <utility>
#include <variant>

namespace skerry::sim::recording {

Script::Script(Reader reader, Picos end)
    : reader_(std::move(reader)),
      end_(end),
      stations_(reader_.options().nics + reader_.options().outside_ports) {}

Result<Picos> Script::Cover(Picos now) {
  while (!exhausted_ && reader_.until() - kLookahead <= now) {
    SKERRY_ASSIGN_OR_RETURN(const auto batch, reader_.Next());
    exhausted_ = !batch || reader_.until() > end_;
    if (batch) {
      Sort(batch);
    }
  }
  return exhausted_ ? end_ : reader_.until() - kLookahead;
}

void Script::Sort(const std::shared_ptr<const Batch>& batch) {
  for (const Record& record : batch->records) {
    const std::shared_ptr<const Record> shared(batch, &record);
    if (const auto* dma = std::get_if<DmaRecord>(&record.body)) {
      Station& nic = stations_[record.station];
      (dma->data.empty() ? nic.write_faults : nic.to_nic).Push(shared);
    } else if (std::holds_alternative<PinsRecord>(record.body)) {
      stations_[record.station].pins.Push(shared);
    } else if (std::holds_alternative<FateRecord>(record.body)) {
      stations_[record.station].fates.Push(shared);
    } else if (!std::holds_alternative<std::monostate>(record.body)) {
      actions_.Push(shared);
      if (std::holds_alternative<RegisterRecord>(record.body)) {
        stations_[record.station].to_nic.Push(shared);
      }
    }
  }
}

}  // namespace skerry::sim::recording
