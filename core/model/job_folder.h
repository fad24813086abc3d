// A job's folder is all that the bot and a runner share: `perfsheriff-runner run FOLDER`.
#pragma once

#include <filesystem>

namespace perfsheriff {

struct JobFolder {
  std::filesystem::path root;

  // The Job, written by the bot.
  std::filesystem::path job() const { return root / "job.json"; }
  // Held by the runner for as long as it lives. A second runner finds it held, and leaves.
  std::filesystem::path lock() const { return root / "lock"; }
  // The runner's process id, for the SIGTERM that stops it without a result.
  std::filesystem::path pid() const { return root / "pid"; }
  // A line for each finished build and run. A runner started again repeats none of them.
  std::filesystem::path journal() const { return root / "journal.jsonl"; }
  // The JobResult. It appears whole, at the end.
  std::filesystem::path result() const { return root / "result.json"; }
  std::filesystem::path logs() const { return root / "logs"; }
};

}  // namespace perfsheriff
