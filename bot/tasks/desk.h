// A task keeps no state of its own. Each time that one of its jobs or lookups ends, its function
// is called again from the top with all that has come in, and either answers or asks for one more
// thing. So it resumes after a crash just as it goes on after a job.
#pragma once

#include <optional>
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

class Desk {
 public:
  struct Needs {
    std::optional<Job> job;
    std::string job_label;
    std::vector<Lookup> lookups;
    std::string progress;
  };

  Desk(const Task& task, const Config& config, std::vector<FinishedJob> jobs = {},
       std::vector<Lookup> lookups = {})
      : task_(task), config_(config), jobs_(std::move(jobs)), lookups_(std::move(lookups)) {}

  const Task& task() const { return task_; }
  const Config& config() const { return config_; }
  // Oldest first.
  const std::vector<FinishedJob>& jobs() const { return jobs_; }
  Effort effort() const;

  // The answer if it is in. Else the question is put, and the task should return no answer.
  // Throws the Error with which the lookup failed for good.
  template <class Question>
  std::optional<typename Question::Answer> ask(const Question& question) {
    const std::optional<std::string> answer =
        answer_to(lookup_of({Owner::Kind::Task, task_.id}, question));
    if (!answer) return std::nullopt;
    return decode<typename Question::Answer>(*answer);
  }

  // Asks for the next job; the task should then return no answer. The seed is filled in.
  void run(std::string label, Job job);
  // One line that says where the task stands, for the log, `status` and a terminal.
  void report(std::string progress) { needs_.progress = std::move(progress); }

  const Needs& needs() const { return needs_; }

 private:
  std::optional<std::string> answer_to(Lookup wanted);

  const Task& task_;
  const Config& config_;
  std::vector<FinishedJob> jobs_;
  std::vector<Lookup> lookups_;
  Needs needs_;
};

}  // namespace perfsheriff
