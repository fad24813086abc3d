// The lookups (bot/domain/lookup.h) that a bisection makes.
#pragma once

#include <string>
#include <vector>

#include "core/base/names.h"
#include "core/git/commit.h"

namespace perfsheriff {

// One of the repositories that a build is made of.
struct Part {
  enum class Kind { Project, Companion, Submodule };

  Kind kind = Kind::Project;
  std::string name;  // As Pin::name. Empty for the project.
  std::string url;   // Of a submodule, with no credentials.
};
constexpr auto names_of(Part::Kind) { return names("project", "companion", "submodule"); }

// The ways from the merge base to both ends. Each starts with the base, and keeps to first parents
// where it can. Both are empty if the ends have no common ancestor.
struct Fork {
  std::vector<Commit> to_good;  // The base alone, if `bad` descends from `good`.
  std::vector<Commit> to_bad;
  std::string url;       // The repository's, with no credentials.
  bool shallow = false;  // Whether history is cut off, so that a common ancestor may be missing.
};

// What lies between these commits?
struct ForkQuestion {
  static constexpr const char* kKind = "fork";
  using Answer = Fork;

  Part part;
  std::string good;
  std::string bad;
};

// A part that goes from one commit to another.
struct Move {
  Part part;
  std::string before;
  std::string after;
};

struct Difference {
  std::vector<std::string> parents;  // Of the later commit.
  std::vector<std::string> paths;    // Of the files and submodules that differ, within the part.
  std::vector<Move> bumps;           // Of submodules.
  // The submodules that could not be fetched for one of the two commits, unlike for the other.
  std::vector<std::string> unfetched;
  // The first commit up to `until` that puts one of those files back as it was. Empty if none does.
  std::string undone_by;
};

// How do these commits differ?
struct DifferenceQuestion {
  static constexpr const char* kKind = "difference";
  using Answer = Difference;

  Part part;
  std::string before;
  std::string after;
  std::string until;  // A later commit, to have Difference::undone_by looked for.
};

}  // namespace perfsheriff
