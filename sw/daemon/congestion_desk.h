#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "driver/result.h"

namespace skerry::internal {
class CongestionPlane;
}

namespace skerry::daemon {

class Request;

// Answers one client's calls on congestion control, most of which come and go in pieces.
class CongestionDesk {
 public:
  void Serve(Request& request, internal::CongestionPlane& plane);

 private:
  Result<void> Put(std::uint32_t offset, const std::vector<std::byte>& piece);
  Result<std::uint32_t> Run(internal::CongestionPlane& plane);
  Result<std::vector<std::byte>> Get(std::uint32_t offset) const;

  std::vector<std::byte> question_;
  std::vector<std::byte> answer_;
};

}  // namespace skerry::daemon
