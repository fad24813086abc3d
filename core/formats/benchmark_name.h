// Harnesses let two benchmarks share a name, in different files, packages or settings. Merging
// them would be a misreading, and showing all of that in each name would make tables hard to read.
// So a reader gives each name its qualifiers. All of them together are the benchmark's identity,
// and its name shows only those that tell it from its namesakes.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/model/measurement.h"

namespace perfsheriff {

struct Qualifier {
  enum class Use {
    WhereNeeded,  // In the identity, and in the name if a namesake differs in it.
    Always,       // In both.
    TieBreak      // In neither unless a namesake differs in it, since it changes from run to run.
  };

  std::string text;  // With its punctuation: " (cuda)".
  Use use = Use::WhereNeeded;
  bool in_front = false;
};

struct BenchmarkName {
  std::string bare;
  std::vector<Qualifier> qualifiers;

  // Appends " (PLACE)": a package, a target or a device. An empty one adds nothing.
  BenchmarkName& add_place(std::string_view place);
  // Appends " KEY=VALUE". An empty value adds nothing.
  BenchmarkName& add_parameter(std::string_view key, std::string_view value,
                               Qualifier::Use use = Qualifier::Use::WhereNeeded);
  // Appends " #2", for namesakes that only their order tells apart. The first is 1.
  BenchmarkName& add_ordinal(std::size_t ordinal);

  std::string in_full() const;
};

// The name and the place that ends its identity: "BenchmarkSum (example.com/demo)".
std::string with_place(std::string_view name, std::string_view identity);

// Gives each measurement that is named by a key of `qualified` its identity and its shortest name.
void shorten_names(std::vector<Measurement>& measurements,
                   const std::unordered_map<std::string, BenchmarkName>& qualified);

}  // namespace perfsheriff
