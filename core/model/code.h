// How the machine code of two builds differs. The runner finds that out (runner/code/inspector.h).
// These structs are stored as JSON (core/model/json.cpp), so their field names are fixed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/names.h"

namespace perfsheriff {

// `Moved` means the same instructions at another address. A GPU kernel never counts as moved.
enum class CodeChange { Instructions, Moved, None };
constexpr auto names_of(CodeChange) { return names("instructions", "moved", "none"); }

// One function or GPU kernel in one build. Counts are of instructions in the code, not of how often
// they run.
struct CodeTraits {
  std::uint64_t address = 0;
  std::int64_t size = 0;  // In bytes.
  std::int64_t instructions = 0;
  std::int64_t stack_accesses = 0;  // For a kernel, its loads and stores of local memory.

  // CPU functions only.
  std::int64_t vector_bits = 0;  // The width of its widest vector arithmetic. 0 if it has none.
  std::int64_t divisions = 0;

  // GPU kernels only.
  std::int64_t registers = 0;
  std::int64_t spill_bytes = 0;   // Local memory for each thread: spills, and indexed arrays.
  std::int64_t shared_bytes = 0;  // Static shared memory for each block.
  std::int64_t load_bytes = 0;    // The width of its widest load from global memory.
  std::int64_t double_instructions = 0;
  std::int64_t tensor_instructions = 0;
};

// One function or GPU kernel in both builds. Its text is untrusted.
struct CodeDifference {
  std::string name;          // Without the return type and parameters.
  std::string binary;        // Relative to the checkout.
  std::string architecture;  // For a GPU kernel, such as "sm_90". Empty for a CPU function.
  CodeChange change = CodeChange::None;
  bool hot = false;  // The profile shows that it takes a relevant share of the time.
  std::optional<CodeTraits> before;  // Unset if that build lacks it.
  std::optional<CodeTraits> after;
  std::vector<std::string> new_calls;  // Functions that only the new code calls.
  std::string excerpt;                 // A few lines of a diff of its instructions.
};

struct CodeComparison {
  // The hot ones first: those that changed, and then by their time. Others follow, the most
  // striking change first. The list is cut short.
  std::vector<CodeDifference> functions;
  // How many functions and kernels both builds have, and how many of those changed or moved.
  std::int64_t compared = 0;
  std::int64_t changed = 0;
  std::int64_t moved = 0;
  // What happened to the hot code as a whole or, without a profile, to all code. It is `Moved` or
  // `None` only if all of that code could be read, and otherwise unset.
  std::optional<CodeChange> overall;
  std::vector<std::string> remarks;  // What could not be read, and why. Plain text.
};

}  // namespace perfsheriff
