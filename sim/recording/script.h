#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "driver/result.h"
#include "sim/base/picos.h"
#include "sim/recording/reader.h"
#include "sim/recording/records.h"

namespace skerry::sim::recording {

// The part of a recording that is about to be played, sorted by who will ask for it.
class Script {
 public:
  // Records in the order of the file.
  class Queue {
   public:
    void Push(std::shared_ptr<const Record> record) { records_.push_back(std::move(record)); }
    Picos next_time() const { return records_.empty() ? kNever : records_.front()->time; }

    // The first record, if it is due and of this type.
    template <typename Type>
    const Type* Peek(Picos now) const {
      return records_.empty() || next_time() > now ? nullptr
                                                   : std::get_if<Type>(&records_.front()->body);
    }

    // What these two give is valid until the next is taken.
    template <typename Type>
    const Type* Take(Picos now) {
      return Peek<Type>(now) != nullptr ? &std::get<Type>(TakeAny().body) : nullptr;
    }

    const Record& TakeAny() {
      taken_ = std::move(records_.front());
      records_.pop_front();
      return *taken_;
    }

   private:
    std::deque<std::shared_ptr<const Record>> records_;
    std::shared_ptr<const Record> taken_;
  };

  struct Station {
    // Register accesses and DMA reads take turns on one PCIe lane, so their order matters.
    Queue to_nic;
    Queue write_faults;
    Queue fates;
    Queue pins;
  };

  // Reads no further than `end`, though the file may have grown.
  Script(Reader reader, Picos end);

  // Reads on until it holds all that a NIC can ask for somewhat after `now`, and returns up to when
  // the platform may run.
  Result<Picos> Cover(Picos now);

  Station& station(int index) { return stations_[index]; }
  // What software and the outside did, at moments of their own choosing.
  Queue& actions() { return actions_; }

 private:
  void Sort(const std::shared_ptr<const Batch>& batch);

  Reader reader_;
  Picos end_;
  bool exhausted_ = false;
  std::vector<Station> stations_;
  Queue actions_;
};

}  // namespace skerry::sim::recording
