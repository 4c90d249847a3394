#include "driver/nic/elf.h"

#include <elf.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <memory>

#include "driver/internal/common.h"

namespace skerry::internal {
namespace {

using File = std::span<const std::byte>;

constexpr std::size_t kMaxNameBytes = 1024;

Error Bad(std::string why) { return {ErrorCode::kInvalidArgument, std::move(why)}; }

Error Misplaced(std::string_view linker_script) {
  return Bad("it was not linked with Skerry's " + std::string(linker_script));
}

Result<File> Part(File file, std::uint64_t offset, std::uint64_t size) {
  if (offset > file.size() || size > file.size() - offset) {
    return Bad("it is cut short or damaged");
  }
  return file.subspan(offset, size);
}

template <typename T>
Result<std::vector<T>> Table(File file, std::uint64_t offset, std::uint64_t count) {
  SKERRY_ASSIGN_OR_RETURN(const File bytes, Part(file, offset, count * sizeof(T)));
  std::vector<T> table(count);
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(table)).begin());
  return table;
}

Result<Elf32_Ehdr> ReadHeader(File file, std::string_view linker_script) {
  if (file.size() < SELFMAG || std::memcmp(file.data(), ELFMAG, SELFMAG) != 0) {
    return Bad("it is not an ELF file");
  }
  SKERRY_ASSIGN_OR_RETURN(const auto headers, Table<Elf32_Ehdr>(file, 0, 1));
  const Elf32_Ehdr& header = headers[0];
  if (header.e_ident[EI_DATA] != ELFDATA2LSB || header.e_machine != EM_RISCV) {
    return Bad("it is an ELF file for another processor than RISC-V");
  }
  if (header.e_ident[EI_CLASS] != ELFCLASS32) {
    return Bad("it is for 64-bit RISC-V: compile it with -march=rv32im -mabi=ilp32");
  }
  if (header.e_flags != 0) {
    return Bad(
        "it needs compressed or floating-point instructions, or another ABI: compile it with "
        "-march=rv32im -mabi=ilp32");
  }
  if (header.e_type != ET_EXEC) {
    return Bad("it is not a linked program");
  }
  if (header.e_entry != abi::kCoreCode) {
    return Misplaced(linker_script);
  }
  return header;
}

Result<void> AddSegment(Elf& elf, File file, const Elf32_Phdr& segment,
                        std::string_view linker_script) {
  if (segment.p_type == PT_TLS) {
    elf.thread_local_bytes = segment.p_memsz;
    elf.thread_local_alignment = std::max(segment.p_align, 1U);
    if (!std::has_single_bit(elf.thread_local_alignment)) {
      return Bad("it is damaged");
    }
  }
  if (segment.p_type != PT_LOAD || segment.p_memsz == 0) {
    return {};
  }
  const bool is_code = (segment.p_flags & PF_X) != 0;
  const std::uint32_t start = is_code ? abi::kCoreCode : abi::kCoreMemory;
  const std::uint32_t limit = is_code ? abi::kCoreMemory : abi::kCoreRegisters;
  if (segment.p_vaddr < start || segment.p_vaddr >= limit || segment.p_filesz > segment.p_memsz ||
      (is_code && (segment.p_vaddr | segment.p_filesz) % sizeof(std::uint32_t) != 0)) {
    return Misplaced(linker_script);
  }
  if (segment.p_memsz > limit - segment.p_vaddr) {
    return Bad("it is too large for any NIC");
  }
  SKERRY_ASSIGN_OR_RETURN(const File bytes, Part(file, segment.p_offset, segment.p_filesz));
  std::uint32_t& extent = is_code ? elf.code_bytes : elf.data_bytes;
  if (segment.p_vaddr - start < extent) {
    return Bad("its segments overlap");
  }
  extent = segment.p_vaddr - start + segment.p_memsz;
  elf.segments.push_back({segment.p_vaddr, {bytes.begin(), bytes.end()}});
  return {};
}

