#include "tools/rtl/verilator_output.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace skerry {
namespace {

thread_local std::string* diverted_to = nullptr;

}  // namespace

int VerilatorPrintf(const char* format, ...) {
  char* text = nullptr;
  va_list arguments;
  va_start(arguments, format);
  const int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (length < 0) {
    return length;
  }
  if (diverted_to != nullptr) {
    diverted_to->append(text);
  } else {
    (void)std::fputs(text, stdout);
  }
  std::free(text);
  return length;
}

void DivertVerilatorOutput(std::string* text) { diverted_to = text; }

}  // namespace skerry
