#include "sw/daemon/congestion_desk.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "driver/congestion/plane.h"
#include "driver/internal/common.h"
#include "driver/remote/congestion_calls.h"
#include "sw/daemon/request.h"

namespace skerry::daemon {

namespace call = remote::congestion_call;
using Plane = internal::CongestionPlane;

void CongestionDesk::Serve(Request& request, Plane& plane) {
  request.On(call::kProposal, [&] { return plane.Proposal(); });
  request.On(call::kPutPiece, std::bind_front(&CongestionDesk::Put, this));
  request.On(call::kRun, [&] { return Run(plane); });
  request.On(call::kGetPiece, std::bind_front(&CongestionDesk::Get, this));
}

// An offset short of the end drops what lies behind it, so 0 begins another question.
Result<void> CongestionDesk::Put(std::uint32_t offset, const call::Bytes& piece) {
  SKERRY_RETURN_IF_ERROR(
      internal::CheckRange("offset", offset, 0, std::min(question_.size(), Plane::kMaxElfBytes)));
  question_.resize(offset);
  question_.insert(question_.end(), piece.begin(), piece.end());
  return {};
}

Result<std::uint32_t> CongestionDesk::Run(Plane& plane) {
  const call::Bytes question = std::exchange(question_, {});
  Request request(question);
  request.On(call::kLoad, std::bind_front(&Plane::Load, &plane));
  request.On(call::kUnload, std::bind_front(&Plane::Unload, &plane));
  request.On(call::kSetDefault, std::bind_front(&Plane::SetDefault, &plane));
  request.On(call::kQuery, std::bind_front(&Plane::Query, &plane));
  request.On(call::kDescribe, std::bind_front(&Plane::Describe, &plane));
  request.On(call::kSetParameters, std::bind_front(&Plane::SetParameters, &plane));
  request.On(call::kClearCounters, std::bind_front(&Plane::ClearCounters, &plane));
  request.On(call::kSetPort, std::bind_front(&Plane::SetPort, &plane));
  const std::optional<remote::Writer>& answer = request.answer();
  if (!answer) {
    return Error(ErrorCode::kInvalidArgument, "the pieces make no call");
  }
  answer_.assign(answer->bytes().begin(), answer->bytes().end());
  return static_cast<std::uint32_t>(answer_.size());
}

Result<call::Bytes> CongestionDesk::Get(std::uint32_t offset) const {
  SKERRY_RETURN_IF_ERROR(internal::CheckRange("offset", offset, 0, answer_.size()));
  const auto piece =
      std::span(answer_).subspan(offset, std::min(call::kPieceBytes, answer_.size() - offset));
  return call::Bytes(piece.begin(), piece.end());
}

}  // namespace skerry::daemon
