// Makes sure that two compared builds differ only in their commits.
//
// A cached build reflects the packages and tools of the day on which it was made, and runs leave
// state in a checkout. So a job counts only if one task made both its builds, and both had been run
// about equally often. If the first job shows otherwise, the cached build is made again, or the
// checkout with fewer runs catches up.
#pragma once

#include <array>
#include <deque>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bot/tasks/task_context.h"

namespace perfsheriff::tasks {

class LikeForLike {
 public:
  enum class Rule { Enforce, OnlyNotice };

  // Reads the context's jobs that have this label.
  LikeForLike(const TaskContext& context, const CompareRequest& request, std::string label,
              Rule rule);

  std::span<const FinishedJob> counted_jobs() const { return counted_; }
  bool ages_differ() const { return ages_differ_; }
  // Warnings about cached builds whose packages or tools differ from those of a new build.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // Requests the runs with which a checkout catches up. Throws Waiting, unless none are needed.
  void catch_up(TaskContext& context) const;
  // Requests more rounds of these cells, on the builds that count.
  [[noreturn]] void run(TaskContext& context, std::span<const SuiteCell> cells, int rounds) const;

 private:
  struct Pair {
    Recipe recipe;
    std::array<Revision, 2> revisions;
    std::array<const BuildOutcome*, 2> replaced{};
    bool retried = false;
    bool renewed = false;
  };

  Pair& pair_of(const Recipe& recipe);
  bool counts(const FinishedJob& finished);
  std::array<bool, 2> renew_builds(Pair& pair, const FinishedJob& finished, int age_gap) const;
  void warn_of_changed_inputs(Pair& pair, const FinishedJob& finished);
  void plan_catch_up(const Build& build, const Workload& workload, int runs);

  const CompareRequest& request_;
  std::string batch_;
  std::string label_;
  Rule rule_;
  std::vector<Pair> pairs_;
  // The ages in each suite cell are evened out only once.
  std::set<std::pair<std::string, Cell>> seen_;
  std::deque<Job> catch_ups_;
  std::vector<FinishedJob> counted_;
  bool ages_differ_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace perfsheriff::tasks
