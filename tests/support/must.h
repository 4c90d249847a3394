#pragma once

#include <stdexcept>
#include <utility>

namespace skerry::cosim {

// The value of a Result that a test relies on. An error ends the test with its message.
template <typename Outcome>
auto Must(Outcome outcome) {
  if (!outcome.ok()) {
    throw std::runtime_error(outcome.error().message());
  }
  return std::move(outcome).value();
}

}  // namespace skerry::cosim
