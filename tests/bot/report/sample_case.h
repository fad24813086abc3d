#pragma once

#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/case.h"

namespace perfsheriff {

// Watches acme/widgets, with "@sheriffs/team" on cc and the label "performance".
Config sample_config();

// A change from 45.1 ms that interleaved runs have confirmed, and put down to the sample's culprit.
Signal sample_signal(const std::string& name, double change, const Cell& cell = {});

// An open case that blames one commit, by "@ann", for one signal.
Case sample_case();

// The lines of an issue or a comment that show before any section is opened, without empty ones.
std::vector<std::string> visible_lines(const std::string& body);

}  // namespace perfsheriff
