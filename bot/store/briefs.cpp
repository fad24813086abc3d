#include "bot/store/briefs.h"

#include <cmath>
#include <limits>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "core/base/codec.h"

namespace perfsheriff::briefs {
namespace {

constexpr const char* kColumns = "case_briefs.content, id, signals, issue_number, issue_url";

Brief read(Row& row) {
  Brief brief{decode<Case>(row.text())};
  brief.c.id = row.integer();
  brief.signals = static_cast<std::size_t>(row.integer());
  if (const auto number = row.maybe(&Row::integer)) brief.c.issue = IssueRef{*number, row.text()};
  return brief;
}

std::string is_in(const std::vector<CaseState>& states) {
  std::string list;
  for (const CaseState state : states) list += fmt::format(", '{}'", name_of(state));
  return list.empty() ? "TRUE" : fmt::format("state IN ({})", list.substr(2));
}

double size_of(const Signal& signal) {
  std::optional<double> change = signal.rerun ? signal.rerun->change : std::nullopt;
  if (!signal.rerun && signal.before > 0 && signal.after)
    change = *signal.after / *signal.before - 1;
  return change > -1 ? std::abs(std::log1p(*change)) : std::numeric_limits<double>::infinity();
}

std::vector<Signal> largest_of_each_sort(const Case& c) {
  std::map<std::tuple<bool, Cause, bool, SignalKind, std::string>, std::size_t> largest;
  for (std::size_t at = 0; at < c.signals.size(); ++at) {
    const Signal& one = c.signals[at];
    const std::tuple sort(is_own(c, one), one.cause, one.worse, one.kind, one.series.unit);
    std::size_t& kept = largest.try_emplace(sort, at).first->second;
    if (size_of(one) > size_of(c.signals[kept])) kept = at;
  }
  std::map<std::size_t, Signal> in_order;
  for (const auto& [sort, at] : largest) in_order.emplace(at, c.signals[at]);
  std::vector<Signal> signals;
  signals.reserve(in_order.size());
  for (auto& [at, signal] : in_order) signals.push_back(std::move(signal));
  return signals;
}

Case brief_of(Case c) {
  c.signals = largest_of_each_sort(c);
  c.bisection.reset();
  c.explanation = {};
  c.fingerprint.clear();
  c.timeline.clear();
  if (c.culprit) c.culprit->effects.clear();
  if (c.change) c.change->paths.clear();
  c.revert_tests.clear();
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
      {c.id, c.testbed, c.signals.size(), to_culprit, encode(brief_of(c))});
  store.write("DELETE FROM case_series WHERE case_id = ?", {c.id});
  for (const Signal& signal : c.signals) {
    const SeriesKey& key = signal.series.key;
    store.write(
        "INSERT OR IGNORE INTO case_series SELECT ?, id, ? FROM series"
        " WHERE testbed = ? AND suite = ? AND cell = ? AND name = ? AND metric = ?",
        {c.id, signal.cause, key.testbed, key.suite, encode(key.cell), key.name, key.metric});
  }
}

std::vector<Brief> latest(Store& store, const std::vector<CaseState>& states, std::size_t count,
                          std::size_t skip) {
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

std::vector<std::pair<Brief, Cause>> of_series(Store& store, Id series, std::size_t count) {
  return store.all(fmt::format("SELECT cause, {} FROM case_series JOIN cases ON cases.id = case_id"
                               " JOIN case_briefs USING (id) WHERE series = ?"
                               " ORDER BY case_id DESC LIMIT ?",
                               kColumns),
                   {series, count}, [](Row& row) {
                     const auto cause = row.named<Cause>();
                     return std::pair(read(row), cause);
                   });
}

Record record_of(Store& store, std::string_view testbed) {
  Record record;
  // A case that joined another is counted there, and one with no signals is about a stall.
  store.each(
      "SELECT state, to_culprit FROM case_briefs JOIN cases USING (id) WHERE testbed = ?"
      " AND signals > 0 AND json_extract(case_briefs.content, '$.dismissal') IS NOT 'joined'",
      {testbed}, [&](Row& row) {
        const auto state = row.named<CaseState>();
        ++record.suspicions;
        ++(state <= CaseState::Confirming  ? record.undecided
           : state == CaseState::Dismissed ? record.dismissed
           : state == CaseState::Noise     ? record.overruled
                                           : record.confirmed);
        if (const auto took = row.maybe(&Row::real)) record.to_culprit.emplace_back(*took);
      });
  return record;
}

}  // namespace perfsheriff::briefs
