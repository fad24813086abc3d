#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff::github {

// The "@user" and "@org/team" owners that a CODEOWNERS file gives these paths, each once: first
// those who own the most.
std::vector<std::string> owners_of(std::string_view codeowners,
                                   const std::vector<std::string>& paths);

}  // namespace perfsheriff::github
