#include "sw/cli/traffic/flow_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "sw/cli/base/errors.h"
#include "sw/cli/traffic/csv.h"
#include "sw/cli/traffic/quantity.h"

namespace skerry::cli {
namespace {

constexpr double kMostBytes = 1e12;
constexpr double kLatestStart = 3600e9;

enum Field : std::uint8_t { kSource, kDestination, kBytes, kStart, kAlgorithm, kFields };

constexpr std::array<std::string_view, kFields> kFieldNames = {"source", "destination", "bytes",
                                                               "start", "algorithm"};
constexpr auto kHeadings =
    std::to_array<std::pair<std::string_view, Field>>({{"source", kSource},
                                                       {"src", kSource},
                                                       {"from", kSource},
                                                       {"sender", kSource},
                                                       {"destination", kDestination},
                                                       {"dst", kDestination},
                                                       {"dest", kDestination},
                                                       {"to", kDestination},
                                                       {"receiver", kDestination},
                                                       {"bytes", kBytes},
                                                       {"size", kBytes},
                                                       {"start", kStart},
                                                       {"starttime", kStart},
                                                       {"algorithm", kAlgorithm},
                                                       {"algo", kAlgorithm},
                                                       {"cc", kAlgorithm}});

struct Column {
  std::size_t index = 0;
  std::optional<double> scale{};  // Of the unit in its heading.
};

using Columns = std::array<std::optional<Column>, kFields>;

std::span<const Unit> UnitsOf(Field field) {
  if (field == kBytes) {
    return ByteUnits();
  }
  return field == kStart ? TimeUnits() : std::span<const Unit>();
}

struct Heading {
  Field field;
  std::optional<double> scale;
};

// Such as "Source", "start_us" or "Size (KB)".
std::optional<Heading> ReadHeading(std::string_view cell) {
  std::string text = Lowered(cell);
  std::erase_if(text, [](unsigned char c) { return std::ispunct(c) != 0 || std::isspace(c) != 0; });
  for (const auto& [name, field] : kHeadings) {
    if (text.starts_with(name)) {
      const std::optional<double> scale = ScaleOf(text.substr(name.size()), UnitsOf(field));
      if (scale || text == name) {
        return Heading{field, scale};
      }
    }
  }
  return std::nullopt;
}

bool IsHeader(const CsvRow& row) {
  return std::ranges::count_if(row.cells, [](const auto& cell) { return !!ReadHeading(cell); }) > 1;
}

Error At(const CsvRow& row, const std::string& cause) {
  return BadInput(fmt::format("line {}: {}", row.line, cause));
}

class Reader {
 public:
  Reader(const CsvTable& table, const NicNames& nics) : table_(table), nics_(nics) {}

  Result<FlowList> Read() {
    const auto header = std::ranges::find_if(table_.rows, IsHeader);
    const bool has_header = header != table_.rows.end();
    if (has_header) {
      SKERRY_RETURN_IF_ERROR(TakeHeader(*header));
    }
    FindDecimalMark();
    for (const CsvRow& row : table_.rows) {
      if (IsHeader(row)) {
        SKERRY_RETURN_IF_ERROR(TakeHeader(row));
      } else if (!has_header || row.line > header->line || !IsTitle(row)) {
        SKERRY_ASSIGN_OR_RETURN(ListedFlow flow, ReadFlow(row));
        list_.flows.push_back(std::move(flow));
      }
    }
    if (list_.flows.empty()) {
      return BadInput("there is no flow in it");
    }
    return std::move(list_);
  }

 private:
  Result<void> TakeHeader(const CsvRow& row) {
    columns_ = {};
    width_ = row.cells.size();
    list_.ignored_columns.clear();
    for (std::size_t index = 0; index < row.cells.size(); ++index) {
      const std::string& cell = row.cells[index];
      const std::optional<Heading> heading = ReadHeading(cell);
      if (heading && columns_[heading->field]) {
        return At(row, fmt::format("two columns give the {}", kFieldNames[heading->field]));
      }
      if (heading) {
        columns_[heading->field] = {index, heading->scale};
      } else if (!cell.empty()) {
        list_.ignored_columns.push_back(cell);
      }
    }
    for (const Field field : {kSource, kDestination, kBytes, kStart}) {
      // Another column may be the missing one, misspelt.
      if (!columns_[field] && (field <= kBytes || !list_.ignored_columns.empty())) {
        return At(row, fmt::format("the header has no column '{}'{}", kFieldNames[field],
                                   list_.ignored_columns.empty()
                                       ? ""
                                       : ", and '" + list_.ignored_columns[0] + "' is not known"));
      }
    }
    return {};
  }

  void FindDecimalMark() {
    std::set<char> marks;
    for (const CsvRow& row : table_.rows) {
      for (const Field field : {kBytes, kStart}) {
        if (const std::optional<char> mark = DecimalMarkOf(Cell(row, field))) {
          marks.insert(*mark);
        }
      }
    }
    decimal_mark_ = marks.size() == 1 ? std::optional(*marks.begin()) : std::nullopt;
  }

