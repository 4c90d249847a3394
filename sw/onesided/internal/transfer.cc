#include "sw/onesided/internal/transfer.h"

#include <algorithm>

namespace skerry::onesided::internal {

Transfer::Transfer(Operation operation, const std::byte* memory, const Sge& local_start,
                   const Walk& local, const RemoteAddress& remote_start, const Walk& remote)
    : opcode_(operation == Operation::kPut ? Opcode::kWrite : Opcode::kRead),
      local_start_(local_start),
      local_(local),
      remote_start_(remote_start),
      remote_(remote) {
  if (!GoesInline(operation, local_.left())) {
    return;
  }
  while (local_.left() > 0) {
    const Extent piece = local_.Take(kMaxDataBytes);
    std::copy_n(memory + piece.offset, piece.bytes, &gathered_[gathered_bytes_]);
    gathered_bytes_ += piece.bytes;
  }
}

SendRequest Transfer::Next(SgeStore& sges) {
  if (run_.bytes == 0) {
    run_ = remote_.Take(kMaxRequestBytes);
  }
  SendRequest request{.opcode = opcode_,
                      .remote = {remote_start_.address + run_.offset, remote_start_.key}};
  if (gathered_bytes_ > 0) {
    request.inline_data = std::span(gathered_).subspan(gathered_sent_, run_.bytes);
    gathered_sent_ += run_.bytes;
    run_ = {};
    return request;
  }
  std::size_t count = 0;
  for (; count < sges.size() && run_.bytes > 0; ++count) {
    const Extent piece = local_.Take(run_.bytes);
    sges[count] = {local_start_.address + piece.offset, static_cast<std::uint32_t>(piece.bytes),
                   local_start_.key};
    run_ = {run_.offset + piece.bytes, run_.bytes - piece.bytes};
  }
  request.local = std::span<const Sge>(sges).first(count);
  return request;
}

}  // namespace skerry::onesided::internal
