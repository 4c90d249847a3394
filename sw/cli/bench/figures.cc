#include "sw/cli/bench/figures.h"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace skerry::cli {
namespace {

using Values = Result<std::vector<double>>;
using Run = decltype(Experiment::run);

constexpr ConnectionOptions kConnection{.timeout = 6, .max_reads_out = 128, .max_reads_in = 128};
constexpr double kLossyShare = 0.001;

// One message is on the wire while the other is replaced. A longer queue would only add to the end.
Workload Large(Opcode opcode) {
  return {.traffic = {.opcode = opcode,
                      .message_bytes = std::size_t{1} << 20,
                      .posted = 2,
                      .connection = kConnection},
          .warm_up = 1,
          .measured = 4};
}

Workload Duplex() {
  Workload workload = Large(Opcode::kWrite);
  workload.duplex = true;
  return workload;
}

Workload Small(Opcode opcode) {
  return {.traffic = {.opcode = opcode,
                      .message_bytes = 64,
                      .posted = 1024,
                      .per_doorbell = 32,
                      .connection = kConnection},
          .warm_up = 2048,
          .measured = 16'384};
}

Workload ManyQueuePairs() {
  Workload workload = Small(Opcode::kWrite);
  workload.traffic.queue_pairs = 1000;
  workload.traffic.per_doorbell = 8;
  workload.traffic.connection.max_reads_out = workload.traffic.connection.max_reads_in = 1;
  workload.warm_up = 8000;
  workload.measured = 16'000;
  return workload;
}

Run Scaled(const Workload& workload, double per_message) {
  return [workload, per_message](Testbed& testbed, const Progress& progress) -> Values {
    SKERRY_ASSIGN_OR_RETURN(const Throughput rates, MeasureThroughput(testbed, workload, progress));
    return std::vector{rates.messages_per_second * per_message};
  };
}

Run Gbps(const Workload& workload) {
  return Scaled(workload, 8e-9 * static_cast<double>(workload.traffic.message_bytes));
}

Run Mops(const Workload& workload) { return Scaled(workload, 1e-6); }

Values LossyGbps(Testbed& testbed, const Progress& progress) {
  Workload workload = Large(Opcode::kWrite);
  workload.losses = 100;
  SKERRY_RETURN_IF_ERROR(testbed.fabric().SetFaults({.loss = kLossyShare}));
  Values values = Gbps(workload)(testbed, progress);
  for (int nic = 0; nic < testbed.fabric().nics(); ++nic) {
    SKERRY_RETURN_IF_ERROR(testbed.fabric().SetFaults(nic, testbed.fabric().identity(nic).faults));
  }
  return values;
}

Values WriteNanoseconds(Testbed& testbed, const Progress& /*progress*/) {
  SKERRY_ASSIGN_OR_RETURN(const sim::Time latency, MeasureWriteLatency(testbed, kConnection));
  return std::vector{static_cast<double>(latency.count())};
}

Values SimulatorSpeed(Testbed& testbed, const Progress& progress) {
  SKERRY_ASSIGN_OR_RETURN(const Throughput rates,
                          MeasureThroughput(testbed, Large(Opcode::kWrite), progress));
  return std::vector{rates.cycles_per_second, rates.model_share};
}

Experiment Bandwidth(std::string_view name, std::string_view meaning, Run run) {
  return {"bandwidth", {{name, "Gb/s", 2, meaning}}, std::move(run)};
}

Experiment Rate(std::string_view name, std::string_view meaning, const Workload& workload) {
  return {"rate", {{name, "million/s", 2, meaning}}, Mops(workload)};
}

Experiment RateWith32Reads() {
  Experiment experiment = Rate("write_mops_32_reads", "64-byte WRITEs, 32 DMA reads outstanding",
                               Small(Opcode::kWrite));
  experiment.change_platform = [](sim::FabricOptions& options) { options.pcie.max_reads = 32; };
  return experiment;
}

}  // namespace

std::vector<Experiment> Experiments() {
  return {
      Bandwidth("write_gbps", "1 MiB WRITEs", Gbps(Large(Opcode::kWrite))),
      Bandwidth("read_gbps", "1 MiB READs", Gbps(Large(Opcode::kRead))),
      Bandwidth("send_gbps", "1 MiB SENDs", Gbps(Large(Opcode::kSend))),
      Bandwidth("duplex_gbps", "WRITEs both ways, the slower way", Gbps(Duplex())),
      Bandwidth("lossy_gbps", "WRITEs, 1 frame in 1,000 lost", LossyGbps),
      Rate("write_mops", "64-byte WRITEs", Small(Opcode::kWrite)),
      Rate("send_mops", "64-byte SENDs", Small(Opcode::kSend)),
      Rate("read_mops", "64-byte READs", Small(Opcode::kRead)),
      Rate("many_qp_mops", "64-byte WRITEs over 1,000 queue pairs", ManyQueuePairs()),
      RateWith32Reads(),
      {"latency",
       {{"write_ns", "ns", 0, "8 bytes inline, from post to landing"}},
       WriteNanoseconds},
      {"simulator",
       {{"cycles_per_second", "cycles/s", 0, "of one NIC at line rate, by the wall clock"},
        {"model_share", "", 3, "of that time in Verilated code"}},
       SimulatorSpeed,
       [](sim::FabricOptions& options) { options.time_model = true; }},
  };
}

}  // namespace skerry::cli
