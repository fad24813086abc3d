// From a step on a line to the commit that is really its cause. A commit is blamed only once it is
// told apart from the companions that moved with it, from the commits that it merges, from changes
// to the benchmark itself, and from the submodules that it bumps. docs/histories.md has the rules.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bot/tasks/bisect/findings.h"
#include "bot/tasks/bisect/line.h"
#include "bot/tasks/bisect/searcher.h"

namespace perfsheriff::bisection {

struct CommitRange {
  Revision good;
  Revision bad;
  Fork fork;
};

// An inquiry, whose culprits are confirmed on clean builds if the recipe is incremental. The
// benches share a recipe. Throws Waiting.
Findings search_commits(Searcher& searcher, std::vector<Bench> benches,
                        const std::vector<Target>& targets, const CommitRange& range);

class Inquiry {
 public:
  // With no targets, it takes the series in the request's focus as they turn up.
  Inquiry(Searcher& searcher, std::vector<Bench> benches, std::vector<Target> targets)
      : searcher_(searcher), benches_(std::move(benches)), targets_(std::move(targets)) {}

  Findings run(const CommitRange& range);

 private:
  // inquiry.cpp: the project's own line, and the order of the checks.
  void follow(const Line& line, std::span<const Target> targets, std::string purpose);
  void take_up(const Outcome& outcome, const Line& line);
  void announce(std::span<const Step> steps, const Line& line) const;
  void check_for_same_code(const Line& line);
  void follow_the_side_that_changed(const Fork& fork, const Revision& good, const Revision& bad);
  void examine(Suspect suspect);
  void excuse_benchmark_changes(Suspect& suspect, const Difference& difference);
  void check_with_same_sources(Suspect& suspect, std::vector<Comparison> effects,
                               const Revision& parent);

  // inside.cpp. Each takes from the suspect the effects that it accounts for.
  void look_inside_merge(Suspect& suspect, const Difference& difference);
  void look_inside_move(Suspect& suspect, const Move& move, const std::string& via);
  void look_inside(Suspect& suspect, const Line& line, const std::string& place);
  void examine_inside(const Suspect& suspect, std::span<const Step> steps, const Line& line);
  // One suspect for each move that has effects when it is made alone, with the move's index.
  std::vector<std::pair<std::size_t, Suspect>> take_apart(Suspect& suspect,
                                                          std::span<const Move> moves);
  void separate_companions(Suspect suspect, std::vector<Move> moves);
  void separate_submodules(Suspect& suspect, const Difference& difference);

  // undone.cpp. Takes from the steps the effects that a later one of them undoes, and those that
  // undo them.
  void set_aside_undone(std::vector<Step>& steps, const Line& line);

  Outcome search(std::span<const Revision> line, std::span<const Comparison> effects,
                 const Subject& subject);

  Searcher& searcher_;
  std::vector<Bench> benches_;
  std::vector<Target> targets_;
  Findings findings_;
};

}  // namespace perfsheriff::bisection
