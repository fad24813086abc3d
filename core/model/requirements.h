#pragma once

#include <string>
#include <vector>

#include "core/model/build.h"

namespace perfsheriff {

// The pip requirements for a revision's packages. They use "===1.0", because "==1.0" would also
// match 1.0+cu121.
inline std::vector<std::string> pip_requirements(const Revision& revision) {
  std::vector<std::string> requirements;
  for (const auto& [name, version] : revision.packages) {
    std::string& requirement = requirements.emplace_back(name);
    if (version.empty()) continue;
    requirement += version.find('+') == std::string::npos ? "===" : "==";
    requirement += version;
  }
  return requirements;
}

}  // namespace perfsheriff
