// What a job has finished so far. A runner that is started again goes on from here.
#pragma once

#include <filesystem>
#include <optional>

#include "core/model/job_result.h"

namespace perfsheriff {

// One line: a build or a run.
struct JournalEntry {
  std::optional<BuildOutcome> build;
  std::optional<Run> run;
};

// Cuts off a line that a crash left unfinished, so that the next one starts afresh.
JobResult recover_journal(const std::filesystem::path& path);
void append_to_journal(const std::filesystem::path& path, const JournalEntry& entry);

}  // namespace perfsheriff
