// Names for benchmarks whose harness gives several of them the same name.
//
// Two benchmarks may share a name across files, packages or settings. Merging them would be wrong,
// but showing every detail in each name would make tables hard to read. So a reader attaches those
// details as qualifiers. The name with all qualifiers is the benchmark's identity. The displayed
// name has only the qualifiers that distinguish it from others with the same bare name.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/model/measurement.h"

namespace perfsheriff::formats {

struct Qualifier {
  enum class Use {
    WhereNeeded,  // In the identity. In the name only if it distinguishes two benchmarks.
    Always,       // In both.
    TieBreak      // In both only if it distinguishes two benchmarks, since it varies between runs.
  };

  std::string text;  // Includes its punctuation, as in " (cuda)".
  Use use = Use::WhereNeeded;
  bool in_front = false;
};

struct BenchmarkName {
  std::string bare;
  std::vector<Qualifier> qualifiers;

  // Appends " (TEXT)", such as a package, a target or a device. Empty text adds nothing.
  BenchmarkName& add_parenthesized(std::string_view text);
  // Appends " KEY=VALUE". An empty value adds nothing.
  BenchmarkName& add_parameter(std::string_view key, std::string_view value,
                               Qualifier::Use use = Qualifier::Use::WhereNeeded);
  // Appends " #2", for benchmarks that differ only in their order. Ordinals start at 1.
  BenchmarkName& add_ordinal(std::size_t ordinal);

  std::string in_full() const;
};

// The name followed by the place that ends its identity: "BenchmarkSum (example.com/demo)".
std::string with_place(std::string_view name, std::string_view identity);

// For each measurement whose name is a key of `qualified`, sets the identity and the shortest
// unique name.
void shorten_names(std::vector<Measurement>& measurements,
                   const std::unordered_map<std::string, BenchmarkName>& qualified);

}  // namespace perfsheriff::formats
