#pragma once

#include "bot/config/config.h"
#include "bot/domain/questions.h"

namespace perfsheriff {

// Finds the commit that a commit's message claims to revert. The claim counts only if that commit
// is an ancestor.
RevertedQuestion::Answer find_reverted(const Config& config, const RevertedQuestion& question);

// Answers a ChangeQuestion: what a commit reverts, its paths and its patch. Facts that the mirrors
// lack are left empty.
ChangeFacts describe_commit(const Config& config, const ChangeQuestion& question);

}  // namespace perfsheriff
