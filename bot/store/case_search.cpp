#include "bot/store/case_search.h"

#include "bot/store/cases.h"

namespace perfsheriff::cases {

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

std::set<Id> series_in_question(Store& store, Id case_id) {
  const std::vector<Id> found = store.all(
      "SELECT series FROM case_series"
      " WHERE case_id = ? AND cause IN ('pending', 'commit', 'unexplained')",
      {case_id}, &Row::integer);
  return {found.begin(), found.end()};
}

}  // namespace perfsheriff::cases
