// What differs on a testbed between a case's two nights.
#pragma once

#include <string>
#include <vector>

#include "bot/domain/case.h"
#include "bot/store/store.h"

namespace perfsheriff {

struct MachineDifference {
  std::vector<FactChange> changes;  // Facts first, then the canaries that moved.
  std::string summary;              // In words. It says so too if nothing is known to differ.
};

MachineDifference machine_difference(Store& store, const Case& c);

}  // namespace perfsheriff
