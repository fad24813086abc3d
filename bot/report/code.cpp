#include "bot/report/code.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <fmt/core.h>

#include "bot/report/markdown.h"
#include "bot/report/rows.h"
#include "core/base/text.h"

namespace perfsheriff::report {
namespace {

constexpr std::size_t kFindingsInSentence = 2;
constexpr std::size_t kFunctionsInSentence = 2;
constexpr std::size_t kFunctionsInSection = 10;
constexpr std::size_t kMostExcerpts = 3;

struct CodeTrait {
  const char* key;    // In JSON.
  const char* label;  // In the table.
  std::int64_t CodeTraits::* member;
};

constexpr std::array<CodeTrait, 11> kCodeTraits{{
    {"size", "bytes", &CodeTraits::size},
    {"instructions", "instructions", &CodeTraits::instructions},
    {"vector_bits", "vector bits", &CodeTraits::vector_bits},
    {"divisions", "divisions", &CodeTraits::divisions},
    {"stack_accesses", "stack accesses", &CodeTraits::stack_accesses},
    {"registers", "registers", &CodeTraits::registers},
    {"spill_bytes", "bytes of local memory", &CodeTraits::spill_bytes},
    {"shared_bytes", "bytes of shared memory", &CodeTraits::shared_bytes},
    {"load_bytes", "bytes in the widest load", &CodeTraits::load_bytes},
    {"double_instructions", "double-precision instructions", &CodeTraits::double_instructions},
    {"tensor_instructions", "tensor-core instructions", &CodeTraits::tensor_instructions},
}};

// "now has 3 divisions instead of 1", or "no longer has any division".
std::string count_finding(std::int64_t before, std::int64_t after, std::string_view noun) {
  if (after == 0) return fmt::format("no longer has any {}", noun);
  return fmt::format("now has {} instead of {}", pluralize(static_cast<std::size_t>(after), noun),
                     before == 0 ? "none" : std::to_string(before));
}

// The findings of both kinds are verb phrases, and the likeliest cause of a change comes first.
std::vector<std::string> kernel_findings(const CodeTraits& before, const CodeTraits& after) {
  std::vector<std::string> findings;
  // Local memory also holds arrays, so it is called a spill only if registers were taken away.
  const bool spills = after.spill_bytes > before.spill_bytes && after.registers < before.registers;
  if (spills) {
    findings.push_back(fmt::format(
        "now spills {} bytes to local memory{}, with {} registers instead of {}", after.spill_bytes,
        before.spill_bytes > 0 ? fmt::format(" ({} before)", before.spill_bytes) : "",
        after.registers, before.registers));
  } else if (after.spill_bytes != before.spill_bytes) {
    findings.push_back(
        fmt::format("now keeps {} bytes in local memory (spills or arrays) instead of {}",
                    after.spill_bytes, before.spill_bytes));
  }
  if (after.tensor_instructions != before.tensor_instructions) {
    findings.push_back(count_finding(before.tensor_instructions, after.tensor_instructions,
                                     "tensor-core instruction"));
  }
  if (after.double_instructions != before.double_instructions) {
    findings.push_back(count_finding(before.double_instructions, after.double_instructions,
                                     "double-precision instruction"));
  }
  if (after.load_bytes != before.load_bytes && after.load_bytes > 0 && before.load_bytes > 0) {
    findings.push_back(fmt::format("now loads at most {} bytes at a time instead of {}",
                                   after.load_bytes, before.load_bytes));
  }
  if (after.shared_bytes != before.shared_bytes) {
    // A tile is padded by a few percent against bank conflicts, and is a round size without that.
    const bool like_padding = after.shared_bytes < before.shared_bytes &&
                              after.shared_bytes % 1024 == 0 &&
                              8 * (before.shared_bytes - after.shared_bytes) <= after.shared_bytes;
    findings.push_back(fmt::format(
        "now uses {} bytes of shared memory instead of {}{}", after.shared_bytes,
        before.shared_bytes,
        like_padding ? " (if that was an array's padding, look for bank conflicts)" : ""));
  }
  if (findings.empty() && after.registers != before.registers) {
    findings.push_back(
        fmt::format("now uses {} registers instead of {}", after.registers, before.registers));
  }
  return findings;
}

std::vector<std::string> function_findings(const CodeTraits& before, const CodeTraits& after,
                                           std::vector<std::string> new_calls) {
  std::vector<std::string> findings;
  if (after.vector_bits != before.vector_bits) {
    findings.push_back(
        after.vector_bits == 0
            ? fmt::format("no longer uses {}-bit vector arithmetic", before.vector_bits)
        : before.vector_bits == 0
            ? fmt::format("now uses {}-bit vector arithmetic", after.vector_bits)
            : fmt::format("now uses {}-bit vectors instead of {}-bit ones", after.vector_bits,
                          before.vector_bits));
  }
  if (after.divisions != before.divisions) {
    findings.push_back(count_finding(before.divisions, after.divisions, "division"));
  }
  if (!new_calls.empty()) {
    std::ranges::transform(new_calls, new_calls.begin(), markdown::code);
    findings.push_back(fmt::format("now calls {} (inlined or not called before)",
                                   list_in_words(new_calls, "and", kFunctionsInSentence)));
  }
  // Almost any change adds or removes a few.
  constexpr std::int64_t kFewAccesses = 4;
  if (after.stack_accesses > before.stack_accesses * 3 / 2 + kFewAccesses) {
    findings.push_back(fmt::format("now accesses the stack in {} instructions instead of {}",
                                   after.stack_accesses, before.stack_accesses));
  }
  return findings;
}

// "`work` now has 1 division instead of none"
std::string changed_code_clause(const CodeDifference& one) {
  const std::string name = markdown::code(one.name);
  if (!one.before) return name + " is only in the new build";
  if (!one.after) return name + " is only in the old build";
  std::vector<std::string> findings =
      one.architecture.empty() ? function_findings(*one.before, *one.after, one.new_calls)
                               : kernel_findings(*one.before, *one.after);
  if (findings.empty()) {
    findings.push_back(
        one.before->instructions == one.after->instructions
            ? "has changed, with as many instructions as before"
            : count_finding(one.before->instructions, one.after->instructions, "instruction"));
  }
  findings.resize(std::min(findings.size(), kFindingsInSentence));
  return name + ' ' + join(findings, ", and ");
}

std::string changed_code_summary(const CodeComparison& comparison) {
  const std::vector<CodeDifference>& functions = comparison.functions;
  const auto first =
      std::ranges::find(functions, CodeChange::Instructions, &CodeDifference::change);
  if (first == functions.end()) return "";
  // A change in a function that both builds have says more than that one came or went.
  auto lead = std::ranges::find_if(functions, [&](const CodeDifference& one) {
    return one.change == CodeChange::Instructions && one.before && one.after &&
           one.hot == first->hot;
  });
  if (lead == functions.end()) lead = first;
  const auto others = std::ranges::count_if(functions, [&](const CodeDifference& one) {
    return one.change == CodeChange::Instructions && &one != &*lead && one.hot == lead->hot;
  });
  return changed_code_clause(*lead) + '.' +
         (others == 0 ? ""
          : lead->hot ? " Other hot code changed too."
                      : " Other code changed too.");
}

// "The hot code (`work`)", or without a profile "The machine code".
std::string unchanged_code_subject(const CodeComparison& comparison) {
  std::vector<std::string> names;
  bool knows_hot = false;
  for (const CodeDifference& one : comparison.functions) {
    knows_hot |= one.hot;
    if (one.hot && one.change == comparison.overall && one.architecture.empty()) {
      names.push_back(markdown::code(one.name));
    }
  }
  if (!knows_hot) return "The machine code";
  if (names.empty()) return "The hot code";
  return fmt::format("The hot code ({})", list_in_words(names, "and", kFunctionsInSentence));
}

std::string layout_sentences(const LayoutTest& test) {
  const std::string built = fmt::format("Over {} other layouts of each side", test.layouts);
  const std::string rest =
      test.change ? fmt::format(" ({:+.1f}% between their best layouts)", 100 * *test.change) : "";
  switch (test.outcome) {
    case LayoutOutcome::NotTested:
      break;
    case LayoutOutcome::GoesAway:
      return fmt::format(
          " {}, the change goes away{}, while layout alone makes the old code vary by {:.0f}%. To "
          "make its speed steady, align the code: `-falign-functions=64 -falign-loops=64` for GCC "
          "and Clang, or `-C llvm-args=-align-all-functions=6` for Rust.",
          built, rest, 100 * test.spread.value_or(0));
    case LayoutOutcome::Persists:
      return fmt::format(" {}, the change stays{}, so layout does not explain it.", built, rest);
    case LayoutOutcome::Undecided:
      return fmt::format(" Whether that is the cause is not known: {}.",
                         markdown::text(test.reason));
    case LayoutOutcome::SeedIgnored:
      return " That alone can change its speed. It could not be tested, because the build ignores "
             "`PERFSHERIFF_LAYOUT_SEED`.";
  }
  return {};
}

std::string code_difference_cell(const CodeDifference& one) {
  if (!one.before) return "new";
  if (!one.after) return "removed";
  if (one.change == CodeChange::None) return "the same";
  if (one.change == CodeChange::Moved) {
    return fmt::format("only moved, from {:#x} to {:#x}", one.before->address, one.after->address);
  }
  std::vector<std::string> parts;
  for (const auto& [key, label, member] : kCodeTraits) {
    const std::int64_t before = (*one.before).*member;
    const std::int64_t after = (*one.after).*member;
    if (before != after) parts.push_back(fmt::format("{} → {} {}", before, after, label));
  }
  for (const std::string& callee : one.new_calls)
    parts.push_back("calls " + markdown::code(callee));
  return parts.empty() ? "other instructions" : join(parts, ", ");
}

Json code_difference_json(const CodeDifference& one) {
  Json json{{"name", one.name}, {"change", name_of(one.change)}, {"binary", one.binary}};
  if (!one.architecture.empty()) json["architecture"] = one.architecture;
  const auto value = [](const std::optional<CodeTraits>& traits,
                        std::int64_t CodeTraits::* member) {
    return traits ? Json((*traits).*member) : Json();
  };
  for (const auto& [key, label, member] : kCodeTraits) {
    if (one.before.value_or(CodeTraits()).*member == one.after.value_or(CodeTraits()).*member)
      continue;
    json[key] = {{"old", value(one.before, member)}, {"new", value(one.after, member)}};
  }
  if (one.change == CodeChange::Moved && one.before && one.after) {
    json["address"] = {{"old", one.before->address}, {"new", one.after->address}};
  }
  if (!one.new_calls.empty()) json["new_calls"] = one.new_calls;
  return json;
}

}  // namespace

std::string code_summary(const CodeFinding& finding) {
  const CodeComparison& comparison = finding.comparison;
  if (!comparison.overall && finding.layout.outcome == LayoutOutcome::Undecided) {
    return fmt::format("The layout test did not finish: {}.",
                       markdown::text(finding.layout.reason));
  }
  if (!comparison.overall) {
    return comparison.remarks.empty()
               ? ""
               : "Machine code: " + markdown::text(comparison.remarks.front()) + '.';
  }
  if (comparison.overall == CodeChange::Instructions) return changed_code_summary(comparison);
  const std::string elsewhere = comparison.changed > 0 ? ", but other code has changed" : "";
  if (comparison.overall == CodeChange::None) {
    return fmt::format("{} is the same in both builds{}.", unchanged_code_subject(comparison),
                       elsewhere);
  }
  return fmt::format("{} has the same instructions and has only moved{}.{}",
                     unchanged_code_subject(comparison), elsewhere,
                     layout_sentences(finding.layout));
}

std::string code_section(const CodeFinding& finding, std::size_t rows) {
  const CodeComparison& comparison = finding.comparison;
  if (rows == 0 || (comparison.compared == 0 && comparison.remarks.size() <= 1)) return {};
  std::vector<std::string> parts{
      fmt::format("Of {} functions and kernels in both builds, {} changed and {} only moved.",
                  comparison.compared, comparison.changed, comparison.moved)};
  const auto shown = first_of(comparison.functions, std::min(rows, kFunctionsInSection));
  std::string table = markdown::heading({"Function or kernel", "In", "What differs"});
  std::vector<std::string> excerpts;
  for (const CodeDifference& one : shown) {
    const std::string name = markdown::code(one.name);
    table += markdown::row(
        {one.hot ? name + " (hot)" : name,
         markdown::code(one.architecture.empty() ? one.binary
                                                 : one.binary + ' ' + one.architecture),
         code_difference_cell(one)});
    if (!one.excerpt.empty() && excerpts.size() < kMostExcerpts) {
      excerpts.push_back(name + ":\n\n" + markdown::fenced("diff", "...\n" + one.excerpt + "..."));
    }
  }
  if (!shown.empty()) parts.push_back(table);
  parts.insert(parts.end(), excerpts.begin(), excerpts.end());
  for (const std::string& remark : comparison.remarks) {
    parts.push_back("Note: " + markdown::text(remark) + '.');
  }
  return markdown::details("Machine code", markdown::paragraphs(parts));
}

void add_code_json(Json& result, const CodeFinding& finding, std::size_t rows) {
  for (const CodeDifference& one :
       first_of(finding.comparison.functions, std::min(rows, kFunctionsInSection))) {
    result["code"].push_back(code_difference_json(one));
  }
  const LayoutTest& test = finding.layout;
  if (test.outcome == LayoutOutcome::NotTested) return;
  result["layout"] = {{"outcome", name_of(test.outcome)}, {"layouts", test.layouts}};
  if (!test.reason.empty()) result["layout"]["reason"] = test.reason;
  if (test.change) result["layout"]["change_pct"] = std::round(10'000 * *test.change) / 100;
}

}  // namespace perfsheriff::report
