#include "driver/nic/block.h"

#include <algorithm>
#include <vector>

namespace skerry::internal {

Result<Block> Block::Allocate(const std::shared_ptr<ControlPlane>& control, NicUse use,
                              std::uint64_t size) {
  SKERRY_ASSIGN_OR_RETURN(const CoreAddress address, control->nic().Allocate(use, size));
  const auto free = [control, address](const void*) { (void)control->nic().Free(address); };
  return Block{control, address, static_cast<std::uint32_t>(size), {control.get(), free}};
}

Result<void> WriteBytes(NicPlane& nic, CoreAddress address, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const auto piece =
        bytes.first(std::min<std::size_t>(bytes.size(), NicPlane::kMaxTransferBytes));
    SKERRY_RETURN_IF_ERROR(nic.Write(address, {piece.begin(), piece.end()}));
    address += static_cast<std::uint32_t>(piece.size());
    bytes = bytes.subspan(piece.size());
  }
  return {};
}

Result<void> ReadBytes(NicPlane& nic, CoreAddress address, std::span<std::byte> bytes) {
  // Each word is a round trip to the device, and a daemon serves nobody else meanwhile.
  constexpr std::size_t kPieceBytes = 256;
  while (!bytes.empty()) {
    const auto size = static_cast<std::uint32_t>(std::min(bytes.size(), kPieceBytes));
    SKERRY_ASSIGN_OR_RETURN(std::vector<std::byte> piece, nic.Read(address, size));
    piece.resize(size);
    std::ranges::copy(piece, bytes.begin());
    address += size;
    bytes = bytes.subspan(size);
  }
  return {};
}

}  // namespace skerry::internal
