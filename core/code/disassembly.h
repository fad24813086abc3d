// Reads what objdump and cuobjdump print, and normalises it, so that a function's text is the same
// in two builds unless its instructions differ:
//
// - A jump within a function names its target by number: "jne L12" goes to instruction 12.
// - A call names its callee. Every other address, such as that of a variable, becomes "ADDR".
// - Padding is dropped.
//
// So a change in data, such as a constant in a table, does not show.
//
// objdump.cpp reads x86-64 and AArch64, sass.cpp reads CUDA kernels, and symbols.cpp normalises
// function names. The listings come from untrusted files, and the readers skip what they do not
// understand.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/code.h"

namespace perfsheriff::code {

// One function or GPU kernel. A compiler's clones of it, such as "f.cold", are separate routines.
struct Routine {
  std::string name;                  // Demangled.
  std::vector<std::string> aliases;  // Other symbols at its address.
  std::string architecture;          // As CodeDifference::architecture.
  std::string text;                  // A line for each instruction.
  std::set<std::string> calls;       // By short_name().
  CodeTraits traits;
};

// A cubin holds only CUDA kernels.
enum class InstructionSet { Other, X86, AArch64, Cubin };

// Where a function is. In an object file, each section has its own addresses.
struct CodeLocation {
  std::string member;  // The file, or the member of an archive.
  std::string section;
  std::uint64_t address = 0;

  auto operator<=>(const CodeLocation&) const = default;
};

struct FunctionSymbol {
  std::vector<std::string> names;
  std::uint64_t size = 0;  // 0 if unknown.
};

struct SymbolTable {
  InstructionSet instruction_set = InstructionSet::Other;
  std::map<CodeLocation, FunctionSymbol> functions;
  std::uint64_t code_size = 0;  // Of all sections that hold CPU code.
  bool has_kernels = false;
  // The addresses of an executable that is not position-independent. Its instructions may hold them
  // as plain numbers. For other files, the range is empty.
  std::uint64_t fixed_start = 0;
  std::uint64_t fixed_end = 0;
};

// Reads `objdump --wide --demangle --section-headers`, with `--syms` or `--dynamic-syms`.
SymbolTable read_symbol_table(std::string_view text);

// Reads `objdump --wide --demangle --disassemble --reloc --no-show-raw-insn`.
std::vector<Routine> read_objdump(std::string_view text, const SymbolTable& symbols);

// Reads `cuobjdump --dump-resource-usage --dump-sass`, piped through c++filt. It gives a routine
// for each kernel and architecture.
std::vector<Routine> read_sass(std::string_view text);

// The kernels' names in the output of `cuobjdump --dump-resource-usage`, in its order.
std::vector<std::string> read_kernel_names(std::string_view text);

// Removes what a compiler adds to tell copies of a function apart, as in "f.isra.0",
// "f() [clone .cold]" and "f::h0123…", and a symbol's version.
std::string_view without_clone_suffix(std::string_view symbol);

// The name as perf prints it: "ns::sum<float>" for "float ns::sum<float>(float const*) const".
std::string short_name(std::string_view symbol);

// What a function's names in a profile and in a binary have in common. Tools space and spell
// template arguments differently, and some leave them out, so the key has none.
std::string profile_key(std::string_view symbol);

}  // namespace perfsheriff::code
