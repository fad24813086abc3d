// The `pull_checks` table, with a row for each check of a pull request's head or a merge group.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "bot/model/pull_check.h"
#include "bot/store/store.h"

namespace perfsheriff::store::pull_checks {

// Sets the check's id.
void add(Store& store, PullCheck& check);
void save(Store& store, const PullCheck& check);
void set_comment(Store& store, Id id, std::int64_t comment);

PullCheck get(Store& store, Id id);
// Oldest first.
std::vector<PullCheck> active(Store& store);
// The pull request's checks, without those of its merge groups. Newest first.
std::vector<PullCheck> of_pull_request(Store& store, std::int64_t pull_request);
// The pull request's latest check with the scope Whole.
std::optional<PullCheck> latest(Store& store, std::int64_t pull_request);
// The latest check of this commit with this scope.
std::optional<PullCheck> of_commit(Store& store, std::string_view head, PullCheck::Scope scope);

// Deletes the ended checks that started before `time`. Each pull request keeps its latest whole
// check, without the text of its comparison, or its head would be measured again.
void prune(Store& store, Time time);

}  // namespace perfsheriff::store::pull_checks
