#pragma once

// What the three examples share: their command line and their NIC.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "sim/fabric.h"
#include "sw/gpu/cuda.h"
#include "sw/gpu/host.h"

namespace skerry::gpu::examples {

#ifdef __CUDACC__
using ThisProcessor = CudaGpu;
#else
using ThisProcessor = CpuThreads;
#endif

struct Option {
  std::string name;
  std::uint32_t* value;
  std::string help;
};

struct Station {
  Context& context;
  Device& device;
  sim::Fabric* fabric;  // Null with --device.
  Scope scope;
  Place place;
  Doorbells doorbells;
};

// Reads the command line, opens a NIC and runs `work`, while SIGINT and SIGTERM set the exit flag.
// Gives the exit code.
int Main(std::span<char*> words, Processor& processor, const std::vector<Option>& options,
         const std::function<Result<void>(const Station&)>& work);

// A kernel's status as the outcome of the program.
Result<void> Check(Status status);

}  // namespace skerry::gpu::examples
