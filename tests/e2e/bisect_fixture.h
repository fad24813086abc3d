// Real git histories for `perfsheriff bisect`, whose figures are printed from files: the benchmark
// `work` takes the sum of the files named *.cost, in the checkout and in the companion `vision`.
// A commit with a file `broken` does not build.
#pragma once

#include <string>
#include <vector>

#include "core/base/json.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {

class Bisect : public ::testing::Test {
 protected:
  // Commits that change no figure. Returns the last.
  static std::string pad(TestRepo& in, int count);
  static std::string cost(TestRepo& in, const std::string& file, int value,
                          const std::string& author = "Dev");

  // Writes the configuration below, and returns the arguments that bisect from `good` to `bad`.
  std::vector<std::string> command(const std::vector<std::string>& options = {}) const;
  Json bisect(const std::vector<std::string>& options = {}) const;
  // What it says of input that it refuses.
  std::string refusal(const std::vector<std::string>& options = {}) const;

  // The only culprit, which must be these commits.
  static Json expect_culprit(const Json& result, const std::vector<std::string>& commits);
  static void expect_nobody_blamed(const Json& result, const std::string& verdict);
  // How often the build or the run command was started.
  int started(const std::string& what) const;

  Sandbox box;
  const Scratch& scratch = box.scratch;
  TestRepo& repo = box.repo;
  std::string good = cost(repo, "base.cost", 100);
  std::string bad = "HEAD";

  std::string build = "test -z \"$(find . $PERFSHERIFF_COMPANION_VISION -name broken)\"";
  std::string run = "figures";
  std::string project;  // More keys of `project`, each led by a comma.
  std::string suite;    // The same for the suite.
  std::string more_suites;
};

}  // namespace perfsheriff
