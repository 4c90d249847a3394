#include <stdarg.h>  // NOLINT(modernize-deprecated-headers)

#include "sw/firmware/core.h"

using namespace skerry::firmware;

namespace skerry::firmware {
namespace {

// The text of one print, which the host sees only when it is whole.
class Text {
 public:
  Text() : end_(skerry_runtime.print_written), limit_(RoomEnd()) {}
  Text(const Text&) = delete;
  Text& operator=(const Text&) = delete;
  ~Text() {
    skerry_runtime.print_lost += lost_;
    Store(AddressOf(&skerry_runtime.print_written), end_);
  }

  void Put(char letter) {
    if (end_ == limit_) {
      ++lost_;
    } else {
      At<char>(skerry_runtime.print_ring + (end_++ & (skerry_runtime.print_bytes - 1))) = letter;
    }
  }

  void Put(const char* letters) {
    while (*letters != '\0') {
      Put(*letters++);
    }
  }

  void Pad(char letter, int count) {
    for (; count > 0; --count) {
      Put(letter);
    }
  }

 private:
  static uint32_t RoomEnd() {
    return Load(AddressOf(&skerry_runtime.print_read)) + skerry_runtime.print_bytes;
  }

  uint32_t end_;
  const uint32_t limit_;
  uint32_t lost_ = 0;
};

struct Conversion {
  char fill = ' ';
  int width = 0;
  bool wide = false;
  char letter = '\0';
};

// `format` is behind the percent sign, and is left at the conversion's letter.
Conversion Parse(const char*& format) {
  Conversion conversion{.fill = *format == '0' ? '0' : ' '};
  for (; *format >= '0' && *format <= '9'; ++format) {
    conversion.width = 10 * conversion.width + (*format - '0');
  }
  for (; *format == 'l' || *format == 'z'; ++format) {
    conversion.wide = *format == 'l' && format[-1] == 'l';
  }
  conversion.letter = *format;
  return conversion;
}

void PutNumber(Text& text, const Conversion& conversion, uint64_t value, bool negative) {
  const uint32_t base = conversion.letter == 'x' || conversion.letter == 'p' ? 16 : 10;
  char digits[21] = {};
  int first = sizeof digits - 1;
  do {
    digits[--first] = "0123456789abcdef"[value % base];
    value /= base;
  } while (value != 0);
  const int padding = conversion.width - (static_cast<int>(sizeof digits) - 1 - first) - negative;
  text.Pad(' ', conversion.fill == ' ' ? padding : 0);
  text.Pad('-', negative ? 1 : 0);
  text.Pad('0', conversion.fill == '0' ? padding : 0);
  text.Put(&digits[first]);
}

void PutString(Text& text, const Conversion& conversion, const char* letters) {
  letters = letters != nullptr ? letters : "(null)";
  int length = 0;
  while (length < conversion.width && letters[length] != '\0') {
    ++length;
  }
  text.Pad(' ', conversion.width - length);
  text.Put(letters);
}

// False for a conversion that it does not know.
bool PutArgument(Text& text, const Conversion& conversion, va_list& arguments) {
  switch (conversion.letter) {
    case 'd':
    case 'i': {
      const int64_t value =
          conversion.wide ? va_arg(arguments, int64_t) : va_arg(arguments, int32_t);
      const auto bits = static_cast<uint64_t>(value);
      PutNumber(text, conversion, value < 0 ? -bits : bits, value < 0);
      return true;
    }
    case 'p':
      text.Put("0x");
      [[fallthrough]];
    case 'u':
    case 'x':
      PutNumber(text, conversion,
                conversion.wide ? va_arg(arguments, uint64_t) : va_arg(arguments, uint32_t), false);
      return true;
    case 's':
      PutString(text, conversion, va_arg(arguments, const char*));
      return true;
    case 'c':
      text.Pad(' ', conversion.width - 1);
      text.Put(static_cast<char>(va_arg(arguments, int)));
      return true;
    case '%':
      text.Put('%');
      return true;
    default:
      return false;
  }
}

}  // namespace
}  // namespace skerry::firmware

extern "C" void skerry_print(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const Locked locked(kPrintLock);
  Text text;
  for (; *format != '\0'; ++format) {
    const char* start = format;
    if (*format != '%') {
      text.Put(*format);
    } else if (!PutArgument(text, Parse(++format), arguments)) {
      // The arguments behind it cannot be found, so the rest is shown as it stands.
      text.Put(start);
      break;
    }
  }
  va_end(arguments);
}
