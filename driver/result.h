#pragma once

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <ostream>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

namespace skerry {

enum class ErrorCode {
  kInvalidArgument,  // The message names the argument.
  kWrongState,       // The object's state does not allow the call.
  kNotFound,         // No such object, or it was already released.
  kBusy,             // Another object still depends on this one.
  kTableFull,        // No queue, key or pool entry is free.
  kOutOfMemory,
  kUnsupported,
  kTimeout,
  kDeviceFailure,  // The device is absent, or broke its contract.
  kIo,             // A file could not be read or written.
  kProgramFault,   // A program on the NIC's cores was stopped. The message says why, and where.
};

// The code is for programs and the message for people.
class Error {
 public:
  Error(ErrorCode code, std::string message) : code_(code), message_(std::move(message)) {}

  ErrorCode code() const { return code_; }
  const std::string& message() const { return message_; }

 private:
  ErrorCode code_;
  std::string message_;
};

inline std::ostream& operator<<(std::ostream& out, const Error& error) {
  return out << error.message();
}

namespace internal {
[[noreturn]] inline void AbortOnMisusedResult(const char* why) {
  (void)std::fprintf(stderr, "skerry: unchecked result: %s\n", why);
  std::abort();
}
}  // namespace internal

// A value, or the error that prevented it. Taking the one that is not there
// ends the program with a message, so check first.
template <typename T>
class [[nodiscard]] Result {
 public:
  // Both convert implicitly, so that a function returns either as it is.
  template <typename U = T, typename = std::enable_if_t<std::is_convertible_v<U, T>>>
  Result(U&& value) : state_(std::in_place_index<0>, std::forward<U>(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  bool ok() const { return state_.index() == 0; }
  explicit operator bool() const { return ok(); }

  T& value() & { return ValueOf(*this); }
  const T& value() const& { return ValueOf(*this); }
  T value() && { return std::move(ValueOf(*this)); }

  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T operator*() && { return std::move(value()); }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

  const Error& error() const {
    if (ok()) {
      internal::AbortOnMisusedResult("there is no error");
    }
    return *std::get_if<1>(&state_);
  }

 private:
  template <typename Self>
  static auto& ValueOf(Self& self) {
    if (!self.ok()) {
      internal::AbortOnMisusedResult(self.error().message().c_str());
    }
    return *std::get_if<0>(&self.state_);
  }

  std::variant<T, Error> state_;
};

// Success is `return {};`.
template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_(std::move(error)) {}

  bool ok() const { return !error_.has_value(); }
  explicit operator bool() const { return ok(); }

  // Ends the program with the error's message, if there is one.
  void value() const {
    if (error_) {
      internal::AbortOnMisusedResult(error_->message().c_str());
    }
  }

  const Error& error() const {
    if (!error_) {
      internal::AbortOnMisusedResult("there is no error");
    }
    return *error_;
  }

 private:
  std::optional<Error> error_;
};

}  // namespace skerry

// Leaves the calling function with the error of a Result, if it has one.
#define SKERRY_RETURN_IF_ERROR(expression)                     \
  do {                                                         \
    if (const auto& outcome_ = (expression); !outcome_.ok()) { \
      return outcome_.error();                                 \
    }                                                          \
  } while (false)

// Declares or assigns `target` from a Result, or leaves the calling function with its error:
//   SKERRY_ASSIGN_OR_RETURN(auto region, MemoryRegion::Register(...));
#define SKERRY_ASSIGN_OR_RETURN(target, ...) \
  SKERRY_ASSIGN_VIA_(SKERRY_JOIN_(outcome_on_line_, __LINE__), target, __VA_ARGS__)

#define SKERRY_ASSIGN_VIA_(outcome, target, ...) \
  auto outcome = (__VA_ARGS__);                  \
  if (!outcome.ok()) {                           \
    return outcome.error();                      \
  }                                              \
  target = std::move(outcome).value()
#define SKERRY_JOIN_(left, right) SKERRY_PASTE_(left, right)
#define SKERRY_PASTE_(left, right) left##right
