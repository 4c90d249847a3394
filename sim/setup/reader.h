#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/address.h"
#include "driver/result.h"
#include "sim/options.h"
#include "sim/setup/flaws.h"
#include "sim/setup/toml.h"

// Typed access to a TOML file. After a mistake reading goes on harmlessly, and the first is kept.
namespace skerry::sim {

// What became of one file.
struct Reading {
  struct Origin {
    std::uint32_t line = 1;
    std::string key;
  };

  void Fail(const Origin& origin, std::string_view cause);
  // Blames the key that gave the flawed field its value.
  void Fail(const Flaw& flaw);

  std::string path;
  std::optional<Error> error{};
  std::map<std::string, Origin> origins{};  // By field.
};

// A key of the file, which may be absent, and the field of FabricOptions that it sets.
class Entry {
 public:
  // The whole file.
  Entry(Reading& reading, const TomlValue& root) : Entry(reading, &root, "", "") {}

  bool present() const { return value_ != nullptr; }
  bool Is(TomlValue::Type type) const { return present() && value_->type == type; }
  void Fail(std::string_view cause) const;

  // Requires a table with no other keys.
  void AllowKeys(std::initializer_list<std::string_view> keys) const;
  Entry Key(std::string_view key, std::string_view field) const;
  Entry Key(std::string_view key) const { return Key(key, key); }
  // The same key, as the source of a part of its field.
  Entry Part(std::string_view field) const;
  // `expected` completes "must be ...".
  std::vector<Entry> Elements(std::string_view expected) const;

  // Each leaves `target` alone if the key is absent. A number that is too large for it becomes the
  // largest that fits, and is left to FindFlaw.
  void Read(bool& target) const;
  void Read(double& target) const;
  void Read(int& target) const;
  void Read(std::uint32_t& target) const;
  void Read(std::uint64_t& target) const;
  void Read(Time& target) const;
  void Read(std::string& target) const;
  void Read(MacAddress& target) const;
  void Read(IpAddress& target) const;

  template <typename Value>
  void Read(std::optional<Value>& target) const {
    if (present()) {
      Read(target.emplace());
    }
  }

 private:
  Entry(Reading& reading, const TomlValue* value, std::string key, std::string field);

  // False if the key is absent, or of another type.
  bool Expect(TomlValue::Type type, std::string_view expected) const;
  template <typename Integer>
  void ReadWhole(Integer& target) const;
  template <typename Address>
  void ReadAddress(Address& target) const;

  Reading* reading_;
  const TomlValue* value_;
  std::string key_;
  std::string field_;
};

}  // namespace skerry::sim
