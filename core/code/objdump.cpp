// Reads GNU objdump's output for x86-64 and AArch64 (see core/code/disassembly.h).

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "core/base/names.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/code/disassembly.h"
#include "core/formats/document.h"

namespace perfsheriff::code {
namespace {

constexpr std::string_view kFileFormat = ":     file format ";
constexpr std::string_view kSectionHeading = "Disassembly of section ";
constexpr std::string_view kAddress = "ADDR";
// Position-independent files start near 0, and linkers put other executables well above this.
constexpr std::uint64_t kLowestFixedAddress = 0x10000;

std::optional<std::uint64_t> parse_hex(std::string_view text) {
  return parse_integer<std::uint64_t>(text, 16);
}

bool has_text(std::string_view text, std::string_view part) {
  return text.find(part) != formats::kNpos;
}

// "15 .text  00000391  0000000000401100  0000000000401100  00001100  2**4  ALLOC, CODE"
void read_section_header(std::string_view line, SymbolTable& table) {
  const std::vector<std::string_view> words = formats::split_words(line);
  if (words.size() < 7) return;
  const auto size = parse_hex(words[2]);
  const auto address = parse_hex(words[3]);
  if (!size || !address) return;
  if (words[1] == ".nv_fatbin" || words[1] == "__nv_relfatbin") table.has_kernels = true;
  if (words[1] == ".nv.info") {
    table.has_kernels = true;
    table.instruction_set = InstructionSet::Cubin;
  }
  if (line.ends_with("CODE") || has_text(line, "CODE,")) table.code_size += *size;
  if (!has_text(line, "ALLOC")) return;
  table.fixed_start = std::min(table.fixed_start, *address);
  table.fixed_end = std::max(table.fixed_end, *address + *size);
}

// "0000000000001139 g     F .text<tab>000000000000000b  Base        .hidden main". The version,
// here "Base", follows two spaces or is in parentheses. It may be blank or absent.
void read_function_symbol(std::string_view line, std::string_view member, SymbolTable& table) {
  constexpr std::size_t kDigits = 16;
  constexpr std::size_t kTypeColumn = 23;
  constexpr std::size_t kSectionColumn = 25;
  const std::size_t tab = line.find('\t');
  if (tab == formats::kNpos || tab <= kSectionColumn || line.size() < tab + kDigits + 3) return;
  const std::string_view section = line.substr(kSectionColumn, tab - kSectionColumn);
  const auto address = parse_hex(line.substr(0, kDigits));
  const auto size = parse_hex(line.substr(tab + 1, kDigits));
  if (line[kTypeColumn] != 'F' || section == "*UND*" || !address || !size) return;
  std::string_view name = line.substr(tab + 1 + kDigits);
  const bool has_version = (name.starts_with("  ") && !name.starts_with("   ")) ||
                           (name.starts_with(" (") && !name.starts_with(" (anonymous"));
  name = trim(name);
  if (has_version) name = trim(name.substr(std::min(name.size(), name.find(' '))));
  for (const std::string_view visibility : {".hidden ", ".protected ", ".internal "}) {
    if (name.starts_with(visibility)) name.remove_prefix(visibility.size());
  }
  FunctionSymbol& symbol = table.functions[{std::string(member), std::string(section), *address}];
  symbol.names.emplace_back(name);
  symbol.size = std::max(symbol.size, *size);
}

// One line of a disassembly, taken apart.
struct Instruction {
  std::uint64_t address = 0;
  std::string_view prefix;  // One that changes the meaning, such as `lock`.
  std::string_view mnemonic;
  std::string_view operands;            // Without the target.
  std::optional<std::uint64_t> target;  // An address that is an operand, as in a jump.
  std::string_view symbol;              // The name of the target, or of the linker's relocation.
  bool relocated = false;               // The linker has yet to fill in an address.
};

// Splits off the first word.
std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trim(text.substr(word.size()));
  return word;
}

// "  28:<tab>js  2e <f+0xe><tab>2a: R_X86_64_PC32<tab>g-0x4"
std::optional<Instruction> parse_instruction(std::string_view line) {
  // Assemblers and linkers add these to pad or to mark an instruction.
  constexpr auto kIgnoredPrefixes =
      names("addr32", "bnd", "cs", "data16", "ds", "notrack", "rex.W");
  constexpr auto kPrefixes = names("lock", "rep", "repnz", "repz");
  const std::size_t colon = line.find(":\t");
  const auto address =
      colon == formats::kNpos ? std::nullopt : parse_hex(trim(line.substr(0, colon)));
  if (!address) return std::nullopt;
  Instruction instruction{.address = *address};
  std::string_view text = line.substr(colon + 2);
  if (const std::size_t relocation = text.find(": R_"); relocation != formats::kNpos) {
    std::string_view rest = text.substr(relocation + 2);
    take_word(rest);
    instruction.symbol = rest.substr(0, rest.find('\t'));
    instruction.relocated = true;
    text = text.substr(0, text.rfind('\t', relocation));
  }
  const std::size_t comment = std::min(text.find(" # "), text.find("//"));
  const std::size_t open = text.find(" <");
  if (open < comment) {
    const std::size_t start = text.substr(0, open).find_last_of(" \t") + 1;
    instruction.target = parse_hex(text.substr(start, open - start));
    if (!instruction.relocated) {
      instruction.symbol = text.substr(open + 2, text.rfind('>') - open - 2);
    }
    text = text.substr(0, start);
  }
  text = trim(text.substr(0, comment));
  do {
    instruction.mnemonic = take_word(text);
    if (std::ranges::count(kPrefixes, instruction.mnemonic) > 0) {
      instruction.prefix = std::exchange(instruction.mnemonic, {});
    }
  } while (!text.empty() && (instruction.mnemonic.empty() ||
                             std::ranges::count(kIgnoredPrefixes, instruction.mnemonic) > 0));
  instruction.operands = text;
  return instruction;
}

bool is_padding(const Instruction& one) {
  return one.mnemonic.starts_with("nop") || one.mnemonic == "int3" || one.mnemonic == "udf" ||
         (one.mnemonic == "xchg" && one.operands == "%ax,%ax");
}

// The function that a jump or call goes to. Empty if objdump gave only some symbol near it.
std::string callee_name(const Instruction& one) {
  std::string_view symbol = one.symbol;
  if (one.relocated && symbol.ends_with("-0x4")) symbol.remove_suffix(4);
  if (symbol.starts_with('.') || has_text(symbol, "+0x") || has_text(symbol, "-0x")) return {};
  return short_name(symbol);
}

// Replaces the addresses in x86 operands, such as "0x2e92(%rip)" and "$0x402008".
std::string mask_x86_addresses(const Instruction& one, const SymbolTable& symbols) {
  std::string masked;
  std::string_view rest = one.operands;
  for (std::size_t start = 0; (start = rest.find("0x")) != formats::kNpos;) {
    const std::size_t end =
        std::min(rest.size(), rest.find_first_not_of("0123456789abcdef", start + 2));
    const std::uint64_t value = parse_hex(rest.substr(start + 2, end - start - 2)).value_or(0);
    std::string_view before = rest.substr(0, start);
    const bool is_address = rest.substr(end).starts_with("(%rip)") || before.ends_with("%fs:") ||
                            (value >= symbols.fixed_start && value < symbols.fixed_end);
    if (is_address && before.ends_with('-')) before.remove_suffix(1);
    masked += before;
    masked += is_address ? kAddress : rest.substr(start, end - start);
    rest.remove_prefix(end);
  }
  return masked += rest;
}

// AArch64 forms an address in two instructions: `adrp` puts its page in a register, and a later
// `add`, load or store has the offset within the page. This class replaces those offsets.
class PageOffsetMasker {
 public:
  std::string mask(const Instruction& one) {
    std::string operands(one.operands);
    for (const std::string_view page : pages_) {
      const std::size_t base = operands.find(fmt::format("[{}", page));
      const std::size_t end = base == formats::kNpos ? formats::kNpos : base + 1 + page.size();
      if (end < operands.size() && (operands[end] == ']' || operands.compare(end, 3, ", #") == 0)) {
        operands = fmt::format("{}, {}]", operands.substr(0, end), kAddress);
      } else if (one.mnemonic == "add" && has_text(operands, fmt::format(", {}, #", page))) {
        operands = operands.substr(0, operands.find('#')) + std::string(kAddress);
      }
    }
    const std::string_view first = one.operands.substr(0, one.operands.find(','));
    if (one.mnemonic == "adrp" && first.size() <= kLongestRegister && first.starts_with('x')) {
      if (pages_.size() < kRegisters) pages_.insert(first);
    } else if (overwrites_first_operand(one) && !first.empty()) {
      std::erase_if(pages_, [&](std::string_view page) {
        return (first[0] == 'x' || first[0] == 'w') && page.substr(1) == first.substr(1);
      });
    }
    return operands;
  }

