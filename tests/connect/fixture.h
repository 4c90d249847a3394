#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include "sim/fabric.h"
#include "sim/open.h"
#include "sw/connect/connection_map.h"
#include "tests/support/must.h"

namespace skerry::conn {

using namespace std::chrono_literals;
using cosim::Must;

template <typename Outcome>
testing::AssertionResult FailsWith(const Outcome& outcome, ErrorCode code,
                                   const std::string& words) {
  if (outcome.ok()) {
    return testing::AssertionFailure() << "it succeeded";
  }
  const Error& error = outcome.error();
  return testing::AssertionResult(error.code() == code &&
                                  error.message().find(words) != std::string::npos)
         << "code " << static_cast<int>(error.code()) << ": " << error;
}

template <typename Work>
auto Meanwhile(Work work) {
  return std::async(std::launch::async, work);
}

// A map on each of two NICs. Bob's listens on a free port of loopback.
class TwoMapsTest : public testing::Test {
 protected:
  struct Pair {
    Connection& alice;
    Connection& bob;
  };

  void Start() {
    alices_.emplace(Must(ConnectionMap::Create(alices_nic_, alices_options_)));
    bobs_.emplace(Must(ConnectionMap::Create(bobs_nic_, bobs_options_)));
    address_ = "127.0.0.1:" + std::to_string(Must(bobs_->Listen("127.0.0.1:0")));
  }

  // For an id that both have added.
  Pair Meet(std::uint32_t id) {
    auto accepted = Meanwhile([this] { return bobs_->Accept(); });
    Connection* alice = Must(alices_->Connect(id, address_));
    return {*alice, *Must(accepted.get())};
  }

  Pair Connect(std::size_t alices_bytes = 8192, std::size_t bobs_bytes = 8192) {
    if (!alices_) {
      Start();
    }
    Must(alices_->Add(7, alices_bytes));
    Must(bobs_->Add(7, bobs_bytes));
    return Meet(7);
  }

  static void Barrier(Connection& one, Connection& other) {
    auto passed = Meanwhile([&] { return other.Barrier(); });
    Must(one.Barrier());
    Must(passed.get());
  }

  std::unique_ptr<sim::Fabric> fabric_ = Must(sim::Fabric::Create());
  Device alices_nic_ = Must(sim::OpenDevice(*fabric_, 0));
  Device bobs_nic_ = Must(sim::OpenDevice(*fabric_, 1));
  MapOptions alices_options_{
      .capacity = 3, .timeout = 30s, .transport = {.timeout = 4, .min_rnr_timer = 1}};
  MapOptions bobs_options_ = alices_options_;
  std::optional<ConnectionMap> alices_;
  std::optional<ConnectionMap> bobs_;
  std::string address_;
};

}  // namespace skerry::conn
