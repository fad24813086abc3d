// Verifies a step by building its commits again. Runs prove that two builds differ. Rebuilds prove
// that their commits are the reason.
//
// Two other causes look the same to the engine:
// - An input outside the repository, such as an unpinned package, may have changed between the two
//   builds. That is ruled out once the builds of the two sides alternate in time.
// - Builds may differ by chance. bot/analysis/bisect/support.h says how many rebuilds rule that
//   out.
//
// Each rebuild runs beside the first build of its commit, and must agree with it.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "bot/analysis/bisect/support.h"
#include "bot/tasks/bisect/range_search.h"

namespace perfsheriff::bisection {

// Two builds of one commit differ.
struct BuildMismatch {
  BuildDifference difference;  // Its revision is the later build's.
  Position position = 0;
  // If false, all builds since some moment agree, so an outside input has changed.
  bool by_chance = false;
};

// The rebuilds could not be made, or gave no clear answer.
struct Unproven {
  std::string reason;
  bool out_of_budget = false;
};

// std::monostate means that all rebuilds agree.
using RebuildResult = std::variant<std::monostate, BuildMismatch, Unproven>;

// The `verify` functions throw Waiting until they have a result.
class Rebuilds {
 public:
  // Verifies the steps that `query` found. Its checkouts need `warm_up` runs.
  Rebuilds(SearchContext& context, const SearchQuery& query, int warm_up)
      : context_(context), query_(query), warm_up_(warm_up) {}

  // If the rebuilds agree, this also lowers the step's confidence by the remaining error
  // probability, and sets its `copy_before` and `copy_after`.
  RebuildResult verify(ChangePoint& step);
  // For ends that differ as `row` says, although no step was found.
  RebuildResult verify_ends(const Comparison& row);

  // Whether the build at this position was cached from another task.
  bool is_kept(Position position) const;
  // Whether a build takes under a minute.
  bool are_cheap() const;

 private:
  struct RebuildTest {
    Comparison change;    // The step's change. A rebuild must differ by much less.
    int rounds = 1;       // Of one job.
    int most_rounds = 1;  // After these, a rebuild that still differs goes to `compare_closely`.
  };

  const BuildLog::Success* made(const Revision& revision) const;
  BuildCounts needed_to_alternate(const ChangePoint& step) const;
  double outside_change_probability(const ChangePoint& step) const;
  Revision copy_of(const Revision& original, int number) const;
  RebuildResult rebuild(const Revision& original, int copies, const RebuildTest& test);
  RebuildResult compare_closely(const Revision& original, const Revision& copy,
                                const RebuildTest& test);
  RebuildResult rebuild_at(Position position, int copies, const RebuildTest& test);
  std::vector<SuiteCell> cells_for(const RebuildTest& test) const;

  SearchContext& context_;
  const SearchQuery& query_;
  int warm_up_;
};

}  // namespace perfsheriff::bisection
