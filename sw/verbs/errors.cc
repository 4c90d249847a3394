#include "sw/verbs/errors.h"

#include <cstdio>
#include <cstdlib>
#include <string>
#include <system_error>

namespace skerry::verbs {
namespace {

int ToErrno(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
    case ErrorCode::kWrongState:
      return EINVAL;
    case ErrorCode::kNotFound:
      return ENODEV;
    case ErrorCode::kBusy:
      return EBUSY;
    case ErrorCode::kTableFull:
    case ErrorCode::kOutOfMemory:
      return ENOMEM;
    case ErrorCode::kUnsupported:
      return EOPNOTSUPP;
    case ErrorCode::kTimeout:
      return ETIMEDOUT;
    default:
      return EIO;
  }
}

}  // namespace

void Refuse(int error, std::string_view why) {
  throw std::system_error(error, std::generic_category(), std::string(why));
}

void Refuse(const Error& error) { Refuse(ToErrno(error.code()), error.message()); }

int ToErrno(PostStatus status) {
  switch (status) {
    case PostStatus::kOk:
      return 0;
    case PostStatus::kQueueFull:
      return ENOMEM;
    case PostStatus::kDeviceFailure:
      return EIO;
    default:
      return EINVAL;
  }
}

int Report(const char* verb, const std::exception& failure) {
  if (std::getenv("SKERRY_VERBS_DEBUG") != nullptr) {
    (void)std::fprintf(stderr, "skerry: %s: %s\n", verb, failure.what());
  }
  const auto* refusal = dynamic_cast<const std::system_error*>(&failure);
  errno = refusal != nullptr ? refusal->code().value() : ENOMEM;
  return errno;
}

}  // namespace skerry::verbs
