// What an issue shows before any of its sections is opened.
#include <algorithm>
#include <random>
#include <set>

#include <fmt/core.h>

#include "bot/report/issue.h"
#include "core/base/text.h"
#include "tests/bot/report/sample_case.h"
#include "tests/support/expect.h"

namespace perfsheriff::report {
namespace {

std::string first_screen_of(const Case& c, const Config& config = sample_config()) {
  return join(visible_lines(render_issue(c, config).body), "\n");
}

Signal with_cause(Signal signal, SignalCause cause, const std::string& commit = "") {
  signal.cause = cause;
  signal.commit = commit;
  return signal;
}

// Makes cases that hold any mixture of what an issue can show.
class CaseMaker {
 public:
  explicit CaseMaker(unsigned seed) : random_(seed) {}

  Case make() {
    Case c = sample_case();
    c.state = chance() ? CaseState::Open : static_cast<CaseState>(below(9));
    c.reason = "several\nlines\n\nof a reason";
    add_series(c);
    add_explanation(c);
    if (chance()) c.fix = Fix{.revision = c.affected.revision};
    if (chance()) c.waiver = Waiver{.who = "mona", .reason = "one\ntwo", .partial = true};
    for (Id id = 0, count = static_cast<Id>(some(60)); id < count; ++id) {
      c.related.push_back({100 + id, IssueRef{100 + id, "https://github.com/a/b/issues/1"}});
    }
    choose_cause(c);
    return c;
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  bool chance() { return below(3) != 0; }
  // None, a few, or up to `most`.
  std::size_t some(std::size_t most) { return below(chance() ? 6 : most); }

  void add_series(Case& c) {
    c.signals.clear();
    std::set<SeriesKey> used;
    const std::size_t names = 1 + some(200);
    for (std::size_t left = 1 + some(500); left > 0; --left) {
      const double change = (chance() ? 1 : -1) * (0.1 + static_cast<double>(below(500)) / 1000);
      Signal signal = sample_signal(fmt::format("op{}", below(names)), change,
                                    {{"a", std::to_string(below(3))}, {"b", chance() ? "x" : "y"}});
      if (!chance()) signal.series.key.testbed = fmt::format("gpu{}", below(3));
      if (!chance()) {
        signal.series.key.metric = fmt::format("memory{}", below(9));
        signal.series.unit = "B";
      }
      signal.rerun->series = signal.series;
      if (!used.insert(signal.series.key).second) continue;
      Comparison row = *signal.rerun;
      if (!chance()) row.verdict = chance() ? Verdict::Unchanged : Verdict::Inconclusive;
      c.whole_suite.push_back(row);
      if (!chance()) signal.remains = chance() ? 1 : 1.05;
      if (!chance()) signal = with_cause(signal, static_cast<SignalCause>(below(7)), "abcdef12");
      if (chance()) c.signals.push_back(signal);
    }
  }

  void add_explanation(Case& c) {
    Explanation& explanation = c.explanation;
    explanation.warnings.assign(some(40), "a warning\nof two lines");
    for (std::size_t left = some(40); left > 0; --left) {
      explanation.unmeasured.push_back({"models", {{"a", std::to_string(left + 9)}}, "no\nresult"});
    }
    if (chance()) {
      explanation.profiles = {{.suite = "models", .changes = {{"conv", "", 1, 1, 0.1, 0.2}}}};
    }
    if (chance()) explanation.reverted = Reverted{.commit = {std::string(40, '5'), "Upgrade"}};
    if (chance()) explanation.latest = LatestNightly{{.version = "2.1"}, {c.whole_suite[0]}, 1};
    explanation.chart = Chart{1, c.whole_suite[0].series, {{"1", 1}, {"2", 2}}};
    if (chance()) c.culprit->benchmark_files = {"bench.py", "models.py"};
  }

  // One commit, several candidates, or two published versions.
  void choose_cause(Case& c) {
    if (chance()) return;
    const std::vector commits(2 + some(50), c.culprit->commits.front());
    if (chance()) {
      c.culprit->commits = commits;
      return;
    }
    c.culprit.reset();
    VersionStep& step = c.bisection->version_steps.emplace_back();
    step.before.version = "1.0";
    step.after.version = "2.0";
    step.verdict = chance() ? BisectVerdict::BetweenVersions : BisectVerdict::OnlyPublished;
    step.skipped.assign(some(50), "1.5");
    step.packages.assign(some(50), {"blas", "1", "2"});
    step.commits = commits;
    c.bisection->verdict = step.verdict;
  }

  std::mt19937 random_;
};

// The first cell of each row of the table that has this heading.
std::vector<std::string> row_names(const std::string& body, const std::string& heading) {
  std::vector<std::string> names;
  const std::size_t start = body.find(heading);
  if (start == std::string::npos) return names;
  for (const std::string_view line : split(std::string_view(body).substr(start), '\n')) {
    if (line.empty()) break;
    if (line.starts_with("| `")) names.emplace_back(split(line, '|')[1]);
  }
  return names;
}

TEST(FirstScreen, HasAtMost25LinesAndNoRowTwiceWhateverTheCaseHolds) {
  Config config = sample_config();
  config.github.emplace();
  config.testbeds.resize(4);
  std::size_t longest = 0;
  for (unsigned seed = 0; seed < 120; ++seed) {
    const Case c = CaseMaker(seed).make();
    const std::string body = render_issue(c, config).body;
    const std::size_t lines = visible_lines(body).size();
    ASSERT_LE(lines, 25U) << "seed " << seed << '\n' << first_screen_of(c, config);
    ASSERT_THAT(body, HasSubstr("```json")) << "seed " << seed;
    longest = std::max(longest, lines);
    for (const char* heading : {"| Benchmark | Before", "| Series | Before"}) {
      const std::vector<std::string> names = row_names(body, heading);
      EXPECT_EQ(std::set(names.begin(), names.end()).size(), names.size()) << "seed " << seed;
      EXPECT_TRUE(c.signals.empty() || !names.empty()) << "seed " << seed;
    }
  }
  EXPECT_GE(longest, 23U) << "no case comes near the limit";
}

TEST(FirstScreen, ShowsEachBenchmarkOnceByItsWorstCell) {
  Case c = sample_case();
  c.signals = {sample_signal("unet", 0.1, {{"mode", "train"}})};
  c.whole_suite = {*c.signals[0].rerun, *sample_signal("unet", 0.4, {{"mode", "eval"}}).rerun,
                   *sample_signal("bert", -0.5, {{"mode", "eval"}}).rerun};
  for (int i = 0; i < 10; ++i) {
    for (const char* mode : {"train", "eval"}) {
      c.whole_suite.push_back(*sample_signal(fmt::format("op{}", i), 0.08, {{"mode", mode}}).rerun);
    }
  }
  EXPECT_THAT(
      first_screen_of(c),
      AllOf(HasSubstr("**`unet` and 10 other benchmarks are slower** on `main` since "),
            HasSubstr("22 slower, 1 faster, 0 unchanged, of 23 series."),
            HasSubstr("| `unet` (worst of 2 cells) | 45.1 ms | 63.1 ms | **40.0% slower** |"),
            HasSubstr(
                "\nThe title's figure for `unet` is from `mode=train`, which raised this issue. "
                "The table's is from `mode=eval`. Not shown here: 11 series of 6 "
                "benchmarks.\n**Next:** fix or")));
}

TEST(FirstScreen, NeedsNoNoteWhereTheTitleHasTheWorstCell) {
  Case c = sample_case();
  c.signals = {sample_signal("unet", 0.4, {{"mode", "train"}})};
  c.whole_suite = {*c.signals[0].rerun, *sample_signal("unet", 0.1, {{"mode", "eval"}}).rerun};
  EXPECT_THAT(first_screen_of(c),
              AllOf(HasSubstr("**`unet` is 40.0% slower**"),
                    HasSubstr("(worst of 2 cells) | 45.1 ms | 63.1 ms | **40.0% slower** |"),
                    Not(HasSubstr("The title's"))));
}

TEST(FirstScreen, LeavesAnotherCommitsRegressionToItsOwnIssue) {
  Case c = sample_case();
  c.signals.push_back(with_cause(sample_signal("bert", 0.5), SignalCause::Commit, "9999999"));
  c.related = {{8, IssueRef{12, "https://github.com/acme/widgets/issues/12"}}, {9}};
  EXPECT_THAT(render_issue(c, sample_config()).body, Not(HasSubstr("bert")));
  EXPECT_THAT(first_screen_of(c),
              HasSubstr("The same night also brought "
                        "[#12](https://github.com/acme/widgets/issues/12) and case 9."));
}

TEST(FirstScreen, NamesARegressionThatNoOtherIssueWillReport) {
  Case c = sample_case();
  c.signals.push_back(with_cause(sample_signal("bert", 0.5), SignalCause::Unexplained));
  c.signals.push_back(with_cause(sample_signal("jittery", 0.5), SignalCause::Noise));
  EXPECT_THAT(first_screen_of(c),
              AllOf(HasSubstr("`bert` is 50.0% slower, which no commit accounts for."),
                    Not(HasSubstr("jittery"))));
}

TEST(FirstScreen, LeadsWithWhatAPartialFixHasLeft) {
  Case c = sample_case();
  c.signals = {sample_signal("unet", 0.5), sample_signal("bert", 0.3)};
  c.signals[0].remains = 1;
  c.signals[1].remains = 1.1;
  c.fix = Fix{.revision = {.version = "2.1"}};
  EXPECT_THAT(first_screen_of(c),
              HasSubstr("| `bert` | 45.1 ms | 58.6 ms | **30.0% slower** | **10.0% slower** |\n"
                        "| `unet` | 45.1 ms | 67.7 ms | **50.0% slower** | nothing |"));
}

}  // namespace
}  // namespace perfsheriff::report
