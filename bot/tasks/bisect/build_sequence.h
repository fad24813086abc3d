// Sequences of builds to bisect. Consecutive builds differ by one commit of one repository, or by
// one published version.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bot/model/bisection.h"
#include "bot/model/lookup.h"
#include "bot/tasks/bisect/range_search.h"

namespace perfsheriff::bisection {

// The revision, with one part (the project, a companion or a submodule) at another commit.
Revision with_commit(Revision revision, const BuildPart& part, const std::string& sha);

// The companions that both revisions have, at different commits.
std::vector<PinChange> companion_moves(const Revision& before, const Revision& after);

// A culprit that may still be cleared, or replaced by a commit inside it.
struct Suspect : Culprit {
  BuildPart part;
  std::optional<Commit> update;       // As Arrival::update.
  std::optional<double> known_noise;  // As in Search.
};

// How the commits of a sequence reached the project's branch. Empty for the branch's own commits.
struct Arrival {
  std::string via;                   // As Culprit::via.
  std::optional<Commit> update;      // The project's commit that moved their repository.
  std::optional<Commit> pin_update;  // As Culprit::pin_update.
};

struct BuildSequence {
  BuildPart part;
  std::string url;  // As Culprit::repository_url.
  Arrival arrival;
  std::vector<Commit> commits;  // One for each build. Empty for published versions.
  std::vector<Revision> revisions;
  std::optional<Revision> leads_to;  // As SearchSubject::leads_to.

  // A sequence through the commits of one part, with everything else as in `rest`.
  static BuildSequence through(const BuildPart& part, std::span<const Commit> commits,
                               const Revision& rest);

  // The result points into this sequence.
  SearchSubject subject(std::string purpose) const;
  Suspect suspect_at(const ChangePoint& step) const;
};

// The project's commits from `first` to `last`. Each companion moves from its commit in `first` to
// that in `last`, keeping pace with the project by commit date.
BuildSequence project_sequence(SearchContext& context, std::span<const Commit> commits,
                               const Revision& first, const Revision& last);

}  // namespace perfsheriff::bisection
