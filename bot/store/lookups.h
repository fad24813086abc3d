#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/domain/lookup.h"
#include "bot/store/store.h"

namespace perfsheriff::lookups {

// How long a lookup is retried: for some seconds, or for some hours.
enum class Patience { Brief, Long };

struct Waiting {
  Id id = 0;
  std::string kind;
  Patience patience = Patience::Brief;
};

void add(Store& store, const Lookup& lookup, Patience patience);
std::optional<Lookup> find(Store& store, Id id);
std::vector<Lookup> owned_by(Store& store, Owner owner);
// Oldest first; if `task` is set, only that task's.
std::vector<Waiting> due(Store& store, Time now, std::optional<Id> task = {});
void postpone(Store& store, Id id, const Retry& retry);
// Stores its answer or its failure, and tells its owner through the inbox.
void settle(Store& store, const Lookup& lookup);
void remove(Store& store, Id id);
void remove_owned_by(Store& store, Owner owner);

}  // namespace perfsheriff::lookups
