// A comparison is about two commits only if nothing else sets its builds apart. A kept build is
// evidence about the day on which it was made, and a checkout remembers its runs. So a job counts
// only if one task made both its builds, and both had been run about equally often. Where the first
// job shows otherwise, the kept build is made again, or the younger checkout catches up.
#pragma once

#include <array>
#include <deque>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bot/tasks/desk.h"

namespace perfsheriff {

class LikeForLike {
 public:
  enum class Rule { Enforce, OnlyNotice };

  // Reads the desk's jobs that have this label.
  LikeForLike(const Desk& desk, const CompareRequest& request, std::string label, Rule rule);

  std::span<const FinishedJob> counted_jobs() const { return counted_; }
  bool ages_differ() const { return ages_differ_; }
  // Sentences on kept builds whose packages or tools are no longer what a build gets.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // Asks for the runs with which a checkout catches up. False if none are due.
  bool catch_up(Desk& desk) const;
  // Asks for more rounds of these benches, on the builds that count.
  void run(Desk& desk, std::span<const Bench> benches, int rounds) const;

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
  std::set<std::pair<std::string, Cell>> seen_;  // Each suite's cell is evened out once.
  std::deque<Job> catch_ups_;
  std::vector<FinishedJob> counted_;
  bool ages_differ_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace perfsheriff
