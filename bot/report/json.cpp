#include "bot/report/json.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <span>

#include "bot/analysis/compare.h"
#include "bot/model/case.h"
#include "bot/model/ledger.h"
#include "bot/report/code.h"
#include "bot/report/issue.h"
#include "bot/report/markdown.h"
#include "bot/report/profile.h"
#include "bot/report/rows.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::report {
namespace {

constexpr std::size_t kLongestString = 1'000;

std::string shortened(std::string_view text) { return markdown::shorten(text, kLongestString); }

// Rounds to six significant digits, which is more than any measurement has.
Json rounded(std::optional<double> value, double scale = 1) {
  return value ? or_null(parse_number(fmt::format("{:.6g}", *value * scale))) : Json();
}

// TorchBench's "digest" maps each test's name to its value. Where one name has several series, the
// rest of the series' key is added to the name.
Json torchbench_digest(std::span<const analysis::CaseFinding> findings, bool after) {
  std::map<std::string, int> uses;
  std::set<std::string> testbeds;
  for (const analysis::CaseFinding& finding : findings) {
    if (!finding.own) continue;
    ++uses[finding.key().name];
    testbeds.insert(finding.key().testbed);
  }
  Json values = Json::object();
  for (const analysis::CaseFinding& finding : findings) {
    if (!finding.own) continue;
    const SeriesKey& key = finding.key();
    const std::string words = join_present(
        {key.suite, label_of(key.cell), key.metric, testbeds.size() > 1 ? key.testbed : ""}, ", ");
    const std::string name = uses[key.name] == 1 ? key.name : key.name + " [" + words + ']';
    const Comparison& figures = finding.figures;
    const Status status = after ? figures.status_after : figures.status_before;
    values[shortened(name)] = status == Status::Ok ? rounded(after ? figures.after : figures.before)
                                                   : Json(name_of(status));
  }
  return values;
}

Json torchbench_culprit(const Culprit& culprit, std::span<const analysis::CaseFinding> findings) {
  const Commit& commit = culprit.commits.front();
  Json pair{{"commit1", culprit.parent.sha},
            {"commit1_time", git_time(culprit.parent.time)},
            {"commit1_digest", torchbench_digest(findings, false)},
            {"commit2", commit.sha},
            {"commit2_time", git_time(commit.time)},
            {"commit2_digest", torchbench_digest(findings, true)},
            {"confidence", rounded(culprit.confidence)}};
  if (!culprit.named_by.empty()) {
    pair["confidence"] = nullptr;
    pair["named_by"] = culprit.named_by;
  }
  if (!culprit.repository.empty()) pair["repository"] = shortened(culprit.repository);
  return pair;
}

// Rounds to twelve digits, so that a change from 1.0 to 1.2 is 20 and not 19.999999999999996.
Json percent_json(std::optional<double> fraction) {
  return fraction ? or_null(parse_number(fmt::format("{:.12g}", 100 * *fraction))) : Json();
}

// A row as it stands in an issue, where room is short: without its reason, with fewer digits, and
// with strings of bounded length.
Json issue_row_json(const Comparison& figures) {
  Json json = row_json(figures);
  json.erase("reason");
  const auto compact = [](Json& value) {
    if (value.is_string()) value = shortened(value.get<std::string>());
    if (value.is_number_float()) value = rounded(value.get<double>());
  };
  for (Json& value : json) {
    compact(value);
    if (value.is_array()) std::ranges::for_each(value, compact);
  }
  return json;
}

Json finding_json(const analysis::CaseFinding& finding) {
  const Signal& signal = *finding.signal;
  Json json = issue_row_json(finding.figures);
  if (!signal.rerun) json["verdict"] = name_of(Verdict::Inconclusive);
  json["cause"] = name_of(signal.cause);
  json["commit"] = or_null(signal.commit);
  if (signal.remains) {
    json["remains_pct"] = rounded(change_for(signal.series.better, *signal.remains), 100);
  }
  if (finding.discounted) json["discounted"] = true;
  return json;
}

// Adds the keys that explain the case. A key with no content is left out.
void add_explanation(Json& json, const Case& c, const analysis::CaseReport& report,
                     std::size_t rows) {
  const auto add = [&](const char* key, Json entry) {
    if (json[key].size() < rows) json[key].push_back(std::move(entry));
  };
  if (!report.conditions.only_when.empty()) json["only_when"] = report.conditions.only_when;
  if (const analysis::MetricSummary& speed = report.trade_off.speed; speed.change) {
    json["geomean_pct"] = rounded(speed.change, 100);
  }
  for (const Comparison& row : first_of(report.also_moved, rows)) {
    add("also_moved", issue_row_json(row));
  }
  for (const UnmeasuredCell& one : c.explanation.unmeasured) {
    add("unmeasured",
        {{"suite", one.suite}, {"cell", one.cell}, {"reason", shortened(one.reason)}});
  }
  for (const FactChange& change : known_differences(c)) {
    add("differences", {{"name", shortened(change.name)},
                        {"old", shortened(change.before)},
                        {"new", shortened(change.after)}});
  }
  add_code_json(json, c.explanation.code, rows);
  if (c.explanation.reverted) json["reverts"] = c.explanation.reverted->commit.sha;
  if (c.waiver) json["waiver"] = {{"who", c.waiver->who}, {"reason", shortened(c.waiver->reason)}};
}

Json linked_case_json(const RelatedCase& other) {
  return {{"case", other.id}, {"issue", other.issue ? Json(other.issue->number) : Json()}};
}

// Adds the keys that connect the case to others. Another branch's instance reads `patch_id` and
// `fixed_by` (bot/cases/follow_up.h).
void add_case_links(Json& json, const Case& c, std::size_t rows) {
  if (blames_a_commit(c) && c.change && !c.change->patch.empty())
    json["patch_id"] = c.change->patch;
  if (c.fix && c.fix->commit) json["fixed_by"] = c.fix->commit->sha;
  if (c.duplicate_of) json["duplicate_of"] = linked_case_json(*c.duplicate_of);
  for (const Duplicate& duplicate : first_of(c.duplicates, rows)) {
    Json entry = linked_case_json(duplicate.source);
    entry["signals"] = Json::array();
    for (const Signal& signal : first_of(duplicate.regressions, rows)) {
      if (signal.rerun)
        entry["signals"].push_back(finding_json({.signal = &signal, .figures = *signal.rerun}));
    }
    json["duplicates"].push_back(std::move(entry));
  }
  if (const std::optional<OriginalIssue>& original = c.original) {
    json["original"] = {{"issue", original->number},
                        {"commit", original->commit},
                        {"same_diff", original->same_diff},
                        {"state", name_of(original->state)}};
  }
}

double run_timeout_minutes(const std::vector<analysis::CaseFinding>& findings,
                           const Config& config) {
  Duration timeout = Workload{}.timeout;
  for (const SuiteConfig& suite : config.suites) {
    if (!findings.empty() && suite.name == findings.front().key().suite) {
      timeout = suite.workloads.front().timeout;
    }
  }
  return timeout / 1min;
}

// TorchBench writes `threshold` and `timeout` as integers.
Json integer_if_whole(double value) {
  const double whole = std::round(value);
  return std::abs(value - whole) < 1e-9 ? Json(static_cast<std::int64_t>(whole)) : rounded(value);
}

std::string_view case_verdict(const Case& c) {
  if (is_layout_effect(c.explanation.code)) return "layout";
  if (c.explanation.awaits_layout_test) return "pending";
  if (is_layout_undecided(c)) return name_of(BisectVerdict::Inconclusive);
  if (c.culprit) return name_of(BisectVerdict::Found);
  if (c.bisection && c.bisection->verdict != BisectVerdict::Found)
    return name_of(c.bisection->verdict);
  if (c.dismissal) return name_of(*c.dismissal);
  return c.state < CaseState::Open ? "pending" : name_of(BisectVerdict::Inconclusive);
}

}  // namespace

