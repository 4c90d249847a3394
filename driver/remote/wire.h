#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "driver/address.h"

// Values as the bytes of a message, in this machine's byte order. A struct goes member by member,
// as its Members function lists them, so padding never leaves and a bool is never out of range.
namespace skerry::remote {

template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

class Writer {
 public:
  template <typename... Values>
  void operator()(const Values&... values) {
    (Put(values), ...);
  }

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  template <typename T>
  void Put(const T& value) {
    if constexpr (Scalar<T>) {
      bytes_.resize(bytes_.size() + sizeof value);
      std::memcpy(&bytes_[bytes_.size() - sizeof value], &value, sizeof value);
    } else {
      Members(*this, const_cast<T&>(value));
    }
  }
  template <typename T>
  void Put(const std::optional<T>& value) {
    Put(value.has_value());
    if (value) {
      Put(*value);
    }
  }
  template <typename T>
  void Put(const std::vector<T>& values) {
    Put(static_cast<std::uint32_t>(values.size()));
    PutEach(values);
  }
  void Put(const std::string& text) { Put(std::vector(text.begin(), text.end())); }
  void Put(const MacAddress& mac) { PutEach(mac.bytes()); }
  void Put(const IpAddress& ip) { PutEach(ip.gid()); }

  void PutEach(const auto& values) {
    for (const auto& value : values) {
      Put(value);
    }
  }

  std::vector<std::byte> bytes_;
};

// Takes any bytes. An enum may get any value of its underlying type.
class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}

  template <typename... Values>
  void operator()(Values&... values) {
    (Get(values), ...);
  }

  // Whether the bytes were exactly what has been read.
  bool finished() const { return !broken_ && rest_.empty(); }

 private:
  template <typename T>
  void Get(T& value) {
    if constexpr (!Scalar<T>) {
      Members(*this, value);
    } else if (rest_.size() < sizeof value) {
      broken_ = true;
    } else {
      std::memcpy(&value, rest_.data(), sizeof value);
      rest_ = rest_.subspan(sizeof value);
    }
  }
  void Get(bool& value) {
    const auto byte = Next<std::uint8_t>();
    broken_ |= byte > 1;
    value = byte == 1;
  }
  template <typename T>
  void Get(std::optional<T>& value) {
    value = Next<bool>() ? std::optional(Next<T>()) : std::nullopt;
  }
  template <typename T>
  void Get(std::vector<T>& values) {
    for (auto count = Next<std::uint32_t>(); count > 0 && !broken_; --count) {
      values.push_back(Next<T>());
    }
  }
  template <std::size_t kSize>
  void Get(std::array<std::uint8_t, kSize>& bytes) {
    for (std::uint8_t& byte : bytes) {
      Get(byte);
    }
  }
  void Get(std::string& text) {
    const auto letters = Next<std::vector<char>>();
    text.assign(letters.begin(), letters.end());
  }
  void Get(MacAddress& mac) { mac = Next<std::array<std::uint8_t, 6>>(); }
  void Get(IpAddress& ip) { ip = IpAddress::FromGid(Next<Gid>()); }

  template <typename T>
  T Next() {
    T value{};
    Get(value);
    return value;
  }

  std::span<const std::byte> rest_;
  bool broken_ = false;
};

template <typename T>
concept Codec = std::is_same_v<T, Writer> || std::is_same_v<T, Reader>;

}  // namespace skerry::remote
