// A program on the NIC's cores.

#include "tests/card/conformance/side.h"
#include "tests/cores/exercises.elf.h"

namespace skerry::conformance {
namespace {

TEST(Cores, AProgramReadsWhatTheHostWroteAndItsFaultIsReported) {
  Device device = Must(Device::Open(AlicesDevice()));
  if (Must(QueryCores(device)).cores == 0) {
    GTEST_SKIP() << "this NIC was built without cores";
  }
  Program program = Must(Program::Load(device, firmware::Exercises(), "exercises.elf"));
  const NicBuffer buffer = Must(program.Allocate(7));
  Must(buffer.Write(0, Bytes(7, std::byte{3})));

  EXPECT_EQ(Must(program.Call("sum_bytes", {buffer.address(), 7}, kPatience)), 21U);
  EXPECT_FALSE(program.Call("load", {0}, kPatience).ok());
  EXPECT_EQ(Must(program.QueryFault()).value().cause, FaultCause::kWildAccess);
}

}  // namespace
}  // namespace skerry::conformance