Json row_json(const Comparison& row) {
  const SeriesKey& key = row.series.key;
  Json json = Json::object();
  json["name"] = key.name;
  json["metric"] = key.metric;
  if (!key.suite.empty()) json["suite"] = key.suite;
  if (!key.suite.empty() || !key.cell.empty()) json["cell"] = key.cell;
  if (!key.testbed.empty()) json["testbed"] = key.testbed;
  json["unit"] = row.series.unit;
  json["better"] = name_of(row.series.better);
  json["old"] = or_null(row.before);
  json["new"] = or_null(row.after);
  json["change_pct"] = percent_json(row.change);
  json["interval_pct"] =
      row.interval
          ? Json::array({percent_json(row.interval->low), percent_json(row.interval->high)})
          : Json();
  json["verdict"] = name_of(row.verdict);
  json["status"] = name_of(row.status_after);
  json["reason"] = row.reason;
  if (row.rounds > 0) json["rounds"] = row.rounds;
  return json;
}

namespace {

Json comparison_row_json(const Comparison& row, const analysis::Controls& controls) {
  Json json = row_json(row);
  if (controls.discounts.contains(row.series.key)) json["discounted"] = true;
  return json;
}

// Every key of a comparison but "rows".
Json comparison_totals_json(const ComparisonReport& report) {
  Json json{{"geomean_pct", percent_json(analysis::geomean_change(report.rows))},
            {"warnings", report.warnings}};
  if (const analysis::Condition only_when =
          analysis::worst_change_conditions(report.rows).only_when;
      !only_when.empty()) {
    json["only_when"] = only_when;
  }
  if (!report.versions.empty()) json["differences"] = fact_changes_json(report.versions);
  if (!report.profiles.empty()) json["profiles"] = profile_json(report.profiles);
  return json;
}

}  // namespace

