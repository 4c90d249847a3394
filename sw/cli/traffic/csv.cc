#include "sw/cli/traffic/csv.h"

#include <csv.h>
#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

// The comma is last, as it may also be a decimal mark between any of the others.
constexpr std::string_view kSeparators = "\t;|,";
constexpr std::size_t kCellsOfATable = 3;
constexpr std::size_t kMostRows = 65'536;   // Twice the flows that the largest fabric can hold.
constexpr std::size_t kMostCells = 16'384;  // The width of a spreadsheet.

Result<std::string> ToUtf8(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    std::string text(2 * bytes.size(), '\0');
    char* in = bytes.data();
    char* out = text.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = text.size();
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
    if (in_left == 0) {
      bytes = text.substr(0, text.size() - out_left);
    }
  }
  if (bytes.find('\0') != std::string::npos) {
    return BadInput("this is not text: save the sheet as CSV");
  }
  return bytes;
}

// Without the spaces, no-break spaces and byte order marks around it.
std::string Trimmed(std::string_view cell) {
  for (std::size_t size = 0; size != cell.size();) {
    size = cell.size();
    for (const std::string_view blank : {" ", "\t", "\xC2\xA0", "\xEF\xBB\xBF"}) {
      cell.remove_prefix(cell.starts_with(blank) ? blank.size() : 0);
      cell.remove_suffix(cell.ends_with(blank) ? blank.size() : 0);
    }
  }
  return std::string(cell);
}

class Splitter {
 public:
  explicit Splitter(char separator) : table_{.separator = separator} {
    csv_init(&parser_, CSV_STRICT_FINI | CSV_STRICT);
    csv_set_delim(&parser_, separator);
  }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;
  ~Splitter() { csv_free(&parser_); }

  // The library counts no lines, so it gets them one at a time.
  Result<void> Split(std::string_view text) {
    for (int number = 1; !text.empty(); ++number) {
      const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
      const std::string line = std::string(text.substr(0, end)) + '\n';
      text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
      if (row_.line == 0 && IsAside(line)) {
        continue;
      }
      row_.line = row_.line == 0 ? number : row_.line;
      const std::string_view rest =
          std::string_view(line).substr(line.starts_with("\xEF\xBB\xBF") ? 3 : 0);
      if (csv_parse(&parser_, rest.data(), rest.size(), OnCell, OnRow, this) != rest.size()) {
        return BadQuote();
      }
      if (too_wide_) {
        return BadInput(
            fmt::format("line {}: a row may have at most {} cells", number, kMostCells));
      }
      if (table_.rows.size() > kMostRows) {
        return BadInput(fmt::format("line {}: there may be at most {} rows", number, kMostRows));
      }
    }
    return csv_fini(&parser_, OnCell, OnRow, this) == 0 ? Result<void>() : BadQuote();
  }

  CsvTable& table() { return table_; }

 private:
  // An empty line, a comment, or the "sep=;" that Excel understands.
  static bool IsAside(std::string_view line) {
    const std::string text = Trimmed(line.substr(0, line.size() - 1));
    return text.empty() || text.starts_with("# ") || text.starts_with("sep=") ||
           text.starts_with("\"sep=");
  }

  static void OnCell(void* bytes, std::size_t size, void* splitter) {
    auto& self = *static_cast<Splitter*>(splitter);
    self.too_wide_ |= self.row_.cells.size() == kMostCells;
    if (!self.too_wide_) {
      self.row_.cells.push_back(Trimmed({static_cast<const char*>(bytes), size}));
    }
  }

  static void OnRow(int /*terminator*/, void* splitter) {
    auto& self = *static_cast<Splitter*>(splitter);
    CsvRow row = std::exchange(self.row_, {});
    while (!row.cells.empty() && row.cells.back().empty()) {
      row.cells.pop_back();
    }
    if (!row.cells.empty()) {
      self.table_.rows.push_back(std::move(row));
    }
  }

  Error BadQuote() const {
    return BadInput(fmt::format("line {}: a quotation mark is unpaired or misplaced", row_.line));
  }

  csv_parser parser_{};
  CsvTable table_;
  CsvRow row_;
  bool too_wide_ = false;
};

// The one that makes a table of the most lines. What is in quotes does not count.
char FindSeparator(std::string_view text) {
  const auto table_lines = [text](char separator) {
    std::size_t lines = 0;
    std::size_t cells = 1;
    bool quoted = false;
    for (const char next : text) {
      if (next == '\n' || next == '\r') {
        cells = 1;
        quoted = false;
      }
      quoted ^= next == '"';
      lines += !quoted && next == separator && ++cells == kCellsOfATable ? 1 : 0;
    }
    return lines;
  };
  return *std::ranges::max_element(kSeparators, {}, table_lines);
}

}  // namespace

Result<CsvTable> ParseCsv(std::string bytes) {
  SKERRY_ASSIGN_OR_RETURN(const std::string text, ToUtf8(std::move(bytes)));
  Splitter splitter(FindSeparator(text));
  SKERRY_RETURN_IF_ERROR(splitter.Split(text));
  return std::move(splitter.table());
}

std::string CsvCell(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) {
    return text;
  }
  std::string cell(csv_write(nullptr, 0, text.data(), text.size()), '\0');
  csv_write(cell.data(), cell.size(), text.data(), text.size());
  return cell;
}

}  // namespace skerry::cli
