// What is known about the machine code behind a change in speed: how it differs between the two
// builds and, if it has only moved, whether the change goes away in other layouts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/model/series.h"
#include "core/base/clock.h"
#include "core/base/names.h"
#include "core/model/build.h"
#include "core/model/code.h"

namespace perfsheriff {

// A change that interleaved runs have proved.
struct ObservedChange {
  Series series;
  double threshold = 0;
  double change = 0;  // As Comparison::change.
};

// The request of a code task (bot/tasks/code.h). Its answer is a CodeFinding.
struct CodeRequest {
  Revision before;
  Revision after;
  std::vector<ObservedChange> changes;
  bool tests_layout = false;  // If false, the code is only compared.
};

enum class LayoutOutcome {
  NotTested,
  GoesAway,     // The verdict is `layout`.
  Persists,     // The change has another cause, such as data or a caller.
  Undecided,    // Nobody is blamed, and `LayoutTest::reason` says why.
  SeedIgnored,  // Builds with different values of PERFSHERIFF_LAYOUT_SEED have the same layout.
};
constexpr auto names_of(LayoutOutcome) {
  return names("not_tested", "goes_away", "persists", "undecided", "seed_ignored");
}

struct LayoutTest {
  LayoutOutcome outcome = LayoutOutcome::NotTested;
  int layouts = 0;  // How many each side was measured in.
  // In the series that decided the outcome, or else the first: the relative change between the
  // sides' best layouts, and how much the old side's largest value exceeds its smallest.
  std::optional<double> change;
  std::optional<double> spread;
  std::string reason;  // Plain text.
};

struct CodeFinding {
  CodeComparison comparison;
  LayoutTest layout;
  Duration spent{0};  // Machine time.
};

inline bool is_layout_effect(const CodeFinding& finding) {
  return finding.layout.outcome == LayoutOutcome::GoesAway;
}

}  // namespace perfsheriff
