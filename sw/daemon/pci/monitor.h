#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "driver/remote/descriptor.h"
#include "driver/result.h"
#include "sw/daemon/pci/vtd.h"

namespace skerry::daemon::pci {

// For the human monitor, as QMP has no command that reads a register. On q35, Intel's IOMMU has its
// global status at this address, and the root table's address behind that.
inline constexpr const char* kReadIommuCommand = "xp /3wx 0xfed9001c";
// From the answer to that command. The route lacks the card's place.
Result<DmaRoute> ParseIommuRegisters(const std::string& answer);

// Asks QEMU, over QMP, for what the proxy's own protocol leaves out: the card's place on the bus
// and the IOMMU's registers. It never blocks.
class Monitor {
 public:
  explicit Monitor(remote::Descriptor socket);

  int descriptor() const { return socket_.get(); }

  // About the card whose BAR 2 is there. The answer to an earlier question is then ignored.
  void Ask(std::uint32_t bar_address);
  // Reads what has come. False once the connection is of no more use.
  bool Listen();
  // Empty until it has come.
  const std::optional<Result<DmaRoute>>& answer() const { return answer_; }

 private:
  void Say(const std::string& line);
  void Hear(const std::string& line);
  std::string Id(const char* topic) const;

  remote::Descriptor socket_;
  std::string unread_;
  int questions_ = 0;
  std::uint32_t bar_address_ = 0;
  std::string devices_;
  std::optional<Result<DmaRoute>> answer_;
};

}  // namespace skerry::daemon::pci
