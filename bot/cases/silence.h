#pragma once

#include "bot/tasks/step.h"

namespace perfsheriff {

// Silence is a fault too. No new nightly, or none measured, for `nightly.stale_after` opens one
// issue, which closes itself. Time counts from what the bot saw, never from a commit's date.
void watch_for_silence(const Step& step);

// For a poll that worked. A git branch that nobody commits to is healthy, unless `stale_after` is
// set: as long as its tip has been measured, no silence is counted.
void note_quiet_branch(const Step& step);

}  // namespace perfsheriff
