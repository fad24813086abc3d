// What the commands that compare two builds share.
#pragma once

#include <string>

#include "bot/commands/errand.h"

namespace perfsheriff {

// Starts the comparison, as the command narrows it. Throws Waiting until it has ended.
CompareAnswer compare(const Errand& errand, CompareRequest request, bool foreign,
                      const std::string& usual_testbed = {});

// Markdown.
std::string table_of(const Errand& errand, const CompareRequest& request,
                     const CompareAnswer& answer);

}  // namespace perfsheriff