  std::string_view Cell(const CsvRow& row, Field field) const {
    const std::optional<Column>& column = columns_[field];
    return column && column->index < row.cells.size() ? row.cells[column->index]
                                                      : std::string_view();
  }

  // Sorting a sheet may put flows above its header.
  bool IsTitle(const CsvRow& row) const {
    return !ReadNic(row, kSource) && !ReadNic(row, kDestination);
  }

  Error Blame(const CsvRow& row, Field field, std::string_view fault) const {
    const std::string_view cell = Cell(row, field);
    return At(row, cell.empty() ? fmt::format("'{}' is missing", kFieldNames[field])
                                : fmt::format("{} '{}' {}", kFieldNames[field], cell, fault));
  }

  Result<int> ReadNic(const CsvRow& row, Field field) const {
    const std::string_view cell = Cell(row, field);
    const int count = static_cast<int>(nics_.size());
    for (const bool exactly : {true, false}) {
      for (int nic = 0; nic < count; ++nic) {
        if (std::ranges::any_of(nics_[nic], [&](const std::string& name) {
              return exactly ? name == cell : Lowered(name) == Lowered(cell);
            })) {
          return nic;
        }
      }
    }
    const auto number = ParseQuantity(cell, {}, decimal_mark_);
    if (number && number->value < count && number->value == std::floor(number->value)) {
      return static_cast<int>(number->value);
    }
    return Blame(row, field,
                 fmt::format("is no NIC: they are 0 to {}, or {} to {}", count - 1,
                             nics_.front().front(), nics_.back().front()));
  }

  // In bytes or nanoseconds.
  Result<double> ReadAmount(const CsvRow& row, Field field) const {
    const std::string_view cell = Cell(row, field);
    auto quantity = ParseQuantity(cell, UnitsOf(field), decimal_mark_);
    // Where commas part the cells, the decimal mark is a point. But nobody writes 1.000 for a byte.
    if (!quantity && table_.separator == ',') {
      const auto usual = ParseQuantity(cell, UnitsOf(field), '.');
      if (usual && (usual->scale || columns_[field]->scale > 1 || cell.find('.') == cell.npos)) {
        quantity = usual;
      }
    }
    if (!quantity) {
      return Blame(row, field, quantity.error().message());
    }
    const double scale = quantity->scale.value_or(columns_[field]->scale.value_or(1));
    const double amount = quantity->value * scale;
    if (amount > (field == kBytes ? kMostBytes : kLatestStart)) {
      return Blame(row, field, field == kBytes ? "is more than 1,000 GB" : "is after an hour");
    }
    if (scale == 1 && amount != std::floor(amount)) {
      return Blame(row, field,
                   field == kBytes ? "is not a whole number"
                                   : "is not a whole number of nanoseconds: give its unit, as in "
                                     "'2.5 us', or call the column 'start_us'");
    }
    return std::round(amount);
  }

  Result<ListedFlow> ReadFlow(const CsvRow& row) const {
    if (row.cells.size() > width_ || row.cells.size() == 1) {
      return At(row, fmt::format(
                         "there {} where {} columns are expected{}",
                         row.cells.size() == 1 ? "is one cell"
                                               : fmt::format("are {} cells", row.cells.size()),
                         width_, row.cells.size() == 1 ? "" : ": is a number's comma not quoted?"));
    }
    ListedFlow flow{.line = row.line, .algorithm = std::string(Cell(row, kAlgorithm))};
    SKERRY_ASSIGN_OR_RETURN(flow.source, ReadNic(row, kSource));
    SKERRY_ASSIGN_OR_RETURN(flow.destination, ReadNic(row, kDestination));
    if (flow.source == flow.destination) {
      return Blame(row, kDestination, "is also the source");
    }
    SKERRY_ASSIGN_OR_RETURN(const double bytes, ReadAmount(row, kBytes));
    flow.bytes = static_cast<std::uint64_t>(bytes);
    if (!Cell(row, kStart).empty()) {
      SKERRY_ASSIGN_OR_RETURN(const double start, ReadAmount(row, kStart));
      flow.start = sim::Time(static_cast<sim::Time::rep>(start));
    }
    return flow;
  }

  const CsvTable& table_;
  const NicNames& nics_;
  Columns columns_{Column{0}, Column{1}, Column{2}, Column{3}, Column{4}};
  std::size_t width_ = kFields;
  std::optional<char> decimal_mark_;
  FlowList list_;
};

}  // namespace

Result<FlowList> ParseFlows(std::string bytes, const NicNames& nics) {
  SKERRY_ASSIGN_OR_RETURN(const CsvTable table, ParseCsv(std::move(bytes)));
  return Reader(table, nics).Read();
}

}  // namespace skerry::cli
