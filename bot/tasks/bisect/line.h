// Lines of builds that differ from one to the next by a commit of one repository, or by a version.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bot/domain/bisection.h"
#include "bot/domain/history.h"
#include "bot/tasks/bisect/searcher.h"

namespace perfsheriff::bisection {

// The revision with that part at another commit.
Revision with_commit(Revision revision, const Part& part, const std::string& sha);

// The companions that both have, at different commits.
std::vector<Move> companion_moves(const Revision& before, const Revision& after);

// A culprit that may yet be cleared, or give way to a commit inside it.
struct Suspect : perfsheriff::Culprit {
  Part part;
};

struct Line {
  Part part;
  std::string url;              // As Culprit::repository_url.
  std::string via;              // As Culprit::via.
  std::vector<Commit> commits;  // One for each build; none on a line of published versions.
  std::vector<Revision> revisions;
  std::optional<Revision> leads_to;  // As Subject::leads_to.

  // The commits of one part, with all else as in `rest`.
  static Line through(const Part& part, std::span<const Commit> commits, const Revision& rest);

  // It points into the line.
  Subject subject(std::string purpose) const;
  Suspect suspect_at(const Step& step) const;
};

// The project's commits from `first` to `last`. Each companion goes from the first's commit to the
// last's, keeping up with the project by date.
Line project_line(Searcher& searcher, std::span<const Commit> commits, const Revision& first,
                  const Revision& last);

}  // namespace perfsheriff::bisection
