#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bot/config/config.h"
#include "bot/domain/case.h"

namespace perfsheriff {

// Whether it is "@LOGIN" or "@ORG/TEAM" and nothing else. A bot's "@NAME[bot]" is not.
bool is_mentionable(std::string_view mention);

// Who hears of a case, each once. Where no single commit is blamed, that is only `report.cc`
// and those whom maintainers have added.
std::vector<std::string> cc_of(const Case& c, const Config& config);

// `report.labels`, and those that rules give the case's series.
std::vector<std::string> labels_of(const Case& c, const Config& config);

}  // namespace perfsheriff
