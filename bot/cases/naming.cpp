#include "bot/cases/naming.h"

#include <fmt/core.h>

#include "bot/store/case_search.h"
#include "core/base/hash.h"

namespace perfsheriff {

void name_after_culprit(Store& store, Case& c) {
  if (c.filed || !c.culprit) return;
  const std::string key =
      short_hash(fmt::format("{} culprit {}", c.testbed, c.culprit->commits.back().sha));
  // An earlier case of the same commit, which is closed by now, keeps its issue to itself.
  if (!cases::key_is_taken(store, key)) c.key = key;
}

}  // namespace perfsheriff
