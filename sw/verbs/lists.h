// What posting sends and posting receives have in common.

#pragma once

#include <infiniband/verbs.h>

#include <cerrno>
#include <cstddef>

#include "driver/types.h"

namespace skerry::verbs {

inline Sge ToSge(const ibv_sge& sge) { return {sge.addr, sge.length, LocalKey{sge.lkey}}; }

template <typename Request>
Request* Advance(Request* list, std::size_t count) {
  for (; count > 0; --count) {
    list = list->next;
  }
  return list;
}

// Ends a post that stopped at `request`.
template <typename Request>
int Reject(Request* request, Request** refused, int error) {
  if (refused != nullptr) {
    *refused = request;
  }
  errno = error;
  return error;
}

}  // namespace skerry::verbs
