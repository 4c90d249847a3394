#include "tests/cosim/workload/grant.h"

#include "tests/support/must.h"

namespace skerry::cosim {

Grant::Grant(Side& owner, WindowType type, std::size_t bytes)
    : owner_(owner),
      window_(Must(MemoryWindow::Create(owner.nic().domain(), type))),
      bytes_(bytes) {}

std::optional<SendRequest> Grant::Edit() {
  if (state_ != State::kFree && (state_ != State::kBound || users_ > 0)) {
    return std::nullopt;
  }
  if (const std::optional<RemoteKey> key = Revoke()) {
    return SendRequest{.opcode = Opcode::kInvalidate, .invalidate = *key};
  }
  Random& random = owner_.nic().random();
  state_ = State::kBinding;
  offset_ = 8 * random.Between(0, 50);
  binding_ =
      window_.NextBinding(owner_.region(), offset_, bytes_ - offset_ - random.Between(0, 400),
                          {.remote_write = true,
                           .remote_read = true,
                           .remote_atomic = true,
                           .zero_based = window_.type() == WindowType::k2 && random.OneIn(2)});
  return SendRequest{.opcode = Opcode::kBind, .binding = binding_};
}

std::optional<RemoteKey> Grant::Revoke() {
  if (state_ != State::kBound || window_.type() != WindowType::k2) {
    return std::nullopt;
  }
  state_ = State::kRevoking;
  return binding_.key;
}

std::optional<RemoteAddress> Grant::Use(const Piece& piece) {
  if (state_ != State::kBound || piece.offset < offset_ ||
      piece.offset + piece.length > offset_ + binding_.length) {
    return std::nullopt;
  }
  ++users_;
  return binding_.remote().At(piece.offset - offset_);
}

void Grant::Destroy() { Must(window_.Close()); }

}  // namespace skerry::cosim