 private:
  static constexpr std::size_t kLongestRegister = 3;
  static constexpr std::size_t kRegisters = 32;

  // An epilogue's `ldp` is left out, since the code after it still has the earlier values.
  static bool overwrites_first_operand(const Instruction& one) {
    constexpr auto kReaders = names("st", "cmp", "cmn", "ccmp", "tst", "cb", "tb", "ldp");
    return std::ranges::none_of(kReaders,
                                [&](auto start) { return one.mnemonic.starts_with(start); });
  }

  std::set<std::string_view> pages_;
};

// The width of a packed arithmetic instruction, or 0. Scalar code also uses vector registers to
// copy, clear and mask values, so those instructions do not count.
std::int64_t vector_width(const Instruction& one, InstructionSet set) {
  constexpr auto kNoArithmetic = names("mov", "xor", "and", "or", "unpck", "shuf", "insr", "extr");
  std::string_view mnemonic = one.mnemonic;
  const auto uses = [&](std::string_view operand) { return has_text(one.operands, operand); };
  if (std::ranges::any_of(kNoArithmetic, [&](auto part) { return has_text(mnemonic, part); }))
    return 0;
  if (set == InstructionSet::AArch64) {
    // SVE's registers, z0 to z31, have at least 128 bits.
    if (uses(".16b") || uses(".8h") || uses(".4s") || uses(".2d") ||
        one.operands.starts_with('z')) {
      return 128;
    }
    return uses(".8b") || uses(".4h") || uses(".2s") ? 64 : 0;
  }
  if (mnemonic.starts_with('v')) mnemonic.remove_prefix(1);
  if (!mnemonic.starts_with('p') && !mnemonic.ends_with("ps") && !mnemonic.ends_with("pd"))
    return 0;
  return uses("%zmm") ? 512 : uses("%ymm") ? 256 : uses("%xmm") ? 128 : 0;
}

bool accesses_stack(const Instruction& one, bool has_frame_pointer) {
  const std::string_view mnemonic = one.mnemonic;
  if (mnemonic == "push" || mnemonic == "pop") return true;
  if (mnemonic == "lea") return false;
  return has_text(one.operands, "(%rsp") || has_text(one.operands, "[sp") ||
         (has_frame_pointer && (has_text(one.operands, "(%rbp") || has_text(one.operands, "[x29")));
}

// Fills in the routine's text, calls and counts. `end` is the address after its last byte.
void normalise(std::vector<Instruction> instructions, std::uint64_t end, const SymbolTable& symbols,
               Routine& routine) {
  std::erase_if(instructions, is_padding);
  CodeTraits& traits = routine.traits;
  traits.instructions = std::ssize(instructions);
  PageOffsetMasker pages;
  bool has_frame_pointer = false;
  for (const Instruction& one : instructions) {
    std::string operands = symbols.instruction_set == InstructionSet::AArch64
                               ? pages.mask(one)
                               : mask_x86_addresses(one, symbols);
    if (one.target) {
      const bool is_data = one.mnemonic.starts_with("adr") || one.mnemonic.starts_with("ldr");
      const bool is_call = one.mnemonic.starts_with("call") || one.mnemonic == "bl";
      const bool is_local = !one.relocated && *one.target >= traits.address && *one.target < end;
      if (!operands.empty()) operands += ' ';
      if (!is_data && !is_call && is_local) {
        // A jump to padding arrives at the next instruction.
        const auto next =
            std::ranges::lower_bound(instructions, *one.target, {}, &Instruction::address);
        operands += fmt::format("L{}", next - instructions.begin());
      } else if (const std::string callee = is_data ? "" : callee_name(one); !callee.empty()) {
        operands += callee;
        routine.calls.insert(callee);
      } else {
        operands += kAddress;
      }
    }
    if (!one.prefix.empty()) (routine.text += one.prefix) += ' ';
    routine.text += one.mnemonic;
    if (!operands.empty()) (routine.text += ' ') += operands;
    routine.text += '\n';

    has_frame_pointer |= one.operands == "%rsp,%rbp" || one.operands.starts_with("x29, sp");
    traits.stack_accesses += accesses_stack(one, has_frame_pointer) ? 1 : 0;
    traits.divisions += has_text(one.mnemonic, "div") ? 1 : 0;
    traits.vector_bits = std::max(traits.vector_bits, vector_width(one, symbols.instruction_set));
  }
  routine.calls.erase(short_name(routine.name));
}

class DisassemblyReader {
 public:
  explicit DisassemblyReader(const SymbolTable& symbols) : symbols_(symbols) {}

