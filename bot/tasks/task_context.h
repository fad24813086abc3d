// The interface between a task and the main loop.
//
// A task keeps no state of its own. Each time that one of its jobs or lookups ends, its function is
// replayed from the start with all results so far. It then either returns its answer or requests
// one more job or lookup. Resuming after a crash is therefore the same as continuing after a job.
// The handlers of `/perf` commands work in the same way (bot/commands/context.h).
#pragma once

#include <any>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/lookup.h"
#include "bot/model/task.h"
#include "core/model/job_result.h"

namespace perfsheriff::tasks {

// Ends a replay of a task or a command, because it needs a result that has not arrived. It lets
// both be written as sequential code that seems to wait for each answer. It is no std::exception,
// so code that handles failures does not catch it.
struct Waiting {};

// The answer to `wanted` among the lookups that were `asked`, or null if it was never asked. Throws
// Waiting until the answer has arrived, and the lookup's Error if it has failed permanently.
const std::string* find_answer(std::span<const Lookup> asked, const Lookup& wanted);

// A job that the machine carried out. A job that ended with a fault never reaches its task.
struct FinishedJob {
  std::string label;  // The task's name for the part of its work that requested the job.
  Job job;
  JobResult result;
};

// Results that a task has computed from evidence that can no longer change. A key must identify all
// of that evidence. The memo only saves time, and may be lost between any two replays.
using Memo = std::map<std::string, std::any>;

// The packages and tools with which two builds were made, where they differ.
std::vector<FactChange> inputs_that_differ(const BuildOutcome& before, const BuildOutcome& after);

// Gives a task its evidence, and collects its requests, during one replay.
class TaskContext {
 public:
  // Postpones a job during an outage.
  struct Delay {
    Duration wait{0};
    std::string reason;
  };

  // What the task has requested and reported during this replay.
  struct Needs {
    std::optional<Job> job;
    std::string job_label;
    Delay job_delay;
    std::vector<Lookup> lookups;
    std::string progress;
    std::vector<Culprit> found;
  };

  // The jobs must outlive the context.
  TaskContext(const Task& task, const Config& config, std::span<const FinishedJob> jobs,
              std::vector<Lookup> lookups = {}, Memo* memo = nullptr);
  // A context for reading, which has only these jobs. Its `effort` still counts all jobs.
  TaskContext with_jobs(std::span<const FinishedJob> jobs) const;

  const Task& task() const { return task_; }
  const Config& config() const { return config_; }
  // Oldest first.
  std::span<const FinishedJob> jobs() const { return jobs_; }
  Effort effort() const;
  // As Job::batch.
  const std::string& batch() const { return batch_; }
  // Null if nothing is remembered between replays.
  Memo* memo() const { return memo_; }

  // Requests the lookup, unless an earlier replay did. Throws Waiting until its answer has arrived,
  // and its Error if it has failed permanently.
  template <class Question>
  typename Question::Answer look_up(const Question& question) {
    return decode<typename Question::Answer>(
        await_lookup(make_lookup({Owner::Kind::Task, task_.id}, question)));
  }

  // Requests the next job, fills in its seed and batch, and throws Waiting. The next replay finds
  // the result in jobs().
  [[noreturn]] void run(std::string label, Job job);
  // Call it before run().
  void delay(Delay delay) { needs_.job_delay = std::move(delay); }
  // Reports a culprit that is confirmed while the search continues.
  void announce(Culprit culprit) { needs_.found.push_back(std::move(culprit)); }
  // Sets the task's progress line, for the log, `status` and a terminal.
  void report(std::string progress) { needs_.progress = std::move(progress); }

  const Needs& needs() const { return needs_; }

 private:
  const std::string& await_lookup(Lookup wanted);

  const Task& task_;
  const Config& config_;
  std::span<const FinishedJob> jobs_;
  std::span<const FinishedJob> all_jobs_;
  std::vector<Lookup> lookups_;
  Memo* memo_;
  std::string batch_;
  Needs needs_;
};

}  // namespace perfsheriff::tasks
