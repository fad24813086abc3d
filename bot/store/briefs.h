// A case can hold megabytes of evidence, and a list of cases must not read it all. So each also has
// a brief, and a row for each of its series, which are written with it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "bot/domain/case.h"
#include "bot/store/store.h"

namespace perfsheriff {

struct Brief {
  // Without its evidence, its timeline and all but the largest signal of each sort. That is enough
  // for a title.
  Case c;
  std::size_t signals = 0;  // Of the whole case.
};

// What has become of a testbed's cases.
struct Record {
  std::size_t suspicions = 0;
  std::size_t undecided = 0;
  std::size_t confirmed = 0;
  std::size_t dismissed = 0;
  std::size_t overruled = 0;         // A person called it noise.
  std::vector<Duration> to_culprit;  // From seeing the affected build to naming the commit.
};

namespace briefs {

void save(Store& store, const Case& c);

// Newest first. With no states, in any.
std::vector<Brief> latest(Store& store, const std::vector<CaseState>& states, std::size_t count,
                          std::size_t skip = 0);
std::size_t count(Store& store, const std::vector<CaseState>& states);
// The latest cases that have a signal of this series, each with what caused that signal.
std::vector<std::pair<Brief, Cause>> of_series(Store& store, Id series, std::size_t count);
Record record_of(Store& store, std::string_view testbed);

}  // namespace briefs
}  // namespace perfsheriff
