#include "runner/journal.h"

#include <algorithm>

#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

void apply_entry(JournalEntry entry, JobResult& result) {
  if (entry.run) result.runs.push_back(std::move(*entry.run));
  if (!entry.build) return;
  // A build appears twice if it was evicted between two starts of the runner. The last entry
  // counts.
  const std::size_t index = entry.build->build;
  std::erase_if(result.builds, [&](const BuildOutcome& one) { return one.build == index; });
  if (entry.build->status != Status::Ok) {
    std::erase_if(result.runs, [&](const Run& run) { return run.build == index; });
  }
  result.builds.push_back(std::move(*entry.build));
}

}  // namespace

JobResult recover_journal(const fs::path& path) {
  JobResult result;
  if (!fs::exists(path)) return result;
  const std::string text = read_file(path);
  std::size_t valid_length = 0;
  try {
    for (std::size_t end = 0; (end = text.find('\n', valid_length)) != std::string::npos;
         valid_length = end + 1) {
      apply_entry(
          decode<JournalEntry>(text.substr(valid_length, end - valid_length), path.string()),
          result);
    }
  } catch (const Error& error) {
    log::warning("the rest of the journal is done again: {}", error.what());
  }
  if (valid_length < text.size()) fs::resize_file(path, valid_length);
  std::ranges::sort(result.builds, {}, &BuildOutcome::build);
  return result;
}

void append_to_journal(const fs::path& path, const JournalEntry& entry) {
  append_file(path, encode(entry) + "\n");
}

}  // namespace perfsheriff
