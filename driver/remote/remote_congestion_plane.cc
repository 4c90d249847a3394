#include <algorithm>
#include <memory>

#include "driver/congestion/plane.h"
#include "driver/remote/congestion_calls.h"
#include "driver/remote/remote_control_plane.h"

namespace skerry::remote {

using congestion_call::Bytes;

class RemoteCongestionPlane final : public internal::CongestionPlane {
 public:
  explicit RemoteCongestionPlane(RemoteControlPlane& control) : control_(control) {}

  Result<CongestionTerms> Proposal() override { return control_.Ask(congestion_call::kProposal); }
  Result<std::uint32_t> Load(const Bytes& elf, std::optional<std::uint32_t> slot) override {
    return Ask(congestion_call::kLoad, elf, slot);
  }
  Result<void> Unload(std::uint32_t slot) override { return Ask(congestion_call::kUnload, slot); }
  Result<void> SetDefault(std::uint32_t slot) override {
    return Ask(congestion_call::kSetDefault, slot);
  }
  Result<CongestionState> Query() override { return Ask(congestion_call::kQuery); }
  Result<Algorithm> Describe(std::uint32_t slot) override {
    return Ask(congestion_call::kDescribe, slot);
  }
  Result<void> SetParameters(std::uint32_t slot,
                             const std::vector<ParameterSetting>& settings) override {
    return Ask(congestion_call::kSetParameters, slot, settings);
  }
  Result<void> ClearCounters(std::uint32_t slot) override {
    return Ask(congestion_call::kClearCounters, slot);
  }
  Result<void> SetPort(const PortOptions& port) override {
    return Ask(congestion_call::kSetPort, port);
  }

 private:
  template <typename Answer, typename... Arguments>
  Result<Answer> Ask(Call<Answer, Arguments...> call,
                     const std::type_identity_t<Arguments>&... arguments) {
    SKERRY_ASSIGN_OR_RETURN(const Bytes answer,
                            AskInPieces(EncodeRequest(call, arguments...).bytes()));
    return DecodeAnswer<Answer>(answer);
  }

  Result<Bytes> AskInPieces(std::span<const std::byte> request) {
    SKERRY_ASSIGN_OR_RETURN(const RemoteControlPlane::Lock turn, control_.TakeTurn());
    Connection& daemon = *control_.connection_;
    for (std::uint32_t offset = 0; offset < request.size();
         offset += congestion_call::kPieceBytes) {
      const auto piece =
          request.subspan(offset, std::min(congestion_call::kPieceBytes, request.size() - offset));
      SKERRY_RETURN_IF_ERROR(
          daemon.Ask(congestion_call::kPutPiece, offset, Bytes(piece.begin(), piece.end())));
    }
    SKERRY_ASSIGN_OR_RETURN(const std::uint32_t size, daemon.Ask(congestion_call::kRun));
    Bytes answer;
    for (std::uint32_t offset = 0; offset < size; offset += congestion_call::kPieceBytes) {
      SKERRY_ASSIGN_OR_RETURN(const Bytes piece, daemon.Ask(congestion_call::kGetPiece, offset));
      answer.insert(answer.end(), piece.begin(), piece.end());
    }
    return answer;
  }

  RemoteControlPlane& control_;
};

std::shared_ptr<internal::CongestionPlane> RemoteControlPlane::MakeCongestionPlane() {
  return std::make_shared<RemoteCongestionPlane>(*this);
}

}  // namespace skerry::remote
