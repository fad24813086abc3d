// The command with which a reader sees an issue's change for themselves. It is pasted into a fresh
// clone, so it brings its own configuration: that of one cell of one suite, on the reader's
// machine.
#pragma once

#include <string>

#include "bot/config/config.h"
#include "bot/report/findings.h"

namespace perfsheriff {

// In Markdown, with what else the reader must supply. Empty if the configuration no longer has the
// finding's suite. It may ask git where the configuration's folder can be cloned from.
std::string how_to_reproduce(const Case& c, const Finding& finding, const Config& config);

}  // namespace perfsheriff
