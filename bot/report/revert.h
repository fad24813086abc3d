// When the culprit is a revert, the news is the change that it undid. All of it is Markdown, and
// empty for any other culprit.
#pragma once

#include <cstddef>
#include <string>

#include "bot/report/explained.h"

namespace perfsheriff {

// "It reverts 1a2b3c4, `Upgrade oneDNN`, by @ann. That change made `dcgan` 7.4% slower."
std::string revert_summary(const Case& c, const Explained& explained, const Config& config);

// What the reverted change cost and gained.
std::string revert_table(const Case& c, const Explained& explained, const Config& config,
                         std::size_t rows);

}  // namespace perfsheriff
