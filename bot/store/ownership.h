// A store belongs to one configuration, and holds the history of one project's branch. Another
// branch's nightlies would pass for a force-push, and close issues whose regressions stand.
#pragma once

#include "bot/config/config.h"
#include "bot/store/store.h"

namespace perfsheriff {

// Throws bad input if the store is that of another configuration file beside this one. A store
// that has no owner yet gets this one.
void require_own_store(Store& store, const Config& config);

// Whether `project.name` or `project.branch` is not what the store's history was measured under.
// Only the next poll can tell a renaming from another branch.
bool is_renamed(Store& store, const Config& config);
void accept_renaming(Store& store, const Config& config);
// Why the store cannot go on under the new name.
std::string renaming_refusal(Store& store, const Config& config);

}  // namespace perfsheriff
