#include "sim/setup/reader.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace skerry::sim {
namespace {

using Type = TomlValue::Type;

std::string Describe(const TomlValue& value) {
  switch (value.type) {
    case Type::kTable:
      return "a table";
    case Type::kArray:
      return "a list";
    case Type::kString:
      return "the text \"" + value.text + "\"";
    case Type::kInteger:
      return "the number " + std::to_string(value.integer);
    case Type::kFloat:
      return std::isnan(value.number) ? "nan" : std::isinf(value.number) ? "inf" : "a fraction";
    case Type::kBoolean:
      return value.integer != 0 ? "true" : "false";
    case Type::kDateOrTime:
      break;
  }
  return "a date or time";
}

std::string Join(std::string_view outer, std::string_view inner) {
  return std::string(outer) + (outer.empty() ? "" : ".") + std::string(inner);
}

// Levenshtein's, with capitals in `given` taken for small letters.
std::size_t Distance(std::string_view given, std::string_view known) {
  std::vector<std::size_t> row(known.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : given) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const bool same = std::tolower(static_cast<unsigned char>(letter)) == known[i - 1];
      diagonal =
          std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (same ? 0 : 1)}));
    }
  }
  return row.back();
}

std::string Advice(std::string_view given, std::initializer_list<std::string_view> keys) {
  const std::string_view nearest = *std::ranges::min_element(
      keys, {}, [given](std::string_view key) { return Distance(given, key); });
  if (Distance(given, nearest) <= std::max(given.size(), nearest.size()) / 2) {
    return "did you mean '" + std::string(nearest) + "'?";
  }
  std::string list;
  for (const std::string_view key : keys) {
    list += (list.empty() ? "" : ", ") + std::string(key);
  }
  return "the keys here are " + list;
}

}  // namespace

void Reading::Fail(const Origin& origin, std::string_view cause) {
  if (!error) {
    error = FileError(path, origin.line, origin.key, cause);
  }
}

void Reading::Fail(const Flaw& flaw) {
  const auto origin = origins.find(flaw.field);
  Fail(origin == origins.end() ? Origin{.key = flaw.field} : origin->second, flaw.cause);
}

Entry::Entry(Reading& reading, const TomlValue* value, std::string key, std::string field)
    : reading_(&reading), value_(value), key_(std::move(key)), field_(std::move(field)) {
  if (present()) {
    reading.origins[field_] = {value_->line, key_};
  }
}

void Entry::Fail(std::string_view cause) const {
  reading_->Fail({present() ? value_->line : 1, key_}, cause);
}

bool Entry::Expect(Type type, std::string_view expected) const {
  if (present() && !Is(type)) {
    Fail("must be " + std::string(expected) + ", not " + Describe(*value_));
  }
  return Is(type);
}

void Entry::AllowKeys(std::initializer_list<std::string_view> keys) const {
  if (!Expect(Type::kTable, "a table")) {
    return;
  }
  for (const TomlValue& child : value_->children) {
    if (std::ranges::find(keys, child.key) == keys.end()) {
      Key(child.key).Fail("unknown key; " + Advice(child.key, keys));
    }
  }
}

Entry Entry::Key(std::string_view key, std::string_view field) const {
  return {*reading_, Is(Type::kTable) ? value_->Find(key) : nullptr, Join(key_, key),
          Join(field_, field)};
}

Entry Entry::Part(std::string_view field) const {
  return {*reading_, value_, key_, Join(field_, field)};
}

std::vector<Entry> Entry::Elements(std::string_view expected) const {
  std::vector<Entry> elements;
  if (Expect(Type::kArray, expected)) {
    for (const TomlValue& child : value_->children) {
      const std::string index = "[" + std::to_string(elements.size()) + "]";
      elements.push_back({*reading_, &child, key_ + index, field_ + index});
    }
  }
  return elements;
}

void Entry::Read(bool& target) const {
  if (Expect(Type::kBoolean, "true or false")) {
    target = value_->integer != 0;
  }
}

void Entry::Read(double& target) const {
  if (Is(Type::kInteger) || Expect(Type::kFloat, "a number")) {
    target = value_->number;
    if (std::isnan(target)) {
      Fail("must be a number, not nan");
    }
  }
}

template <typename Integer>
void Entry::ReadWhole(Integer& target) const {
  constexpr double kLargestExactFloat = 0x1p53;
  const bool whole_float = Is(Type::kFloat) && std::trunc(value_->number) == value_->number &&
                           std::abs(value_->number) <= kLargestExactFloat;  // Such as 1e6.
  if (!whole_float && !Expect(Type::kInteger, "a whole number")) {
    return;
  }
  const auto whole = whole_float ? static_cast<std::int64_t>(value_->number) : value_->integer;
  if (whole < 0) {
    Fail("must not be negative");
    return;
  }
  target = std::in_range<Integer>(whole) ? static_cast<Integer>(whole)
                                         : std::numeric_limits<Integer>::max();
}

void Entry::Read(int& target) const { ReadWhole(target); }
void Entry::Read(std::uint32_t& target) const { ReadWhole(target); }
void Entry::Read(std::uint64_t& target) const { ReadWhole(target); }

void Entry::Read(Time& target) const {
  Time::rep nanoseconds = target.count();
  ReadWhole(nanoseconds);
  target = Time{nanoseconds};
}

void Entry::Read(std::string& target) const {
  if (Expect(Type::kString, "text in quotes")) {
    target = value_->text;
    if (target.empty()) {
      Fail("must not be empty");
    }
  }
}

template <typename Address>
void Entry::ReadAddress(Address& target) const {
  if (!Expect(Type::kString, "an address in quotes")) {
    return;
  }
  if (const auto address = Address::Parse(value_->text)) {
    target = *address;
  } else {
    Fail(address.error().message());
  }
}

void Entry::Read(MacAddress& target) const { ReadAddress(target); }
void Entry::Read(IpAddress& target) const { ReadAddress(target); }

}  // namespace skerry::sim
