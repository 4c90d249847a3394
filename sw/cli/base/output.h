#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace skerry::cli {

// Unlike fmt::print it does not throw: main looks at the stream's error flag once, at the end.
template <typename... Args>
void PrintLine(std::FILE* stream, fmt::format_string<Args...> format, Args&&... args) {
  const std::string line = fmt::format(format, std::forward<Args>(args)...) + '\n';
  (void)std::fwrite(line.data(), 1, line.size(), stream);
}

std::string FormatBytes(std::uint64_t bytes);                         // "64.0 MiB"
std::string FormatTime(std::chrono::nanoseconds time);                // "5.48 ms"
std::string FormatCount(std::uint64_t count, std::string_view noun);  // "1 frame", "2 frames"

inline double GigabitsPerSecond(std::uint64_t bytes, std::chrono::nanoseconds time) {
  return 8.0 * static_cast<double>(bytes) / static_cast<double>(time.count());
}

// Prints aligned columns on standard output. The first row has the headings.
using TableRow = std::vector<std::string>;
void PrintTable(const std::vector<TableRow>& rows);

// A line on standard error that rewrites itself, if that is a terminal. Destruction erases it.
class StatusLine {
 public:
  StatusLine();
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { Erase(); }

  // Both are ignored when the line was drawn a moment ago.
  void Show(std::string_view text);
  void ShowBar(double fraction, std::string_view text);

  void Erase();

 private:
  bool on_terminal_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point next_draw_{};
};

}  // namespace skerry::cli
