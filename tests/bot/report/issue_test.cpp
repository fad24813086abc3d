#include "bot/report/issue.h"

#include <fmt/core.h>

#include "bot/report/markdown.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/process/process.h"
#include "tests/bot/report/sample_case.h"
#include "tests/support/expect.h"
#include "tests/support/golden.h"

namespace perfsheriff::report {
namespace {

void expect_issue(const std::string& name, const Case& c, const Config& config = sample_config()) {
  const IssueText issue = render_issue(c, config);
  expect_golden("tests/bot/report/golden/" + name + ".md",
                fmt::format("# {}\n\n{}\n", issue.title, issue.body));
}

std::string between(const std::string& text, const std::string& open, const std::string& close) {
  const std::size_t start = text.find(open) + open.size();
  return text.substr(start, text.find(close, start) - start);
}

Json result_of(const IssueText& issue) {
  return parse_json(between(issue.body, "\n```json\n", "```"), "the issue");
}

std::size_t occurrences(const std::string& text, const std::string& part) {
  return (text.size() - replace_all(text, part, "").size()) / part.size();
}

Comparison unchanged(const std::string& name, const Cell& cell) {
  Comparison row = *sample_signal(name, 0.001, cell).rerun;
  row.verdict = Verdict::Unchanged;
  return row;
}

Cell cell(const char* precision, const char* deterministic) {
  return {{"precision", precision}, {"deterministic", deterministic}};
}

TEST(Issue, TellsAllThatIsKnownOfACulprit) {
  Case c = sample_case();
  c.base.revision.version = "2.4.0.dev20240424";
  c.affected.revision.version = "2.4.0.dev20240425";
  c.base.revision.companions = {{"vision", std::string(40, '1')}};
  c.affected.revision.companions = {{"vision", std::string(40, '2')}};
  c.people = {"@ann", {"@bob", "@acme/vision"}, 512, "https://github.com/acme/widgets/pull/512"};
  c.timeline = {{c.culprit->parent.time + 14h, "Confirmed on 6 rounds"}};

  Signal noise = sample_signal("stargan", 0.2, cell("fp32", "on"));
  noise.rerun = unchanged("stargan", cell("fp32", "on"));
  noise.cause = SignalCause::Noise;
  noise.commit.clear();
  Signal memory = sample_signal("vgg", 0.1, cell("amp", "on"));
  memory.series.key.metric = "GPU memory";
  memory.series.unit = "B";
  memory.rerun = {.series = memory.series,
                  .verdict = Verdict::Regressed,
                  .before = 1.3e9,
                  .after = 1.43e9,
                  .change = 0.1,
                  .exact = true};
  c.signals = {noise, memory, sample_signal("unet", 0.132, cell("amp", "on"))};
  const Comparison failed{.series = unchanged("unet", cell("bf16", "on")).series,
                          .verdict = Verdict::Failed,
                          .status_before = Status::Failed,
                          .status_after = Status::Failed};
  c.whole_suite = {*c.signals[2].rerun, *memory.rerun, failed, *sample_signal("bert", -0.06).rerun};
  for (const Cell& other : {cell("amp", "off"), cell("fp32", "on"), cell("fp32", "off")}) {
    c.whole_suite.push_back(unchanged("unet", other));
  }
  c.whole_suite.push_back(*memory.rerun);
  c.whole_suite.back().series.key.name = "unet";
  c.run_url = "https://github.com/acme/widgets/actions/runs/99";
  c.explanation = {
      .unmeasured = {{"models", cell("bf16", "off"), "out of budget: the budget of 2 h is spent"}},
      .versions = {{"cudnn", "8.9", "9.1"}},
      .profiles = {{.suite = "models",
                    .cell = cell("amp", "on"),
                    .changes = {{"upsample_bilinear2d", "", 4, 4, 0.003, 0.0081}},
                    .total_before = 0.045,
                    .total_after = 0.051,
                    .rounds = 8}},
      .latest = LatestNightly{{.version = "2.4.0.dev20240426"}, {*c.signals[2].rerun}, 1},
      .chart = Chart{3, c.signals[2].series, {{"0424", 0.0451}, {"0425", 0.0511}}}};
  Config config = sample_config();
  config.server.url = "https://perf.acme.test";
  config.github.emplace();
  c.related = {{8, IssueRef{514, "https://github.com/acme/widgets/issues/514"}}};
  expect_issue("culprit", c, config);
}

TEST(Issue, BlamesNobodyAmongSeveralCandidates) {
  Case c = sample_case();
  c.culprit->commits.push_back({std::string(40, '3'), "Break the build", "Bob", "bob@acme.test"});
  c.reason = "1 commit does not build";
  Config config = sample_config();
  config.rules = {{.tests = "unet", .cc = {{"@unet-people"}}}};
  expect_issue("candidates", c, config);
  const IssueText issue = render_issue(c, config);
  EXPECT_THAT(issue.cc, ElementsAre("@sheriffs/team"));
  EXPECT_THAT(to_lower(replace_all(issue.body, "cannot", "")), Not(HasSubstr("ann")));
  EXPECT_THAT(result_of(issue)["result"], IsEmpty());
}

TEST(Issue, ShowsACaseThatIsOnlySuspected) {
  Case c = sample_case();
  c.state = CaseState::Suspected;
  c.culprit.reset();
  c.bisection.reset();
  c.signals = {sample_signal("unet", 0.3), sample_signal("bert", 0), sample_signal("gpt", 0)};
  for (Signal& signal : c.signals) {
    signal.rerun.reset();
    signal.cause = SignalCause::Pending;
    signal.commit.clear();
    signal.worse = true;
  }
  c.signals[1].kind = SignalKind::Timeout;
  c.signals[2].kind = SignalKind::Vanished;
  c.signals[1].after = c.signals[2].after = std::nullopt;
  expect_issue("suspected", c);
}

TEST(Issue, RendersInEveryStateEvenWithNothingToShow) {
  for (const std::string_view state : names_of(CaseState{})) {
    const IssueText issue = render_issue({.state = parse_name<CaseState>(state)}, {});
    EXPECT_EQ(result_of(issue)["state"], state);
  }
  Case c = sample_case();
  c.state = CaseState::Fixed;
  c.reason = "back at 45.0 ms";
  EXPECT_TRUE(render_issue(c, {}).body.starts_with("> **Fixed:** back at 45.0 ms\n\n"));
}

TEST(Issue, KeepsTorchBenchKeysAndNamesNoBystander) {
  const Case c = sample_case();
  const IssueText issue = render_issue(c, sample_config());
  const Json json = result_of(issue);
  EXPECT_EQ(json["start"], c.base.revision.commit);
  EXPECT_EQ(json["end"], c.affected.revision.commit);
  EXPECT_EQ(json["threshold"].dump(), "5");
  EXPECT_EQ(json["timeout"].dump(), "20");
  ASSERT_EQ(json["result"].size(), 1U);
  EXPECT_EQ(json["result"][0]["commit1"], c.culprit->parent.sha);
  EXPECT_EQ(json["result"][0]["commit2"], c.culprit->commits[0].sha);
  EXPECT_EQ(json["result"][0]["commit2_time"], "2024-04-24 12:00:00 +0000");
  EXPECT_EQ(json["result"][0]["commit1_digest"]["unet"], 0.0451);
  EXPECT_THAT(to_lower(issue.body), Not(HasSubstr("stander")));
  EXPECT_THAT(issue.body, Not(HasSubstr("typo")));
}

TEST(Issue, SaysInWordsWhichWayAChangeGoes) {
  const auto title = [](const char* metric, const char* unit, double before, double after) {
    Case c = sample_case();
    Signal& signal = c.signals[0];
    signal.rerun.reset();
    signal.series.key.metric = metric;
    signal.series.unit = unit;
    signal.before = before;
    signal.after = after;
    return render_issue(c, {}).title;
  };
  EXPECT_EQ(title("time", "s", 100, 50), "`unet` is 50.0% faster since 1a2b3c4");
  EXPECT_EQ(title("steps", "1/s", 100, 50), "`unet` `steps` is 50.0% slower since 1a2b3c4");
  EXPECT_EQ(title("memory", "B", 100, 124), "`unet` has 24.0% more `memory` since 1a2b3c4");
  EXPECT_EQ(title("allocs", "", 0, 3), "`unet` `allocs` changed by +3 since 1a2b3c4");
}

TEST(Issue, CallsEachPersonOnceAndNoBot) {
  Case c = sample_case();
  c.people.others = {"@ANN", "@roller[bot]", "@bob", "@bob, @eve"};
  c.signals.push_back(sample_signal("bert", 0.2));
  c.signals.back().cause = SignalCause::Noise;
  Config config = sample_config();
  config.rules = {{.tests = "unet", .cc = {{"@bob", "@acme/unet"}}, .labels = {{"unet"}}},
                  {.tests = "bert", .cc = {{"@acme/bert"}}, .labels = {{"bert"}}}};
  EXPECT_THAT(render_issue(c, config).cc,
              ElementsAre("@ann", "@bob", "@acme/unet", "@sheriffs/team"));
  EXPECT_THAT(render_issue(c, config).labels, ElementsAre("performance", "unet"));

  for (int i = 0; i < 100; ++i) c.people.others.push_back(fmt::format("@owner{}", i));
  const std::vector<std::string> cc = render_issue(c, config).cc;
  EXPECT_EQ(cc.size(), 12U);
  EXPECT_EQ(cc.front(), "@ann");
  EXPECT_EQ(cc.back(), "@sheriffs/team");
}

TEST(Issue, FitsFiveThousandRowsWorstFirst) {
  Case c = sample_case();
  c.signals.clear();
  for (int i = 0; i < 5000; ++i) {
    c.signals.push_back(
        sample_signal(fmt::format("ünet/{}/{}", std::string(80, 'x'), i), 0.1 + i / 1e4));
    c.whole_suite.push_back(*c.signals.back().rerun);
    c.whole_suite.push_back(c.whole_suite.back());
    c.whole_suite.back().series.key.metric = "cpu_time";
  }
  c.signals.push_back(sample_signal("jittery", 0.9));
  c.signals.back().cause = SignalCause::Noise;
  const IssueText issue = render_issue(c, sample_config());
  EXPECT_LE(issue.body.size(), 65'536U);
  EXPECT_GT(issue.body.size(), 50'000U);
  EXPECT_THAT(issue.title, HasSubstr("/4999`"));
  EXPECT_LT(issue.body.find("/4999` time"), issue.body.find("/4998` time"));
  const std::size_t shown = occurrences(issue.body, "time | 45.1 ms |");
  EXPECT_THAT(issue.body, HasSubstr(fmt::format("And {} more series.", 10'001 - shown)));
  EXPECT_THAT(issue.body, HasSubstr("| `jittery` time |"));
  EXPECT_THAT(issue.body, HasSubstr("Not shown here: 9988 series of 4994 benchmarks."));
  EXPECT_TRUE(issue.body.ends_with("cc @ann @sheriffs/team"));
  const Json json = result_of(issue);
  EXPECT_EQ(json["signals"].size() + json["signals_left_out"].get<std::size_t>(), 5001U);
  EXPECT_LE(render_issue(c, sample_config(), 5'000).body.size(), 5'000U);
}

TEST(Issue, QuotesTheCommandThatReproducesIt) {
  Case c = sample_case();
  c.signals = {sample_signal("it's $(x)\n", 0.2)};
  EXPECT_THAT(
      render_issue(c, sample_config()).body,
      HasSubstr(
          "`perfsheriff compare 0f9e8d7c6b5a 1a2b3c4d5e6f --tests 'it'\\''s $(x)?' --config"));

  Config config = sample_config();
  config.suites[0].recipe.command = std::string(20'000, 'x');
  EXPECT_THAT(render_issue(c, config).body,
              HasSubstr("--suite 'models' --testbed 'local'` It needs the configuration"));
}

TEST(Issue, KeepsTheConfigurationToItselfIfAsked) {
  Config config = sample_config();
  config.suites[0].recipe.command = "make private-target";
  EXPECT_THAT(render_issue(sample_case(), config).body, HasSubstr("private-target"));
  config.report.quote_config = false;
  const std::string body = render_issue(sample_case(), config).body;
  EXPECT_THAT(body, Not(HasSubstr("private-target")));
  EXPECT_THAT(body, HasSubstr("It needs the configuration."));
}

TEST(Issue, ShowsNoSecret) {
  register_secret("hunter2_in*an_issue");
  Case c = sample_case();
  c.state = CaseState::Dismissed;
  c.reason = "hunter2_in*an_issue https://u:hunter3@host/x";
  c.fingerprint["flags"] = c.reason;
  Config config = sample_config();
  config.project.repo = "https://x-access-token:hunter4@github.com/acme/widgets";
  EXPECT_THAT(render_issue(c, config).body, Not(HasSubstr("hunter")));
}

TEST(Links, LeadToTheWebOnlyFromARemoteThatHasPages) {
  for (const char* remote :
       {"https://github.com/a/b", "git@github.com:a/b.git", "ssh://git@GitHub.com:22/a/b.git/",
        "https://u:p@github.com/a/b.git"}) {
    EXPECT_EQ(commit_link(remote, "123456789"),
              "[1234567](https://github.com/a/b/commit/123456789)");
  }
  for (const char* remote : {"/srv/a/b", "../a:b/c", "file:///srv/a/b", "host:/srv/a/b", ""}) {
    EXPECT_EQ(commit_link(remote, "123456789"), "1234567");
  }
}

// As GitHub renders it.
class Rendered : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { SKIP_UNLESS(process::find_program("cmark-gfm"), "cmark-gfm"); }

  static std::string html_of(const std::string& text) {
    return process::capture({.arguments = {"cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink",
                                           "-e", "strikethrough"},
                             .input = text})
        .out;
  }

  static std::string as_html(std::string_view text) {
    const std::string escaped = replace_all(replace_all(text, "&", "&amp;"), "\"", "&quot;");
    return replace_all(replace_all(escaped, "<", "&lt;"), ">", "&gt;");
  }

  static Case case_with(const std::string& text) {
    Case c = sample_case();
    c.state = CaseState::Accepted;
    c.people = {};
    c.signals = {sample_signal(text, 0.2, {{"mode", text}})};
    c.signals[0].series.key.metric = c.signals[0].rerun->series.key.metric = text;
    c.signals[0].series.unit = text;
    c.whole_suite = {*c.signals[0].rerun, *c.signals[0].rerun};
    c.whole_suite[1].series.key.cell = {{"mode", text + " 2"}};
    c.reason = c.bisection->reason = c.testbed = c.affected.revision.version = text;
    c.culprit->commits[0].subject = c.culprit->commits[0].author_name = text;
    c.fingerprint = {{text, text}};
    c.machine_changes = {{"a " + text + " b", text, text}};
    c.timeline = {{{}, text}};
    c.whole_suite[1].verdict = Verdict::Unchanged;
    c.whole_suite.push_back(c.whole_suite[0]);
    c.whole_suite[2].series.key.metric = text + " 2";
    c.explanation = {.warnings = {text},
                     .unmeasured = {{"models", {{"mode", text + " 3"}}, text}},
                     .versions = {{"b " + text + " c", text, text}},
                     .reverted = Reverted{.commit = {std::string(40, '5'), text, text}},
                     .latest = LatestNightly{{.version = text}, {c.whole_suite[0]}, 1},
                     .chart = Chart{1, c.signals[0].series, {{text, 1}, {text, 2}}}};
    c.waiver = Waiver{text, text};
    return c;
  }

  static std::string tags_of(const std::string& html) {
    std::string tags;
    for (const std::string_view part : split(html, '<')) tags += part.substr(0, part.find('>') + 1);
    return tags;
  }
};

TEST_F(Rendered, NoRunOfBackticksEndsCodeEarly) {
  for (const std::size_t length : {1U, 39U, 40U, 41U, 79U, 80U, 81U, 255U, 300U}) {
    const std::string text = std::string(length, '`') + "\n*a* <b> " + std::string(length / 4, '`');
    EXPECT_EQ(tags_of(html_of(markdown::code(text))), "p>code>/code>/p>") << length;
    EXPECT_EQ(tags_of(html_of(markdown::fenced("", text))), "pre>code>/code>/pre>") << length;
  }
}

TEST_P(Rendered, OtherPeoplesTextStaysText) {
  const std::string text = GetParam();
  const IssueText issue = render_issue(case_with(text), {});
  std::string html = html_of(issue.body);
  EXPECT_EQ(tags_of(html), tags_of(html_of(render_issue(case_with("plain"), {}).body)));
  EXPECT_THAT(html, HasSubstr("<td><code>" + as_html(printable(text)) + "</code>"));
  EXPECT_THAT(replace_all(html, "\u200b", ""),
              HasSubstr(", by " + as_html(replace_all(text, "\n", " ")) + ". "));
  EXPECT_EQ(result_of(issue)["signals"][0]["name"], text);

  const std::string chart = between(issue.body, "```mermaid\n", "\n```");
  EXPECT_EQ(occurrences(chart, "\n"), 4U);
  EXPECT_EQ(occurrences(chart, "\""), 6U);
  EXPECT_EQ(chart.find_first_of("@#%<`&\\"), std::string::npos) << chart;

  for (std::size_t at = 0; (at = html.find("<code")) != std::string::npos;) {
    html.erase(at, html.find("</code>", at) - at);
  }
  for (const char* live : {"@eve", "#12", "GH-12", "://"}) EXPECT_THAT(html, Not(HasSubstr(live)));
}

INSTANTIATE_TEST_SUITE_P(
    Issue, Rendered,
    testing::Values("BM_Sort<int>|a `b` @eve #12", "`@eve", "``` @eve ```json", "a\\|b\\",
                    "\\@eve &#64;eve GH-12", "x\n\n# @eve\n```json\n{}\n```",
                    "</details><!-- y -->", "[a](b) ![c](d) **e** _f_ ~~g~~ __init__", "1. item",
                    "- $x$", "https://github.com/a/b/issues/12 www.acme.test eve@acme.test"));

}  // namespace
}  // namespace perfsheriff::report
