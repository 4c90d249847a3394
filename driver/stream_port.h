#pragma once

#include <cstdint>
#include <memory>

#include "driver/endpoint.h"
#include "driver/memory.h"
#include "driver/queue_pair.h"
#include "driver/result.h"

namespace skerry {

struct StreamPortOptions {
  Service service = Service::kReliable;  // Or kUnreliable.
  // The longest message each way, rounded up to a power of two. The port takes 32 times as much of
  // the NIC's memory.
  std::uint32_t max_message_bytes = 4096;
};

// A queue pair whose incoming SENDs go to the NIC's user logic, and which sends what that logic
// gives it. A NIC has one. Destruction stops the logic, and resets it.
class StreamPort {
 public:
  // Fails with kBusy while another is open, and with kUnsupported if the NIC has no cores.
  static Result<StreamPort> Open(Device& device, const StreamPortOptions& options = {});

  StreamPort(StreamPort&&) noexcept;
  StreamPort& operator=(StreamPort&&) noexcept;
  ~StreamPort();

  Endpoint endpoint() const;
  // Connects the queue pair, and starts the logic. It can be done once.
  Result<void> Connect(const Endpoint& remote, const ConnectionOptions& options = {});
  // After kError no message moves either way: open the port anew.
  Result<QpState> QueryState() const;

 private:
  struct Parts;

  explicit StreamPort(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;  // Null once moved from.
};

}  // namespace skerry
