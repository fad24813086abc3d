// A task keeps no state of its own. Each time that one of its jobs or lookups ends, its function
// is called again from the top with all that has come in, and either answers or asks for one more
// thing. So it resumes after a crash just as it goes on after a job.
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
#include "bot/domain/lookup.h"
#include "bot/domain/task.h"
#include "core/model/job_result.h"

namespace perfsheriff {

// A job that the machine carried out. One with a fault never reaches a task.
struct FinishedJob {
  std::string label;  // The task's own name for the part of its work that asked for it.
  Job job;
  JobResult result;
};

// What a task has worked out from evidence that cannot change any more, by a key that names all of
// that evidence. It only saves time, and may be lost at any step.
using Memo = std::map<std::string, std::any>;

// The packages and tools with which two builds were made, where they differ.
std::vector<FactChange> inputs_that_differ(const BuildOutcome& before, const BuildOutcome& after);

class Desk {
 public:
  // A job that is not to start at once, because of an outage.
  struct Delay {
    Duration wait{0};
    std::string reason;
  };

  struct Needs {
    std::optional<Job> job;
    std::string job_label;
    Delay job_delay;
    std::vector<Lookup> lookups;
    std::string progress;
    std::vector<Culprit> found;
  };

  // The jobs must outlive it.
  Desk(const Task& task, const Config& config, std::span<const FinishedJob> jobs,
       std::vector<Lookup> lookups = {}, Memo* memo = nullptr);
  // One that shows only these jobs, to read from. Its effort is still that of all.
  Desk showing(std::span<const FinishedJob> jobs) const;

  const Task& task() const { return task_; }
  const Config& config() const { return config_; }
  // Oldest first.
  std::span<const FinishedJob> jobs() const { return jobs_; }
  Effort effort() const;
  // As Job::batch.
  const std::string& batch() const { return batch_; }
  // Null if nothing is remembered between steps.
  Memo* memo() const { return memo_; }

  // The answer if it is in. Else the question is put, and the task should return no answer.
  // Throws the Error with which the lookup failed for good.
  template <class Question>
  std::optional<typename Question::Answer> ask(const Question& question) {
    const std::optional<std::string> answer =
        answer_to(lookup_of({Owner::Kind::Task, task_.id}, question));
    if (!answer) return std::nullopt;
    return decode<typename Question::Answer>(*answer);
  }

  // Asks for the next job; the task should then return no answer. The seed and the batch are filled
  // in.
  void run(std::string label, Job job);
  void delay(Delay delay) { needs_.job_delay = std::move(delay); }
  // Tells of a culprit that is confirmed while the search goes on.
  void announce(Culprit culprit) { needs_.found.push_back(std::move(culprit)); }
  // One line that says where the task stands, for the log, `status` and a terminal.
  void report(std::string progress) { needs_.progress = std::move(progress); }

  const Needs& needs() const { return needs_; }

 private:
  std::optional<std::string> answer_to(Lookup wanted);

  const Task& task_;
  const Config& config_;
  std::span<const FinishedJob> jobs_;
  std::span<const FinishedJob> all_jobs_;
  std::vector<Lookup> lookups_;
  Memo* memo_;
  std::string batch_;
  Needs needs_;
};

}  // namespace perfsheriff
