#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "sw/cli/capture/format.h"
#include "sw/cli/capture/reader.h"

namespace skerry::capture {

bool IsKnownLink(int link_type);
std::string LinkName(int link_type);
std::string UnknownLinkMessage(const std::string& link_name);

// Puts a packet's Ethernet frame into `storage`, which the record then points at.
Record ToEthernet(const Packet& packet, std::vector<std::byte>& storage);

}  // namespace skerry::capture
