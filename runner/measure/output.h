// Collects a benchmark command's output, and turns it into measurements. The parsers for each
// result format are in core/formats/.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/model/job.h"
#include "core/model/measurement.h"
#include "runner/workspace/command_environment.h"

namespace perfsheriff::runner {

// Far more than any suite's results, and little enough to hold in memory.
constexpr std::size_t kOutputLimit = std::size_t{256} << 20;

// A file that a command wrote: $PERFSHERIFF_OUTPUT, or a file in $PERFSHERIFF_OUTPUT_DIR.
struct OutputFile {
  fs::path path;
  std::string origin;  // Its name in messages.
  std::string stem;    // Set only for a file in the directory.
  // With symlinks resolved. Empty if that file is missing, or hidden by the sandbox.
  fs::path target;
};

std::vector<OutputFile> list_output_files(const CommandEnvironment& command_env);
// Throws bad input unless the file is a regular file of at most `limit` bytes.
std::string read_output_file(const OutputFile& output, std::size_t limit);

enum class Completeness {
  Whole,   // The command succeeded, so unreadable output is bad input.
  Partial  // The command failed, so keep whatever results can be read.
};

// Reads the command's output files and its standard output. `log` holds both its standard output
// and its standard error.
Results read_output(const CommandEnvironment& command_env, std::string standard_output,
                    const fs::path& log, const std::string& format, Completeness completeness);

// Replaces build and job directories in the results with variables such as $PERFSHERIFF_PREFIX.
// Some harnesses name a benchmark by its command line, and the name must be the same in every
// build.
void normalize_paths(Results& results, const CommandEnvironment& command_env,
                     const BuildDirectory& build);

// Throws if the results report a commit that is not part of the build.
void check_commit(const Results& results, const Job& job, const Revision& revision,
                  const Workload& workload);

}  // namespace perfsheriff::runner