bool Skip(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

// One of the names that "::" would join. Empty for an operator, a template and the like.
std::string TakeName(std::string_view& mangled, const std::string& outer) {
  if (Skip(mangled, "C1") || Skip(mangled, "C2")) {
    return outer;
  }
  if (Skip(mangled, "D0") || Skip(mangled, "D1") || Skip(mangled, "D2")) {
    return "~" + outer;
  }
  Skip(mangled, "L");  // It is static.
  std::size_t size = 0;
  const char* name = std::from_chars(mangled.data(), mangled.data() + mangled.size(), size).ptr;
  mangled.remove_prefix(name - mangled.data());
  if (size > mangled.size()) {
    return {};
  }
  mangled.remove_prefix(size);
  return mangled.starts_with('I') ? std::string() : std::string(name, size);
}

// Without parameters, so that a C++ function goes by the name in its source. The C++ library's
// demangler is no help: a few hundred bytes that refer to each other keep it busy for ever.
std::string SourceName(const std::string& symbol) {
  std::string_view rest = symbol;
  if (!Skip(rest, "_Z")) {
    return symbol;
  }
  const bool nested = Skip(rest, "N");
  while (nested && (Skip(rest, "V") || Skip(rest, "K") || Skip(rest, "R") || Skip(rest, "O"))) {
  }
  std::string name;
  std::string part;
  do {
    part = TakeName(rest, part);
    if (part.empty() || name.size() > kMaxNameBytes) {
      return symbol;
    }
    if (!part.starts_with("_GLOBAL__N")) {  // An anonymous namespace.
      name.append(name.empty() ? "" : "::").append(part);
    }
  } while (nested && !Skip(rest, "E"));
  // A clone keeps its suffix, as in C, so that it is not taken for the function itself.
  return name + symbol.substr(std::min(symbol.find('.'), symbol.size()));
}

Result<void> AddSymbols(Elf& elf, File file, const std::vector<Elf32_Shdr>& sections) {
  const auto table = std::ranges::find(sections, SHT_SYMTAB, &Elf32_Shdr::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) {
    return Bad("it has been stripped of its symbols, which name its functions");
  }
  const Elf32_Shdr& strings = sections[table->sh_link];
  SKERRY_ASSIGN_OR_RETURN(const File names, Part(file, strings.sh_offset, strings.sh_size));
  SKERRY_ASSIGN_OR_RETURN(const auto symbols, Table<Elf32_Sym>(file, table->sh_offset,
                                                               table->sh_size / sizeof(Elf32_Sym)));
  // Symbols may share a name, and so ask for far more memory than the file has bytes.
  constexpr std::size_t kMaxGrowth = 4;
  std::size_t name_bytes = 0;
  for (const Elf32_Sym& symbol : symbols) {
    const int type = ELF32_ST_TYPE(symbol.st_info);
    if ((type == STT_FUNC || type == STT_OBJECT) && symbol.st_name < names.size()) {
      const char* name = reinterpret_cast<const char*>(&names[symbol.st_name]);
      const std::size_t room = std::min(names.size() - symbol.st_name, kMaxNameBytes);
      elf.symbols.push_back({SourceName({name, strnlen(name, room)}), symbol.st_value,
                             symbol.st_size, type == STT_FUNC});
      name_bytes += elf.symbols.back().name.size();
      if (name_bytes > kMaxGrowth * file.size()) {
        return Bad("its symbols are damaged");
      }
    }
  }
  return {};
}

}  // namespace

Result<std::vector<std::byte>> ReadElfFile(const std::string& path) {
  // Debugging information can be far larger than the program.
  constexpr std::size_t kMaxFileBytes = 64 << 20;
  constexpr std::size_t kPieceBytes = 64 << 10;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), &std::fclose);
  std::vector<std::byte> bytes;
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    const std::size_t size = bytes.size();
    if (size > kMaxFileBytes) {
      return Error(ErrorCode::kInvalidArgument, path + " is too large: it has over 64 MiB");
    }
    bytes.resize(size + kPieceBytes);
    bytes.resize(size + std::fread(&bytes[size], 1, kPieceBytes, file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    return Error(ErrorCode::kIo, "cannot read " + path + ": " + std::strerror(errno));
  }
  return bytes;
}

Result<Elf> Elf::Parse(File file, std::string_view linker_script) {
  SKERRY_ASSIGN_OR_RETURN(const Elf32_Ehdr header, ReadHeader(file, linker_script));
  SKERRY_ASSIGN_OR_RETURN(const auto segments,
                          Table<Elf32_Phdr>(file, header.e_phoff, header.e_phnum));
  SKERRY_ASSIGN_OR_RETURN(const auto sections,
                          Table<Elf32_Shdr>(file, header.e_shoff, header.e_shnum));
  Elf elf;
  for (const Elf32_Phdr& segment : segments) {
    SKERRY_RETURN_IF_ERROR(AddSegment(elf, file, segment, linker_script));
  }
  if (elf.code_bytes == 0) {
    return Misplaced(linker_script);
  }
  SKERRY_RETURN_IF_ERROR(AddSymbols(elf, file, sections));
  return elf;
}

Result<const ElfSymbol*> Elf::Find(std::string_view name, bool function) const {
  const std::string what = (function ? "function '" : "variable '") + std::string(name) + "'";
  const ElfSymbol* found = nullptr;
  for (const ElfSymbol& symbol : symbols) {
    if (symbol.name == name && symbol.is_function == function) {
      if (found != nullptr && found->address != symbol.address) {
        return Bad("the program has more than one " + what);
      }
      found = &symbol;
    }
  }
  if (found == nullptr) {
    return Error(ErrorCode::kNotFound, "the program has no " + what);
  }
  return found;
}

std::string Elf::FunctionAt(CoreAddress pc) const {
  const auto holder = std::ranges::find_if(symbols, [pc](const ElfSymbol& symbol) {
    return symbol.is_function && pc - symbol.address < symbol.size;
  });
  return holder == symbols.end() ? std::string() : holder->name;
}

}  // namespace skerry::internal
