// What a job has finished so far. A runner that is started again goes on from here.
#pragma once

#include <filesystem>
#include <optional>

#include "core/model/job_result.h"

namespace perfsheriff {

// One line of the journal: either a finished build or a finished run.
struct JournalEntry {
  std::optional<BuildOutcome> build;
  std::optional<Run> run;
};

// Reads the journal, and truncates a line that a crash left unfinished.
JobResult recover_journal(const std::filesystem::path& path);
void append_to_journal(const std::filesystem::path& path, const JournalEntry& entry);

}  // namespace perfsheriff
