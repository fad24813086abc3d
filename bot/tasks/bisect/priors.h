// Weighs each commit of a range by how likely it is to be the culprit, from the files it changes.
//
// - Low: it changes only documentation, or source files that neither end's build compiled, going by
//   the builds' dependency files and debug information.
// - High: it changes the file of a function whose time differs between the two ends' profiles. The
//   ends are profiled if the suite has a `profile`, and that costs less than the builds it may
//   save.
//
// The weights decide what is built next (bot/analysis/bisect/search_order.h). For slow builds at a
// terminal, they also affect how many rebuilds a step needs (support.h).
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bot/tasks/bisect/range_search.h"

namespace perfsheriff::bisection {

// What is known about a repository's files.
struct FileFacts {
  std::set<std::string> compiled;        // As BuildOutcome::compiled_sources.
  std::vector<std::string> used;         // Globs of files that are known to be read.
  std::map<std::string, double> slower;  // How much each file's functions changed, in any unit.
};

// The words of a shell command, any of which may name a file.
std::vector<std::string> words_of_command(const std::string& command);

// The value for Search::weights. A commit with no paths is ordinary. Empty if all commits are
// alike.
std::vector<double> weigh_by_paths(std::span<const std::vector<std::string>> paths,
                                   const FileFacts& facts);

// The weights for the query's commits. Unset until the search goes between its ends, so that ends
// which agree cost nothing more. Throws Waiting.
std::optional<std::vector<double>> weigh_commits(SearchContext& context, const SearchQuery& query,
                                                 const SearchState& state);

// The weights that an earlier replay found, if the memo still has them.
std::optional<std::vector<double>> remembered_weights(SearchContext& context,
                                                      const SearchQuery& query);

}  // namespace perfsheriff::bisection
