#pragma once

#include "bot/config/config.h"
#include "bot/domain/questions.h"

namespace perfsheriff {

// Reads what the commit's message says that it reverts, and believes it only of an ancestor.
RevertedQuestion::Answer find_reverted(const Config& config, const RevertedQuestion& question);

// Likewise. What the mirrors cannot tell is left empty.
ChangeFacts describe_commit(const Config& config, const ChangeQuestion& question);

}  // namespace perfsheriff
