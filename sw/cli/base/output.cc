#include "sw/cli/base/output.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace skerry::cli {
namespace {

constexpr std::chrono::milliseconds kRedrawPeriod{100};
constexpr int kBarColumns = 24;

// A line that wraps cannot be rewritten.
std::size_t UsableColumns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1 : 79;
}

}  // namespace

std::string FormatBytes(std::uint64_t bytes) {
  constexpr std::array<std::string_view, 4> kUnits = {"KiB", "MiB", "GiB", "TiB"};
  if (bytes < 1024) {
    return FormatCount(bytes, "byte");
  }
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1023.95 && unit + 1 < kUnits.size(); ++unit) {
    value /= 1024;
  }
  return fmt::format("{:.1f} {}", value, kUnits[unit]);
}

std::string FormatTime(std::chrono::nanoseconds time) {
  const auto nanoseconds = static_cast<double>(time.count());
  if (nanoseconds < 1e6) {
    return fmt::format("{:.2f} us", nanoseconds / 1e3);
  }
  return nanoseconds < 1e9 ? fmt::format("{:.2f} ms", nanoseconds / 1e6)
                           : fmt::format("{:.2f} s", nanoseconds / 1e9);
}

std::string FormatCount(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void PrintTable(const std::vector<TableRow>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const TableRow& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  for (const TableRow& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("  {:{}}", row[column], column + 1 < row.size() ? widths[column] : 1);
    }
    PrintLine(stdout, "{}", line);
  }
}

StatusLine::StatusLine() : on_terminal_(isatty(STDERR_FILENO) == 1) {}

void StatusLine::Show(std::string_view text) {
  const auto now = std::chrono::steady_clock::now();
  if (on_terminal_ && now >= next_draw_) {
    (void)std::fputs(fmt::format("\r{}\033[K", text.substr(0, UsableColumns())).c_str(), stderr);
    shown_ = true;
    next_draw_ = now + kRedrawPeriod;
  }
}

void StatusLine::ShowBar(double fraction, std::string_view text) {
  const double done = std::clamp(fraction, 0.0, 1.0);
  const std::string bar(static_cast<std::size_t>(done * kBarColumns), '#');
  Show(fmt::format("[{:<{}}] {:3}%  {}", bar, kBarColumns, static_cast<int>(100 * done), text));
}

void StatusLine::Erase() {
  if (shown_) {
    (void)std::fputs("\r\033[K", stderr);
    shown_ = false;
  }
}

}  // namespace skerry::cli
