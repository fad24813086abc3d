// Reads cuobjdump's listing of CUDA kernels, whose machine language is called SASS (see
// core/code/disassembly.h). Each kernel's addresses start at 0, so jumps need no normalising.

#include <algorithm>

#include "core/base/names.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/code/disassembly.h"
#include "core/formats/document.h"

namespace perfsheriff::code {
namespace {

constexpr std::string_view kResourcesOf = "Function ";
constexpr std::string_view kCodeOf = "Function : ";
constexpr std::string_view kCodeFor = "code for ";
constexpr std::int64_t kInstructionBytes = 16;  // Since compute capability 7.0.

// The name in "Function NAME:", or nothing for another line.
std::string_view resource_heading(std::string_view line) {
  if (!line.starts_with(kResourcesOf) || !line.ends_with(':')) return {};
  return line.substr(kResourcesOf.size(), line.size() - kResourcesOf.size() - 1);
}

// "REG:32 STACK:152 SHARED:0 LOCAL:0 CONSTANT[0]:552"
CodeTraits read_resources(std::string_view line) {
  CodeTraits traits;
  for (const std::string_view word : formats::split_words(line)) {
    const std::size_t colon = word.find(':');
    const std::string_view resource = word.substr(0, colon);
    const std::int64_t amount = parse_integer<std::uint32_t>(word.substr(colon + 1)).value_or(0);
    if (resource == "REG") traits.registers = amount;
    if (resource == "SHARED") traits.shared_bytes = amount;
    if (resource == "STACK" || resource == "LOCAL") traits.spill_bytes += amount;
  }
  return traits;
}

// `parts` are an opcode and its modifiers, such as LDG, E and 128.
std::int64_t access_bytes(const std::vector<std::string_view>& parts) {
  for (std::string_view part : parts) {
    if (part.starts_with('U') || part.starts_with('S')) part.remove_prefix(1);
    if (const auto bits = parse_integer<std::uint16_t>(part)) return *bits / 8;
  }
  return 4;
}

void count_instruction(std::string_view opcode, CodeTraits& traits) {
  constexpr auto kDouble = names("DADD", "DFMA", "DMMA", "DMNMX", "DMUL", "DSETP");
  const std::vector<std::string_view> parts = split(opcode, '.');
  if (parts.empty()) return;
  const std::string_view base = parts.front();
  ++traits.instructions;
  traits.size += kInstructionBytes;
  if (base == "LDL" || base == "STL") ++traits.stack_accesses;
  if (base == "LDG" || base == "LD" || base == "LDGSTS") {
    traits.load_bytes = std::max(traits.load_bytes, access_bytes(parts));
  }
  if (std::ranges::count(kDouble, base) > 0) ++traits.double_instructions;
  // HMMA, IMMA, HGMMA and others. The modifier in HFMA2.MMA does not mean a tensor core.
  if (base.ends_with("MMA")) ++traits.tensor_instructions;
}

// Constant bank 4 holds the addresses of the module's variables. Another kernel's change may
// reorder it.
std::string mask_variable_address(std::string_view text) {
  constexpr std::string_view kBank = "c[0x4][";
  const std::size_t bank = text.find(kBank);
  const std::size_t close =
      bank == std::string_view::npos ? bank : text.find(']', bank + kBank.size());
  if (close == std::string_view::npos) return std::string(text);
  return std::string(text.substr(0, bank)) + "ADDR" + std::string(text.substr(close + 1));
}

// "/*00c0*/   @!P0 BRA 0x4a0 ;   /* 0x0000000000f48947 */"
void add_instruction(std::string_view line, Routine& kernel) {
  const std::size_t start = line.find("*/");
  const std::size_t end = line.find(';');
  if (end == std::string_view::npos || start >= end) return;
  const std::string_view text = trim(line.substr(start + 2, end - start - 2));
  const std::vector<std::string_view> words = formats::split_words(text);
  const std::size_t opcode = text.starts_with('@') ? 1 : 0;  // After the predicate.
  if (words.size() <= opcode || words[opcode] == "NOP") return;
  count_instruction(words[opcode], kernel.traits);
  (kernel.text += mask_variable_address(text)) += '\n';
}

}  // namespace

std::vector<Routine> read_sass(std::string_view text) {
  constexpr std::size_t kLongestArchitecture = 16;
  std::vector<Routine> kernels;
  // Each module lists the resources of its kernels, and then their code.
  std::map<std::string_view, CodeTraits> resources;
  std::string_view described;
  std::string_view architecture = "sm";
  for (const std::string_view whole : formats::Lines(text)) {
    const std::string_view line = trim(whole);
    if (line.starts_with("/*")) {
      if (!kernels.empty()) add_instruction(line, kernels.back());
    } else if (line.starts_with(kCodeOf)) {
      const std::string_view name = line.substr(kCodeOf.size());
      kernels.push_back({.name = std::string(name),
                         .architecture = std::string(architecture),
                         .traits = resources[name]});
    } else if (line.starts_with(kCodeFor)) {
      architecture = first_bytes(line.substr(kCodeFor.size()), kLongestArchitecture);
    } else if (line.starts_with("REG:")) {
      resources[described] = read_resources(line);
    } else {
      described = resource_heading(line);
    }
  }
  return kernels;
}

std::vector<std::string> read_kernel_names(std::string_view text) {
  std::vector<std::string> kernels;
  for (const std::string_view line : formats::Lines(text)) {
    const std::string_view name = resource_heading(trim(line));
    if (!name.empty()) kernels.emplace_back(name);
  }
  return kernels;
}

}  // namespace perfsheriff::code
