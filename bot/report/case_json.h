// A case for programs: `cases --json`, `show --json` and the API.
#pragma once

#include <string>

#include "bot/config/config.h"
#include "bot/domain/case.h"
#include "core/base/json.h"

namespace perfsheriff {

// The title of its issue, in Markdown. A brief is enough for it, and for the summary.
std::string case_title(const Case& c, const Config& config);
Json case_summary_json(const Case& c, const Config& config);
// The summary with the text, every signal and the timeline.
Json case_json(const Case& c, const Config& config);

}  // namespace perfsheriff
