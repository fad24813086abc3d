#include "bot/report/result_json.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "bot/report/markdown.h"
#include "core/base/json_fields.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kLongestString = 1'000;

std::string bounded(std::string_view text) { return markdown::shorten(text, kLongestString); }

// Six digits are more than any measurement has.
Json figure(std::optional<double> value, double scale = 1) {
  return value ? Json(parse_number(fmt::format("{:.6g}", *value * scale))) : Json();
}

// TorchBench maps a test's name to its value. Ours need more where one name has several series.
Json digest(std::span<const Finding> findings, bool after) {
  std::map<std::string, int> uses;
  for (const Finding& finding : findings) uses[finding.key().name] += finding.own ? 1 : 0;
  Json values = Json::object();
  for (const Finding& finding : findings) {
    if (!finding.own) continue;
    const SeriesKey& key = finding.key();
    std::vector<std::string> words{key.suite, label_of(key.cell), key.metric};
    std::erase(words, "");
    const std::string name =
        uses[key.name] == 1 ? key.name : key.name + " [" + join(words, ", ") + ']';
    const Comparison& figures = finding.figures;
    const Status status = after ? figures.status_after : figures.status_before;
    values[bounded(name)] =
        status == Status::Ok ? figure(after ? figures.after : figures.before) : Json(status);
  }
  return values;
}

Json blamed_pair(const Culprit& culprit, std::span<const Finding> findings) {
  const Commit& commit = culprit.commits.front();
  Json pair{{"commit1", culprit.parent.sha},
            {"commit1_time", git_time(culprit.parent.time)},
            {"commit1_digest", digest(findings, false)},
            {"commit2", commit.sha},
            {"commit2_time", git_time(commit.time)},
            {"commit2_digest", digest(findings, true)},
            {"confidence", figure(culprit.confidence)}};
  if (!culprit.repository.empty()) pair["repository"] = bounded(culprit.repository);
  return pair;
}

Json signal_of(const Finding& finding) {
  const Signal& signal = *finding.signal;
  const Comparison& figures = finding.figures;
  const auto& interval = figures.interval;
  return {
      {"name", bounded(finding.key().name)},
      {"metric", bounded(finding.key().metric)},
      {"suite", finding.key().suite},
      {"cell", finding.key().cell},
      {"unit", bounded(signal.series.unit)},
      {"old", figure(figures.before)},
      {"new", figure(figures.after)},
      {"change_pct", figure(figures.change, 100)},
      {"interval_pct",
       interval ? Json::array({figure(interval->low, 100), figure(interval->high, 100)}) : Json()},
      {"verdict", signal.rerun ? figures.verdict : Verdict::Inconclusive},
      {"cause", signal.cause},
      {"commit", signal.commit.empty() ? Json() : Json(signal.commit)}};
}

// Of one run, in minutes.
double timeout_of(const std::vector<Finding>& findings, const Config& config) {
  Duration timeout = Workload{}.timeout;
  for (const SuiteConfig& suite : config.suites) {
    if (!findings.empty() && suite.name == findings.front().key().suite) {
      timeout = suite.workloads.front().timeout;
    }
  }
  return timeout / 1min;
}

// TorchBench's are integers.
Json whole_if_it_is(double value) {
  const double whole = std::round(value);
  return std::abs(value - whole) < 1e-9 ? Json(static_cast<std::int64_t>(whole)) : figure(value);
}

std::string_view verdict_of(const Case& c) {
  if (c.culprit) return name_of(BisectVerdict::Found);
  if (c.bisection && c.bisection->verdict != BisectVerdict::Found)
    return name_of(c.bisection->verdict);
  if (c.dismissal) return name_of(*c.dismissal);
  return c.state < CaseState::Open ? "pending" : name_of(BisectVerdict::Inconclusive);
}

}  // namespace

std::string result_json(const Case& c, const std::vector<Finding>& findings, const Config& config,
                        std::size_t rows) {
  const auto shown = std::span(findings).first(std::min(rows, findings.size()));
  const double threshold = findings.empty() ? config.threshold : findings.front().signal->threshold;
  Json json{{"schema", 1},
            {"verdict", verdict_of(c)},
            {"state", c.state},
            {"start", c.base.revision.commit},
            {"end", c.affected.revision.commit}};
  if (!c.base.revision.version.empty()) json["start_version"] = c.base.revision.version;
  if (!c.affected.revision.version.empty()) json["end_version"] = c.affected.revision.version;
  json["threshold"] = whole_if_it_is(100 * threshold);
  json["timeout"] = whole_if_it_is(timeout_of(findings, config));
  json["result"] = Json::array();
  if (blames_a_commit(c)) {
    json["result"].push_back(blamed_pair(*c.culprit, shown));
  } else if (c.culprit) {
    for (const Commit& commit : c.culprit->commits) {
      if (json["candidates"].size() < rows) json["candidates"].push_back(commit.sha);
    }
  }
  json["signals"] = Json::array();
  for (const Finding& finding : shown) json["signals"].push_back(signal_of(finding));
  if (shown.size() < findings.size()) json["signals_left_out"] = findings.size() - shown.size();
  json["environment"] = Json{{"testbed", c.testbed}};
  for (const auto& [name, value] : c.fingerprint) {
    if (json["environment"].size() < rows) json["environment"][bounded(name)] = bounded(value);
  }
  // For programs that cut the block out of the issue at the next three backticks. DEL is the one
  // control character that JSON leaves as it is.
  return replace_all(replace_all(dump_json(json, 2), "`", "\\u0060"), "\x7f", "\\u007f");
}

std::string signals_json(const std::vector<Finding>& findings) {
  Json signals = Json::array();
  for (const Finding& finding : findings) signals.push_back(signal_of(finding));
  return dump_json(signals);
}

}  // namespace perfsheriff
