// An input is a fabric file. No fabric is started, so no path in it is opened.

#include "sim/fabric_file.h"

#include "sim/setup/defaults.h"
#include "tests/fuzz/fuzzer.h"

namespace skerry::fuzz {

std::vector<Bytes> Seeds() {
  return {ReadFile("sim/example/cluster.toml"), ReadFile("sim/example/dumbbell.toml"),
          ReadFile("sim/example/leaf-spine.toml")};
}

void Try(View input) {
  const Result<sim::FabricOptions> fabric = sim::ParseFabricFile(TextOf(input), "fabric.toml");
  if (!fabric) {
    return Require(fabric.error().message().starts_with("fabric.toml:"), "an error names its file");
  }
  const std::size_t nics = sim::IdentitiesOf(*fabric).size();
  Require(nics >= 1 && nics <= sim::kMaxNics, "a fabric has a possible number of NICs");
}

}  // namespace skerry::fuzz
