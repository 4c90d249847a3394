// Control verbs give up by throwing, and each entry point turns that into what its manual page
// promises. Posting and polling throw nothing.

#pragma once

#include <cerrno>
#include <exception>
#include <string_view>
#include <utility>

#include "driver/result.h"
#include "driver/work.h"

namespace skerry::verbs {

[[noreturn]] void Refuse(int error, std::string_view why);
[[noreturn]] void Refuse(const Error& error);

inline void Require(bool holds, std::string_view otherwise) {
  if (!holds) {
    Refuse(EINVAL, otherwise);
  }
}

inline void RequireSupported(bool supported, std::string_view feature) {
  if (!supported) {
    Refuse(EOPNOTSUPP, feature);
  }
}

template <typename T>
T Take(Result<T> result) {
  if (!result) {
    Refuse(result.error());
  }
  return std::move(result).value();
}

int ToErrno(PostStatus status);

// Sets errno and returns it. An errno alone says little, so SKERRY_VERBS_DEBUG prints the cause.
int Report(const char* verb, const std::exception& failure);

// For a verb that returns 0 or an errno.
template <typename Body>
int ErrnoOf(const char* verb, Body body) {
  try {
    body();
    return 0;
  } catch (const std::exception& failure) {
    return Report(verb, failure);
  }
}

// For one that returns 0 or -1.
template <typename Body>
int StatusOf(const char* verb, Body body) {
  return ErrnoOf(verb, body) == 0 ? 0 : -1;
}

// For one that returns an object or null.
template <typename Body>
auto ObjectOf(const char* verb, Body body) {
  decltype(body()) object = nullptr;
  ErrnoOf(verb, [&] { object = body(); });
  return object;
}

}  // namespace skerry::verbs
