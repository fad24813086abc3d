// Runs prove that two builds differ. Rebuilds prove that their commits are why.
//
// Two other causes look the same to the engine. Something outside the repository, such as an
// unpinned package, may have changed between the making of one build and of the other. That is
// ruled out once the builds of the two sides alternate in time. Or builds may differ by chance,
// which bot/analysis/bisect/support.h weighs. Each rebuild runs beside the first build of its
// commit, and must agree with it.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "bot/analysis/bisect/support.h"
#include "bot/tasks/bisect/searcher.h"

namespace perfsheriff::bisection {

// The part of the doubt that `bisect.confidence` allows which is set aside for the builds.
constexpr double kBuildsShareOfDoubt = 0.3;

// Two builds of one commit differ.
struct Dispute {
  BuildDifference difference;  // Its revision is the later build's.
  Position position = 0;
  bool by_chance = false;  // Else all builds since some moment agree: an outside input has changed.
};

// The rebuilds could not be made, or gave no clear answer.
struct Unproven {
  std::string reason;
  bool out_of_budget = false;
};

// The first alternative says that all rebuilds agree.
using RebuildResult = std::variant<std::monostate, Dispute, Unproven>;

// All of its functions throw Waiting.
class Rebuilds {
 public:
  // For the steps of that search, whose checkouts need `warm_up` runs.
  Rebuilds(Searcher& searcher, const Query& query, int warm_up)
      : searcher_(searcher), query_(query), warm_up_(warm_up) {}

  // If they agree, it also takes the builds' doubt off the step's confidence, and sets its copies.
  RebuildResult verify(Step& step);
  // For ends that differ as `row` says, with no commit to show for it.
  RebuildResult verify_ends(const Comparison& row);

  // Whether it was made for another task.
  bool is_kept(Position position) const;
  // Whether a few more would hardly be noticed.
  bool are_cheap() const;

 private:
  struct Test {
    Comparison change;    // The step's, which a rebuild must not stray by.
    int rounds = 1;       // Of one job.
    int most_rounds = 1;  // After which a rebuild that still strays is compared closely.
  };

  const BuildLog::Made* made(const Revision& revision) const;
  BuildCounts needed_to_alternate(const Step& step) const;
  double chance_of_outside_change(const Step& step) const;
  Revision copy_of(const Revision& original, int number) const;
  RebuildResult rebuild(const Revision& original, int copies, const Test& test);
  RebuildResult compare_closely(const Revision& original, const Revision& copy, const Test& test);
  RebuildResult rebuild_at(Position position, int copies, const Test& test);
  std::vector<Bench> benches_of(const Test& test) const;

  Searcher& searcher_;
  const Query& query_;
  int warm_up_;
};

}  // namespace perfsheriff::bisection
