#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <cstddef>

namespace skerry::verbs {

template <std::size_t kSize>
struct SymbolName {
  constexpr SymbolName(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }  // NOLINT

  char text[kSize]{};
};

// A signal handler may not call dlsym, so each is looked up when the library is loaded. Until then
// it is null, and other libraries' constructors may already be running.
template <SymbolName kName>
class NextDefinition {
 public:
  static void* Get() { return loaded_ != nullptr ? loaded_ : Find(); }

 private:
  static void* Find() { return dlsym(RTLD_NEXT, kName.text); }

  static inline void* const loaded_ = Find();
};

}  // namespace skerry::verbs

// The function of libc that this library's own of that name hides.
#define SKERRY_NEXT(name) \
  reinterpret_cast<decltype(&::name)>(::skerry::verbs::NextDefinition<#name>::Get())
