#include "bot/store/cases.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/numbers.h"

namespace perfsheriff::store {

namespace cases {
namespace {

const char* const kSelect =
    "SELECT content, id, issue_number, issue_url, issue_repo, issue_closed FROM cases ";

auto reader(Store& store) {
  return [&store](Row& row) {
    Case c = decode<Case>(row.text());
    c.id = row.integer();
    if (const auto number = row.maybe(&Row::integer)) {
      c.issue = IssueRef{*number, row.text(), row.text(), row.flag()};
    }
    c.whole_suite = case_rows::of(store, c.id);
    return c;
  };
}

}  // namespace

void add(Store& store, Case& c) {
  c.id = store.insert("INSERT INTO cases (state, content) VALUES (?, ?)", {c.state, encode(c)});
  case_rows::save(store, c.id, c.whole_suite);
  case_summaries::save(store, c);
}

void save(Store& store, const Case& c) {
  store.write("UPDATE cases SET state = ?, content = ? WHERE id = ?", {c.state, encode(c), c.id});
  case_rows::save(store, c.id, c.whole_suite);
  case_summaries::save(store, c);
}

void set_issue(Store& store, Id id, const IssueRef& issue) {
  store.write(
      "UPDATE cases SET issue_number = ?, issue_url = ?, issue_repo = ?, issue_closed = ? WHERE id "
      "= ?",
      {issue.number, issue.url, issue.repo, issue.closed, id});
}

std::optional<Case> find(Store& store, Id id) {
  return store.one(std::string(kSelect) + "WHERE id = ?", {id}, reader(store));
}

std::optional<Case> find_by_issue(Store& store, std::string_view repo, std::int64_t number) {
  return store.one(std::string(kSelect) + "WHERE issue_number = ? AND issue_repo = ? LIMIT 1",
                   {number, repo}, reader(store));
}

Case get(Store& store, Id id) {
  auto found = find(store, id);
  if (!found) throw give_up("the store has no case {}", id);
  return *std::move(found);
}

Case get_by_name(Store& store, std::string_view name) {
  const bool by_issue = name.starts_with('#');
  const auto number = parse_integer<std::int64_t>(name.substr(by_issue ? 1 : 0));
  if (!number) {
    throw bad_input("'{}' is not a case. Give its number, or # and its issue's number", name);
  }
  // If `github.repo` has changed, two cases may have the same issue number. Take the newer.
  auto found =
      by_issue ? store.one(std::string(kSelect) + "WHERE issue_number = ? ORDER BY id DESC LIMIT 1",
                           {*number}, reader(store))
               : find(store, *number);
  if (!found) throw bad_input("there is no case {}. `perfsheriff cases` lists them", name);
  return *std::move(found);
}

std::vector<Case> all(Store& store) {
  return store.all(std::string(kSelect) + "ORDER BY id", {}, reader(store));
}

std::vector<Case> in_states(Store& store, std::initializer_list<CaseState> states) {
  std::vector<Case> found;
  for (const CaseState state : states) {
    store.each(std::string(kSelect) + "WHERE state = ?", {state},
               [&](Row& row) { found.push_back(reader(store)(row)); });
  }
  std::ranges::sort(found, {}, &Case::id);
  return found;
}

std::size_t count_in(Store& store, CaseState state) {
  const auto count = store.one("SELECT count(*) FROM cases WHERE state = ?", {state}, &Row::count);
  return static_cast<std::size_t>(count.value_or(0));
}

std::vector<Case> lasting_stalls(Store& store) {
  return store.all(
      "SELECT id FROM case_briefs JOIN cases USING (id)"
      " WHERE signals = 0 AND state IN ('open', 'accepted', 'noise')"
      " AND json_extract(case_briefs.content, '$.stall') IS NOT NULL ORDER BY id",
      {}, [&](Row& row) { return get(store, row.integer()); });
}

std::vector<Id> claimed(Store& store) {
  return store.all(
      "SELECT id FROM cases JOIN case_briefs USING (id) WHERE state = 'open'"
      " AND json_extract(case_briefs.content, '$.claim.stage') != 'refuted' ORDER BY id",
      {}, &Row::integer);
}

std::vector<RelatedCase> of_same_night(Store& store, const Case& c) {
  if (c.stall) return {};
  return store.all(
      "SELECT id, issue_number, issue_url, issue_repo FROM case_briefs CROSS JOIN cases USING (id)"
      " WHERE json_extract(case_briefs.content, '$.affected.id') = ? AND id != ? AND signals > 0"
      " AND json_extract(case_briefs.content, '$.filed') AND state != 'dismissed' ORDER BY id",
      {c.affected.id, c.id}, [](Row& row) {
        RelatedCase other{.id = row.integer()};
        if (const auto number = row.maybe(&Row::integer)) {
          other.issue = IssueRef{*number, row.text(), row.text()};
        }
        return other;
      });
}

bool key_is_taken(Store& store, std::string_view key) { return with_key(store, key).has_value(); }

std::optional<Id> with_key(Store& store, std::string_view key) {
  return store.one("SELECT id FROM case_briefs WHERE json_extract(content, '$.key') = ? LIMIT 1",
                   {key}, &Row::integer);
}

bool has_issue(Store& store, std::string_view repo, std::int64_t number) {
  return store
      .one("SELECT 1 FROM cases WHERE issue_number = ? AND issue_repo = ? LIMIT 1", {number, repo},
           &Row::flag)
      .has_value();
}

std::set<Id> suspected_series(Store& store, Id case_id) {
  const std::vector<Id> found = store.all(
      "SELECT series FROM case_series"
      " WHERE case_id = ? AND cause IN ('pending', 'commit', 'unexplained')",
      {case_id}, &Row::integer);
  return {found.begin(), found.end()};
}

}  // namespace cases

namespace case_summaries {
namespace {

constexpr const char* kColumns = "case_briefs.content, id, signals, issue_number, issue_url";

CaseSummary read(Row& row) {
  CaseSummary summary{decode<Case>(row.text())};
  summary.c.id = row.integer();
  summary.signals = static_cast<std::size_t>(row.integer());
  if (const auto number = row.maybe(&Row::integer)) summary.c.issue = IssueRef{*number, row.text()};
  return summary;
}

std::string is_in(const std::vector<CaseState>& states) {
  std::string list;
  for (const CaseState state : states) list += fmt::format(", '{}'", name_of(state));
  return list.empty() ? "TRUE" : fmt::format("state IN ({})", list.substr(2));
}

double log_size(const Signal& signal) {
  std::optional<double> change = signal.rerun ? signal.rerun->change : std::nullopt;
  if (!signal.rerun && signal.before > 0 && signal.after)
    change = *signal.after / *signal.before - 1;
  return change_size(change);
}

std::vector<Signal> largest_of_each_group(const Case& c) {
  std::map<std::tuple<bool, SignalCause, bool, SignalKind, std::string>, std::size_t> largest;
  for (std::size_t at = 0; at < c.signals.size(); ++at) {
    const Signal& one = c.signals[at];
    const std::tuple group(is_own(c, one), one.cause, one.worse, one.kind, one.series.unit);
    std::size_t& kept = largest.try_emplace(group, at).first->second;
    if (log_size(one) > log_size(c.signals[kept])) kept = at;
  }
  std::map<std::size_t, Signal> in_order;
  for (const auto& [group, at] : largest) in_order.emplace(at, c.signals[at]);
  std::vector<Signal> signals;
  signals.reserve(in_order.size());
  for (auto& [at, signal] : in_order) signals.push_back(std::move(signal));
  return signals;
}

// What a title says of the bisection: its verdict, and the versions that the case lies between.
Bisection outline_of(const Bisection& whole) {
  Bisection outline{.verdict = whole.verdict};
  if (!whole.version_steps.empty()) {
    const VersionStep& own = whole.version_steps.front();
    outline.version_steps.push_back({.before = own.before, .after = own.after});
  }
  return outline;
}

Case summarise(Case c) {
  c.signals = largest_of_each_group(c);
  if (c.bisection) c.bisection = outline_of(*c.bisection);
  std::optional<Reverted> reverted;
  if (c.explanation.reverted) reverted = Reverted{.commit = c.explanation.reverted->commit};
  c.explanation = {.code = {.layout = c.explanation.code.layout},
                   .awaits_layout_test = c.explanation.awaits_layout_test,
                   .reverted = std::move(reverted)};
  c.fingerprint.clear();
  c.timeline.clear();
  if (c.culprit) c.culprit->effects.clear();
  if (c.change) c.change->paths.clear();
  c.revert_tests.clear();
  for (Duplicate& duplicate : c.duplicates) duplicate.regressions.clear();
  c.check.reset();
  if (c.waiver) c.waiver->sizes.clear();
  return c;
}

}  // namespace

void save(Store& store, const Case& c) {
  std::optional<Duration> to_culprit;
  if (blames_a_commit(c) && !c.timeline.empty()) {
    to_culprit = c.timeline.back().time - c.affected.seen_at;
  }
  store.write(
      "INSERT INTO case_briefs VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE"
      " SET testbed = ?2, signals = ?3, to_culprit = ifnull(to_culprit, ?4), content = ?5",
      {c.id, c.testbed, c.signals.size(), to_culprit, encode(summarise(c))});
  store.write("DELETE FROM case_series WHERE case_id = ?", {c.id});
  for (const Signal& signal : c.signals) {
    const SeriesKey& key = signal.series.key;
    store.write(
        "INSERT OR IGNORE INTO case_series SELECT ?, id, ? FROM series"
        " WHERE testbed = ? AND suite = ? AND cell = ? AND name = ? AND metric = ?",
        {c.id, signal.cause, key.testbed, key.suite, encode(key.cell), key.name, key.metric});
  }
}

std::vector<CaseSummary> latest(Store& store, const std::vector<CaseState>& states,
                                std::size_t count, std::size_t skip) {
  return store.all(fmt::format("SELECT {} FROM cases JOIN case_briefs USING (id) WHERE id IN ("
                               " SELECT id FROM cases WHERE {} ORDER BY id DESC LIMIT ? OFFSET ?)"
                               " ORDER BY id DESC",
                               kColumns, is_in(states)),
                   {count, skip}, read);
}

std::size_t count(Store& store, const std::vector<CaseState>& states) {
  const auto found =
      store.one("SELECT count(*) FROM cases WHERE " + is_in(states), {}, &Row::count);
  return static_cast<std::size_t>(found.value());
}

std::vector<std::pair<CaseSummary, SignalCause>> of_series(Store& store, Id series,
                                                           std::size_t count) {
  return store.all(fmt::format("SELECT cause, {} FROM case_series JOIN cases ON cases.id = case_id"
                               " JOIN case_briefs USING (id) WHERE series = ?"
                               " ORDER BY case_id DESC LIMIT ?",
                               kColumns),
                   {series, count}, [](Row& row) {
                     const auto cause = row.named<SignalCause>();
                     return std::pair(read(row), cause);
                   });
}

CaseCounts counts_on(Store& store, std::string_view testbed) {
  CaseCounts counts;
  // A case that joined another is counted as that one. A case without signals is about a stall.
  store.each(
      "SELECT state, to_culprit FROM case_briefs JOIN cases USING (id) WHERE testbed = ?"
      " AND signals > 0 AND json_extract(case_briefs.content, '$.dismissal') IS NOT 'joined'",
      {testbed}, [&](Row& row) {
        const auto state = row.named<CaseState>();
        ++counts.suspicions;
        ++(state <= CaseState::Confirming  ? counts.undecided
           : state == CaseState::Dismissed ? counts.dismissed
           : state == CaseState::Noise     ? counts.overruled
                                           : counts.confirmed);
        if (const auto took = row.maybe(&Row::real)) counts.to_culprit.emplace_back(*took);
      });
  return counts;
}

}  // namespace case_summaries

namespace case_rows {
namespace {

// The binding stops compiling when Comparison gains a member, which then needs a column.
auto fields_of(const Comparison& row) {
  const auto& [series, verdict, reason, status_before, status_after, before, after, change,
               interval, exact, rounds] = row;
  const auto ends =
      interval ? std::optional(std::pair(interval->low, interval->high)) : std::nullopt;
  return std::tuple_cat(std::tie(series, verdict, reason, status_before, status_after, before,
                                 after, change, exact, rounds),
                        std::make_tuple(ends));
}

void add(Store& store, Id case_id, std::size_t place, const Comparison& row) {
  const auto& [key, unit, better, selector] = row.series;
  const auto& [testbed, suite, cell, name, metric, aliases] = key;
  const auto end = [&](double Interval::* which) {
    return row.interval ? Parameter(*row.interval.*which) : Parameter();
  };
  // clang-format off
  store.write(
      "INSERT INTO case_rows"
      " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {case_id, place, testbed, suite, encode(cell), name, metric,
       unit, better, selector, row.verdict, row.reason, row.status_before, row.status_after,
       row.before, row.after, row.change, row.exact, row.rounds,
       end(&Interval::low), end(&Interval::high)});
  // clang-format on
}

}  // namespace

std::vector<Comparison> of(Store& store, Id case_id) {
  std::map<std::string, Cell> cells;  // A cache: cells are few, and slow to decode.
  const auto cell_of = [&](const std::string& text) {
    const auto [found, is_new] = cells.try_emplace(text);
    if (is_new) found->second = decode<Cell>(text);
    return found->second;
  };
  const auto read = [&](Row& row) {
    Comparison one{
        .series = {.key = {row.text(), row.text(), cell_of(row.text()), row.text(), row.text()},
                   .unit = row.text(),
                   .better = row.named<Better>(),
                   .selector = row.text()},
        .verdict = row.named<Verdict>(),
        .reason = row.text(),
        .status_before = row.named<Status>(),
        .status_after = row.named<Status>(),
        .before = row.maybe(&Row::real),
        .after = row.maybe(&Row::real),
        .change = row.maybe(&Row::real),
        .exact = row.flag(),
        .rounds = row.count()};
    if (const auto low = row.maybe(&Row::real)) one.interval = Interval{*low, row.real()};
    return one;
  };
  return store.all(
      "SELECT testbed, suite, cell, name, metric, unit, better, selector, verdict, reason,"
      " status_before, status_after, before, after, change, exact, rounds, low, high"
      " FROM case_rows WHERE case_id = ? ORDER BY place",
      {case_id}, read);
}

void save(Store& store, Id case_id, const std::vector<Comparison>& rows) {
  if (std::ranges::equal(of(store, case_id), rows, {}, fields_of, fields_of)) return;
  store.write("DELETE FROM case_rows WHERE case_id = ?", {case_id});
  for (std::size_t place = 0; place < rows.size(); ++place) add(store, case_id, place, rows[place]);
}

}  // namespace case_rows

