#pragma once

#include <string>

#include "bot/config/config.h"
#include "bot/model/case.h"

namespace perfsheriff {

// Watches acme/widgets, with "@sheriffs/team" on cc and the label "performance".
Config sample_config();

// A change from 45.1 ms that interleaved runs have confirmed, and put down to the sample's culprit.
Signal sample_signal(const std::string& name, double change, const Cell& cell = {});

// An open case that blames one commit, by "@ann", for one signal.
Case sample_case();

}  // namespace perfsheriff
