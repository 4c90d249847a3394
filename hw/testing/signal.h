// Moves values between C++ types and the bits of a Verilated model's ports.

#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <span>
#include <type_traits>

namespace skerry::bench {

// A range of bits in little-endian memory that somebody else owns, such as a port.
class Signal {
 public:
  Signal(void* memory, int width) : bytes_(static_cast<std::uint8_t*>(memory)), width_(width) {}

  int width() const { return width_; }
  const void* memory() const { return bytes_; }

  // Throws std::out_of_range unless the slice lies inside the signal.
  Signal Slice(int lsb, int width) const;
  // One of `count` equal parts, the least significant first.
  Signal Lane(int index, int count) const;

  // These throw std::out_of_range rather than lose a bit that is set.
  std::uint64_t Read() const;
  void Write(std::uint64_t value) const;
  void ReadBytes(std::span<std::uint8_t> bytes) const;
  void WriteBytes(std::span<const std::uint8_t> bytes) const;

 private:
  std::uint8_t* bytes_;
  int lsb_ = 0;
  int width_;
};

// A vector of more than 64 bits, as bytes. Byte 0 holds bits 7 to 0.
template <int Width>
struct Wide : std::array<std::uint8_t, (Width + 7) / 8> {
  static constexpr int kWidth = Width;
};

// The mirror of a packed struct. ForEachField calls visit(name, field, lsb, width).
template <class T>
concept PackedStruct = requires(T value) {
  T::ForEachField(value, [](const char*, auto&, int, int) {});
};

template <class T>
concept Scalar = std::integral<T> || std::is_enum_v<T>;

template <class T>
concept WideVector = std::same_as<T, Wide<T::kWidth>>;

// T is a Scalar, a WideVector, a PackedStruct, or a std::array of them with element 0 lowest.
template <class T>
void Pack(const T& value, Signal signal) {
  if constexpr (Scalar<T>) {
    signal.Write(static_cast<std::uint64_t>(value));
  } else if constexpr (WideVector<T>) {
    signal.WriteBytes(value);
  } else if constexpr (PackedStruct<T>) {
    T::ForEachField(value, [&](const char*, const auto& field, int lsb, int width) {
      Pack(field, signal.Slice(lsb, width));
    });
  } else {
    const int count = static_cast<int>(value.size());
    for (int i = 0; i < count; ++i) Pack(value[i], signal.Lane(i, count));
  }
}

template <class T>
T Unpack(Signal signal) {
  T value{};
  if constexpr (Scalar<T>) {
    value = static_cast<T>(signal.Read());
  } else if constexpr (WideVector<T>) {
    signal.ReadBytes(value);
  } else if constexpr (PackedStruct<T>) {
    T::ForEachField(value, [&]<class Field>(const char*, Field& field, int lsb, int width) {
      field = Unpack<Field>(signal.Slice(lsb, width));
    });
  } else {
    const int count = static_cast<int>(value.size());
    for (int i = 0; i < count; ++i) {
      value[i] = Unpack<typename T::value_type>(signal.Lane(i, count));
    }
  }
  return value;
}

void PrintHex(std::uint64_t value, std::ostream& out);
void PrintHex(std::span<const std::uint8_t> little_endian, std::ostream& out);

// Prints a value with the names of its fields and enumerators.
template <class T>
void Print(const T& value, std::ostream& out) {
  if constexpr (requires { EnumeratorName(value); }) {
    out << EnumeratorName(value);
  } else if constexpr (Scalar<T>) {
    PrintHex(static_cast<std::uint64_t>(value), out);
  } else if constexpr (WideVector<T>) {
    PrintHex(value, out);
  } else if constexpr (PackedStruct<T>) {
    out << '{';
    T::ForEachField(value, [&](const char* name, const auto& field, int lsb, int) {
      out << name << ": ";
      Print(field, out);
      out << (lsb == 0 ? "" : ", ");
    });
    out << '}';
  } else {
    out << '[';
    for (std::size_t i = 0; i < value.size(); ++i) {
      out << (i == 0 ? "" : ", ");
      Print(value[i], out);
    }
    out << ']';
  }
}

}  // namespace skerry::bench
