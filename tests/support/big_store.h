// A long history of many series, made in seconds: steady levels with 1% of noise.
#pragma once

#include <string>
#include <vector>

#include "bot/model/task.h"
#include "bot/store/store.h"

namespace perfsheriff {

struct BigHistory {
  int series = 2'000;
  int nights = 500;
  std::string testbed = "local";
  std::string suite = "ops";
  std::vector<std::string> commits;  // One for each night. Empty: made up.

  // Series are numbered from 0 and nights from 1. A night's number is its nightly's position.
  Revision revision(int night) const;
  Reading reading(int number, int night) const;

  // Fills an empty store. The last night is the day before `now`.
  void write_to(store::Store& store, Time now) const;
};

}  // namespace perfsheriff
