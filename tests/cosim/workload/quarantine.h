#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "sim/fabric.h"

namespace skerry::cosim {

// Watches the DMA of a fabric for memory that is still mapped, but that no NIC may touch any more.
class Quarantine {
 public:
  // The memory is forbidden while this lives.
  using Hold = std::shared_ptr<const void>;

  // It must outlive its holds, and every run of the fabric.
  explicit Quarantine(sim::Fabric& fabric);
  Quarantine(const Quarantine&) = delete;
  Quarantine& operator=(const Quarantine&) = delete;

  [[nodiscard]] Hold Forbid(std::span<const std::byte> memory, const std::string& what);
  // The first access to forbidden memory.
  const std::optional<std::string>& breach() const { return breach_; }

 private:
  struct Area {
    const std::byte* start;
    std::string what;
    sim::Time since;
  };

  void Judge(const sim::DmaEvent& event);

  sim::Fabric& fabric_;
  std::map<const std::byte*, Area> areas_;  // By their ends.
  std::optional<std::string> breach_;
};

}  // namespace skerry::cosim
