// Runs one job: makes its builds, takes its runs in shuffled rounds, and writes result.json.
//
// Each finished build and run is appended to a journal in the job's directory. A runner that is
// restarted after a crash continues from the journal, and so loses at most the run in progress.
#pragma once

#include <filesystem>
#include <optional>

#include "core/model/job.h"
#include "core/model/job_result.h"

namespace perfsheriff::runner {

// One line of the journal: either a finished build or a finished run.
struct JournalEntry {
  std::optional<BuildOutcome> build;
  std::optional<Run> run;
};

// Reads the journal, and truncates a line that a crash left unfinished.
JobResult recover_journal(const std::filesystem::path& path);
void append_to_journal(const std::filesystem::path& path, const JournalEntry& entry);

// Runs the job in the directory, or what is left of it, and writes its result. Returns the
// program's exit status. Call it only from main(): it forks, and kills every child of this process.
int run_job(const JobDirectory& directory);

}  // namespace perfsheriff::runner
