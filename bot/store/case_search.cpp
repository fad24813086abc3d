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

bool key_is_taken(Store& store, std::string_view key) {
  return store
      .one("SELECT 1 FROM case_briefs WHERE json_extract(content, '$.key') = ? LIMIT 1", {key},
           &Row::flag)
      .has_value();
}

}  // namespace perfsheriff::cases
