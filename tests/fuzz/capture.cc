// An input is a capture file, whose frames are read and described as `skerry check` does.

#include "sim/link/capture.h"

#include <array>

#include "sw/cli/capture/headers.h"
#include "sw/cli/capture/reader.h"
#include "tests/fuzz/fuzzer.h"

namespace skerry::fuzz {
namespace {

// The first frames of a pcap file, as the simulator would have captured them.
Bytes AsPcapng(const std::string& pcap) {
  const MemoryFile file;
  const std::array<std::string, 2> senders = {"skerry0", "skerry1"};
  sim::Capture copy = sim::Capture::Create(file.path(), senders).value();
  capture::Reader reader = capture::Reader::Open(pcap).value();
  for (int frame = 0; frame < 3; ++frame) {
    copy.Add(frame % 2, sim::Time{frame}, reader.Next().value().value().frame, "lost");
  }
  copy.Close().value();
  return ReadFile(file.path());
}

}  // namespace

std::vector<Bytes> Seeds() {
  std::vector<Bytes> seeds;
  for (const std::string name : {"rping", "ud_pingpong", "atomic_lat_fetch_add"}) {
    const std::string path = "tests/captures/softroce/" + name + ".pcap";
    seeds.push_back(AsPcapng(path));
    seeds.push_back(ReadFile(path));
    seeds.back().resize(1024);
  }
  return seeds;
}

void Try(View input) {
  const MemoryFile file(input);
  Result<capture::Reader> reader = capture::Reader::Open(file.path());
  while (reader) {
    const auto record = reader->Next();
    if (!record || !*record) {
      break;
    }
    // The reader's own buffer may be longer than the frame.
    const Bytes frame((*record)->frame.begin(), (*record)->frame.end());
    const capture::Headers headers(frame);
    (void)headers.may_be_rocev2();
    (void)headers.Describe();
  }
}

}  // namespace skerry::fuzz
