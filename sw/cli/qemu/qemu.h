#pragma once

#include <string>
#include <vector>

#include "driver/result.h"

namespace skerry::cli {

struct QemuOptions {
  std::vector<std::string> sockets;  // Each is a `--pci` of `skerry serve`.
  std::vector<std::string> command;
};

// Becomes the command, with further arguments that plug the cards in. It returns only if it fails.
Error BecomeQemu(const QemuOptions& options);

}  // namespace skerry::cli
