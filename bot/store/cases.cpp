#include "bot/store/cases.h"

#include <algorithm>

#include "bot/store/briefs.h"
#include "bot/store/case_rows.h"
#include "core/base/codec.h"
#include "core/base/digits.h"
#include "core/base/error.h"

namespace perfsheriff::cases {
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
  briefs::save(store, c);
}

void save(Store& store, const Case& c) {
  store.write("UPDATE cases SET state = ?, content = ? WHERE id = ?", {c.state, encode(c), c.id});
  case_rows::save(store, c.id, c.whole_suite);
  briefs::save(store, c);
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

Case named(Store& store, std::string_view name) {
  const bool by_issue = name.starts_with('#');
  const auto number = parse_integer<std::int64_t>(name.substr(by_issue ? 1 : 0));
  if (!number) {
    throw bad_input("'{}' is not a case. Give its number, or # and its issue's number", name);
  }
  // If `github.repo` has changed, the number may have been given twice. The newer case is meant.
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

}  // namespace perfsheriff::cases
