// Reads benchmark results in any supported format, writes them as JSON, and quotes CSV cells.
//
// Each format has a reader in core/formats/readers/. To add a format, follow the steps at the top
// of core/formats/reader.h. docs/formats.md describes the formats for users.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/measurement.h"

namespace perfsheriff::formats {

// The names that `--format` and a suite's `format` accept, besides "auto" and "wall".
std::vector<std::string_view> format_names();

// Reads every result document in `bytes`. The format "auto" detects each one's format from its
// content. Throws bad input, with `origin` and the line, rather than return wrong or partial
// results.
Results read_results(std::string bytes, std::string_view origin, std::string_view format = "auto");
Results read_results_file(const std::filesystem::path& path, std::string_view format = "auto");

struct HistoricalResults {
  std::string suite;  // Empty if the file names none.
  Results results;
};

// What to do with a file that is in no known format.
enum class OnUnknownFormat { Throw, Skip };

// Reads all runs from a github-action-benchmark data.js, oldest first. Any other file has one run.
std::vector<HistoricalResults> read_history_file(const std::filesystem::path& path,
                                                 std::string_view format,
                                                 OnUnknownFormat on_unknown);

// `cargo bench` prints each target's name on standard error, and its results on standard output.
// This inserts the names from `log`, which has both streams, into `output`. If they cannot be
// matched up, `output` is returned unchanged. Defined in readers/cargo.cpp.
std::string with_cargo_targets(std::string output, std::string_view log);

// If a command wrote result files, its output is a Log. Console tables in a log are ignored,
// because they would repeat those files.
enum class TextRole { Results, Log };

// Reads the benchmarks that a crashed or killed process had completed, which may be none. Never
// throws bad input.
Results read_partial_results(std::string bytes, std::string_view format = "auto",
                             TextRole role = TextRole::Results);

// Writes results in perfsheriff's own JSON format, with one measurement on each line.
void write_results(std::FILE* out, const Results& results);

// Quotes text as a CSV cell. Text that a spreadsheet would run as a formula is prefixed with '.
std::string csv_cell(std::string_view text);

}  // namespace perfsheriff::formats
