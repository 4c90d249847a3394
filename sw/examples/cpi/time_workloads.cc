// Prints the cycles and the checksum of the first COUNT workloads of workloads.c, a line each.

#include <cstdint>
#include <iostream>
#include <string>

#include "driver/skerry.h"
#include "sim/fabric.h"
#include "sim/open.h"

using namespace skerry;

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: time_workloads FILE.elf COUNT\n";
    return 2;
  }
  const auto fabric = sim::Fabric::Create().value();
  Device device = sim::OpenDevice(*fabric, 0).value();
  Program program = Program::Load(device, argv[1]).value();
  for (std::uint64_t number = 0; number < std::stoul(argv[2]); ++number) {
    const std::uint64_t result = program.Call("time_workload", {number}).value();
    std::cout << (result >> 32) / sim::kClockPeriod.count() << ' '
              << static_cast<std::uint32_t>(result) << '\n';
  }
}
