// Turns what a benchmark command left behind into measurements.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/model/job.h"
#include "core/model/measurement.h"
#include "runner/workspace/command_setting.h"

namespace perfsheriff {

// Far more than any suite's results, and little enough to hold in memory.
constexpr std::size_t kOutputLimit = std::size_t{256} << 20;

// $PERFSHERIFF_OUTPUT, or a file in $PERFSHERIFF_OUTPUT_DIR.
struct LeftFile {
  fs::path path;
  std::string origin;  // What a message calls it.
  std::string stem;    // Of one in the folder.
  fs::path target;     // Where its links lead. Empty if that is nowhere, or hidden by the sandbox.
};

std::vector<LeftFile> files_left(const CommandSetting& setting);
// Throws bad input unless it is a plain file of at most `limit` bytes.
std::string read_left_file(const LeftFile& left, std::size_t limit);

enum class Completeness {
  Whole,   // The command succeeded: what cannot be read is bad input.
  Partial  // It did not: what it completed is kept.
};

// `log` holds both outputs of the command.
Results read_output(const CommandSetting& setting, std::string standard_output, const fs::path& log,
                    const std::string& format, Completeness completeness);

// Each build and job has directories of its own, and some harnesses name a benchmark by its command
// line. Puts variables such as $PERFSHERIFF_PREFIX in their place.
void hide_directories(Results& results, const CommandSetting& setting, const BuildFolder& build);

// Throws if the results say that they are of a commit which the build does not hold.
void check_commit(const Results& results, const Job& job, const Revision& revision,
                  const Workload& workload);

}  // namespace perfsheriff
