// The GoogleTest fixture for an RTL block: clock, reset, seeded randomness and waves.

#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "hw/testing/signal.h"

class VerilatedContext;

namespace skerry::bench {

using Bytes = std::vector<std::uint8_t>;

// A port of the block. Each element of an unpacked array is a port of its own.
struct Port {
  std::string name;
  Signal signal;
  bool is_input;
};

// The chances that, in one cycle, a source offers nothing new and that a sink is not ready.
struct Stalls {
  double idle = 0;
  double back_pressure = 0;
};

class BenchBase;

// Acts on the block's ports every cycle, for as long as it lives. The bench outlives it.
class Agent {
 public:
  explicit Agent(BenchBase& bench);
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  virtual ~Agent();

  // Sets the inputs for this cycle.
  virtual void Drive() {}
  // Reads the settled ports, just before the rising edge.
  virtual void Sample() {}
  // Forgets whatever is in flight, and withdraws from the ports.
  virtual void Reset() {}

 protected:
  BenchBase& bench() const { return bench_; }

 private:
  BenchBase& bench_;
};

// The part of Bench that does not depend on the block.
//
// Registers and RAMs start with random values, inputs with zero, and the block is reset before the
// test's body runs. A failed RTL assertion ends the test by throwing std::runtime_error.
class BenchBase : public testing::Test {
 public:
  static constexpr std::uint64_t kDefaultDeadline = 100'000;  // Cycles.

  ~BenchBase() override;

  // Ends each cycle with a rising edge of clk_i, so registered outputs are fresh on return.
  void Tick(std::uint64_t cycles = 1);
  // Lets combinational outputs follow the inputs, without a clock edge.
  void Settle();
  // Holds rst_ni low for a few cycles, and resets every agent.
  void Reset();
  // Ticks until the condition holds. Throws std::runtime_error when the deadline passes first.
  void RunUntil(const std::function<bool()>& condition, std::uint64_t deadline = kDefaultDeadline);
  // Cycles since the last reset.
  std::uint64_t cycle() const { return cycle_; }

  // Applies to every stream that has no probability of its own.
  void set_stalls(Stalls stalls) { stalls_ = stalls; }
  Stalls stalls() const { return stalls_; }

  // These draw from one sequence, fixed by the test's name and the variable SKERRY_SEED.
  std::uint64_t Random(std::uint64_t low, std::uint64_t high);  // Both ends included.
  bool Chance(double probability);
  Bytes RandomBytes(std::size_t size);
  void Randomize(Signal signal);
  template <class T>
  T RandomValue(int width = T::kWidth) {
    Bytes bytes = RandomBytes((width + 7) / 8);
    return Unpack<T>(Signal(bytes.data(), width));
  }

  // Finds a port by its member of the model, as in `port(&dut.data_i)`.
  const Port& port(const void* member) const;
  // Set and Get move packed structs and wide vectors. Narrow ports are plain members of the model.
  template <class Member, class T>
  void Set(Member& member, const T& value) {
    Pack(value, port(&member).signal);
  }
  template <class T, class Member>
  T Get(const Member& member) const {
    return Unpack<T>(port(&member).signal);
  }

 protected:
  BenchBase();

  VerilatedContext& context() const;
  void Attach(std::vector<Port> ports, std::function<void()> evaluate);
  // Closes the waveform, which refers to the model.
  void Detach();

 private:
  friend class Agent;
  struct Simulation;

  void Evaluate();
  void SetIfPresent(const std::string& name, bool level);
  void RunCycle(bool with_agents);

  std::unique_ptr<Simulation> simulation_;
  std::vector<Agent*> agents_;
  Stalls stalls_;
  std::uint64_t cycle_ = 0;
};

// A fixture around the model `dut`. Include the "<top>_bench.h" that rtl_test generates.
template <class Model>
class Bench : public BenchBase {
 public:
  Model dut{&context()};

 protected:
  Bench() {
    Attach(PortsOf(dut), [this] { dut.eval(); });
  }
  ~Bench() override { Detach(); }
};

// A fixture whose TEST_P tests run under each of AllStalls().
template <class Model>
class StalledBench : public Bench<Model>, public testing::WithParamInterface<Stalls> {
 protected:
  StalledBench() { this->set_stalls(GetParam()); }
};

// None, idling, back-pressure, and both.
std::vector<Stalls> AllStalls();
std::string StallsName(const testing::TestParamInfo<Stalls>& info);
void PrintTo(const Stalls& stalls, std::ostream* out);

}  // namespace skerry::bench

#define INSTANTIATE_WITH_STALLS(suite)                                                   \
  INSTANTIATE_TEST_SUITE_P(Stalls, suite, testing::ValuesIn(skerry::bench::AllStalls()), \
                           skerry::bench::StallsName)