Json comparison_as_json(const ComparisonReport& report) {
  Json json{{"rows", Json::array()}};
  for (const Comparison* row : analysis::worst_first(report.rows)) {
    json["rows"].push_back(comparison_row_json(*row, report.controls));
  }
  json.update(comparison_totals_json(report));
  return json;
}

// Each row is printed on a line of its own, so a large comparison is never one tree in memory.
std::string comparison_json(const ComparisonReport& report) {
  std::string rows;
  for (const Comparison* row : analysis::worst_first(report.rows)) {
    rows +=
        (rows.empty() ? "\n  " : ",\n  ") + dump_json(comparison_row_json(*row, report.controls));
  }
  const std::string totals = dump_json(comparison_totals_json(report));
  return fmt::format("{{\"rows\":[{}],\n {}\n", rows, std::string_view(totals).substr(1));
}

Json fact_changes_json(const std::vector<FactChange>& changes) {
  Json list = Json::array();
  for (const auto& [name, before, after] : changes) {
    list.push_back({{"name", name}, {"old", before}, {"new", after}});
  }
  return list;
}

std::string result_json(const Case& c, const analysis::CaseReport& report, const Config& config,
                        std::size_t rows) {
  std::vector<analysis::CaseFinding> findings = report.findings;
  // As in the issue's tables, another commit's signals are left to its own issue.
  if (std::ranges::any_of(findings, &analysis::CaseFinding::own)) {
    std::erase_if(findings, std::mem_fn(&analysis::CaseFinding::of_another_case));
  }
  const auto shown = first_of(findings, rows);
  const double threshold = findings.empty() ? config.threshold : findings.front().signal->threshold;
  Json json{{"schema", 1},
            {"verdict", case_verdict(c)},
            {"state", name_of(c.state)},
            {"start", c.base.revision.commit},
            {"end", c.affected.revision.commit}};
  if (!c.base.revision.version.empty()) json["start_version"] = c.base.revision.version;
  if (!c.affected.revision.version.empty()) json["end_version"] = c.affected.revision.version;
  if (c.id != 0 && !config.project.repo.empty()) json["branch"] = config.project.branch;
  json["threshold"] = integer_if_whole(100 * threshold);
  json["timeout"] = integer_if_whole(run_timeout_minutes(findings, config));
  json["result"] = Json::array();
  if (blames_a_commit(c)) {
    json["result"].push_back(torchbench_culprit(*c.culprit, shown));
  } else if (is_layout_effect(c.explanation.code)) {
    json["moved_by"] = c.culprit->commits.front().sha;
  } else if (c.culprit) {
    for (const Commit& commit : c.culprit->commits) {
      if (json["candidates"].size() < rows) json["candidates"].push_back(commit.sha);
    }
  }
  json["signals"] = Json::array();
  for (const analysis::CaseFinding& finding : shown)
    json["signals"].push_back(finding_json(finding));
  if (shown.size() < findings.size()) json["signals_left_out"] = findings.size() - shown.size();
  add_explanation(json, c, report, rows);
  add_case_links(json, c, rows);
  json["environment"] = Json{{"testbed", c.testbed}};
  for (const auto& [name, value] : c.fingerprint) {
    if (json["environment"].size() < rows) json["environment"][shortened(name)] = shortened(value);
  }
  // Backticks are escaped for programs that take the block to end at the next three. DEL is escaped
  // because it is the one control character that JSON leaves as it is. "@" is escaped so that the
  // text mentions nobody when it is pasted outside a code block.
  const std::string text = replace_all(redact(dump_json(json, 2)), "`", "\\u0060");
  return replace_all(replace_all(text, "\x7f", "\\u007f"), "@", "\\u0040");
}