  std::vector<Routine> read(std::string_view text) {
    for (const std::string_view line : formats::Lines(text)) {
      if (const std::optional<Instruction> instruction = parse_instruction(line)) {
        if (in_routine_ && instruction->address < end_) instructions_.push_back(*instruction);
      } else if (line.ends_with(">:")) {
        read_label(line);
      } else if (line.starts_with(kSectionHeading) && line.ends_with(':')) {
        finish_routine();
        location_.section =
            line.substr(kSectionHeading.size(), line.size() - kSectionHeading.size() - 1);
      } else if (has_text(line, kFileFormat)) {
        finish_routine();
        location_.member = line.substr(0, line.rfind(kFileFormat));
      }
    }
    finish_routine();
    return std::move(routines_);
  }

 private:
  static constexpr std::uint64_t kUnknownEnd = ~std::uint64_t{0};

  // "0000000000401420 <name>:"
  void read_label(std::string_view line) {
    const std::size_t open = line.find(" <");
    const auto address = open == formats::kNpos ? std::nullopt : parse_hex(line.substr(0, open));
    // Assembly code may have labels within a function.
    if (!address || (in_routine_ && end_ != kUnknownEnd && *address < end_)) return;
    finish_routine();
    location_.address = *address;
    const std::string_view name = line.substr(open + 2, line.size() - open - 4);
    const auto symbol = symbols_.functions.find(location_);
    const bool is_declared = symbol != symbols_.functions.end();
    // The linker's stubs, and the unnamed code of a stripped file, are not functions.
    if (!is_declared &&
        (name.starts_with('.') || has_text(name, "@") || has_text(name, "$") ||
         has_text(name, "-0x") || has_text(name, "+0x") || has_text(location_.section, "plt"))) {
      return;
    }
    in_routine_ = true;
    end_ = is_declared && symbol->second.size > 0 ? *address + symbol->second.size : kUnknownEnd;
    routines_.push_back({.name = std::string(name), .traits = {.address = *address}});
    if (is_declared && symbol->second.names.size() > 1) {
      // Only the first routine at an address gets them, in case the text repeats a label.
      if (symbols_seen_.insert(&symbol->second).second)
        routines_.back().aliases = symbol->second.names;
    }
  }

