#include "bot/report/comparison.h"

#include <random>

#include <fmt/core.h>

#include "bot/report/json.h"
#include "bot/report/markdown.h"
#include "core/base/text.h"
#include "tests/bot/report/sample_case.h"
#include "tests/support/expect.h"
#include "tests/support/golden.h"

namespace perfsheriff::report {
namespace {

Comparison measured(const std::string& name, double change, const Cell& cell = {},
                    const std::string& testbed = "local") {
  Comparison row = *sample_signal(name, change, cell).rerun;
  if (std::abs(change) < 0.05) row.verdict = Verdict::Unchanged;
  row.series.key.testbed = testbed;
  return row;
}

ComparisonReport unchanged_report(int count) {
  ComparisonReport report{.before = "1111111", .after = "2222222"};
  for (int i = 0; i < count; ++i) report.rows.push_back(measured(fmt::format("op{}", i), 0));
  return report;
}

TEST(ComparisonComment, ShowsWhatChangedOnEachTestbedAndFoldsTheRest) {
  ComparisonReport report = unchanged_report(2);
  report.rows.insert(report.rows.end(), {measured("unet", 0.3, {}, "gpu"), measured("unet", 0),
                                         measured("bert", -0.1, {}, "gpu")});
  report.rows.push_back(
      {.series = measured("gpt", 0).series, .verdict = Verdict::Removed, .before = 1});
  report.warnings = {"suite 'docs' gave no result"};
  expect_golden("tests/bot/report/golden/comment.md", comparison_comment(report));
}

TEST(ComparisonComment, IsTwoLinesWhenNothingChangedAmongMany) {
  EXPECT_EQ(comparison_comment(unchanged_report(500)),
            "**No regression was found.**\nFrom `1111111` to `2222222`, in 500 series: 500 "
            "unchanged. Geometric mean: no change.\n");
  EXPECT_THAT(comparison_comment(unchanged_report(3), {.verdict = "**Waived.**"}),
              AllOf(testing::StartsWith("**Waived.**\nFrom "), HasSubstr("| `op2` | 45.1 ms |")));
}

TEST(ComparisonComment, ClaimsNothingThatWasNotMeasured) {
  ComparisonReport report = unchanged_report(0);
  EXPECT_THAT(comparison_comment(report), testing::StartsWith("**No verdict.**"));
  report = unchanged_report(2);
  report.rows[1].verdict = Verdict::Inconclusive;
  EXPECT_THAT(visible_lines(comparison_comment(report)),
              AllOf(testing::Contains(HasSubstr("not all is clear")),
                    testing::Contains(HasSubstr("`op1`"))));
}

TEST(ComparisonComment, OneBenchmarksCellsDoNotHideAnother) {
  ComparisonReport report = unchanged_report(0);
  for (int i = 0; i < 30; ++i)
    report.rows.push_back(measured("unet", 0.5, {{"n", std::to_string(i)}}));
  report.rows.push_back(measured("bert", 0.1));
  EXPECT_THAT(join(visible_lines(comparison_comment(report)), "\n"),
              AllOf(HasSubstr("**2 benchmarks regressed.**"), HasSubstr("| `bert` |"),
                    HasSubstr("Also changed or unclear: 24 series of 1 benchmark.")));
}

TEST(ComparisonComment, StaysShortAndNamesTheWorstWhateverItHolds) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    ComparisonReport report = unchanged_report(static_cast<int>(random() % 300));
    const std::string padding(random() % 2 * 3000, '|');
    for (auto left = random() % 200; left > 0; --left) {
      report.rows.push_back(measured(fmt::format("x{}{}", left, padding), 0.1,
                                     {{"a", std::to_string(random() % 3)}},
                                     fmt::format("gpu{}", random() % 3)));
      report.rows.back().verdict = static_cast<Verdict>(random() % 4);
    }
    report.rows.push_back(measured("worst", 0.9, {{"a", "1"}}));
    report.rows.push_back(measured("worst", 0, {{"a", "2"}}));
    report.warnings.assign(random() % 30, "one\ntwo" + padding);
    report.versions.assign(random() % 30, {"blas", "1", "2"});
    report.profiles = {{.suite = "models", .changes = {{"conv", "", 1, 1, 0.1, 0.2}}}};
    const std::string comment = comparison_comment(report);
    EXPECT_LE(visible_lines(comment).size(), 12U) << comment;
    EXPECT_THAT(visible_lines(comment), testing::Contains(HasSubstr("| `worst [a=1"))) << seed;
    EXPECT_LT(comment.size(), markdown::kBodyLimit) << seed;
    EXPECT_LT(markdown::count_lines(comment), 100U) << seed;
  }
}

TEST(ComparisonJson, PrintsWhatItsCallersGet) {
  ComparisonReport report = unchanged_report(2);
  report.rows.push_back(measured("unet", 0.2, {}, "gpu"));
  report.versions = {{"blas", "1", "2"}};
  report.profiles = {{.suite = "models"}};
  const Json json = comparison_as_json(report);
  EXPECT_EQ(parse_json(comparison_json(report), "the comparison"), json);
  EXPECT_EQ(json["rows"][0]["testbed"], "gpu");
  EXPECT_EQ(json["rows"][0]["change_pct"], 20.0);
}

}  // namespace
}  // namespace perfsheriff::report
