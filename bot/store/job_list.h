// Jobs as people look them up, without their content.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bot/domain/owner.h"
#include "bot/store/jobs.h"

namespace perfsheriff::jobs {

struct Listed {
  Id id = 0;
  std::string name;  // Job::id, which names its folder.
  Id task = 0;
  std::string task_kind;
  Owner owner;
  std::string testbed;
  State state = State::Queued;
  int attempts = 0;
  std::optional<Time> started_at;
  std::string failure;  // Of its last try.
};

// All that are set must hold.
struct Selection {
  std::optional<Id> id;
  std::optional<State> state;
  std::optional<Owner> owner;
};

// Newest first.
std::vector<Listed> list(Store& store, const Selection& selection, std::size_t count,
                         std::size_t skip = 0);
std::size_t count(Store& store, const Selection& selection);

}  // namespace perfsheriff::jobs
