// The readers of objdump's and cuobjdump's output, on listings that this machine may be unable to
// make. tests/runner/code_test.cpp runs the real tools.

#include "core/code/disassembly.h"

#include "core/base/text.h"
#include "core/code/compare.h"
#include "tests/support/expect.h"

namespace perfsheriff::code {
namespace {

// A shared library for AArch64, with one function at `start`. Its variable is at `offset` in a
// page.
std::vector<Routine> arm_library(std::uint64_t start, int offset, const std::string& arithmetic) {
  const std::string heading = "b.so:     file format elf64-littleaarch64\n";
  const SymbolTable symbols = read_symbol_table(
      heading + fmt::format("{:016x} g     F .text\t0000000000000024 sum\n", start));
  const std::vector<std::string> lines{
      "stp\tx29, x30, [sp, #-32]!",
      fmt::format("adrp\tx9, {:x} <g@plt+0xfb90>", (start | 0xfff) + 1),
      fmt::format("ldr\tx9, [x9{}]", offset == 0 ? "" : fmt::format(", #{}", offset)),
      "ldr\tw8, [x9, #16]",
      "nop",
      arithmetic,
      fmt::format("b.ne\t{:x} <sum+0x10>  // b.any", start + 16),
      fmt::format("bl\t{:x} <g@plt>", start + 400),
      "ret",
      ".inst\t0x00000000 ; undefined"};
  std::string text =
      heading + fmt::format("Disassembly of section .text:\n{:016x} <sum>:\n", start);
  for (std::size_t index = 0; index < lines.size(); ++index) {
    text += fmt::format("   {:x}:\t{}\n", start + 4 * index, lines[index]);
  }
  return read_objdump(text, symbols);
}

std::vector<Routine> kernel(const std::string& architecture, const std::string& resources,
                            const std::vector<std::string>& instructions) {
  std::string text = fmt::format(
      "Resource usage:\n Function void k<2>(float*):\n  {}\n\n\tcode for {}\n"
      "\t\tFunction : void k<2>(float*)\n",
      resources, architecture);
  for (const std::string& one : instructions) {
    text += fmt::format("  /*0000*/  {} ;  /* 0x00000a00ff017b82 */\n    /* 0x000fe2000 */\n", one);
  }
  return read_sass(text);
}

CodeComparison compared(std::vector<Routine> before, std::vector<Routine> after,
                        std::vector<HotFunction> hot = {}) {
  Comparer comparer(std::move(hot), false);
  comparer.add("b.so", std::move(before), std::move(after));
  return std::move(comparer).finish();
}

constexpr const char* kVectorAdd = "add\tv0.4s, v2.4s, v0.4s";

TEST(Disassembly, ReplacesTheAddressesInAArch64Code) {
  const Routine sum = arm_library(0x1034c, 1376, kVectorAdd).at(0);
  EXPECT_EQ(sum.text,
            "stp x29, x30, [sp, #-32]!\nadrp x9, ADDR\nldr x9, [x9, ADDR]\nldr w8, [x9, #16]\n"
            "add v0.4s, v2.4s, v0.4s\nb.ne L4\nbl g\nret\n");
  EXPECT_EQ(sum.traits.vector_bits, 128);
  EXPECT_EQ(sum.traits.stack_accesses, 1);
  EXPECT_EQ(compared({sum}, arm_library(0x2035c, 0, kVectorAdd)).overall, CodeChange::Moved);
  EXPECT_EQ(compared({sum}, arm_library(0x1034c, 8, kVectorAdd)).overall, CodeChange::None);
}

TEST(Disassembly, CountsAArch64Divisions) {
  const CodeDifference sum =
      compared(arm_library(0x1000, 8, kVectorAdd), arm_library(0x1000, 8, "sdiv\tw0, w10, w0"))
          .functions.at(0);
  EXPECT_EQ(sum.after->divisions, 1);
  EXPECT_EQ(sum.after->vector_bits, 0);
  EXPECT_THAT(sum.excerpt, HasSubstr("- add v0.4s, v2.4s, v0.4s\n+ sdiv w0, w10, w0\n"));
}

TEST(Disassembly, CountsWhatMattersInAKernel) {
  const CodeTraits traits =
      kernel("sm_90", "REG:32 STACK:152 SHARED:5248 LOCAL:8 CONSTANT[0]:552",
             {"LDG.E.U16 R2, desc[UR4][R2.64]", "@!P0 LDG.E.64.CONSTANT R4, [R2.64]",
              "LDS.128 R4, [R2]", "STL.64 [R1+0x8], R4", "DFMA R4, R4, R6, R8",
              "HMMA.16816.F32 R4, R8, R12, R4", "HFMA2.MMA R6, -RZ, RZ, 1, 2", "NOP"})
          .at(0)
          .traits;
  EXPECT_EQ(traits.instructions, 7);
  EXPECT_EQ(traits.registers, 32);
  EXPECT_EQ(traits.spill_bytes, 160);
  EXPECT_EQ(traits.shared_bytes, 5248);
  EXPECT_EQ(traits.load_bytes, 8);
  EXPECT_EQ(traits.stack_accesses, 1);
  EXPECT_EQ(traits.double_instructions, 1);
  EXPECT_EQ(traits.tensor_instructions, 1);
}

TEST(Disassembly, NamesAKernelOnceByItsNewestArchitectureThatChanged) {
  const auto module = [](const std::string& load) {
    return std::vector{kernel("sm_90", "REG:8", {load}).at(0),
                       kernel("sm_100", "REG:8", {load}).at(0),
                       kernel("sm_120", "REG:8", {"EXIT"}).at(0)};
  };
  const CodeComparison code = compared(module("LDG.E.128 R4, [R2]"), module("LDG.E R4, [R2]"),
                                       {{"void k<(int)2>(float *)", "", true, 0.5}});
  ASSERT_EQ(code.functions.size(), 1);
  EXPECT_EQ(code.functions[0].name, "k<2>");
  EXPECT_EQ(code.functions[0].architecture, "sm_100");
  EXPECT_TRUE(code.functions[0].hot);
}

TEST(Disassembly, IgnoresTheOrderOfAModulesVariables) {
  EXPECT_EQ(compared(kernel("sm_90", "REG:8", {"LDC.64 R2, c[0x4][RZ]"}),
                     kernel("sm_90", "REG:8", {"LDC.64 R2, c[0x4][0x8]"}))
                .overall,
            CodeChange::None);
}

TEST(Disassembly, ClaimsNothingOfHotCodeThatItDidNotFind) {
  const CodeComparison code =
      compared(arm_library(0x1000, 8, kVectorAdd), arm_library(0x1010, 8, kVectorAdd),
               {{"sum", "b.so", false, 0.6}, {"c.so (no symbols)", "c.so", false, 0.4}});
  EXPECT_EQ(code.overall, std::nullopt);
  EXPECT_THAT(code.remarks, ElementsAre(HasSubstr("c.so")));
}

TEST(Disassembly, AnUnreadFileMattersOnlyIfItMayHoldHotCode) {
  const auto overall = [](std::vector<HotFunction> hot) {
    Comparer comparer(std::move(hot), false);
    comparer.add("b.so", arm_library(0x1000, 8, kVectorAdd), arm_library(0x1010, 8, kVectorAdd));
    comparer.add_remark("c.so was not compared");
    return std::move(comparer).finish().overall;
  };
  EXPECT_EQ(overall({{"sum", "b.so", false, 1}}), CodeChange::Moved);
  EXPECT_EQ(overall({{"sum", "b.so", false, 1}, {"k", "", true, 1}}), std::nullopt);
  EXPECT_EQ(overall({}), std::nullopt);
}

TEST(Disassembly, AStraySampleMakesNoFunctionHot) {
  const std::vector<Profile> profiles{
      {.entries = {{.name = "work", .self_seconds = 0.02},
                   {.name = "main", .self_seconds = 0.0003}}},
      {.entries = {{.name = "work", .self_seconds = 0.02, .binary = "bench"}}}};
  const std::vector<HotFunction> hot = hot_functions(profiles);
  ASSERT_EQ(hot.size(), 1);
  EXPECT_EQ(hot[0].name, "work");
  EXPECT_EQ(hot[0].binary, "bench");
}

TEST(Disassembly, SeesThatTheHotCodeOfAStrippedLibraryOnlyMoved) {
  const auto overall = [](std::vector<HotFunction> hot) {
    Comparer comparer(std::move(hot), true);
    comparer.add_remark("b.so is stripped");
    comparer.add("b.so", arm_library(0x1000, 8, kVectorAdd), arm_library(0x1010, 8, kVectorAdd));
    return std::move(comparer).finish().overall;
  };
  EXPECT_EQ(overall({{"sum", "b.so", false, 1}}), CodeChange::Moved);
  EXPECT_EQ(overall({{"sum", "b.so", false, 0.6}, {"b.so (no symbols)", "b.so", false, 0.4}}),
            std::nullopt);
}

TEST(Disassembly, DoesNotTakeAKernelForColdBecausePerfCannotSeeIt) {
  const auto program = [](std::uint64_t start, const std::string& load) {
    return std::vector{arm_library(start, 8, kVectorAdd).at(0),
                       kernel("sm_90", "REG:8", {load}).at(0)};
  };
  EXPECT_EQ(compared(program(0x1000, "LDG.E.128 R4, [R2]"), program(0x1010, "LDG.E R4, [R2]"),
                     {{"sum", "b.so", false, 1}})
                .overall,
            CodeChange::Instructions);
}

TEST(Disassembly, ShortensNamesAsPerfDoes) {
  const std::map<std::string, std::string> expected{
      {"work.isra.0", "work"},
      {"memcpy@plt", "memcpy"},
      {"ns::A::f(int) const [clone .cold]", "ns::A::f"},
      {"unsigned long ns::sum<unsigned long>(void (*)(int))", "ns::sum<unsigned long>"},
      {"(anonymous namespace)::f()", "(anonymous namespace)::f"},
      {"A::operator()(int) const", "A::operator()"},
      {"A::operator()", "A::operator()"},
      {"bool operator< <int>(A<int>, A<int>)", "operator< <int>"},
      {"main::{lambda(int)#1}::operator()(int) const", "main::{lambda(int)#1}::operator()"},
      {"app::parse::h0123456789abcdef", "app::parse"},
      {"<app::A as core::fmt::Debug>::fmt", "<app::A as core::fmt::Debug>::fmt"},
      {"main.(*Tree).Insert", "main.(*Tree).Insert"}};
  for (const auto& [symbol, name] : expected) EXPECT_EQ(short_name(symbol), name);
  EXPECT_NE(profile_key("<app::A as T>::f"), profile_key("<app::B as T>::f"));
  EXPECT_EQ(stable_file_name("deps/bench-0123456789abcdef"), "deps/bench");
  EXPECT_EQ(stable_file_name("libx.so.1.2"), "libx.so");
}

TEST(Disassembly, CentresALongDiffOnTheCostlyNewInstruction) {
  std::string before;
  std::string after;
  for (int line = 0; line < 5000; ++line) {
    before += fmt::format("add ${},%rax\n", line);
    after += line == 4000 ? "div %rsi\n" : fmt::format("add ${},%rcx\n", line);
  }
  const std::string excerpt = diff_excerpt(before, after);
  EXPECT_THAT(excerpt, HasSubstr("+ div %rsi\n"));
  EXPECT_LE(std::ranges::count(excerpt, '\n'), 20);
}

}  // namespace
}  // namespace perfsheriff::code
