#include "bot/cases/naming.h"

#include <fmt/core.h>

#include "bot/domain/identity.h"
#include "bot/store/case_search.h"
#include "core/base/hash.h"

namespace perfsheriff {

void name_after_culprit(Store& store, Case& c) {
  if (c.filed || c.signals.empty()) return;
  const std::string key =
      short_hash(c.culprit ? "culprit " + c.culprit->commits.back().sha
                           : fmt::format("{} {} since {}", c.testbed, name_of(c.signals[0].kind),
                                         identity_of(c.base.revision)));
  // An earlier case of that name keeps its issue to itself.
  if (!cases::key_is_taken(store, key)) c.key = key;
}

}  // namespace perfsheriff
