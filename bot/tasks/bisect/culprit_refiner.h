// Refines a step between two builds to the commit that really causes it. A commit is blamed only
// after these checks:
// - Companions. A culprit is measured against its parent with the same companions. If the change
//   disappears, the companion is searched. If no mix of old and new builds, nobody is blamed.
// - Merges. A merged branch is searched from its merge base. If its commits explain less than half
//   of the change, the merge is the culprit.
// - Benchmark changes. If a culprit touches the suite's `sources`, its parent is measured with
//   those sources. If the change disappears or that does not build, the verdict is
//   `benchmark_changed`.
// - Submodules and pin files. An update's own changes and each repository that it moves are
//   measured separately. An update that moves one backwards is itself the culprit.
// - Reverts. A step that a later one undoes is set aside (effects.h).
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bot/tasks/bisect/build_sequence.h"
#include "bot/tasks/bisect/findings.h"
#include "bot/tasks/bisect/range_search.h"

namespace perfsheriff::bisection {

struct CommitRange {
  Revision good;
  Revision bad;
  MergeBasePaths fork;
};

// Searches a range of commits and refines its steps. If the recipe is incremental, the culprits are
// then confirmed on clean builds. The cells must share a recipe. Throws Waiting.
Findings search_commits(SearchContext& context, std::vector<SuiteCell> cells,
                        const std::vector<SeriesThreshold>& targets, const CommitRange& range);

class CulpritRefiner {
 public:
  // With no targets, it searches every series that turns up and matches the request's filter.
  CulpritRefiner(SearchContext& context, std::vector<SuiteCell> cells,
                 std::vector<SeriesThreshold> targets)
      : context_(context), cells_(std::move(cells)), targets_(std::move(targets)) {}

  Findings run(const CommitRange& range);

 private:
  // Searching the project's own commits. `examine` applies the checks to one suspect, in order.
  void follow(const BuildSequence& sequence, const ChangePoint& step, std::string purpose);
  void refine(const SearchOutcome& outcome, const BuildSequence& sequence);
  void announce(std::span<const ChangePoint> steps, const BuildSequence& sequence) const;
  void check_for_same_code(const BuildSequence& sequence);
  void follow_the_side_that_changed(const MergeBasePaths& fork, const Revision& good,
                                    const Revision& bad);
  void examine(Suspect suspect);
  void separate_benchmark_changes(Suspect& suspect, const CommitDiff& difference);
  void check_with_same_sources(Suspect& suspect, std::vector<Comparison> effects,
                               const Revision& parent);

  // Steps that hold more than one commit: merges, updates and companions' moves. Each
  // function removes from the suspect the effects that it explains.
  void look_inside_merge(Suspect& suspect, const CommitDiff& difference);
  void look_inside_move(Suspect& suspect, const PinChange& move, Arrival arrival);
  void look_inside(Suspect& suspect, const BuildSequence& sequence, const std::string& place);
  void examine_inside(const Suspect& suspect, std::span<const ChangePoint> steps,
                      const BuildSequence& sequence);
  // Returns a suspect for each move that has effects when it is made alone, with the move's index.
  std::vector<std::pair<std::size_t, Suspect>> isolate_moves(Suspect& suspect,
                                                             std::span<const PinChange> moves);
  void separate_companions(Suspect suspect, std::vector<PinChange> moves);
  void separate_updates(Suspect& suspect, const CommitDiff& difference);

  SearchOutcome search(std::span<const Revision> sequence, std::span<const Comparison> effects,
                       const SearchSubject& subject);

  SearchContext& context_;
  std::vector<SuiteCell> cells_;
  std::vector<SeriesThreshold> targets_;
  Findings findings_;
};

}  // namespace perfsheriff::bisection
