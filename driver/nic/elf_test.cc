#include "driver/nic/elf.h"

#include <elf.h>
#include <gtest/gtest.h>

namespace skerry::internal {
namespace {

// One instruction, and that many functions of one name.
Result<Elf> ProgramWith(const std::string& symbol, std::uint32_t copies = 1) {
  struct Start {
    Elf32_Ehdr header;
    Elf32_Phdr code;
    Elf32_Shdr symbols;
    Elf32_Shdr names;
  };
  const std::uint32_t table_bytes = copies * sizeof(Elf32_Sym);
  const Start start{
      .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB},
                 .e_type = ET_EXEC,
                 .e_machine = EM_RISCV,
                 .e_entry = abi::kCoreCode,
                 .e_phoff = offsetof(Start, code),
                 .e_shoff = offsetof(Start, symbols),
                 .e_phnum = 1,
                 .e_shnum = 2},
      .code = {.p_type = PT_LOAD, .p_vaddr = abi::kCoreCode, .p_memsz = 4, .p_flags = PF_X},
      .symbols = {.sh_type = SHT_SYMTAB,
                  .sh_offset = sizeof(Start),
                  .sh_size = table_bytes,
                  .sh_link = 1},
      .names = {.sh_offset = static_cast<std::uint32_t>(sizeof(Start) + table_bytes),
                .sh_size = static_cast<std::uint32_t>(symbol.size())}};
  const std::vector<Elf32_Sym> table(copies, {.st_info = STT_FUNC});
  std::string file(reinterpret_cast<const char*>(&start), sizeof start);
  file.append(reinterpret_cast<const char*>(table.data()), table_bytes).append(symbol);
  return Elf::Parse(std::as_bytes(std::span(file)));
}

std::string NameOf(const std::string& symbol) {
  return ProgramWith(symbol).value().symbols.at(0).name;
}

TEST(ElfTest, ASymbolGoesByTheNameInItsSource) {
  EXPECT_EQ(NameOf("main"), "main");
  EXPECT_EQ(NameOf("_Z3EndPKci"), "End");
  EXPECT_EQ(NameOf("_ZL5count"), "count");
  EXPECT_EQ(NameOf("_ZN6shapesL6squareE"), "shapes::square");
  EXPECT_EQ(NameOf("_ZNK6shapes6Square4AreaEv"), "shapes::Square::Area");
  EXPECT_EQ(NameOf("_ZN6SquareC2Ev"), "Square::Square");
  EXPECT_EQ(NameOf("_ZN6SquareD0Ev"), "Square::~Square");
  EXPECT_EQ(NameOf("_ZN12_GLOBAL__N_14WaitEv.part.0"), "Wait.part.0");
}

TEST(ElfTest, TemplatesOperatorsAndNonsenseKeepTheLinkersName) {
  for (const char* symbol : {"_Z3MaxIiET_S0_", "_ZN1AplEi", "_Z", "_ZN", "_ZN1A", "_Z9short",
                             "_Z99999999999999999999999a"}) {
    EXPECT_EQ(NameOf(symbol), symbol);
  }
}

TEST(ElfTest, ParametersThatDoubleAtEachStepAreNotSpeltOut) {
  std::string symbol = "_Z1f1A1BIS_S_E";
  for (const char last : std::string("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    symbol += {'S', '0', '_', 'I', 'S', last, '_', 'S', last, '_', 'E'};
  }
  EXPECT_EQ(NameOf(symbol), "f");
}

TEST(ElfTest, SymbolsThatShareALongNameDoNotMultiplyTheFile) {
  EXPECT_TRUE(ProgramWith(std::string(1000, 'a'), 3).ok());
  const Result<Elf> many = ProgramWith(std::string(1000, 'a'), 1000);
  ASSERT_FALSE(many.ok());
  EXPECT_EQ(many.error().message(), "its symbols are damaged");
}

}  // namespace
}  // namespace skerry::internal
