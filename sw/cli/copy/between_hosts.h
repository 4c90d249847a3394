#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "driver/work.h"
#include "sw/cli/copy/files.h"
#include "sw/cli/hosts/host.h"

// The two ends of a copy on devices. The bytes go by RDMA, and word of each piece goes to the peer.
namespace skerry::cli {

struct Crossing {
  Opcode opcode{};
  std::uint64_t bytes = 0;
  // By the requester's NIC, from the first post to the last completion.
  std::chrono::nanoseconds time{};
  Route route{};
};

using CopyProgress = std::function<void(std::uint64_t bytes)>;

// Succeeds once the other end has finished with the file.
Result<Crossing> SendFile(Host& host, Opcode opcode, Source& source, const CopyProgress& progress);

// Calls `finish` when all has arrived, before the sender hears of it.
Result<Crossing> ReceiveFile(Host& host, Destination& destination, const CopyProgress& progress,
                             const std::function<Result<void>()>& finish);

}  // namespace skerry::cli