namespace waivers {

void set(Store& store, std::int64_t pull_request, const Waiver& waiver) {
  store.write("INSERT OR REPLACE INTO waivers VALUES (?, ?)", {pull_request, encode(waiver)});
}

std::optional<Waiver> find(Store& store, std::int64_t pull_request) {
  return store.one("SELECT content FROM waivers WHERE pull_request = ?", {pull_request},
                   [](Row& row) { return decode<Waiver>(row.text()); });
}

}  // namespace waivers

namespace reminders {

void add(Store& store, Id case_id, Time since) {
  store.write("INSERT OR IGNORE INTO reminders VALUES (?, ?)", {case_id, since});
}

void restart(Store& store, Id case_id, Time since) {
  store.write("UPDATE reminders SET since = ? WHERE case_id = ?", {since, case_id});
}

std::vector<Id> waiting_since(Store& store, Time time) {
  return store.all(
      "SELECT case_id FROM reminders CROSS JOIN cases ON cases.id = case_id"
      " WHERE since <= ? AND state NOT IN ('bisecting', 'explaining') ORDER BY case_id",
      {time}, &Row::integer);
}

void remove(Store& store, Id case_id) {
  store.write("DELETE FROM reminders WHERE case_id = ?", {case_id});
}

}  // namespace reminders

}  // namespace perfsheriff::store
