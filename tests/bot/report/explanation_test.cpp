#include <algorithm>
#include <random>

#include <fmt/core.h>

#include "bot/config/config.h"
#include "bot/config/rules.h"
#include "bot/report/comparison.h"
#include "bot/report/history.h"
#include "bot/report/issue.h"
#include "bot/report/rows.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/text.h"
#include "tests/bot/report/sample_case.h"
#include "tests/support/expect.h"

namespace perfsheriff::report {
namespace {

// "a=1 b=2"
Cell cell(std::string_view pairs) {
  Cell cell;
  for (const std::string_view pair : split(pairs, ' ')) {
    if (pair.empty()) continue;
    cell.emplace(pair.substr(0, pair.find('=')), pair.substr(pair.find('=') + 1));
  }
  return cell;
}

Comparison row(const std::string& name, double change, std::string_view pairs = "",
               const std::string& metric = "time") {
  Comparison row = *sample_signal(name, change, cell(pairs)).rerun;
  if (std::abs(change) < 0.05) row.verdict = Verdict::Unchanged;
  row.series.key.metric = metric;
  return row;
}

Comparison unclear(std::string_view pairs, double change) {
  Comparison figures = row("unet", change, pairs);
  figures.verdict = Verdict::Inconclusive;
  return figures;
}

std::string words(const std::vector<const char*>& slower, const std::vector<const char*>& same,
                  std::vector<Comparison> more = {}) {
  for (const char* pairs : slower) more.push_back(row("unet", 0.2, pairs));
  for (const char* pairs : same) more.push_back(row("unet", 0, pairs));
  return conditions_in_words(analysis::conditions_of(more, row("unet", 0.2, slower.front())),
                             printable);
}

Config config_with(const std::string& more) {
  return parse_config("project: {repo: .}\nsuites:\n  - name: models\n    run: bench\n" + more,
                      "c.yaml");
}

TEST(Conditions, NameOnlyTheAxesThatAreShownToMatter) {
  EXPECT_EQ(words({"a=1 b=1", "a=2 b=1"}, {"a=1 b=2"}), "Only when b=1.");
  EXPECT_EQ(words({"a=1 b=1"}, {"a=1 b=2", "a=2 b=2"}), "Only when b=1.");
  EXPECT_EQ(words({"a=1 b=1"}, {"a=1 b=2", "a=2 b=1", "a=2 b=2"}), "Only when a=1 and b=1.");
  EXPECT_EQ(words({"a=1 b=1", "a=2 b=1"}, {"a=3 b=1", "a=1 b=2"}),
            "Only when b=1 and a is 1 or 2.");
  EXPECT_EQ(words({"a=1 b=1"}, {}), "");
  EXPECT_EQ(words({"a=1", "a=2"}, {}), "");
}

TEST(Conditions, SayWhatTheyLeaveOpen) {
  EXPECT_EQ(words({"a=1 b=1"}, {"a=2 b=2"}),
            "Only when a=1. The measured cells cannot tell that from b=1.");
  EXPECT_EQ(words({"a=1 b=1", "a=1 b=2", "a=2 b=1"}, {"a=2 b=2"}),
            "No one condition sums it up: it is absent in a=2, b=2.");
  EXPECT_EQ(words({"a=1 b=1 c=1", "a=2 b=2 c=1"}, {"a=1 b=2 c=1", "a=1 b=1 c=2"}),
            "Only when c=1. Even then it is absent in a=1, b=2, c=1.");
}

TEST(Conditions, NeverShutOutACellThatMayBeAffected) {
  EXPECT_EQ(words({"a=1"}, {"a=3"}, {unclear("a=2", 0.15)}), "Only when a is 1 or 2.");
  EXPECT_EQ(words({"a=1 b=1"}, {"a=2 b=2"}, {unclear("a=2 b=1", 0)}), "Only when b=1.");
  EXPECT_EQ(words({"a=1"}, {"a=2"}, {row("bert", 0.1, "a=2")}), "") << "another benchmark";
  EXPECT_EQ(words({"a=1"}, {}, {row("bert", 0, "a=2")}), "") << "which proves nothing";
  EXPECT_EQ(words({"a=1"}, {}, {row("unet", -0.2, "a=2")}), "Only when a=1.");
  Comparison memory = row("unet", 0.3, "a=2", "memory");
  memory.series.unit = "B";
  EXPECT_EQ(words({"a=1"}, {"a=2"}, {memory}), "Only when a=1.");
}

bool holds(const analysis::Condition& condition, const Cell& cell) {
  return std::ranges::all_of(
      condition, [&](const auto& axis) { return axis.second.contains(cell.at(axis.first)); });
}

TEST(Conditions, AreTrueAndHaveNoSpareAxisInAnyMatrix) {
  std::mt19937 random(9);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same matrices each time.
  int summed_up = 0;
  for (int matrix = 0; matrix < 400; ++matrix) {
    std::vector<Comparison> rows{row("unet", 0.2, "a=0 b=0 c=0")};
    for (int i = 1; i < 12; ++i) {
      const auto draw = random() % 8;
      const std::string pairs = fmt::format("a={} b={} c={}", i % 3, i / 3 % 2, i / 6);
      if (draw > 1) rows.push_back(row("unet", draw == 2 ? 0.2 : 0, pairs));
    }
    const analysis::Conditions found = analysis::conditions_of(rows, rows.front());
    const auto unchanged_within = [&](const analysis::Condition& condition) {
      return std::ranges::count_if(rows, [&](const Comparison& one) {
        return !analysis::has_moved(one) && holds(condition, one.series.key.cell);
      });
    };
    for (const Comparison& one : rows) {
      EXPECT_TRUE(!analysis::has_moved(one) || holds(found.only_when, one.series.key.cell))
          << matrix;
    }
    EXPECT_EQ(unchanged_within(found.only_when), std::ssize(found.exceptions)) << matrix;
    for (const auto& axis : found.only_when) {
      analysis::Condition shorter = found.only_when;
      shorter.erase(axis.first);
      EXPECT_GT(unchanged_within(shorter), std::ssize(found.exceptions)) << matrix;
    }
    summed_up += found.only_when.empty() ? 0 : 1;
  }
  EXPECT_GT(summed_up, 200);
}

TEST(Controls, AreAMetricABenchmarkOrACell) {
  const std::vector rows{
      row("unet/compiled", 0.2, "mode=jit"), row("unet/compiled", 0.19, "mode=jit", "eager time"),
      row("unet/eager(a=1,b=2)", 0.18, "mode=jit"), row("unet/compiled", 0.17, "mode=eager")};
  const auto control_by = [&](const std::string& rule) {
    const Config config = config_with("    matrix: {mode: [jit, eager]}\nrules: [" + rule + "]");
    const analysis::Controls controls = analysis::find_controls(rows, config);
    const auto found = controls.discounts.find(rows[0].series.key);
    return found == controls.discounts.end() ? unknown_controls_warning(controls)
                                             : discount_in_words(rows[0].series, found->second);
  };
  for (const char* rule : {"{control: eager time}", "{control: {metric: eager time}}"}) {
    EXPECT_EQ(control_by(rule), "its control, eager time, is 19.0% slower too");
  }
  for (const char* rule : {R"-({control: "unet/eager(a=1,b=2)"})-",
                           R"-({tests: "*/compiled", control: "*/eager(a=1,b=2)"})-",
                           R"-({control: {tests: "unet/eager(a=1,b=2)", mode: jit}})-"}) {
    EXPECT_EQ(control_by(rule), "its control, unet/eager(a=1,b=2), is 18.0% slower too");
  }
  for (const char* rule :
       {"{control: eager}", "{control: mode=eager}", "{control: {mode: eager}}"}) {
    EXPECT_EQ(control_by(rule), "its control, mode=eager, is 17.0% slower too");
  }
  EXPECT_THAT(control_by("{control: eagre}"), HasSubstr("the control 'eagre', but no such"));
  EXPECT_THAT(error_of([&] { control_by("{control: {mdoe: eager}}"); }), HasSubstr("'mode'"));
  EXPECT_THAT(error_of([&] { control_by("{control: [a, b]}"); }), HasSubstr("rules[0].control"));
}

TEST(Controls, TakeTheirStarsFromTheRulesGlob) {
  EXPECT_EQ(expand_stars("*/eager/*", "*/jit/*", "a/b/jit/64"), "a/b/eager/64");
  EXPECT_EQ(expand_stars("ref_*", "f?st_*", "fast_sort"), "ref_sort");
  EXPECT_EQ(expand_stars("*_*", "x*", "xy"), "y_*");
}

TEST(Controls, DiscountOnlyWhatTheyMovedWith) {
  Comparison memory = row("both", 0.3, "", "memory");
  memory.series.unit = "B";
  const std::vector rows{row("alone", 0.2),
                         row("alone", 0.01, "", "eager"),
                         row("both", 0.5),
                         row("both", 0.1, "", "eager"),
                         row("apart", 0.2),
                         row("apart", -0.1, "", "eager"),
                         memory};
  const analysis::Controls controls =
      analysis::find_controls(rows, config_with("rules: [{control: eager}]"));
  ASSERT_EQ(controls.discounts.size(), 1U);
  const analysis::MetricSummary speed = analysis::summarize_trade_off(rows, controls).speed;
  EXPECT_NEAR(speed.change.value_or(0), 0.2, 1e-9);
  EXPECT_EQ(speed.count(Verdict::Regressed), 2U);
  EXPECT_EQ(speed.discounted, 1U);
  EXPECT_THAT(comparison_text({.rows = rows, .controls = controls}, Colour::Off),
              HasSubstr("regressed: discounted, since its control, eager, is 10.0% slower too, "
                        "which leaves 36.4% slower"));
}

TEST(ExplainOnly, CellsAreLeftOutOfNightlies) {
  const auto nightly_cells = [](const std::string& kept) {
    const Config config = config_with(
        "    matrix: {a: [1, 2], b: [x, y], include: [{a: 3}], explain_only: " + kept + "}");
    EXPECT_EQ(tasks::all_cells_on(config, "local").size(), 5U);
    std::vector<std::string> labels;
    for (const SuiteCell& bench : tasks::nightly_cells_on(config, "local")) {
      labels.push_back(label_of(bench.workload.cell));
    }
    return join(labels, "; ");
  };
  EXPECT_EQ(nightly_cells("[{a: 2, b: y}, {a: 3}]"), "a=1, b=x; a=1, b=y; a=2, b=x");
  EXPECT_EQ(nightly_cells("{b: y}"), "a=1, b=x; a=2, b=x; a=3");
  EXPECT_EQ(nightly_cells("true"), "");
  EXPECT_THAT(error_of([&] { nightly_cells("[{a: 4}]"); }),
              HasSubstr("c.yaml:5: suites[0].matrix.explain_only[0]: no cell has a=4"));
  EXPECT_THAT(error_of([&] { nightly_cells("[{c: 1}]"); }), HasSubstr("Valid: a, b"));
  EXPECT_THAT(error_of([&] { nightly_cells("[{}]"); }), HasSubstr("the entry is empty"));
}

TEST(Chart, HasPlainNumbersInTheTablesUnit) {
  Chart chart{.series = row("unet", 0, "mode=eval").series,
              .points = {{"1.0", 4.51e-8}, {"1.1", 4.5e-8}, {"2.0", 5.1e-8}}};
  EXPECT_EQ(mermaid_chart(chart), R"-(```mermaid
xychart-beta
  title "unet mode=eval"
  x-axis ["1.0", "1.1", "2.0"]
  y-axis "time (ns)" 43.50 --> 52.50
  line [45.10, 45.00, 51.00]
```)-");
  chart.series.key = {.name = "a\"]\n%%{init: {}}%% <b>#35; @eve `x`", .metric = "ops"};
  chart.series.unit = "1/s";
  chart.points.assign(30, {"2.4.0.dev20240425", 3e9});
  EXPECT_THAT(mermaid_chart(chart), HasSubstr(R"-(
  title "a      init         b  35   eve  x"
  x-axis "nightlies from 2.4.0.dev20240425 to 2.4.0.dev20240425" 1 --> 30
  y-axis "ops (G/s)" 2.940 --> 3.060
)-"));
}

TEST(Revert, ThatCouldNotBeMeasuredIsReadFromItsRevert) {
  Case c = sample_case();
  c.signals = {sample_signal("unet", -0.2)};
  c.whole_suite = {*c.signals[0].rerun, row("bert", 0.25)};
  c.explanation.reverted = Reverted{.commit = {std::string(40, '5'), "Upgrade", "Uma"}};
  const IssueText issue = render_issue(c, {});
  EXPECT_EQ(issue.title, "`unet` is 20.0% faster since 1a2b3c4, which reverts 5555555");
  EXPECT_THAT(issue.body, HasSubstr("It reverts 5555555, `Upgrade`, by Uma. That change cost: "
                                    "`unet` 25.0% slower. It gained: `bert` 20.0% faster."));
  EXPECT_THAT(issue.body, HasSubstr("5555555 itself was not measured"));
}

}  // namespace
}  // namespace perfsheriff::report
