#pragma once

#include <memory>
#include <optional>

#include "tests/fuzz/fuzzer.h"

namespace skerry::fuzz {

// A daemon's session, with a mock NIC that another client uses too. Whatever the session's client
// asks, the other's objects and memory stay as they are, the NIC is given only addresses that are
// mapped, and in the end nothing is left behind.
class DaemonRig {
 public:
  static constexpr const char* kDevice = "skerry0";

  DaemonRig();
  ~DaemonRig();

  // Nothing once the client has been dismissed.
  std::optional<Bytes> Ask(View request);

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace skerry::fuzz
