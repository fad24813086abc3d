#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/measurement.h"

namespace perfsheriff {

// The names that `--format` and a suite's `format` accept, besides "auto" and "wall".
std::vector<std::string_view> format_names();

// Reads every result document in `bytes`; "auto" finds each one's format by its content.
// Throws bad input, with `origin` and the line, rather than misread or half read.
Results read_results(std::string bytes, std::string_view origin, std::string_view format = "auto");
Results read_results_file(const std::filesystem::path& path, std::string_view format = "auto");

struct PastResults {
  std::string suite;  // Empty if the file names none.
  Results results;
};

// What to do with a file that is in no known format.
enum class Unknown { Refuse, PassOver };

// All the runs in a github-action-benchmark data.js, oldest first; or any other file's one.
std::vector<PastResults> read_history_file(const std::filesystem::path& path,
                                           std::string_view format, Unknown unknown);

// `cargo bench` names each target on standard error, and prints its results on standard output.
// Returns `output` with those names, taken from a `log` of both, if they can be matched up.
std::string with_cargo_targets(std::string output, std::string_view log);

// A text beside files of results is a log. Its console tables would only repeat those files.
enum class TextRole { Results, Log };

// For the output of a process that crashed or was stopped: the benchmarks that it completed,
// which may be none. Never throws bad input.
Results salvage_results(std::string bytes, std::string_view format = "auto",
                        TextRole role = TextRole::Results);

}  // namespace perfsheriff