Json case_summary_json(const Case& c, const Config& config) {
  Json culprits = Json::array();
  if (c.culprit) {
    for (const Commit& commit : c.culprit->commits) culprits.push_back(commit.sha);
  }
  return {{"number", c.id},
          {"state", name_of(c.state)},
          {"dismissed_as", c.dismissal ? Json(name_of(*c.dismissal)) : Json()},
          {"title", case_title(c, config)},
          {"reason", c.reason},
          {"raised_at", iso_time(c.raised_at)},
          {"testbed", c.testbed},
          {"base", c.base.revision.commit},
          {"affected", c.affected.revision.commit},
          {"culprit_commits", culprits},
          {"named_by", c.culprit ? or_null(c.culprit->named_by) : Json()},
          {"duplicate_of", c.duplicate_of ? Json(c.duplicate_of->id) : Json()},
          {"waiver", c.waiver ? Json{{"who", c.waiver->who},
                                     {"reason", c.waiver->reason},
                                     {"time", iso_time(c.waiver->time)}}
                              : Json()},
          {"filed", c.filed},
          {"issue", c.issue ? Json{{"number", c.issue->number}, {"url", c.issue->url}} : Json()}};
}

Json case_json(const Case& c, const Config& config) {
  const IssueText text = render_issue(c, config);
  Json json = case_summary_json(c, config);
  json["body"] = text.body;
  json["labels"] = text.labels;
  json["cc"] = text.cc;
  const analysis::CaseReport report = analysis::make_case_report(c, config);
  json["signals"] = Json::array();
  for (const analysis::CaseFinding& finding : report.findings)
    json["signals"].push_back(finding_json(finding));
  json["also_moved"] = Json::array();
  for (const Comparison& row : report.also_moved) json["also_moved"].push_back(issue_row_json(row));
  json["timeline"] = Json::array();
  for (const auto& [time, what] : c.timeline) {
    json["timeline"].push_back({{"time", iso_time(time)}, {"text", what}});
  }
  return json;
}

Json status_json(const store::StatusReport& status) {
  Json json{{"project", status.project},
            {"daemon_running", status.daemon_running},
            {"daemon_pid", status.daemon_running ? Json(status.daemon_pid) : Json()},
            {"troubles", Json::array()},
            {"last_poll", nullptr},
            {"cases", Json::object()},
            {"queue", Json::array()},
            {"backlog", Json::array()},
            {"unsent_messages", status.unsent},
            {"retries", Json::array()},
            {"nightlies", Json::array()}};
  for (const auto& [kind, time, text] : status.alerts) {
    json["troubles"].push_back(
        {{"kind", name_of(kind)}, {"time", iso_time(time)}, {"problem", text}});
  }
  if (status.poll) {
    json["last_poll"] = {{"time", iso_time(status.poll->time)},
                         {"tip", or_null(status.good_poll.value_or(store::StatusEntry()).text)},
                         {"problem", or_null(status.poll->text)}};
  }
  for (const auto& [state, count] : status.cases) {
    json["cases"][std::string(name_of(state))] = count;
  }
  for (const auto& [task, running] : status.queue) {
    json["queue"].push_back({{"task", task.id},
                             {"what", label_of(task.request)},
                             {"testbed", task.testbed},
                             {"running", running},
                             {"progress", task.progress}});
  }
  for (const auto& [testbed, waiting, skipped] : status.backlogs) {
    json["backlog"].push_back(
        {{"testbed", testbed}, {"waiting_tasks", waiting}, {"skipped_nightlies", skipped}});
  }
  for (const store::backlog::PendingRetry& retry : status.retries) {
    json["retries"].push_back({{"queue", retry.queue},
                               {"what", retry.what},
                               {"attempts", retry.attempts},
                               {"next_try", iso_time(retry.not_before)},
                               {"problem", retry.failure}});
  }
  for (const auto& [revision, night] : status.nights) {
    json["nightlies"].push_back({{"commit", or_null(revision.commit)},
                                 {"version", or_null(revision.version)},
                                 {"testbed", night.testbed},
                                 {"state", name_of(night.state)},
                                 {"time", iso_time(night.updated_at)},
                                 {"problem", or_null(night.problem)}});
  }
  return json;
}

}  // namespace perfsheriff::report