  void finish_routine() {
    if (!std::exchange(in_routine_, false)) return;
    Routine& routine = routines_.back();
    std::ranges::stable_sort(instructions_, {}, &Instruction::address);
    if (end_ == kUnknownEnd) {
      const auto last = std::find_if_not(instructions_.rbegin(), instructions_.rend(), is_padding);
      end_ = last == instructions_.rend() ? routine.traits.address : last->address + 1;
    }
    constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 32U;
    routine.traits.size =
        static_cast<std::int64_t>(std::min(end_ - routine.traits.address, kLargestSize));
    normalise(std::exchange(instructions_, {}), end_, symbols_, routine);
  }

  const SymbolTable& symbols_;
  CodeLocation location_;
  std::vector<Routine> routines_;
  std::set<const FunctionSymbol*> symbols_seen_;
  // The last routine, while it is being read.
  bool in_routine_ = false;
  std::uint64_t end_ = 0;
  std::vector<Instruction> instructions_;
};

}  // namespace

SymbolTable read_symbol_table(std::string_view text) {
  constexpr std::size_t kLongestMember = 4096;
  SymbolTable table{.fixed_start = ~std::uint64_t{0}};
  std::string_view member;
  for (const std::string_view line : formats::Lines(text)) {
    if (has_text(line, "\t")) {
      read_function_symbol(line, member, table);
    } else if (has_text(line, kFileFormat) && line.size() < kLongestMember) {
      member = line.substr(0, line.rfind(kFileFormat));
      if (line.ends_with("elf64-x86-64")) table.instruction_set = InstructionSet::X86;
      if (line.ends_with("elf64-littleaarch64")) table.instruction_set = InstructionSet::AArch64;
    } else if (has_text(line, " 2**")) {
      read_section_header(line, table);
    }
  }
  if (table.fixed_start < kLowestFixedAddress || table.fixed_end == 0) {
    table.fixed_start = table.fixed_end = 0;
  }
  return table;
}

std::vector<Routine> read_objdump(std::string_view text, const SymbolTable& symbols) {
  return DisassemblyReader(symbols).read(text);
}

}  // namespace perfsheriff::code
