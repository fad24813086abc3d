// `perfsheriff report`, over a history with a case of each kind.

#include <fmt/core.h>

#include "core/base/json.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

class WeeklyReport : public ::testing::Test {
 protected:
  WeeklyReport() {
    box.configure(R"(
project: {repo: repo, name: widgets}
suites: [{name: ops, runs: 1, run: cat a b c d}])");
    box.repo.commit({.files = {{"a", "a,1\n"}, {"b", "b,1\n"}, {"c", "c,1\n"}, {"d", "d,1\n"}}});
    box.ok({"serve", "--once"});
  }

  // Lands a commit that sets a benchmark's time, and measures it.
  std::string night(const std::string& name, double seconds) {
    std::string sha = box.repo.commit({.subject = fmt::format("Set {} @eve", name),
                                       .files = {{name, fmt::format("{},{}\n", name, seconds)}}});
    box.ok({"serve", "--once"});
    return sha.substr(0, 7);
  }

  // "new 1 2; fixed; waived 3; still_open;"
  std::string cases_since(const std::string& since) const {
    const Json json = parse_json(box.ok({"report", "--since", since, "--json"}), "the digest");
    std::string text;
    for (const char* list : {"new", "fixed", "waived", "still_open"}) {
      text += (text.empty() ? "" : " ") + std::string(list);
      for (const Json& c : json[list]) text += ' ' + c["number"].dump();
      text += ';';
    }
    return text;
  }

  Sandbox box;
};

TEST_F(WeeklyReport, ListsEachCaseOnceWithTheTrendOfItsPeriod) {
  night("a", 2);
  night("b", 2);
  const std::string release = night("c", 2);
  box.repo.git({"tag", "v1"});
  const std::string slow = night("d", 16);
  box.ok({"comment", "3", "/perf accept needed for @accuracy"});
  const std::string fix = night("b", 1);
  box.repo.git({"tag", "v2"});

  // Since v1, one of four times has grown 16-fold and another has halved: 8^(1/4) is 1.682.
  EXPECT_THAT(
      box.ok({"report", "--since", "v1"}),
      AllOf(testing::StartsWith("# Performance of `widgets` since `v1`\n\nCases: 1 new, 1 fixed, 1 "
                                "waived, and 1 still open from before.\n"),
            HasSubstr("## New\n\n- Case 4: `d` is 1500.0% slower since " + slow +
                      " (`Set d @eve`). Open for less than a day.\n"),
            HasSubstr("## Fixed\n\n- Case 2: `b` is 100.0% slower"), HasSubstr("Fixed by " + fix),
            HasSubstr("## Waived\n\n- Case 3: `c`"), HasSubstr(": needed for @&#8203;accuracy\n"),
            HasSubstr("## Still open\n\n- Case 1: `a`"),
            HasSubstr(
                fmt::format("| `ops` | `local` | {} | {} | 4 | 68.2% slower |", release, fix))));
  EXPECT_EQ(cases_since("v2"), "new; fixed; waived; still_open 1 4;");
  EXPECT_EQ(cases_since("1h"), "new 1 4; fixed 2; waived 3; still_open;");
  EXPECT_EQ(cases_since("0s"), "new; fixed; waived; still_open 1 4;");
  EXPECT_THAT(box.ok({"report"}), HasSubstr("| 4 | 182.8% slower |"));
}

TEST_F(WeeklyReport, SaysSoWhenNothingHappenedOrThePeriodIsUnknown) {
  EXPECT_THAT(box.ok({"report"}), AllOf(HasSubstr("0 new, 0 fixed"), HasSubstr("No suite has")));
  const process::CommandResult result = box.run({"report", "--since", "lately"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, AllOf(HasSubstr("a duration such as 7d"), HasSubstr("lately")));
}

}  // namespace
}  // namespace perfsheriff
