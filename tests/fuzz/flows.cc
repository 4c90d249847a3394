// An input is the list of flows that `skerry traffic` takes from a spreadsheet.

#include "sw/cli/traffic/flow_file.h"
#include "tests/fuzz/fuzzer.h"

namespace skerry::fuzz {

std::vector<Bytes> Seeds() {
  const std::string plain =
      "source,destination,bytes,start,algorithm\r\n0,2,1.5 MB,2.5us,timely\r\n"
      "\"alpha\",10.0.0.2,\"4,096\",2500,\r\n";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : plain) {
    utf16 += {letter, '\0'};
  }
  return {
      BytesOf(plain), BytesOf(utf16), BytesOf("0\t1\t4KiB\n"),
      BytesOf("sep=;\nFlows\n\nFrom;To;Size;Start (µs);CC\n0;2;1,50E+06;0;rtt\n1;2;4.096;2,5;")};
}

void Try(View input) {
  const cli::NicNames nics = {{"alpha", "10.0.0.1"}, {"beta", "10.0.0.2"}, {"gamma", "10.0.0.3"}};
  const Result<cli::FlowList> list = cli::ParseFlows(std::string(TextOf(input)), nics);
  if (!list) {
    return;
  }
  Require(!list->flows.empty(), "a list has a flow");
  for (const cli::ListedFlow& flow : list->flows) {
    for (const int nic : {flow.source, flow.destination}) {
      Require(nic >= 0 && nic < std::ssize(nics), "a flow names NICs that exist");
    }
    Require(flow.start.count() >= 0, "no flow starts before the run");
  }
}

}  // namespace skerry::fuzz
