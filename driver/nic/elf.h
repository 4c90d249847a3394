#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/nic/plane.h"
#include "driver/result.h"

namespace skerry::internal {

struct ElfSegment {
  CoreAddress address = 0;
  std::vector<std::byte> bytes;
};

struct ElfSymbol {
  std::string name;
  CoreAddress address = 0;
  std::uint32_t size = 0;
  bool is_function = false;
};

// A program for the cores. The driver reads the file itself, so that it needs no library.
struct Elf {
  // The messages of errors say what is wrong, and leave naming the file to the caller.
  static Result<Elf> Parse(std::span<const std::byte> file,
                           std::string_view linker_script = "firmware.ld");

  // By the name in the source, for C++ too where only one function has it.
  Result<const ElfSymbol*> Find(std::string_view name, bool function) const;
  // The function that holds an instruction, or an empty string.
  std::string FunctionAt(CoreAddress pc) const;

  std::vector<ElfSegment> segments;
  std::vector<ElfSymbol> symbols;
  std::uint32_t code_bytes = 0;
  std::uint32_t data_bytes = 0;  // Zeroed ones too.
  std::uint32_t thread_local_bytes = 0;
  std::uint32_t thread_local_alignment = 1;
};

Result<std::vector<std::byte>> ReadElfFile(const std::string& path);

}  // namespace skerry::internal
