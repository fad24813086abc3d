#include "tests/bot/report/sample_case.h"

#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr const char* kCulprit = "1a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d";
constexpr const char* kParent = "0f9e8d7c6b5a49382716f5e4d3c2b1a09f8e7d6c";
constexpr Time kNoon(1'713'960'000s);

}  // namespace

Config sample_config() {
  return {.project = {.repo = "https://github.com/acme/widgets.git", .name = "widgets-main"},
          .suites = {{.name = "models",
                      .recipe = {.command = "make"},
                      .workloads = {{.command = "./bench"}}}},
          .report = {.cc = {"@sheriffs/team"}, .labels = {"performance"}}};
}

Signal sample_signal(const std::string& name, double change, const Cell& cell) {
  const Series series{.key = {"local", "models", cell, name, "time"}};
  const double before = 0.0451;
  const double after = before * (1 + change);
  return {.series = series,
          .threshold = 0.05,
          .worse = change > 0,
          .before = before,
          .after = after,
          .noise = 0.006,
          .rerun = Comparison{.series = series,
                              .verdict = change > 0 ? Verdict::Regressed : Verdict::Improved,
                              .before = before,
                              .after = after,
                              .change = change,
                              .interval = Interval{change - 0.008, change + 0.008}},
          .cause = SignalCause::Commit,
          .commit = kCulprit};
}

Case sample_case() {
  const Culprit culprit{
      .commits = {{kCulprit, "Upsample in float32 under autocast", "Ann", "ann@acme.test", kNoon}},
      .parent = {kParent, "Mend a typo", "By Stander", "bystander@acme.test", kNoon - 1h},
      .before = {.commit = kParent},
      .after = {.commit = kCulprit},
      .confidence = 0.9974};
  return {.id = 7,
          .key = "c0ffee",
          .state = CaseState::Open,
          .testbed = "local",
          .base = {.revision = {.commit = std::string(40, 'b')}},
          .affected = {.revision = {.commit = std::string(40, 'e')}},
          .signals = {sample_signal("unet", 0.132)},
          .bisection = Bisection{.verdict = BisectVerdict::Found,
                                 .culprits = {culprit},
                                 .commits = 41,
                                 .effort = {.builds = 8, .runs = 46, .time = 103min}},
          .culprit = culprit,
          .people = {.author = "@ann"},
          .fingerprint = {{"cpu", "EPYC 9B45"}, {"kernel", "6.1.0"}},
          .filed = true};
}

std::vector<std::string> visible_lines(const std::string& body) {
  std::vector<std::string> lines;
  bool folded = false;
  for (const std::string_view line : split(body, '\n')) {
    folded = folded || line.starts_with("<details>");
    if (!folded && !line.empty()) lines.emplace_back(line);
    folded = folded && line != "</details>";
  }
  return lines;
}

}  // namespace perfsheriff
