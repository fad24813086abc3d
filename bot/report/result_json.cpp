#include "bot/report/result_json.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "bot/domain/ends.h"
#include "bot/domain/ledger.h"
#include "bot/report/first_of.h"
#include "bot/report/markdown.h"
#include "core/base/json_fields.h"
#include "core/base/log.h"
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
  std::set<std::string> testbeds;
  for (const Finding& finding : findings) {
    if (!finding.own) continue;
    ++uses[finding.key().name];
    testbeds.insert(finding.key().testbed);
  }
  Json values = Json::object();
  for (const Finding& finding : findings) {
    if (!finding.own) continue;
    const SeriesKey& key = finding.key();
    std::vector<std::string> words{key.suite, label_of(key.cell), key.metric,
                                   testbeds.size() > 1 ? key.testbed : ""};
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

Json row_of(const Comparison& figures) {
  const SeriesKey& key = figures.series.key;
  const auto& interval = figures.interval;
  return {
      {"name", bounded(key.name)},
      {"metric", bounded(key.metric)},
      {"suite", key.suite},
      {"cell", key.cell},
      {"testbed", key.testbed},
      {"unit", bounded(figures.series.unit)},
      {"old", figure(figures.before)},
      {"new", figure(figures.after)},
      {"change_pct", figure(figures.change, 100)},
      {"interval_pct",
       interval ? Json::array({figure(interval->low, 100), figure(interval->high, 100)}) : Json()},
      {"verdict", figures.verdict}};
}

Json signal_of(const Finding& finding) {
  const Signal& signal = *finding.signal;
  Json json = row_of(finding.figures);
  if (!signal.rerun) json["verdict"] = Verdict::Inconclusive;
  json["cause"] = signal.cause;
  json["commit"] = signal.commit.empty() ? Json() : Json(signal.commit);
  if (signal.remains) {
    json["remains_pct"] = figure(change_for(signal.series.better, *signal.remains), 100);
  }
  if (finding.discounted) json["discounted"] = true;
  return json;
}

// A key with nothing to say is left out.
void add_explanation(Json& json, const Case& c, const Explained& explained, std::size_t rows) {
  const auto add = [&](const char* key, Json entry) {
    if (json[key].size() < rows) json[key].push_back(std::move(entry));
  };
  if (!explained.conditions.only_when.empty()) json["only_when"] = explained.conditions.only_when;
  if (const Tally& speed = explained.trade_off.speed; speed.change) {
    json["geomean_pct"] = figure(speed.change, 100);
  }
  for (const Comparison& row : first_of(explained.also_moved, rows)) {
    add("also_moved", row_of(row));
  }
  for (const UnmeasuredCell& one : c.explanation.unmeasured) {
    add("unmeasured", {{"suite", one.suite}, {"cell", one.cell}, {"reason", bounded(one.reason)}});
  }
  for (const FactChange& change : differences_of(c)) {
    add("differences", {{"name", bounded(change.name)},
                        {"old", bounded(change.before)},
                        {"new", bounded(change.after)}});
  }
  if (c.explanation.reverted) json["reverts"] = c.explanation.reverted->commit.sha;
  if (c.waiver) json["waiver"] = {{"who", c.waiver->who}, {"reason", bounded(c.waiver->reason)}};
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

std::string result_json(const Case& c, const Explained& explained, const Config& config,
                        std::size_t rows) {
  const std::vector<Finding>& findings = explained.findings;
  const auto shown = first_of(findings, rows);
  const double threshold = findings.empty() ? config.threshold : findings.front().signal->threshold;
  Json json{{"schema", 1},
            {"verdict", verdict_of(c)},
            {"state", c.state},
            {"start", c.base.revision.commit},
            {"end", c.affected.revision.commit}};
  if (!c.base.revision.version.empty()) json["start_version"] = c.base.revision.version;
  if (!c.affected.revision.version.empty()) json["end_version"] = c.affected.revision.version;
  if (c.id != 0 && !config.project.repo.empty()) json["branch"] = config.project.branch;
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
  add_explanation(json, c, explained, rows);
  json["environment"] = Json{{"testbed", c.testbed}};
  for (const auto& [name, value] : c.fingerprint) {
    if (json["environment"].size() < rows) json["environment"][bounded(name)] = bounded(value);
  }
  // For programs that cut the block out of the issue at the next three backticks. DEL is the one
  // control character that JSON leaves as it is.
  const std::string text = replace_all(redact(dump_json(json, 2)), "`", "\\u0060");
  // Nor does it ping anybody when it is pasted outside a code block.
  return replace_all(replace_all(text, "\x7f", "\\u007f"), "@", "\\u0040");
}

std::string rows_json(const std::vector<Comparison>& rows) {
  Json json = Json::array();
  for (const Comparison& row : rows) json.push_back(row_of(row));
  return dump_json(json);
}

std::string signals_json(const std::vector<Finding>& findings) {
  Json signals = Json::array();
  for (const Finding& finding : findings) signals.push_back(signal_of(finding));
  return dump_json(signals);
}

}  // namespace perfsheriff
