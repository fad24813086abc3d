#pragma once

#include <filesystem>

namespace perfsheriff {

// The files in a job's directory, which is the whole interface between the bot and a runner:
// `perfsheriff-runner run DIRECTORY`.
struct JobFolder {
  std::filesystem::path root;

  // The Job, written by the bot.
  std::filesystem::path job() const { return root / "job.json"; }
  // The runner holds this lock while it runs. A second runner for the same job exits.
  std::filesystem::path lock() const { return root / "lock"; }
  // The runner's process id. SIGTERM stops the runner without writing a result.
  std::filesystem::path pid() const { return root / "pid"; }
  // One line for each finished build and run, so that a restarted runner can skip them.
  std::filesystem::path journal() const { return root / "journal.jsonl"; }
  // The JobResult, written atomically at the end.
  std::filesystem::path result() const { return root / "result.json"; }
  std::filesystem::path logs() const { return root / "logs"; }
};

}  // namespace perfsheriff
