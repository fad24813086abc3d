// Finds the commits of the companions that are pinned by a file.
//
// Such a companion is treated like a submodule. Its commit follows from the commit that holds the
// file, so tasks never list it, and it is added only when a job is submitted. Nightlies, pull
// requests and reverts therefore get the right commit without knowing about pins.
//
// These functions block while they fetch.
#pragma once

#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/lookup.h"
#include "bot/sources/git/submodules.h"
#include "core/git/history.h"

namespace perfsheriff {

// Fetches the companions that the build's pin files name, and their submodules. Adds them to the
// revision, unless it overrides them. The project's commit and its submodules must have been
// fetched. Throws bad input if a file is missing, or names no commit.
void add_pinned_companions(const Config& config, Build& build, SubmoduleFetcher& submodules);

// The revision's companions, with those that its pin files name. Throws as above.
std::vector<Pin> companions_with_pinned(const Config& config, const Revision& revision);

struct MovedPins {
  std::vector<PinChange> moves;
  std::size_t files_without_other_changes = 0;
};

// The pins whose files lie directly in `part`, and name different commits at its two commits.
MovedPins find_moved_pins(const Config& config, const History& history, const BuildPart& part,
                          const std::string& before, const std::string& after);

}  // namespace perfsheriff
