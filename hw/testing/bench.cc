#include "hw/testing/bench.h"

#include <fmt/core.h>
#include <verilated.h>
#include <verilated_fst_c.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <random>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace skerry::bench {
namespace {

constexpr int kResetCycles = 4;
constexpr int kHalfPeriodNs = 2;

std::uint64_t SeedFromEnvironment() {
  const char* variable = std::getenv("SKERRY_SEED");
  const std::string_view text = variable != nullptr ? variable : "1";
  std::uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seed);
  if (error != std::errc() || end != text.end()) {
    throw std::invalid_argument(fmt::format("SKERRY_SEED is '{}', not a number", text));
  }
  return seed;
}

std::string TestName() {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  std::string name = fmt::format("{}.{}", test.test_suite_name(), test.name());
  std::ranges::replace(name, '/', '.');
  return name;
}

// Each test has a sequence of its own, the same whichever other tests run.
std::mt19937_64 GeneratorFor(std::uint64_t seed) {
  const std::string text = fmt::format("{} {}", TestName(), seed);
  std::seed_seq sequence(text.begin(), text.end());
  return std::mt19937_64(sequence);
}

std::string WavePath() {
  const char* folder = std::getenv("TEST_UNDECLARED_OUTPUTS_DIR");
  return fmt::format("{}/{}.fst", folder != nullptr ? folder : ".", TestName());
}

}  // namespace

struct BenchBase::Simulation {
  std::uint64_t seed = SeedFromEnvironment();
  std::mt19937_64 generator = GeneratorFor(seed);
  VerilatedContext context;
  std::unique_ptr<VerilatedFstC> wave;
  std::vector<Port> ports;
  std::function<void()> evaluate;
};

Agent::Agent(BenchBase& bench) : bench_(bench) { bench_.agents_.push_back(this); }

Agent::~Agent() { std::erase(bench_.agents_, this); }

BenchBase::BenchBase() : simulation_(std::make_unique<Simulation>()) {
  constexpr int kRandomInitialValues = 2;
  context().threads(1);
  context().randReset(kRandomInitialValues);
  context().randSeed(static_cast<int>(Random(1, std::numeric_limits<int>::max())));
  context().fatalOnError(false);
  if (std::getenv("SKERRY_WAVES") != nullptr) {
    context().traceEverOn(true);
    simulation_->wave = std::make_unique<VerilatedFstC>();
  }
}

BenchBase::~BenchBase() {
  if (!HasFailure()) return;
  std::cout << fmt::format(
      "Stopped in cycle {}. To repeat with waves: --test_env=SKERRY_SEED={} --config=waves\n",
      cycle_, simulation_->seed);
}

VerilatedContext& BenchBase::context() const { return simulation_->context; }

void BenchBase::Attach(std::vector<Port> ports, std::function<void()> evaluate) {
  simulation_->ports = std::move(ports);
  simulation_->evaluate = std::move(evaluate);
  for (const Port& port : simulation_->ports) {
    if (port.is_input) port.signal.Write(0);
  }
  if (simulation_->wave) {
    context().trace(simulation_->wave.get(), std::numeric_limits<int>::max());
    simulation_->wave->open(WavePath().c_str());
  }
  Reset();
}

void BenchBase::Detach() { simulation_->wave.reset(); }

const Port& BenchBase::port(const void* member) const {
  for (const Port& port : simulation_->ports) {
    if (port.signal.memory() == member) return port;
  }
  throw std::invalid_argument("this is not one of the block's ports");
}

void BenchBase::SetIfPresent(const std::string& name, bool level) {
  const auto port = std::ranges::find(simulation_->ports, name, &Port::name);
  if (port != simulation_->ports.end()) port->signal.Write(level ? 1 : 0);
}

void BenchBase::Evaluate() {
  simulation_->evaluate();
  if (simulation_->wave) simulation_->wave->dump(context().time());
  context().timeInc(kHalfPeriodNs);
  if (context().gotError()) throw std::runtime_error("an RTL assertion failed: see above");
}

void BenchBase::Settle() { Evaluate(); }

void BenchBase::RunCycle(bool with_agents) {
  const std::span<Agent*> agents = with_agents ? agents_ : std::span<Agent*>();
  for (Agent* agent : agents) agent->Drive();
  SetIfPresent("clk_i", false);
  Evaluate();
  for (Agent* agent : agents) agent->Sample();
  SetIfPresent("clk_i", true);
  Evaluate();
  ++cycle_;
}

void BenchBase::Tick(std::uint64_t cycles) {
  for (std::uint64_t i = 0; i < cycles; ++i) RunCycle(/*with_agents=*/true);
}

void BenchBase::Reset() {
  for (Agent* agent : agents_) agent->Reset();
  // Random initial values break invariants that hold only once the reset has worked.
  context().assertOn(false);
  SetIfPresent("rst_ni", false);
  for (int i = 0; i < kResetCycles; ++i) RunCycle(/*with_agents=*/false);
  SetIfPresent("rst_ni", true);
  simulation_->evaluate();
  context().assertOn(true);
  cycle_ = 0;
}

void BenchBase::RunUntil(const std::function<bool()>& condition, std::uint64_t deadline) {
  for (std::uint64_t waited = 0; !condition(); ++waited) {
    if (waited == deadline) {
      throw std::runtime_error(fmt::format("still waiting after {} cycles", deadline));
    }
    Tick();
  }
}

std::uint64_t BenchBase::Random(std::uint64_t low, std::uint64_t high) {
  return std::uniform_int_distribution(low, high)(simulation_->generator);
}

bool BenchBase::Chance(double probability) {
  return std::bernoulli_distribution(probability)(simulation_->generator);
}

Bytes BenchBase::RandomBytes(std::size_t size) {
  Bytes bytes(size);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(simulation_->generator());
  return bytes;
}

void BenchBase::Randomize(Signal signal) {
  for (int lsb = 0; lsb < signal.width(); lsb += 64) {
    const int width = std::min(64, signal.width() - lsb);
    signal.Slice(lsb, width).Write(simulation_->generator() >> (64 - width));
  }
}

std::vector<Stalls> AllStalls() {
  return {{}, {.idle = 0.5}, {.back_pressure = 0.5}, {.idle = 0.3, .back_pressure = 0.3}};
}

std::string StallsName(const testing::TestParamInfo<Stalls>& info) {
  if (info.param.idle > 0) return info.param.back_pressure > 0 ? "Both" : "Idling";
  return info.param.back_pressure > 0 ? "BackPressure" : "None";
}

void PrintTo(const Stalls& stalls, std::ostream* out) {
  *out << fmt::format("idle {}, back-pressure {}", stalls.idle, stalls.back_pressure);
}

}  // namespace skerry::bench
